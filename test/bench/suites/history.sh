# shellcheck shell=bash
#
# What measuring its gain costs a statement whose stock plan is hundreds of times slower, and what
# a flood of distinct statements does to the plan history.

rows=$(scaled 500000)
sql -o /dev/null <<-SQL
	ALTER SYSTEM SET statsx.auto_correct = on;
	ALTER SYSTEM SET max_parallel_workers_per_gather = 0;
	SELECT pg_reload_conf();
	CREATE TABLE moved AS SELECT g AS id, 7 AS v FROM generate_series(1, $rows) g;
	CREATE INDEX ON moved (v);
	ANALYZE moved;
	UPDATE moved SET v = id / 100;
	VACUUM moved;
	SELECT statsx.analyze_full('moved');
	CREATE TABLE tiny AS SELECT 1 AS a, 2 AS b;
SQL
statement='SELECT max(id) FROM moved WHERE v = 7'
race 9 - "SET statsx.enabled = off" stock "$statement"
sql -o /dev/null -c 'SELECT statsx.reset_plan_history(), pg_stat_reset()'
pgbench -n -t 100000 -f - <<<"$statement" >/dev/null

# Only stock's plan scans the table.
own_ms=$(sql -c "SELECT sum(calls * (mean_exec_time + mean_plan_time)) FROM statsx.plan_history")
scans=$(sql -c "SELECT seq_tup_read / $rows.0 FROM pg_stat_user_tables WHERE relname = 'moved'")
report "stock's plan against statsx's" "${MS[stock]} / ($own_ms / 100000)" x
report "share of 100,000 executions' time in runs of stock's plan" \
	"100 * $scans * ${MS[stock]} / ($own_ms + $scans * ${MS[stock]})" % "<= 5"
report "the same ratio in statement_gains" \
	"$(sql -c "SELECT coalesce(max(stock_mean_time / mean_time), 0) FROM statsx.statement_gains")" x

# Statement n lists column a or b for each of its 17 bits.  The first 100 run 50 times each.
sql <<-'SQL'
	CREATE FUNCTION nth(n int) RETURNS text LANGUAGE plpgsql AS $$ BEGIN
	    RETURN 'SELECT ' || replace(replace(n::bit(17)::text, '0', 'a,'), '1', 'b,') || '1 FROM tiny';
	END $$;
	CREATE PROCEDURE flood(first int, last int, times int) LANGUAGE plpgsql AS $$ BEGIN
	    FOR n IN first..last LOOP FOR i IN 1..times LOOP EXECUTE nth(n); END LOOP; END LOOP;
	END $$;
	CALL flood(1, 100, 50);
SQL
race 1 - "SET statsx.track_plans = off" untracked "CALL flood(101, 100000, 1)" \
	- "RESET statsx.track_plans" tracked "CALL flood(101, 100000, 1)"
report "100,000 distinct statements: time against no history" "${MS[tracked]} / ${MS[untracked]}" x
report "a session's memory grows by" "$(peak_memory 'CALL flood(101, 100000, 1)')" MB
cluster_stop main
cluster_start main
report "statements kept, after a restart" \
	"$(sql -c "SELECT count(DISTINCT queryid) FROM statsx.plan_history")" "" "<= 2000"
report "of the 100 busiest" "$(sql -c "SELECT count(DISTINCT queryid) FROM statsx.plan_history
	WHERE query IN (SELECT nth(n) FROM generate_series(1, 100) n)")" "" "== 100"
report "shared memory" "$(sql -c "SELECT sum(size) / 2^20 FROM pg_shmem_allocations
	WHERE name LIKE 'statsx plan history%'")" MB
report "file" "$(sql -c "SELECT size / 2^20 FROM pg_stat_file('pg_stat/statsx_plans.stat')")" MB
