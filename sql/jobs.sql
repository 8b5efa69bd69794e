-- The arguments of jobs, their owners, and what DDL does to them.
CREATE SCHEMA jobs;
SET search_path = jobs, public;
CREATE VIEW listed AS
    SELECT schemaname, tablename, columns, type, schedule, properties, status
    FROM statsx.analyze_jobs ORDER BY id;
CREATE TABLE t (a int, "B" int, c int);
CREATE SCHEMA "Jobs Too";

SELECT statsx.create_analyze_job('t', '{A, B}', method => 'Full', collect_ratio => 0.9,
                                 collect_interval => '1 week 90 min', max_full_size => '20 gb') AS id \gset
SELECT statsx.create_analyze_job('t', '{c}', sample_rows => 500) \g /dev/null
SELECT statsx.create_analyze_job(schema_name => '"Jobs Too"', exclude_pattern => '_old$') \g /dev/null
TABLE listed;

SELECT statsx.create_analyze_job('t', '{B, a}');
SELECT statsx.create_analyze_job(schema_name => 'Jobs Too');
SELECT statsx.create_analyze_job();
SELECT statsx.create_analyze_job('t', whole_database => true);
SELECT statsx.create_analyze_job(columns => '{a}', schema_name => 'jobs');
SELECT statsx.create_analyze_job(schema_name => 'nowhere');
SELECT statsx.create_analyze_job(schema_name => 'pg_catalog');
SELECT statsx.create_analyze_job(schema_name => 'statsx');
SELECT statsx.create_analyze_job('t', method => 'fast');
SELECT statsx.create_analyze_job('t', collect_ratio => 'NaN');
SELECT statsx.create_analyze_job('t', collect_interval => '-1s');
SELECT statsx.create_analyze_job('t', sample_rows => 0);
SELECT statsx.create_analyze_job('t', max_full_size => 'huge');
SELECT statsx.create_analyze_job('t', max_full_size => '1e30TB');
SELECT statsx.create_analyze_job(schema_name => 'jobs', exclude_pattern => '(');
SELECT statsx.create_analyze_job(schema_name => 'jobs', exclude_pattern => '(.*)(.+)\2\1');
SELECT statsx.create_analyze_job('t', cron => '0 3 * * *');
CREATE TEMP TABLE private (a int);
SELECT statsx.create_analyze_job('private');
SELECT statsx.drop_analyze_job(0);
BEGIN READ ONLY;
SELECT statsx.create_analyze_job('t');
ROLLBACK;

CREATE ROLE regress_stranger;
GRANT USAGE ON SCHEMA jobs TO regress_stranger;
SET ROLE regress_stranger;
SELECT count(*) FROM statsx.analyze_jobs;
\set VERBOSITY sqlstate
SELECT statsx.create_analyze_job('t');
SELECT statsx.create_analyze_job(schema_name => 'jobs');
SELECT statsx.create_analyze_job(whole_database => true);
SELECT statsx.drop_analyze_job(:id);
SELECT statsx.run_analyze_job(:id);
SELECT statsx.kill_analyze(:id);
\set VERBOSITY default
RESET ROLE;

-- DDL and the calls about one job read no other table's jobs.
CREATE FUNCTION jobs_read() RETURNS numeric LANGUAGE sql AS
$$ SELECT sum(pg_stat_get_xact_tuples_returned(indexrelid)) FROM pg_index WHERE indrelid = 'statsx.job'::regclass $$;
BEGIN;
SELECT jobs_read() AS before \gset
CREATE TABLE other (a int, b int);
ALTER TABLE other RENAME a TO c;
ALTER TABLE other DROP b;
ALTER TABLE other RENAME TO another;
DROP TABLE another;
CREATE TABLE other (a int);
SELECT statsx.create_analyze_job('other') AS other_id \gset
SELECT jobs_read() - :before AS read;
SELECT statsx.kill_analyze(:other_id) \g /dev/null
SELECT jobs_read() - :before AS read;
ROLLBACK;

-- A job loses a dropped column, and goes with its last column, its table or its schema.
ALTER TABLE t RENAME a TO z;
ALTER TABLE IF EXISTS missing RENAME a TO z;
ALTER TABLE t DROP "B", DROP c;
DROP SCHEMA "Jobs Too";
SELECT tablename, columns FROM listed;
INSERT INTO t VALUES (1);
SELECT statsx.run_analyze_job(:id) \g /dev/null
CALL wait_for_tasks();
SELECT status FROM listed;
SELECT statsx.drop_analyze_job(:id);
SELECT statsx.create_analyze_job('t') \g /dev/null
DROP TABLE t;
SELECT count(*) FROM statsx.job;

SET client_min_messages = warning;
DROP SCHEMA jobs CASCADE;
DROP ROLE regress_stranger;
