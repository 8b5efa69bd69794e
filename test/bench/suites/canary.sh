# shellcheck shell=bash
#
# What a running canary costs the cheapest queries there are: pgbench's lookup by key, and the
# same spelt as a range.

pgbench_servers pgbench --initialize --quiet --scale="$(scaled 10)" 2>/dev/null
sql -o /dev/null <<-SQL
	SELECT statsx.analyze_full('pgbench_accounts');
	SELECT statsx.set_canary_window('pgbench_accounts', '1 day');
	SELECT statsx.analyze_full('pgbench_accounts');
SQL
pgbench_compare "pgbench -S, canary running" ">= 95" --select-only
pgbench_compare "pgbench -S -M prepared, canary running" ">= 95" --select-only --protocol=prepared
printf '%s\n' '\set aid random(1, 100000 * :scale)' \
	'SELECT abalance FROM pgbench_accounts WHERE aid BETWEEN :aid AND :aid' >"$SANDBOX/range.sql"
pgbench_compare "prepared range of one key, canary running" ">= 97" \
	--file="$SANDBOX/range.sql" --scale="$(scaled 10)" --protocol=prepared
report "executions in the canary arm, at a fraction of 0.1" "$(sql -c "
	SELECT 100 * sum(calls) FILTER (WHERE arm = 'CANARY') / sum(calls) FROM statsx.canary_statements
	WHERE tablename = 'pgbench_accounts'")" %
report "canaries rejected" \
	"$(sql -c "SELECT count(*) FROM statsx.versions WHERE state = 'REJECTED'")" "" "== 0"
