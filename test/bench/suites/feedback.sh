# shellcheck shell=bash
#
# What row-count feedback costs: many clients on one statement, a flood of distinct statements,
# and counting the rows of a large scan.

pgbench_servers pgbench --initialize --quiet --scale="$(scaled 10)" 2>/dev/null
sql -o /dev/null -c "SELECT statsx.analyze_full(relid) FROM pg_stat_user_tables
	WHERE schemaname = 'public'"
pgbench_compare "pgbench -S, 32 clients" ">= 97" --select-only --client=32

# Each statement has a query id of its own, and is sampled and misestimated: the worst case.
statements=$(scaled 100000)
sql <<-SQL
	CREATE TABLE flooded AS SELECT 1 AS n, 0 AS d0, 0 AS d1, 0 AS d2, 0 AS d3, 0 AS d4, 0 AS d5,
	    0 AS d6, 0 AS d7, 0 AS d8, 0 AS d9 FROM generate_series(1, 30);
	ANALYZE flooded;
	CREATE PROCEDURE flood(first int, last int, rate float8) LANGUAGE plpgsql AS \$\$
	BEGIN
	    PERFORM set_config('statsx.feedback_rate', rate::text, true);
	    FOR i IN first..last LOOP
	        EXECUTE format('SELECT %s FROM flooded WHERE n + 0 = 1',
	                       ltrim(regexp_replace(to_char(i, 'FM0000000'), '(.)', ', d\1', 'g'), ','));
	    END LOOP;
	END \$\$;
SQL
few=$(peak_memory "CALL flood(1, 100, 1)")
many=$(peak_memory "CALL flood(1, $statements, 1)")
report "$statements distinct statements: memory beyond that for 100" "$many - $few" MB "<= 1"
report "$statements distinct statements: misestimates kept" \
	"$(sql -c 'SELECT count(*) FROM statsx.misestimates')" rows "<= 2048"

race 7 - "SELECT statsx.reset_observations()" empty "CALL flood(1, 1000, 1)" \
	- "CALL flood(1001, 6000, 1)" full "CALL flood(6001, 7000, 1)" unsampled "CALL flood(1, 1000, 0)"
report "sampled statements: full table against empty" "${MS[full]} / ${MS[empty]}" x "<= 1.1"
report "sampled statements against unsampled" "${MS[full]} / ${MS[unsampled]}" x

scan="SELECT count(*) FROM pgbench_accounts WHERE abalance = 0"
race 7 - "SET statsx.feedback_rate = 0" plain "$scan" - "SET statsx.feedback_rate = 1" counted "$scan"
report "a sampled scan against an unsampled one" "${MS[counted]} / ${MS[plain]}" x
