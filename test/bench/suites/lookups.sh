# shellcheck shell=bash
#
# What statsx costs the cheapest query there is: pgbench's lookup by key, every table collected.

pgbench_servers pgbench --initialize --quiet --scale="$(scaled 10)" 2>/dev/null
sql -o /dev/null -c "SELECT statsx.analyze_full(relid) FROM pg_stat_user_tables
	WHERE schemaname = 'public'"
pgbench_compare "pgbench -S" ">= 97" --select-only
# first_statement LABEL SQL: a new connection has loaded nothing yet.
first_statement() {
	local name added=()
	for _ in {1..51}; do
		for name in stock main; do
			cluster_use "$name"
			race 1 "$name" "$2"
		done
		added+=("$(calc "${MS[main]} - ${MS[stock]}")")
	done
	report "a new connection's first lookup $1 adds" "$(median "${added[@]}")" ms "<= 1"
}
first_statement "by primary key" "SELECT abalance FROM pgbench_accounts WHERE aid = 7"
first_statement "in a small table" "SELECT tbalance FROM pgbench_tellers WHERE tid = 7"
