-- Which arm plans and executions take, and what is measured of them.
CREATE SCHEMA canary_arms;
SET search_path = canary_arms, public;
SET statsx.canary_fraction = 0.2;
SET statsx.canary_auto_reject = off;
SET statsx.enable_extrapolation = off;

-- Each table's stable version finds 1 rare, and its canary finds it everywhere.
CREATE TABLE a WITH (sql_stats_canary_window = '1h') AS SELECT g AS v FROM generate_series(1, 1000) g;
CREATE TABLE b WITH (sql_stats_canary_window = '1h') AS TABLE a;
CREATE INDEX ON a (v);
SELECT FROM statsx.analyze_full('a') x, statsx.analyze_full('b') y;
UPDATE a SET v = 1;
UPDATE b SET v = 1;
SELECT FROM statsx.analyze_full('a') x, statsx.analyze_full('b') y;

CREATE VIEW shares AS
    SELECT sum(calls) AS calls, sum(calls) FILTER (WHERE arm = 'CANARY') BETWEEN 300 AND 500 AS fifth,
           sum(plans) < 400 AS cached, bool_and(mean_plan_time > 0 AND mean_exec_time > 0) AS timed
    FROM statsx.canary_statements WHERE schemaname = 'canary_arms'
    GROUP BY queryid ORDER BY cached;

-- Planned every time, prepared, and in PL/pgSQL.
PREPARE prepared AS SELECT FROM a WHERE v = 1 LIMIT 1;
DO $$ BEGIN
    FOR i IN 1..2000 LOOP
        EXECUTE 'SELECT FROM a WHERE v = 0';
        EXECUTE 'EXECUTE prepared';
        PERFORM FROM a WHERE v < 0;
    END LOOP;
END $$;
TABLE shares;

-- The prepared statement has another plan in each arm, and the others have one for both.
SELECT count(DISTINCT planid) AS plans, sum(calls) AS calls
FROM statsx.canary_plans WHERE schemaname = 'canary_arms' GROUP BY queryid ORDER BY 1;
SELECT sum(calls) FROM statsx.canary_timeline WHERE schemaname = 'canary_arms';

-- No plan mixes arms, and EXPLAIN names the one that it has.
CREATE FUNCTION arms_of(query text, OUT arm text, OUT a_is_new boolean, OUT b_is_new boolean)
LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    arm := plan #>> '{0,Statistics}';
    a_is_new := (plan #>> '{0,Plan,Plans,0,Plan Rows}')::int > 500;
    b_is_new := (plan #>> '{0,Plan,Plans,1,Plan Rows}')::int > 500;
END $$;
PREPARE two AS SELECT v FROM a WHERE v = 1 UNION ALL SELECT v FROM b WHERE v = 1;
SELECT DISTINCT arms_of('SELECT v FROM a WHERE v = 1 UNION ALL SELECT v FROM b WHERE v = 1')
FROM generate_series(1, 100) ORDER BY 1;
SELECT DISTINCT arms_of('EXECUTE two') FROM generate_series(1, 100) ORDER BY 1;

-- Errors and timeouts are counted.  A statement on two tables is listed under both.
SET statsx.canary_mode = force_canary;
SELECT 1 / (v - 1) FROM b;
SET statement_timeout = '200ms';
SELECT pg_sleep(100) FROM a, b;
RESET statement_timeout;
RESET statsx.canary_mode;
SELECT tablename, query, arm, calls, errors, mean_exec_time > 100 AS long
FROM statsx.canary_statements WHERE schemaname = 'canary_arms' AND errors > 0 ORDER BY 2, 1;

-- Others see the measurements of tables that they may read, and no statement text.
CREATE ROLE regress_canary_user;
GRANT SELECT ON b TO regress_canary_user;
SET ROLE regress_canary_user;
SELECT DISTINCT tablename, query FROM statsx.canary_statements WHERE schemaname = 'canary_arms';
RESET ROLE;

-- No cached plan outlives a rejection or a promotion.
SET statsx.canary_mode = force_canary;
SELECT arms_of('EXECUTE two');
SELECT FROM statsx.reject_canary('a');
SELECT arms_of('EXECUTE two');
SET statsx.canary_mode = force_stable;
SELECT arms_of('EXECUTE two');
SELECT FROM statsx.promote_canary('b');
SELECT arms_of('EXECUTE two');

-- Nor the end of the window, even within one statement.
SELECT FROM statsx.analyze_full('a');
DO $$ BEGIN
    RAISE NOTICE '%', arms_of('EXECUTE two');
    PERFORM statsx.set_canary_window('a', clock_timestamp() + '0.3s' - max(collected_at))
    FROM statsx.versions WHERE relid = 'a'::regclass;
    PERFORM arms_of('EXECUTE two');
    PERFORM pg_sleep_until(canary_until) FROM statsx.versions
    WHERE relid = 'a'::regclass AND state = 'CANARY';
    PERFORM arms_of('EXECUTE two');
    RAISE NOTICE '%', arms_of('EXECUTE two');
END $$;

SET client_min_messages = warning;
DROP SCHEMA canary_arms CASCADE;
DROP ROLE regress_canary_user;
