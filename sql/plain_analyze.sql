-- Plain ANALYZE and loads do as they would without statsx, and the versions follow.
CREATE SCHEMA plain_analyze;
SET search_path = plain_analyze, public;

CREATE VIEW stable AS
SELECT tablename, type, row_count FROM statsx.versions
WHERE schemaname = 'plain_analyze' AND state = 'STABLE' ORDER BY 1;

-- A large table is left to a worker.  Meanwhile stock's fresh statistics apply.
CREATE TABLE big WITH (fillfactor = 10) AS SELECT g AS id, 1 AS kind FROM generate_series(1, 15000) g;
SELECT FROM statsx.analyze_full('big');
BEGIN;
SET LOCAL statsx.enable_extrapolation = off;
INSERT INTO big SELECT g, 2 FROM generate_series(1, 9000) g;
ANALYZE big;
TABLE stable;
SELECT estimate('SELECT * FROM big WHERE kind = 2');
COMMIT;
CALL wait_for_tasks();
TABLE stable;
-- The version that gave way can be restored.
SELECT FROM statsx.restore_stats('big', lock => false);
TABLE stable;
SELECT FROM statsx.analyze_full('big');

-- A healthy version stays until then, and so does one with a canary window.
BEGIN;
DELETE FROM big WHERE id = 1;
ANALYZE big;
TABLE stable;
SELECT FROM statsx.set_canary_window('big', '1h');
DELETE FROM big WHERE kind = 2;
ANALYZE big;
TABLE stable;
ROLLBACK;
DROP TABLE big;

-- A small table is read at once only if its version is no longer healthy.
CREATE TABLE small AS SELECT generate_series(1, 5000) AS id;
SELECT FROM statsx.analyze_full('small');
BEGIN;
INSERT INTO small VALUES (0);
ANALYZE small;
TABLE stable;
COMMIT;
CALL wait_for_tasks();
TABLE stable;
BEGIN;
INSERT INTO small TABLE small;
ANALYZE small;
TABLE stable;
COMMIT;

-- Outside a transaction block a worker follows soon.  Until then the version is extrapolated.
ALTER TABLE small ADD twin int;
ANALYZE small;
UPDATE small SET id = id % 10, twin = id % 10;
ANALYZE small;
SELECT stock_q_error(query) > 5 AS stock_misses, q_error(query) < 1.3 AS within
FROM (VALUES ('SELECT * FROM small WHERE id = 1 AND twin = 1')) AS q (query);
CALL wait_for_tasks();
SELECT ndv FROM statsx.column_statistics WHERE relid = 'small'::regclass;
DROP TABLE small;

-- The changed partitions count together for size.
CREATE TABLE p (a int, b int) PARTITION BY LIST (a);
CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2);
INSERT INTO p VALUES (1, 0), (2, 0);
SELECT FROM statsx.analyze_full('p');
INSERT INTO p SELECT 1 + g % 2, g FROM generate_series(1, 430000) g;
SET statsx.small_table_size = '10MB';
VACUUM (ANALYZE) p (b);
RESET statsx.small_table_size;
CALL wait_for_tasks();
SELECT tablename, type FROM stable;

-- A small tree is collected and merged at once, with a partition that is new.
TRUNCATE p;
CALL wait_for_tasks();
CREATE TABLE p3 PARTITION OF p FOR VALUES IN (3);
INSERT INTO p SELECT 1 + g % 3, g FROM generate_series(1, 30) g;
BEGIN;
ANALYZE p;
TABLE stable;
COMMIT;

-- Only what ANALYZE takes is collected: with ONLY, which 18 has, that is no partition.
INSERT INTO p VALUES (1, 0), (2, 0);
ANALYZE p1;
DO $$ BEGIN EXECUTE 'ANALYZE ONLY p'; EXECUTE 'ANALYZE (FULL) ONLY p'; EXCEPTION WHEN syntax_error THEN END $$;
CALL wait_for_tasks();
TABLE stable;

-- Nor is it a foreign partition that ANALYZE skips.
CREATE EXTENSION file_fdw;
CREATE SERVER programs FOREIGN DATA WRAPPER file_fdw;
CREATE FOREIGN TABLE p4 PARTITION OF p FOR VALUES IN (4) SERVER programs OPTIONS (program 'exit 1');
ANALYZE p;
CALL wait_for_tasks();
SELECT count(*) FROM statsx.analyze_status WHERE relid = 'p4'::regclass;
DROP TABLE p;
DROP SERVER programs;
DROP EXTENSION file_fdw;

-- A batch that analyzes in a loop gets a few versions, and the last after its commit.
CREATE TABLE work AS SELECT 0 AS a;
SELECT FROM statsx.analyze_full('work');
DO $$
BEGIN
    FOR i IN 1..100 LOOP
        TRUNCATE work;
        INSERT INTO work SELECT generate_series(1, i);
        ANALYZE work;
    END LOOP;
END $$;
CALL wait_for_tasks();
SELECT count(*) < 20 AS few FROM statsx.analyze_status WHERE relid = 'work'::regclass;
TABLE stable;

-- A change to a column's row type counts as a change to the table.
CREATE TYPE place AS (x int);
CREATE TABLE pin AS SELECT ROW(1)::place AS at;
SELECT FROM statsx.analyze_full('pin');
ALTER TYPE place ADD ATTRIBUTE y int;
ANALYZE pin;
SELECT count(*) FROM statsx.versions WHERE relid = 'pin'::regclass;
DROP TABLE pin;

-- An inheritance parent that is reloaded needs both a collection and a merge.
CREATE TABLE elder (a int) WITH (fillfactor = 10);
CREATE TABLE younger () INHERITS (elder);
INSERT INTO younger VALUES (1);
SELECT FROM statsx.analyze_full('elder');
BEGIN;
TRUNCATE ONLY elder;
INSERT INTO elder SELECT generate_series(1, 15000);
INSERT INTO younger VALUES (2);
ANALYZE elder;
COMMIT;
CALL wait_until($$SELECT count(*) = 1 FROM plain_analyze.stable WHERE tablename = 'elder' AND row_count = 15002$$, '20s');
CALL wait_for_tasks();
DROP TABLE younger, elder;

-- An expression that needs the session's search path costs only its own statistics.
CREATE FUNCTION shifted(int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN $1; END';
CREATE INDEX ON work (shifted(a));
CREATE FUNCTION step() RETURNS int LANGUAGE sql IMMUTABLE RETURN 1;
INSERT INTO work VALUES (0);
CREATE OR REPLACE FUNCTION shifted(int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN $1 + step(); END';
SELECT FROM statsx.analyze_full('work');
TABLE stable;

-- This one fails in every call after ANALYZE's own, and the statement does not.
CREATE SEQUENCE calls;
CREATE OR REPLACE FUNCTION shifted(int) RETURNS int LANGUAGE plpgsql IMMUTABLE
AS $$ BEGIN RETURN $1 / (nextval('plain_analyze.calls') <= 100)::int; END $$;
DELETE FROM work WHERE a = 0;
SET exit_on_error = on;
ANALYZE work;
RESET exit_on_error;
CALL wait_for_tasks();
SELECT DISTINCT reason FROM statsx.analyze_status WHERE relid = 'work'::regclass AND status = 'FAILED';

-- A table can be made in a schema that its creator may not use.
CREATE ROLE regress_depositor;
GRANT CREATE ON SCHEMA plain_analyze TO regress_depositor;
BEGIN;
SET LOCAL statsx.auto_collect = on;
SET LOCAL statsx.after_load = immediate;
SET LOCAL ROLE regress_depositor;
CREATE TABLE plain_analyze.deposit AS SELECT 1 AS a;
SELECT 1 AS a INTO plain_analyze.receipt;
CREATE MATERIALIZED VIEW plain_analyze.balance AS SELECT 1 AS a;
RESET ROLE;
SELECT tablename FROM statsx.versions WHERE schemaname = 'plain_analyze' AND tablename <> 'work' ORDER BY 1;
ROLLBACK;

SET client_min_messages = warning;
DROP SCHEMA plain_analyze CASCADE;
DROP ROLE regress_depositor;
