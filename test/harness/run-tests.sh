#!/usr/bin/env bash
#
# Usage: run-tests.sh all | unit | regress | isolation | tap | docs | accept  [TEST...]
#
# Runs one suite, or all of them, against a throw-away installation.  Results and server logs
# are left in the build folder.  "accept" makes the last results of the named pg_regress or
# isolation tests their expected output.

# shellcheck source=test/harness/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=test/harness/examples.sh
source test/harness/examples.sh

# Prints the names of the files given, without folder and suffix.
names() {
	local file
	for file; do basename "${file%.*}"; done
}

suite_unit() {
	local name status=0
	# shellcheck disable=SC2046 # test names hold no spaces
	(($#)) || set -- $(names test/unit/*.c)
	quiet_make -j"$(nproc)" unit-programs T="$*" || return
	for name; do
		"$BUILD/unit/$name" || status=1
	done
	return $status
}

# run_driver SUITE PROGRAM INPUTDIR ARGUMENT...: pg_regress or its isolation twin, on a new cluster.
run_driver() {
	local suite=$1 program=$2 inputdir=$3 output=$BUILD/$1 status=0
	rm -rf "$output" && mkdir -p "$output"
	cluster_create "$suite"
	cluster_start "$suite"
	"$PG_TESTS/$program" --bindir= --inputdir="$inputdir" --outputdir="$output" "${@:4}" || status=1
	cluster_stop "$suite" || status=1
	cp "$SANDBOX/$suite/log" "$output/server.log"
	check_log "$output/server.log" || status=1
	[[ ! -s $output/regression.diffs ]] || head -n 200 "$output/regression.diffs"
	return $status
}

# pg_regress gives up on a test without an expected file; with an empty one it shows the output.
start_expected_file() {
	[[ -f $1 ]] || die "there is no test $1"
	[[ -f $2 ]] || touch "$2"
}

suite_regress() {
	local name tests=(setup)
	# shellcheck disable=SC2046
	(($#)) || set -- $(names sql/*.sql)
	for name; do
		start_expected_file "sql/$name.sql" "expected/$name.out"
		[[ $name == setup ]] || tests+=("$name")
	done
	run_driver regress regress/pg_regress . --dbname=contrib_regression "${tests[@]}"
}

suite_isolation() {
	local name
	# shellcheck disable=SC2046
	(($#)) || set -- $(names test/isolation/specs/*.spec)
	(($#)) || return 0
	for name; do
		start_expected_file "test/isolation/specs/$name.spec" "test/isolation/expected/$name.out"
	done
	run_driver isolation isolation/pg_isolation_regress test/isolation --load-extension=statsx "$@"
}

# The tests run in a copy of the tree, since the clusters' owner may be unable to read this one.
suite_tap() {
	local home=$SANDBOX/tap files=() name status=0
	# conda-forge ships no test modules; Debian's drive any server version.
	local modules=("$PG_TESTS"/per[l] /usr/lib/postgresql/*/lib/pgxs/src/test/perl)
	((${#modules[@]})) || die "PostgreSQL's Perl test modules are not installed"
	# shellcheck disable=SC2046
	(($#)) || set -- $(names test/tap/*.pl)
	(($#)) || return 0
	for name; do files+=("test/tap/$name.pl"); done

	quiet_make -f Makefile -f test/modules/modules.mk install-test-modules \
		DESTDIR="$SANDBOX/install" || return
	owned_folder "$home"
	tar -c --exclude=./.git --exclude=./build --exclude=./src . | as_owner tar -x -C "$home"
	# shellcheck disable=SC2086 # PROVE_FLAGS is a list
	as_owner env --chdir="$home" TESTDIR="$home" TESTDATADIR="$home/tmp_check" \
		TESTLOGDIR="$home/tmp_check/log" PG_REGRESS="$PG_TESTS/regress/pg_regress" \
		prove --timer -I "${modules[0]}" -I test/tap ${PROVE_FLAGS:-} "${files[@]}" || status=1
	rm -rf "$BUILD/tap"
	cp -R "$home/tmp_check/log" "$BUILD/tap"
	# Some tests crash a server on purpose, with SIGKILL.
	check_log <(grep -rhv 'terminated by signal 9' "$BUILD/tap") || status=1
	((status == 0)) || echo "The logs are in $BUILD/tap."
	return $status
}

suite_docs() {
	(($#)) || set -- README.md docs/*.md
	run_examples "$@"
}

accept() {
	local name
	(($#)) || die "name the tests to accept: make accept T=name"
	for name; do
		[[ ! -f sql/$name.sql ]] || cp -v "$BUILD/regress/results/$name.out" expected/
		[[ ! -f test/isolation/specs/$name.spec ]] ||
			cp -v "$BUILD/isolation/results/$name.out" test/isolation/expected/
	done
}

suites=("$1")
shift
[[ ${suites[0]} != all ]] || suites=(unit regress isolation tap docs)

need_packages "${TEST_PACKAGES[@]}"
BUILD=$(quiet_make print-BUILD)
PG_TESTS=$(dirname "$("$PG_CONFIG" --pgxs)")/../test
if [[ ${suites[0]} == accept ]]; then
	accept "$@"
	exit
fi
[[ ${suites[*]} == unit ]] || sandbox_with_statsx

failed=()
for suite in "${suites[@]}"; do
	echo "== $suite tests, $("$PG_CONFIG" --version)"
	"suite_$suite" "$@" || failed+=("$suite")
done
((${#failed[@]} == 0)) || die "failed: ${failed[*]}"
