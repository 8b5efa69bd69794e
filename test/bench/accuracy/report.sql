-- Collects, measures and prints.  accuracy.sh sets :only, :run, :timeout, :output and :chart_data.
SET search_path = public, accuracy;
DELETE FROM queries WHERE id !~ :'only' AND kind !~ :'only';

SELECT count(statsx.analyze_full(rel)) AS collected FROM tables \gset
CALL wait_for_tasks();

\pset title 'Collected statistics against SQL''s own'
SELECT count(counts_equal) AS "columns checked",
       count(*) FILTER (WHERE NOT counts_equal) AS "wrong counts",
       count(*) FILTER (WHERE NOT bounds_equal) AS "wrong min or max",
       fixed(100 * max(ndv_error)) AS "worst distinct count, % off",
       string_agg(tablename || '.' || attname, ', ')
           FILTER (WHERE NOT counts_equal OR NOT bounds_equal OR ndv_error > 0.02) AS "wrong, or over 2% off"
FROM statsx.column_statistics AS stats, check_column(stats);

-- A new session, whose catalog caches are warmed by pass 0 and whose statsx cache is empty.
\connect
SET search_path = public, accuracy;
CALL plan_all(false, 0);
SELECT format('CALL plan_all(%L, %s)', statsx, pass)
FROM generate_series(1, 6) AS pass, unnest('{f,t}'::boolean[]) AS statsx ORDER BY pass, statsx \gexec

\pset title 'q-error, and mean planning time in ms'
SELECT kind, count(*) AS queries, side(statsx),
       fixed(percentile_cont(0.5) WITHIN GROUP (ORDER BY q_error)) AS p50,
       fixed(percentile_cont(0.95) WITHIN GROUP (ORDER BY q_error)) AS p95,
       fixed(max(q_error)) AS max,
       fixed(avg(first_plan_ms), 3) AS "first plan",
       fixed(avg(plan_ms), 3) AS "later plans",
       fixed(avg(plan_ms) / first_value(avg(plan_ms)) OVER (PARTITION BY kind ORDER BY statsx)) AS "to stock"
FROM results GROUP BY kind, statsx ORDER BY min(position), statsx;

\if :run
    CALL find_plans();
    SET statement_timeout = :'timeout';
    SELECT format('CALL run_plan(%s)', plan) FROM plans WHERE settings = '{}' ORDER BY id, random() \gexec

    -- Another plan is given up once it has lost.  The time may also run out around the call.
    \set ON_ERROR_STOP off
    SELECT format('SET statement_timeout = %s', ceil(1.5 * best.ms + 20)), format('CALL run_plan(%s)', plan)
    FROM plans JOIN best_plans AS best USING (id) WHERE plans.settings <> '{}' ORDER BY id, plan \gexec
    SET statement_timeout = :'timeout';
    \set ON_ERROR_STOP on

    -- The best of four, for both sides and the plans that may win.  Once is enough above a second.
    SELECT format('CALL run_plan(%s)', plan)
    FROM plans JOIN best_plans AS best USING (id), generate_series(1, 3) AS pass
    WHERE best.ms < 1000 AND NOT timed_out AND (plans.settings = '{}' OR plans.ms < 1.3 * best.ms + 1)
    ORDER BY pass, id, random() \gexec
    RESET statement_timeout;

    \pset title 'Run time, planning included: totals in ms, and geometric means of the ratios'
    SELECT coalesce(kind, 'all') AS kind, count(*) AS queries,
           fixed(sum(stock_ms), 0) AS stock, fixed(sum(statsx_ms), 0) AS statsx,
           fixed(sum(best_ms), 0) AS best,
           fixed(exp(avg(ln(statsx_ms / stock_ms)))) AS "statsx to stock",
           fixed(exp(avg(ln(best_ms / stock_ms)))) AS "best to stock",
           fixed(exp(avg(ln(statsx_ms / best_ms)))) AS "statsx to best"
    FROM run_times GROUP BY ROLLUP (kind) ORDER BY grouping(kind), min(position);

    SELECT current_database(), count(*), exp(avg(ln(statsx_ms / stock_ms))), exp(avg(ln(best_ms / stock_ms)))
    FROM run_times HAVING count(*) > 0 \g (format=unaligned fieldsep='\t' tuples_only) :chart_data

    \pset title 'Queries on which statsx is furthest from the best plan'
    SELECT id, fixed(stock_ms) AS "stock ms", fixed(statsx_ms) AS "statsx ms",
           fixed(best_ms) AS "best ms", best_settings - 'jit' AS "reached by"
    FROM run_times ORDER BY statsx_ms / best_ms DESC LIMIT 5;

    \pset title 'Queries that take twice as long with statsx'
    SELECT id, fixed(stock.run_ms) AS "stock ms", fixed(ours.run_ms) AS "statsx ms",
           fixed(ours.plan_ms) AS "of it planning", fixed(stock.q_error) AS "stock q-error",
           fixed(ours.q_error) AS "statsx q-error", ours.timed_out AS "timed out"
    FROM results AS stock JOIN results AS ours USING (id)
    WHERE ours.statsx AND NOT stock.statsx AND ours.run_ms > 2 * stock.run_ms
    ORDER BY ours.run_ms - stock.run_ms DESC;
\endif

\pset title
SELECT id, stock.kind, stock.true_rows, stock.estimate AS stock_rows, ours.estimate AS statsx_rows,
       fixed(stock.q_error) AS stock_q, fixed(ours.q_error) AS statsx_q,
       fixed(stock.plan_ms, 3) AS stock_plan_ms, fixed(ours.plan_ms, 3) AS statsx_plan_ms,
       fixed(stock.run_ms) AS stock_run_ms, fixed(ours.run_ms) AS statsx_run_ms,
       fixed(best.ms) AS best_run_ms, best.settings AS best_settings, stock.query
FROM results AS stock JOIN results AS ours USING (id) LEFT JOIN best_plans AS best USING (id)
WHERE ours.statsx AND NOT stock.statsx
ORDER BY stock.position \g (format=unaligned fieldsep='\t') :output
