# shellcheck shell=bash
#
# What background work costs: a check of many tables, a collection beside pgbench, and a kill.

configure() {
	sql -c "ALTER SYSTEM SET $1" -c 'SELECT pg_reload_conf()' >/dev/null
}

mixed_table mixed "$(scaled 10000000)"
pgbench -iq -s "$(scaled 10)" 2>/dev/null

# One client keeps one core busy, and leaves another to the collection.
tps() {
	pgbench -nS -c 1 -T "${DURATION:-2}" | awk '/^tps = / { print $3 }'
}

# Keeps a background collection running until the next kill_collections.
start_collections() {
	sql -c "SELECT statsx.analyze_full('mixed', async => true, force => true)
	        FROM generate_series(1, 200)" >/dev/null
	sql -c "CALL wait_until('SELECT max(progress) > 0 FROM statsx.analyze_status
	                         WHERE status = ''RUNNING''')"
}

# Prints the milliseconds until no task is left.
kill_collections() {
	sql <<-SQL
		SELECT clock_timestamp() AS start \gset
		SELECT statsx.kill_analyze(id) FROM statsx.analyze_status ORDER BY id DESC \g /dev/null
		CALL wait_for_tasks();
		SELECT 1000 * extract(epoch FROM clock_timestamp() - :'start');
	SQL
}

configure 'statsx.max_running_tasks = 1'
shares=() kills=()
for ((round = 0; round < ${PAIRS:-5}; round++)); do
	alone=$(tps)
	start_collections
	shares+=("$(calc "100 * $(tps) / $alone")")
	kills+=("$(kill_collections)")
done
report "pgbench -S during a background full collection" "$(median "${shares[@]}")" % ">= 90"
report "killing a running collection" "$(median "${kills[@]}")" ms "<= 1000"

tables=$(scaled 10000)
sql <<-SQL
	SET synchronous_commit = off;
	SELECT format('CREATE TABLE quiet_%s AS SELECT generate_series(1, 10) a', g)
	FROM generate_series(1, $tables) g \gexec
	\o /dev/null
	SELECT format('SELECT statsx.analyze_full(%L)', relid) FROM statsx.collectable_tables
	WHERE schemaname = 'public' \gexec
SQL

# A check reports its duration in the server log, at this level.
configure 'log_min_messages = debug1'
configure 'statsx.auto_collect = on'
configure "statsx.check_interval = '200ms'"
checks=()
while ((${#checks[@]} < 5)); do
	sleep 0.5
	mapfile -t checks < <(sed -n 's/.*health check queued 0 tables.*elapsed: \([0-9.]*\) s.*/\1/p' "$SANDBOX/main/log")
done
report "a check of $tables unchanged tables" "$(median "${checks[@]}")" s "<= 1"
