-- Runs before every other test: the extension, and the helpers that the tests share.
CREATE EXTENSION statsx;

-- The top node of the query's serial plan.
CREATE FUNCTION top_node(query text, options text DEFAULT '') RETURNS jsonb
LANGUAGE plpgsql SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE format('EXPLAIN (%s FORMAT JSON) %s', options, query) INTO plan;
    RETURN plan -> 0 -> 'Plan';
END $$;

-- The rows that the planner expects.
CREATE FUNCTION estimate(query text) RETURNS float8
LANGUAGE sql RETURN (top_node(query) ->> 'Plan Rows')::float8;

CREATE FUNCTION stock_estimate(query text) RETURNS float8
LANGUAGE sql SET statsx.enabled = off RETURN estimate(query);

-- The factor between estimated and actual rows, each floored at one.
CREATE FUNCTION q_error(estimated float8, actual float8) RETURNS float8
LANGUAGE sql IMMUTABLE
RETURN greatest(estimated, actual, 1) / greatest(least(estimated, actual), 1);

-- The same for a query, which is run.
CREATE FUNCTION q_error(query text) RETURNS float8
LANGUAGE sql
RETURN (SELECT q_error((node ->> 'Plan Rows')::float8, (node ->> 'Actual Rows')::float8)
        FROM top_node(query, 'ANALYZE, TIMING OFF,') AS node);

CREATE FUNCTION stock_q_error(query text) RETURNS float8
LANGUAGE sql SET statsx.enabled = off RETURN q_error(query);

-- Polls until the query returns true.  It commits, so call it outside a transaction block.
CREATE PROCEDURE wait_until(query text, timeout interval DEFAULT '2 min')
LANGUAGE plpgsql AS $$
DECLARE
    deadline timestamptz := clock_timestamp() + timeout;
    reached boolean;
BEGIN
    LOOP
        EXECUTE query INTO reached;
        COMMIT;
        EXIT WHEN reached;
        IF clock_timestamp() > deadline THEN
            RAISE 'timed out waiting for: %', query;
        END IF;
        PERFORM pg_sleep(0.01);
    END LOOP;
END $$;

CREATE PROCEDURE wait_for_tasks(timeout interval DEFAULT '2 min')
LANGUAGE plpgsql AS $$
BEGIN
    CALL public.wait_until($q$SELECT count(*) = 0 FROM statsx.analyze_status
                              WHERE status IN ('PENDING', 'RUNNING')$q$, timeout);
END $$;

-- Runs SQL that writes statsx's own tables, which are materialized views.  It writes every header
-- too, as any change to a version does: the shared cache would go on serving the old parts.
CREATE PROCEDURE tamper(command text) LANGUAGE plpgsql AS $$
DECLARE
    own oid[] := ARRAY(SELECT oid FROM pg_class
                       WHERE relnamespace = 'statsx'::regnamespace AND relkind = 'm');
BEGIN
    UPDATE pg_class SET relkind = 'r', relhasrules = false WHERE oid = ANY (own);
    UPDATE statsx.stored_version SET relid = relid;
    EXECUTE command;
    UPDATE pg_class SET relkind = 'm', relhasrules = true WHERE oid = ANY (own);
END $$;
