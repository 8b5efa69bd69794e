-- What becomes of tasks when their transaction ends, and who may see them.
CREATE SCHEMA tasks;
SET search_path = tasks, public;
CREATE VIEW listed AS
    SELECT tablename, columns, type, schedule, cause, status, progress, rows_scanned,
           end_time >= start_time AS timed, reason
    FROM statsx.analyze_status WHERE schemaname = 'tasks' ORDER BY id;
CREATE TABLE t AS SELECT g AS a, g % 10 AS b FROM generate_series(1, 1000) g;

-- A task's own transaction sees it succeed; a rollback makes it a failure.
BEGIN;
SELECT statsx.analyze_full('t', '{a}') \g /dev/null
SAVEPOINT before_b;
SELECT statsx.analyze_full('t', '{b}') \g /dev/null
SELECT columns, status FROM listed;
ROLLBACK TO before_b;
SELECT columns, status FROM listed;
COMMIT;

-- A queued task waits for the commit, and is forgotten without one.
BEGIN;
SELECT statsx.analyze_sample('t', '{a}', async => true) \g /dev/null
SELECT status FROM listed OFFSET 2;
ROLLBACK;
BEGIN;
SELECT statsx.kill_analyze(statsx.analyze_full('t', '{b}', async => true));
SELECT statsx.analyze_full('t', async => true) \g /dev/null
COMMIT;
CALL wait_for_tasks();
TABLE listed;
SELECT statsx.kill_analyze(-1), statsx.kill_analyze(0);
SELECT statsx.kill_analyze(NULL);
CREATE TEMP TABLE private (a int);
SELECT statsx.analyze_full('private', async => true);

-- A queued task fails, and declares nothing, if its columns have become unfit for it.
CREATE TABLE changing (kept int, dropped int, retyped text);
BEGIN;
SELECT statsx.analyze_group('changing', '{kept,dropped}', async => true),
       statsx.analyze_full('changing', '{dropped}', async => true),
       statsx.analyze_group('changing', '{kept,retyped}', async => true) \g /dev/null
ALTER TABLE changing DROP dropped, ALTER retyped TYPE json USING NULL;
COMMIT;
CALL wait_for_tasks();
SELECT status, reason FROM statsx.analyze_status WHERE relid = 'changing'::regclass ORDER BY id;
SELECT count(*) FROM statsx.declaration WHERE rel = 'changing'::regclass;
CALL tamper($$DELETE FROM statsx.task_log WHERE relid = 'changing'::regclass$$);

-- One transaction may collect more often than shared memory holds tasks.
DO $$ BEGIN PERFORM statsx.analyze_full('private') FROM generate_series(1, 4200); END $$;
SELECT status, count(*) FROM statsx.analyze_status WHERE relid = 'private'::regclass GROUP BY 1;
CALL tamper($$DELETE FROM statsx.task_log WHERE relid = 'private'::regclass$$);

-- An error can quote a value, so its text follows the rule of pg_stats.
CREATE TABLE secret AS SELECT 'hunter2' AS password, 1 AS id;
CREATE FUNCTION parse(text) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN 0; END';
CREATE INDEX ON secret (parse(password));
CREATE OR REPLACE FUNCTION parse(text) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1::int; END';
SELECT statsx.analyze_full('secret', async => true) \g /dev/null
CALL wait_for_tasks();
CREATE ROLE regress_reader;
GRANT USAGE ON SCHEMA tasks TO regress_reader, pg_monitor;
GRANT SELECT ON listed TO PUBLIC;
\set reason 'SELECT status, reason FROM listed WHERE tablename = ''secret'''
SET ROLE pg_monitor; :reason;
SET ROLE regress_reader; :reason;
RESET ROLE; GRANT SELECT (id) ON secret TO regress_reader;
SET ROLE regress_reader; :reason;
RESET ROLE; GRANT SELECT ON secret TO regress_reader;
SET ROLE regress_reader; :reason;
RESET ROLE; ALTER TABLE secret ENABLE ROW LEVEL SECURITY;
SET ROLE regress_reader; :reason;
RESET ROLE;

-- To see a task is not to be allowed to kill it.
BEGIN;
SELECT statsx.analyze_full('secret', async => true) AS id \gset
SET ROLE regress_reader;
\set VERBOSITY sqlstate
SELECT statsx.kill_analyze(:id);
\set VERBOSITY default
ROLLBACK;

-- A failed task outlives its table.
SELECT 'secret'::regclass::oid AS dropped \gset
DROP TABLE secret;
SET ROLE pg_monitor;
SELECT status, reason FROM statsx.analyze_status WHERE relid = :dropped;
RESET ROLE;

-- Parents follow their leaves at any depth, although auto_collect is off.
CREATE TABLE tree (a int) PARTITION BY RANGE (a);
CREATE TABLE branch PARTITION OF tree FOR VALUES FROM (0) TO (300) PARTITION BY RANGE (a);
CREATE TABLE leaf1 PARTITION OF branch FOR VALUES FROM (0) TO (100);
CREATE TABLE leaf2 PARTITION OF branch FOR VALUES FROM (100) TO (300);
INSERT INTO tree SELECT generate_series(0, 299);
CREATE TABLE leaf3 AS SELECT generate_series(300, 699) a;
\set parents 'CALL wait_for_tasks(); SELECT tablename, type, row_count FROM statsx.stats_meta WHERE schemaname = ''tasks'' AND tablename IN (''tree'', ''branch'') ORDER BY 1'
SELECT statsx.analyze_full('leaf1'), statsx.analyze_full('leaf2'), statsx.analyze_full('leaf3') \g /dev/null
:parents;
SELECT tablename, status FROM listed WHERE type = 'MERGE';
ALTER TABLE tree ATTACH PARTITION leaf3 FOR VALUES FROM (300) TO (700); :parents;
TRUNCATE leaf1; :parents;
ALTER TABLE tree DETACH PARTITION branch; :parents;
ALTER TABLE tree ATTACH PARTITION branch FOR VALUES FROM (0) TO (300);
DROP TABLE leaf3; :parents;

SET client_min_messages = warning;
DROP SCHEMA tasks CASCADE;
DROP ROLE regress_reader;
