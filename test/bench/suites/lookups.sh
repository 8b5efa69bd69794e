# shellcheck shell=bash
#
# What statsx costs the cheapest query there is: pgbench's lookup by key, every table collected.

pgbench_servers pgbench --initialize --quiet --scale="$(scaled 10)" 2>/dev/null
sql -o /dev/null -c "SELECT statsx.analyze_full(relid) FROM pg_stat_user_tables
	WHERE schemaname = 'public'"
pgbench_compare "pgbench -S" ">= 97" --select-only
