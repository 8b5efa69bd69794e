#!/usr/bin/env bash
#
# Usage: run.sh [SUITE...]
#
# Runs the speed benchmarks in test/bench/suites, by default all.  Each is sourced with the
# functions of lib.sh at hand and a new cluster, "main", that has statsx and the test helpers.

# shellcheck source=test/bench/lib.sh
source "$(dirname "$0")/lib.sh"

suites=(test/bench/suites/*.sh)
if (($#)); then
	suites=()
	for name; do
		[[ -f test/bench/suites/$name.sh ]] || die "there is no suite $name in test/bench/suites"
		suites+=("test/bench/suites/$name.sh")
	done
fi

need_packages postgresql-@-hll
echo "$("$PG_CONFIG" --version), $(nproc) cores, SCALE=$SCALE"

failed=()
for suite in "${suites[@]}"; do
	name=$(basename "$suite" .sh)
	heading "$name"
	SECONDS=0
	# Not "( ... ) || ...", inside which errors would no longer end the suite.
	set +e
	(
		set -e
		sandbox_with_statsx
		bench_cluster main
		load_helpers
		# shellcheck source=/dev/null
		source "$suite"
	)
	status=$?
	set -e
	((status == 0)) || failed+=("$name")
	echo "($SECONDS s)"
done
((${#failed[@]} == 0)) || die "could not finish: ${failed[*]}"
