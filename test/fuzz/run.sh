#!/usr/bin/env bash
#
# Usage: SANITIZE=fuzz run.sh [stored | import]...
#
# Fuzzes the reader of stored parts, and import_stats, for DURATION seconds each.  libFuzzer's
# output and any input that failed are left in build/fuzz.

# shellcheck source=test/harness/lib.sh
source "$(dirname "$0")/../harness/lib.sh"

fuzz() {
	local home=$SANDBOX/$1 seeds=0 seed
	cluster_create "$1"
	cluster_start "$1"
	load_helpers -o /dev/null -f test/fuzz/targets.sql || return
	owned_folder "$home/corpus"
	for seed in $(sql -c "SELECT translate(encode(input, 'base64'), E'\n', '') FROM $1_seeds"); do
		seeds=$((seeds + 1))
		base64 -d <<<"$seed" | as_owner tee "$home/corpus/$seeds" >/dev/null
	done

	# The server's own signals stay with the server.  libFuzzer ends the backend, which is no error.
	sql -c "SELECT fuzz('$1', '{postgres, $home/corpus, -artifact_prefix=$home/, -timeout=0,
		-max_total_time=${DURATION:-60}, -handle_int=0, -handle_term=0, -handle_usr1=0, -handle_usr2=0,
		-detect_leaks=0, -use_value_profile=1}')" 2>/dev/null || true
	cp "$home/log" "build/fuzz/$1.log"
	find "$home" -maxdepth 1 \( -name 'crash-*' -o -name 'oom-*' \) -exec cp {} build/fuzz \;
	grep -E '^(#[0-9]+\s+DONE|Done [0-9]+ runs)' "$home/log" || { tail -n 60 "$home/log" && false; }
}

(($#)) || set -- stored import
need_packages clang libclang-rt-dev
sandbox_with_statsx
mkdir -p build/fuzz

failed=()
for target; do
	echo "== $target"
	fuzz "$target" || failed+=("$target")
done
((${#failed[@]} == 0)) || die "failed: ${failed[*]}"
