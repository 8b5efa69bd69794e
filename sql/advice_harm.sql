-- advise() leaves out what the statement behind the advice could only lose by.
CREATE SCHEMA advice_harm;
SET search_path = advice_harm, public;
SET max_parallel_workers_per_gather = 0;
SET statsx.feedback_rate = 0;
SELECT statsx.reset_observations();

CREATE VIEW advised AS
    SELECT tablename, columns, kind, regexp_replace(command, 'ROLE .* SET', 'ROLE ... SET') AS command
    FROM statsx.advise() WHERE schemaname = 'advice_harm';
CREATE PROCEDURE run(query text, times int DEFAULT 3, who name DEFAULT 'none')
LANGUAGE plpgsql SET statsx.feedback_rate = 1 AS $$
BEGIN
    PERFORM set_config('role', who, true);
    FOR i IN 1..times LOOP
        EXECUTE query;
    END LOOP;
    PERFORM set_config('role', 'none', true);
END $$;

-- A group is of no use under a policy or with statsx off, and one that was dropped is unwanted.
CREATE ROLE regress_tenant;
GRANT USAGE ON SCHEMA advice_harm TO regress_tenant;
CREATE TABLE pairs AS SELECT g % 20 AS a, g % 20 AS b FROM generate_series(1, 4000) g;
ALTER TABLE pairs ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON pairs USING (a = 1);
GRANT SELECT ON pairs TO regress_tenant;
SELECT FROM statsx.analyze_full('pairs');
SET statsx.enable_row_estimates = off;
CALL run('SELECT FROM pairs WHERE b = 1', who => 'regress_tenant');
SET statsx.enabled = off;
CALL run('SELECT 1 FROM pairs WHERE a = 1 AND b = 1');
RESET statsx.enabled;
SELECT columns, calls FROM statsx.misestimates WHERE schemaname = 'advice_harm';
TABLE advised;
CALL run('SELECT FROM pairs WHERE a = 1 AND b = 1');
TABLE advised;
SELECT FROM statsx.analyze_group('pairs', '{a, b}');
SELECT FROM statsx.drop_group('pairs', '{a, b}');
CALL run('SELECT FROM pairs WHERE a = 1 AND b = 1');
TABLE advised;
RESET statsx.enable_row_estimates;
DROP TABLE pairs;

-- Tenant 0's rows are the last.  Told that they are many, the planner may seek the first by id.
SET statsx.correct_costs = off;
CREATE TABLE events (id int PRIMARY KEY, tenant int);
CREATE INDEX ON events (tenant);
INSERT INTO events SELECT g, g FROM generate_series(1, 20000) g;
SELECT FROM statsx.analyze_full('events');
INSERT INTO events SELECT g, 0 FROM generate_series(20001, 20400) g;
SELECT pg_stat_force_next_flush();
SET statsx.enable_extrapolation = off;
SET statsx.enable_dynamic_sampling = off;
CALL run('SELECT min(id) FROM events WHERE tenant = 0');
TABLE advised;
SELECT statsx.reset_observations();
\set first 'SELECT id FROM events WHERE tenant = 0 ORDER BY id LIMIT 1'
CALL run(:'first');
DO $$ BEGIN EXECUTE (SELECT command FROM advised); END $$;
SELECT state FROM statsx.versions WHERE relid = 'events'::regclass ORDER BY version;
SET statsx.canary_mode = force_stable;
SELECT top_node(:'first') @? '$.**."Index Name" ? (@ == "events_tenant_idx")' AS keeps_its_plan;
RESET statsx.canary_mode;

-- What has failed its trial is not advised again.
SELECT FROM statsx.reject_canary('events');
TABLE advised;
RESET statsx.enable_extrapolation;
RESET statsx.enable_dynamic_sampling;
RESET statsx.correct_costs;
DROP TABLE events;

-- No group tells one value of a parameter from another.
CREATE TABLE tenants AS
    SELECT CASE WHEN g <= 9000 THEN 0 ELSE g % 100 END AS tenant, g % 2 AS flag FROM generate_series(1, 10000) g;
SELECT FROM statsx.analyze_full('tenants');
SET plan_cache_mode = force_generic_plan;
PREPARE by_both (int) AS SELECT FROM tenants WHERE tenant = $1 AND flag = 0;
CALL run('EXECUTE by_both(0)');
SELECT columns, kind FROM advised;

SET client_min_messages = warning;
DROP SCHEMA advice_harm CASCADE;
DROP ROLE regress_tenant;
