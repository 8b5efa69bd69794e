-- What the accuracy benchmark records, and the functions that record it.  The "stock" side is
-- the same server with statsx.enabled off, on the statistics of a plain ANALYZE.
CREATE SCHEMA accuracy;
SET search_path = accuracy, public;

CREATE TABLE queries (
    position serial,
    id text PRIMARY KEY,
    kind text,
    true_rows float8,
    query text
);
CREATE TABLE plannings (id text, statsx boolean, pass int, estimate float8, ms float8);

-- Each is tried on both sides.  Before 18, a node that is switched off costs enough to start JIT.
CREATE TABLE switches (position serial, settings jsonb);
INSERT INTO switches (settings) VALUES
    ('{}'),
    ('{"jit": "off"}'),
    ('{"jit": "off", "max_parallel_workers_per_gather": 0}'),
    ('{"jit": "off", "random_page_cost": 1}'),
    ('{"jit": "off", "enable_hashjoin": "off"}'),
    ('{"jit": "off", "enable_mergejoin": "off"}'),
    ('{"jit": "off", "enable_nestloop": "off"}'),
    ('{"jit": "off", "enable_hashjoin": "off", "enable_mergejoin": "off"}'),
    ('{"jit": "off", "enable_memoize": "off"}'),
    ('{"jit": "off", "enable_seqscan": "off"}'),
    ('{"jit": "off", "enable_indexscan": "off"}'),
    ('{"jit": "off", "enable_bitmapscan": "off"}');

-- Both sides' own plans, with no settings, and each other plan that a switch leads to.
CREATE TABLE plans (
    plan serial PRIMARY KEY,
    id text,
    statsx boolean,
    settings jsonb,
    ms float8, -- the shortest run
    timed_out boolean
);

CREATE VIEW tables AS
    SELECT oid::regclass AS rel FROM pg_class
    WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition;

CREATE FUNCTION explain(options text, query text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE format('EXPLAIN (%s, FORMAT JSON) %s', options, query) INTO plan;
    RETURN plan -> 0;
END $$;

CREATE PROCEDURE plan_all(statsx boolean, pass int) LANGUAGE sql AS $$
    SELECT set_config('statsx.enabled', statsx::text, true);
    SET LOCAL max_parallel_workers_per_gather = 0; -- or the rows would be one worker's
    INSERT INTO plannings
    SELECT id, statsx, pass, (plan -> 'Plan' -> 'Plan Rows')::float8, (plan -> 'Planning Time')::float8
    FROM queries, explain('SUMMARY', query) AS plan;
$$;

-- Lasts until the next call, or the end of the transaction.
CREATE FUNCTION plan_with(statsx boolean, wanted jsonb) RETURNS void LANGUAGE sql AS $$
    SELECT set_config(name, wanted ->> name, true)
    FROM (SELECT DISTINCT jsonb_object_keys(settings) FROM switches) AS known (name);
    SELECT set_config('statsx.enabled', statsx::text, true);
$$;

CREATE FUNCTION plan_shape(statsx boolean, settings jsonb, query text) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM plan_with(statsx, settings);
    RETURN concat(explain('COSTS OFF', query) -> 'Plan', explain('COSTS', query) ? 'JIT');
END $$;

CREATE PROCEDURE find_plans() LANGUAGE sql AS $$
    INSERT INTO plans (id, statsx, settings)
    SELECT id, statsx, settings
    FROM (SELECT id, statsx, settings,
                 row_number() OVER (PARTITION BY id, shape ORDER BY switches.position, statsx) AS nth
          FROM queries, switches, unnest('{f,t}'::boolean[]) AS statsx,
               plan_shape(statsx, settings, query) AS shape) AS found
    WHERE settings = '{}' OR nth = 1;
$$;

-- Planning included.  A query that is cancelled counts with the time it had.
CREATE PROCEDURE run_plan(wanted int) LANGUAGE plpgsql AS $$
DECLARE
    run record;
    started timestamptz;
    ended timestamptz;
    cancelled boolean := false;
BEGIN
    SELECT statsx, settings, query INTO run FROM plans JOIN queries USING (id) WHERE plan = wanted;
    PERFORM plan_with(run.statsx, run.settings);
    started := clock_timestamp();
    BEGIN
        PERFORM explain('ANALYZE, TIMING OFF', run.query);
    EXCEPTION WHEN query_canceled THEN
        cancelled := true;
    END;
    ended := clock_timestamp();
    UPDATE plans
    SET ms = least(ms, 1000 * extract(epoch FROM ended - started)),
        timed_out = cancelled AND timed_out IS NOT false
    WHERE plan = wanted;
EXCEPTION WHEN query_canceled THEN
    NULL; -- the time ran out just after the query, which has lost either way
END $$;

CREATE VIEW best_plans AS
    SELECT DISTINCT ON (id) id, statsx, settings, ms FROM plans ORDER BY id, ms;

-- Compares one column's collected statistics with what SQL computes.
CREATE FUNCTION check_column(stats statsx.column_statistics, OUT counts_equal boolean,
                             OUT bounds_equal boolean, OUT ndv_error float8)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT count(*) = $1 AND count(*) - count(%1$I) = $2,
                           min(%1$I) IS NOT DISTINCT FROM $3::%3$s AND
                           max(%1$I) IS NOT DISTINCT FROM $4::%3$s,
                           abs($5::float8 - count(DISTINCT %1$I)) / greatest(count(DISTINCT %1$I), 1)
                    FROM %2$s', stats.attname, stats.relid::regclass,
                   (SELECT format_type(atttypid, atttypmod) FROM pg_attribute
                    WHERE attrelid = stats.relid AND attname = stats.attname))
    INTO counts_equal, bounds_equal, ndv_error
    USING stats.row_count, stats.null_count, stats.min, stats.max, stats.ndv;
EXCEPTION WHEN undefined_function THEN
    NULL; -- SQL has no min() or no equality for this type, so there is nothing to compare with
END $$;

-- A row for each query and side.  Pass 1 is the session's first sight of the query, so it pays
-- for loading statistics and gains nothing from remembered results.
CREATE VIEW results AS
    SELECT position, id, kind, statsx, true_rows, estimate, q_error(estimate, true_rows),
           first_plan_ms, plan_ms, run_ms, timed_out, query
    FROM queries
    JOIN (SELECT id, statsx,
                 min(estimate) FILTER (WHERE pass = 1) AS estimate,
                 min(ms) FILTER (WHERE pass = 1) AS first_plan_ms,
                 percentile_cont(0.5) WITHIN GROUP (ORDER BY ms) FILTER (WHERE pass > 1) AS plan_ms
          FROM plannings GROUP BY id, statsx) AS planned USING (id)
    LEFT JOIN (SELECT id, statsx, ms AS run_ms, timed_out
               FROM plans WHERE settings = '{}') AS ran USING (id, statsx);

CREATE VIEW run_times AS
    SELECT stock.position, id, stock.kind, stock.run_ms AS stock_ms, ours.run_ms AS statsx_ms,
           best.ms AS best_ms, best.settings AS best_settings
    FROM results AS stock JOIN results AS ours USING (id) JOIN best_plans AS best USING (id)
    WHERE ours.statsx AND NOT stock.statsx;

CREATE FUNCTION side(statsx boolean) RETURNS text
RETURN CASE WHEN statsx THEN 'statsx' ELSE 'stock' END;

CREATE FUNCTION fixed(value float8, digits int DEFAULT 2) RETURNS numeric
RETURN round(value::numeric, digits);
