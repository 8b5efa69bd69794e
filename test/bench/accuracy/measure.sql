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
CREATE TABLE runs (id text, statsx boolean, ms float8, timed_out boolean);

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
    INSERT INTO plannings
    SELECT id, statsx, pass, (plan -> 'Plan' -> 'Plan Rows')::float8, (plan -> 'Planning Time')::float8
    FROM queries, explain('SUMMARY', query) AS plan;
$$;

-- Planning included.  A query that is cancelled counts with the time it had.
CREATE PROCEDURE run_one(id text, statsx boolean, query text) LANGUAGE plpgsql AS $$
DECLARE
    started timestamptz;
    timed_out boolean := false;
BEGIN
    PERFORM set_config('statsx.enabled', statsx::text, true);
    started := clock_timestamp();
    BEGIN
        PERFORM explain('ANALYZE, TIMING OFF', query);
    EXCEPTION WHEN query_canceled THEN
        timed_out := true;
    END;
    INSERT INTO runs VALUES (id, statsx, 1000 * extract(epoch FROM clock_timestamp() - started), timed_out);
END $$;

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
    LEFT JOIN (SELECT id, statsx, min(ms) AS run_ms, bool_and(timed_out) AS timed_out
               FROM runs GROUP BY id, statsx) AS ran USING (id, statsx);

CREATE FUNCTION side(statsx boolean) RETURNS text
RETURN CASE WHEN statsx THEN 'statsx' ELSE 'stock' END;

CREATE FUNCTION fixed(value float8, digits int DEFAULT 2) RETURNS numeric
RETURN round(value::numeric, digits);
