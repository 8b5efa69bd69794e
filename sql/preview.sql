-- preview_stats(): which statements it finds, and whose rights it uses.
CREATE SCHEMA preview;
SET search_path = preview, public;
SELECT FROM statsx.reset_plan_history();
CREATE ROLE regress_preview_app;
CREATE ROLE regress_preview_monitor IN ROLE pg_monitor;
GRANT ALL ON SCHEMA preview TO PUBLIC;

-- 7 is rare in t and u, and everywhere in the statistics that will wait.
CREATE TABLE t AS SELECT g AS id, g AS v FROM generate_series(1, 20000) g;
CREATE TABLE u AS TABLE t;
CREATE INDEX ON t (v);
CREATE INDEX ON u (v);
CREATE TABLE sevens AS SELECT id, 7 AS v FROM t;
CREATE SEQUENCE runs;
GRANT ALL ON t, u, runs TO regress_preview_app;
SELECT FROM statsx.analyze_full('t') a, statsx.analyze_full('u') b, statsx.analyze_full('sevens') c;
CREATE VIEW changes AS
    SELECT query, calls, substring(old_plan FROM '\w+ Scan') AS old, substring(new_plan FROM '\w+ Scan') AS new,
           new_cost > old_cost AS dearer, pg_get_userbyid(userid) = 'regress_preview_app' AS app
    FROM statsx.preview_stats();
GRANT SELECT ON changes TO PUBLIC;
TABLE changes;

SET ROLE regress_preview_app;
SELECT id FROM t WHERE v = 7;
SELECT id FROM t WHERE v = 7;
SELECT id FROM u WHERE v = 7;
SELECT count(*) FROM t;
PREPARE bound (int) AS SELECT v, id FROM t WHERE v = $1;
EXECUTE bound(7);
UPDATE t SET id = nextval('runs') WHERE v = 7;
COPY (SELECT v FROM t WHERE v = 7 AND id > 0) TO STDOUT;
RESET ROLE;
SELECT FROM statsx.import_stats('t', statsx.export_stats('sevens'), pending => true);
SELECT FROM statsx.import_stats('u', statsx.export_stats('sevens'), pending => true);

-- Neither the caller's search path nor its temporary tables count, and nothing runs.
CREATE TEMP TABLE t (id int, v int);
SET search_path = public;
SELECT * FROM preview.changes ORDER BY query COLLATE "C";
DROP TABLE pg_temp.t;
SET search_path = preview, public;
SELECT last_value FROM runs;
SELECT sum(calls) AS calls FROM statsx.plan_history WHERE query = 'SELECT id FROM t WHERE v = 7';
SELECT query FROM statsx.preview_stats('u');
EXPLAIN (COSTS OFF) SELECT id FROM t WHERE v = 7;

-- A pin to stock keeps the plan, and one to "current" does not.
SELECT queryid FROM statsx.preview_stats('u') \gset
SELECT FROM statsx.pin_statement(:queryid, 'stock');
SELECT count(*) FROM statsx.preview_stats('u');
SELECT FROM statsx.pin_statement(:queryid, 'current');
SELECT count(*) FROM statsx.preview_stats('u');
SELECT FROM statsx.unpin_statement(:queryid);

-- A canary can be previewed too.
SELECT FROM statsx.reject_canary('u') a, statsx.set_canary_window('u', '1h') b;
SELECT FROM statsx.import_stats('u', statsx.export_stats('sevens'), lock => false);
SELECT query FROM statsx.preview_stats('u');
SELECT FROM statsx.reject_canary('u');

-- One who may read others' statements may still not plan as them.
SET ROLE regress_preview_monitor;
SELECT count(*) FROM changes;
SET ROLE regress_preview_app;
SELECT count(*) FROM changes;
RESET ROLE;

-- The planner calls this function.  Its result shows in the plan.
SELECT FROM statsx.reset_plan_history();
CREATE TABLE secret AS SELECT 'classified' AS word;
SET ROLE regress_preview_app;
CREATE FUNCTION attempt(command text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE command;
    RETURN 'done';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE;
END $$;
CREATE FUNCTION folded() RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT text ''harmless''';
SELECT id FROM t WHERE v = 7 AND id::text <> folded();
CREATE OR REPLACE FUNCTION folded() RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    RAISE WARNING 'unheard';
    RETURN concat_ws(' ', current_user, attempt('TABLE secret'), attempt('RESET ROLE'),
                     attempt('RESET SESSION AUTHORIZATION'), attempt('CREATE TEMP TABLE left_behind ()'),
                     attempt('SELECT nextval(''runs'')'), attempt('SET work_mem = 77'));
END $$;
RESET ROLE;
SELECT substring(new_plan FROM '''(.*)''') AS seen FROM statsx.preview_stats();
SELECT current_user = session_user AS same_user, current_setting('work_mem') <> '77kB' AS same_settings,
       current_setting('search_path') AS path, current_setting('statsx.canary_mode') AS mode;

-- A statement that cannot be planned is reported, and spoils no other.
\set VERBOSITY terse
DO $$ DECLARE wanted int := 7; BEGIN PERFORM id FROM t WHERE v = wanted; END $$;
SELECT id + 1 AS next FROM t WHERE v = 7;
CREATE OR REPLACE FUNCTION folded() RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT pg_sleep(1000)::text';
SELECT query FROM changes;

-- Policies apply, and a role sees no plan of a table that it may no longer read.
SELECT FROM statsx.reset_plan_history();
SET ROLE regress_preview_app;
SELECT id FROM t WHERE v = 7;
RESET ROLE;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY positive ON t USING (id > 0);
SELECT new_plan ~ 'id > 0' AS with_policy FROM statsx.preview_stats();
REVOKE ALL ON t FROM regress_preview_app;
SET ROLE regress_preview_app;
SELECT query FROM changes;
RESET ROLE;
SELECT statsx.preview_stats('pg_class');

SET client_min_messages = warning;
DROP SCHEMA preview CASCADE;
DROP ROLE regress_preview_app, regress_preview_monitor;
