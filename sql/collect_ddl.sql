-- Versions follow DDL and transactions.
CREATE SCHEMA collect_ddl;
SET search_path = collect_ddl, public;
SET statsx.enable_dynamic_sampling = off;

CREATE TABLE t (a int, b text, c int);
CREATE PROCEDURE refill() LANGUAGE sql
AS $$ INSERT INTO t SELECT g % 4, 'v' || g % 5, g FROM generate_series(1, 1000) g $$;
CALL refill();

CREATE FUNCTION stored(rel oid) RETURNS TABLE (versions bigint, columns text, sampled text) LANGUAGE sql AS $$
    SELECT (SELECT count(*) FROM statsx.stored_version WHERE relid = rel),
           string_agg(DISTINCT key::text, ' ') FILTER (WHERE kind = 'c'),
           string_agg(DISTINCT key::text, ' ') FILTER (WHERE kind = 'R')
    FROM statsx.stored_part WHERE relid = rel
$$;

-- A rolled-back collection leaves nothing, though its transaction plans with it.
BEGIN;
SELECT statsx.analyze_full('t') > 0 AS collected;
SELECT estimate('SELECT * FROM t WHERE a = 1');
ROLLBACK;
SELECT estimate('SELECT * FROM t WHERE a = 1') = stock_estimate('SELECT * FROM t WHERE a = 1') AS stock_again;
SELECT * FROM stored('t'::regclass);

-- A cached plan is replanned.
PREPARE q AS SELECT * FROM t WHERE a = 1;
SELECT estimate('EXECUTE q') < 100 AS guessed;
SELECT statsx.analyze_group('t', '{a, b}') > 0, statsx.analyze_full('t') > 0 AS collected;
SELECT estimate('EXECUTE q'), stock_estimate('EXECUTE q') < 100 AS guessed;

-- Renaming and rewriting keep the statistics.
ALTER TABLE t RENAME a TO renamed;
VACUUM FULL t;
SELECT estimate('SELECT * FROM t WHERE renamed = 1');
SELECT columns FROM statsx.group_statistics WHERE relid = 't'::regclass;

-- Retyping a column, even to the same type, and dropping one, erase its values from all versions.
ALTER TABLE t ALTER b TYPE text USING md5(b);
SELECT * FROM stored('t'::regclass);
ALTER TABLE t ALTER c TYPE text;
SELECT estimate($$SELECT * FROM t WHERE c < '5'$$) > 0 AS planned;
SELECT statsx.analyze_full('t') > 0 AS collected;
ALTER TABLE t DROP b;
SELECT * FROM stored('t'::regclass);
SELECT count(*) AS groups FROM statsx.declaration WHERE rel = 't'::regclass;

-- TRUNCATE erases the versions.
BEGIN;
TRUNCATE t;
SELECT DISTINCT state, reason FROM statsx.versions WHERE relid = 't'::regclass;
SELECT * FROM stored('t'::regclass);
ROLLBACK;
SELECT estimate('SELECT * FROM t WHERE renamed = 1');

-- The ANALYZE after a reload collects again.
CREATE TABLE nightly AS SELECT i % 100 AS a, i % 100 AS b FROM generate_series(1, 10000) i;
SELECT statsx.analyze_group('nightly', '{a,b}') > 0 AS collected;
TRUNCATE nightly;
INSERT INTO nightly SELECT i % 100, i % 100 FROM generate_series(1, 10000) i;
ANALYZE nightly;
SELECT stock_q_error(query) > 50 AS stock_misses, q_error(query) < 1.1 AS within
FROM (VALUES ('SELECT * FROM nightly WHERE a = 1 AND b = 1')) AS q (query);
DROP TABLE nightly;

-- Planning takes no predicate locks on the store.
SET statsx.cache_size = 0;
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT estimate('SELECT * FROM t WHERE renamed = 1'), statsx.analyze_full('t') > 0 AS collected;
SELECT count(*) FROM pg_locks WHERE mode = 'SIReadLock' AND pid = pg_backend_pid();
COMMIT;
RESET statsx.cache_size;

-- A damaged part is passed over.
CALL tamper($$UPDATE statsx.stored_part SET data = set_byte(data, 40, 255 - get_byte(data, 40)) WHERE relid = 't'::regclass AND key = 1$$);
CALL tamper($$UPDATE statsx.stored_part SET data = substr(data, 1, 10) WHERE relid = 't'::regclass AND key = 3$$);
ALTER TABLE t SET (fillfactor = 100);
SELECT estimate('SELECT * FROM t WHERE renamed = 1') < 100 AS guessed, estimate($$SELECT * FROM t WHERE c = '1'$$) > 1 AS guessed;

SELECT 't'::regclass::oid AS dropped \gset
DROP TABLE t;
SELECT * FROM stored(:dropped);

-- A materialized view.
CREATE MATERIALIZED VIEW m AS SELECT g % 2 AS a FROM generate_series(1, 100) g;
SELECT statsx.analyze_full('m') > 0 AS collected;
SELECT estimate('SELECT * FROM m WHERE a = 1');
REFRESH MATERIALIZED VIEW m WITH NO DATA;
SELECT * FROM stored('m'::regclass);

-- A temporary table's version is in memory, and follows savepoints too.
CREATE TEMP TABLE scratch AS SELECT g % 2 AS a FROM generate_series(1, 100) g;
CREATE VIEW scratch_max AS SELECT max FROM statsx.column_statistics WHERE tablename = 'scratch';
BEGIN;
SELECT statsx.analyze_full('scratch') > 0 AS collected;
SAVEPOINT before_change;
INSERT INTO scratch VALUES (9);
SELECT statsx.analyze_full('scratch') > 0 AS collected;
TABLE scratch_max;
SELECT statsx.drop_stats('scratch');
ROLLBACK TO before_change;
COMMIT;
TABLE scratch_max;
SELECT estimate('SELECT DISTINCT a FROM scratch'), * FROM stored('scratch'::regclass);
DROP TABLE scratch;

SET client_min_messages = warning;
DROP SCHEMA collect_ddl CASCADE;
