#!/usr/bin/env bash
#
# Usage: core-regress.sh POSTGRES_SOURCE
#
# Runs PostgreSQL's own regression suite without statsx, and again with statsx collecting every
# table that is loaded, and compares the two runs.  Plans and the order of rows may differ; what
# else differs is left in build/core-regress/differences for a person to judge.

# shellcheck source=test/harness/lib.sh
source "$(dirname "$0")/lib.sh"

OUTPUT=build/core-regress

# run_suite CLUSTER [OPTION...]
run_suite() {
	local home=$SANDBOX/$1
	cluster_start "$1"
	as_owner "$(dirname "$("$PG_CONFIG" --pgxs)")/../test/regress/pg_regress" --bindir= \
		--inputdir="$suite" --dlpath="$suite" --outputdir="$home" --max-connections=4 \
		--schedule="$suite/parallel_schedule" "${@:2}" >"$OUTPUT/$1.out" 2>&1 || true
	grep -E 'tests (passed|failed)' "$OUTPUT/$1.out" || die "the suite did not finish: see $OUTPUT/$1.out"
	cluster_stop "$1"
	cp -R "$home/results" "$OUTPUT/$1"
	cp "$home/log" "$OUTPUT/$1.log"
}

# A result file without its plans, and with the rows of each result sorted.
normalize() {
	perl -0777 -pe 's/^ +QUERY PLAN *\n.*?\n\n//gms;
		s/^([-+]+\n)((?:(?!\(\d+ rows?\)\n).+\n)+)(?=\(\d+ rows?\)\n)/$1 . join "", sort split m{^}, $2/gme' "$1"
}

source_folder=${1:-}/src/test/regress
[[ -f $source_folder/parallel_schedule ]] || die "name PostgreSQL's source: make test-core SOURCE=folder"
need_packages
sandbox_with_statsx
rm -rf "$OUTPUT" && mkdir -p "$OUTPUT"

suite=$SANDBOX/suite
cp -R "$source_folder" "$suite"
gcc -shared -fPIC -O1 -D_GNU_SOURCE -I"$("$PG_CONFIG" --includedir-server)" -o "$suite/regress.so" "$suite/regress.c"
cp "$("$PG_CONFIG" --pkglibdir)"/{autoinc,refint}.so "$suite"
chmod -R a+rX "$suite"

cluster_create stock "shared_preload_libraries = ''" "max_prepared_transactions = 2"
run_suite stock
cluster_create statsx "max_prepared_transactions = 2" "statsx.auto_collect = on" \
	"statsx.after_load = immediate" "statsx.check_interval = 1s" "statsx.min_collect_interval = 0" \
	"statsx.first_canary_window = 0" "statsx.feedback_rate = 1"
run_suite statsx --load-extension=statsx

for file in "$OUTPUT"/stock/*.out; do
	diff -U 4 --label "${file##*/}" --label statsx <(normalize "$file") \
		<(normalize "$OUTPUT/statsx/${file##*/}") || true
done >"$OUTPUT/differences"
echo "$(grep -c '^+++ statsx' "$OUTPUT/differences") tests differ in more than plans and row order: see $OUTPUT/differences."
check_log "$OUTPUT/statsx.log"
