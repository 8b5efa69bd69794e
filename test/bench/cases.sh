#!/usr/bin/env bash
#
# Usage: cases.sh FOLDER_OR_FILE...
#
# Runs case files, once with stock ANALYZE and once with statsx, and fails if an estimate of
# statsx is outside its bound.  docs/development.md describes the files.

# shellcheck source=test/harness/lib.sh
source "$(dirname "$0")/../harness/lib.sh"

# Turns a case file into a psql script that prints "bound estimate [actual]" for each query.
# Only statsx's side runs the queries: stock's plans for them may take very long.
translate() {
	awk -v side="$1" '
		BEGIN { print "\\o /dev/null"; if (side == "stock") print "SET statsx.enabled = off;" }
		/^-- collect:/ {
			count = split(substr($0, 12), tables, ",")
			for (i = 1; i <= count; i++) {
				gsub(/^ +| +$/, "", tables[i])
				if (tables[i] == "") continue
				if (side == "stock") print "ANALYZE " tables[i] ";"
				else print "SELECT statsx.analyze_full($case$" tables[i] "$case$);"
			}
			if (side != "stock") print "CALL public.wait_for_tasks();"
			next
		}
		match($0, /; *-- within [0-9.]+ *$/) {
			printf "SELECT %s, node -> $$Plan Rows$$, round((node -> $$Actual Rows$$)::numeric)\n", $NF
			printf "FROM public.top_node($case$%s$case$, $$%s$$) node \\g /dev/stdout\n",
				substr($0, 1, RSTART - 1), side == "stock" ? "" : "ANALYZE, TIMING OFF,"
			next
		}
		{ print }' "$2"
}

run_side() {
	sql -c 'SET client_min_messages = warning' -c 'DROP DATABASE IF EXISTS cases WITH (FORCE)' \
		-c 'CREATE DATABASE cases'
	load_helpers -d cases
	translate "$1" "$2" | sql -d cases -F ' ' | cat >"$SANDBOX/$1"
}

# Prints a line for each query, and fails if one is outside its bound or there is none.
judge() {
	paste -d ' ' "$SANDBOX/stock" "$SANDBOX/statsx" | awk -v name="$1" '
		function q_error(a, b) { a = a < 1 ? 1 : a; b = b < 1 ? 1 : b; return a > b ? a / b : b / a }
		{
			miss = q_error($4, $5) > $1
			missed += miss
			printf "%-42s %9d %9d %9d %9.2f %9.2f %6s  %s\n", name " " NR, $5, $2, $4,
				q_error($2, $5), q_error($4, $5), $1, miss ? "MISSED" : "ok"
		}
		END { exit missed || !NR }'
}

(($#)) || die "name a folder or file: make cases CASES=folder"
mapfile -t files < <(find "$@" -name '*.sql' | sort)
((${#files[@]})) || die "there is no case file in $*"

need_packages
sandbox_with_statsx
cluster_create cases
cluster_start cases

failed=()
printf '%-42s %9s %9s %9s %9s %9s %6s\n' query actual stock statsx 'stock q' 'statsx q' bound
for file in "${files[@]}"; do
	name=$(basename "$(dirname "$file")")/$(basename "$file" .sql)
	run_side stock "$file" && run_side statsx "$file" && judge "$name" || failed+=("$name")
done
((${#failed[@]} == 0)) || die "${#failed[@]} of ${#files[@]} cases failed: ${failed[*]}"
echo "All ${#files[@]} cases are within their bounds."
