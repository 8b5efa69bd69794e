# shellcheck shell=bash
#
# A sampled collection of 30,000 rows against ANALYZE, which reads as many; and how soon a kill
# takes effect.

mixed_table mixed "$(scaled 2000000)"
sample="SELECT statsx.analyze_sample('mixed', rows => 30000)"
# Without a version, ANALYZE does only its own work.
forget="SELECT statsx.drop_stats('mixed')"

race 9 analyze 'ANALYZE mixed' sample "$sample" - "$forget"
report "ANALYZE" "${MS[analyze]}" ms
report "sampled collection of 30,000 rows" "${MS[sample]}" ms
report "sampled collection against ANALYZE" "${MS[sample]} / ${MS[analyze]}" x "<= 1.5"

# For each column: its distinct count, and an equality and a range on the values of 20 rows.  None
# is empty: for those a sample leaves half a sighting on purpose, where stock says one row.
sql <<-'SQL'
	CREATE TABLE probes AS
	SELECT DISTINCT query, NULL::float8 AS actual
	FROM (SELECT * FROM mixed ORDER BY hashint8(id) LIMIT 20) AS picked,
	     jsonb_each_text(to_jsonb(picked)),
	     unnest(ARRAY[format('SELECT DISTINCT %I FROM mixed', key),
	                  format('SELECT FROM mixed WHERE %I = %L', key, value),
	                  format('SELECT FROM mixed WHERE %I <= %L', key, value)]) AS query;
	SELECT format('UPDATE probes SET actual = (SELECT count(*) FROM (%s) AS q) WHERE query = %1$L', query)
	FROM probes \gexec
SQL
mean_error='SELECT exp(avg(ln(q_error(estimate(query), actual)))) FROM probes'
stock=()
sampled=()
for _ in 1 2 3 4 5 6 7 8 9; do
	stock+=("$(sql -c 'ANALYZE mixed' -c "$mean_error")")
	sql -o /dev/null -c "$sample"
	sampled+=("$(sql -c "$mean_error")")
	sql -o /dev/null -c "$forget"
done
ours=$(median "${sampled[@]}")
report "geometric mean q-error after ANALYZE" "$(median "${stock[@]}")" ""
report "geometric mean q-error after the sampled collection" "$ours" ""
report "q-error against ANALYZE's" "$ours / $(median "${stock[@]}")" x "<= 1"

# Throttled, so that the task would run for many seconds if it were left alone.
sql -o /dev/null -c "ALTER SYSTEM SET autovacuum_vacuum_cost_delay = '100ms'" \
	-c "ALTER SYSTEM SET autovacuum_vacuum_cost_limit = 20" -c 'SELECT pg_reload_conf()'
latencies=()
for _ in 1 2 3 4 5; do
	task=$(sql -c "SELECT statsx.analyze_full('mixed', async => true, force => true)")
	state="FROM statsx.analyze_status WHERE id = $task"
	race 1 - "CALL wait_until(\$\$SELECT status = 'RUNNING' AND rows_scanned > 0 $state\$\$)" \
		kill "SELECT statsx.kill_analyze($task)" \
		ended "CALL wait_until(\$\$SELECT status = 'FAILED' $state\$\$)"
	latencies+=("$(calc "${MS[kill]} + ${MS[ended]}")")
done
report "from kill_analyze until the task has ended" "$(median "${latencies[@]}")" ms "<= 1000"
