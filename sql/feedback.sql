-- What sampled executions record.  The tables have stock statistics, which take a and b, that
-- are always equal, for independent.
CREATE SCHEMA feedback;
SET search_path = feedback, public;
SET max_parallel_workers_per_gather = 0;
SET statsx.feedback_rate = 0;
CREATE TABLE t AS
    SELECT g AS id, g % 20 AS a, g % 20 AS b, g % 7 AS c, 'secret' || g % 3 AS note
    FROM generate_series(1, 10000) g;
CREATE TABLE u AS SELECT g AS id, g % 20 AS x, g % 20 AS y FROM generate_series(1, 200) g;
CREATE UNIQUE INDEX ON t (id);
CREATE INDEX ON t (c);
CREATE TABLE p (a int, b int, day int) PARTITION BY LIST (day);
CREATE TABLE p0 PARTITION OF p FOR VALUES IN (0);
CREATE TABLE p1 (day int, b int, a int);
ALTER TABLE p ATTACH PARTITION p1 FOR VALUES IN (1);
INSERT INTO p SELECT a, b, id / 20 % 2 FROM t;
VACUUM ANALYZE t, u, p;

CREATE VIEW wrong AS
    SELECT tablename, columns, usage, estimated_rows, actual_rows, q_error, calls
    FROM statsx.misestimates WHERE schemaname = 'feedback' ORDER BY 1, 2, 3;
CREATE VIEW used AS
    SELECT tablename, columns, usage, calls
    FROM statsx.column_usage WHERE schemaname = 'feedback' ORDER BY 1, 2, 3;

-- Runs each query alone, and sums up what was recorded of it.
CREATE FUNCTION observe(VARIADIC queries text[]) RETURNS TABLE (uses text, misestimates text)
LANGUAGE plpgsql SET statsx.feedback_rate = 1 AS $$
DECLARE
    query text;
BEGIN
    FOREACH query IN ARRAY queries LOOP
        PERFORM statsx.reset_observations();
        EXECUTE 'EXPLAIN (ANALYZE, TIMING OFF) ' || query;
        uses := string_agg(format('%s %s%s', usage, tablename, columns), ' ') FROM used;
        misestimates := string_agg(format('%s %s%s %s for %s', usage, tablename, columns,
                                          estimated_rows, actual_rows), '; ') FROM wrong;
        RETURN NEXT;
    END LOOP;
END $$;

-- Nothing is recorded at rate zero, or of a query that does not run or does not finish.
SELECT count(*) FROM t WHERE a = 1 AND b = 1;
SET statsx.feedback_rate = 1;
SELECT estimate('SELECT FROM t WHERE a = 1 AND b = 1');
SELECT count(*) FROM t WHERE a = 1 AND b = 1 AND 1 / (id - 9981) < 5;
TABLE used;

-- Statements that differ in constants are one, and no constant is kept.
SELECT count(*) FROM t WHERE a = 1 AND b = 1;
SELECT count(*) FROM t WHERE a = 2 AND b = 2;
SELECT count(*) FROM t WHERE note = 'secret1';
TABLE wrong;
TABLE used;

-- A share of the executions is sampled: 400 are expected, give or take 18.
SELECT statsx.reset_observations();
SET statsx.feedback_rate = 0.2;
DO $$ BEGIN FOR i IN 1..2000 LOOP PERFORM FROM t WHERE id = i; END LOOP; END $$;
SELECT calls BETWEEN 280 AND 520 AS a_fifth FROM used;
SET statsx.feedback_rate = 0;

-- Scans of each kind; too high is as wrong as too low; a few rows do not matter.
SELECT * FROM observe(
    'SELECT FROM t WHERE a = 1 AND b = 2',
    'SELECT FROM t WHERE a = 1',
    'SELECT id FROM t WHERE id < 100',
    'SELECT * FROM t WHERE c = 1 AND a = 1 AND b = 1',
    'SELECT FROM u WHERE x = 1 AND y = 1',
    'SELECT FROM t WHERE a + b = 2',
    'UPDATE u SET id = id WHERE x < 10 AND y >= 10');

-- Joins and groupings are blamed for their own error, not for that of their inputs.
SELECT * FROM observe(
    'SELECT FROM t JOIN u ON a = x AND b = y',
    'SELECT FROM t JOIN u ON a = x',
    'SELECT FROM t JOIN u ON c = x WHERE a = 1 AND b = 1',
    'SELECT FROM t GROUP BY a, b',
    'SELECT DISTINCT a, b FROM t',
    'SELECT FROM t GROUP BY a, c',
    'SELECT FROM t GROUP BY a, c HAVING count(*) < 0',
    'SELECT FROM t WHERE a = 1 AND b = 1 GROUP BY id',
    'SELECT FROM (SELECT b, a FROM t OFFSET 0) s JOIN u ON s.a = x');

-- The same by merge join, and by nested loop with many loops.
SET enable_hashjoin = off;
SET enable_nestloop = off;
SELECT * FROM observe(
    'SELECT FROM t JOIN u ON a = x AND b = y',
    'SELECT FROM t JOIN u USING (id)');
RESET enable_nestloop;
SET enable_mergejoin = off;
SELECT * FROM observe(
    'SELECT FROM t JOIN u ON a = x AND b = y WHERE u.id <= 40',
    'SELECT t.a FROM t JOIN u USING (id)',
    'SELECT (SELECT count(*) FROM t WHERE a = x) FROM u WHERE id < 20');
RESET enable_hashjoin;
RESET enable_mergejoin;

-- A node that was stopped early is not too small, but may already be too large.
SELECT * FROM observe(
    'SELECT FROM t WHERE a = 1 LIMIT 3',
    'SELECT FROM t WHERE a = 1 AND b = 1 LIMIT 100',
    'SELECT FROM t WHERE a = 1 AND b = 2 LIMIT 100',
    'SELECT FROM t WHERE a = 1 AND b = 1 ORDER BY note LIMIT 1',
    'SELECT EXISTS (SELECT FROM t WHERE a = 1)',
    'WITH w AS MATERIALIZED (SELECT FROM t WHERE a = 1) SELECT FROM w LIMIT 1',
    'SELECT FROM t JOIN u ON a = x WHERE u.id + 0 < 0 AND u.id < 5',
    'SELECT FROM u WHERE id <= 5 AND EXISTS (SELECT FROM t WHERE a >= x)',
    'SELECT FROM (SELECT row_number() OVER () AS n FROM t) s WHERE n < 3');

-- Neither is a cursor that is closed early, scrolled, or read by SELECT INTO.
SELECT statsx.reset_observations();
SET statsx.feedback_rate = 1;
BEGIN;
DECLARE early CURSOR FOR SELECT FROM t WHERE a = 1;
MOVE 2 IN early;
DECLARE scrolled SCROLL CURSOR FOR SELECT FROM t WHERE a = 1;
MOVE ALL IN scrolled;
MOVE BACKWARD 499 IN scrolled;
MOVE ALL IN scrolled;
DECLARE finished CURSOR FOR SELECT FROM t WHERE a = 1 AND b = 2;
MOVE 10 IN finished;
COMMIT;
DO $$ DECLARE n int; BEGIN SELECT id INTO n FROM t WHERE a = 1; END $$;
TABLE wrong;
SET statsx.feedback_rate = 0;

-- Partitions count as their parent, whatever the order of their columns.
SELECT * FROM observe(
    'SELECT FROM p WHERE a = 1 AND b = 1',
    'SELECT FROM p WHERE a = 1 AND day = 1',
    'SELECT FROM p JOIN u ON a = x WHERE day = 1',
    'SELECT FROM p1 WHERE a = 1 AND b = 1');

-- Every branch of a UNION is used, and none is to blame for the estimate of the whole.
SELECT * FROM observe(
    'SELECT a, b FROM t UNION SELECT x, y FROM u',
    'SELECT DISTINCT a, b FROM (SELECT a, b FROM p UNION ALL SELECT a, b FROM t) both_tables',
    'SELECT FROM u JOIN (SELECT a, b FROM p UNION ALL SELECT a, b FROM t) v ON a = x AND b = y',
    'SELECT DISTINCT a, b FROM p');

-- Parallel workers' rows are added up.
SET max_parallel_workers_per_gather = 4;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
EXPLAIN (COSTS OFF) SELECT count(*) FROM t WHERE a = 1;
SELECT * FROM observe(
    'SELECT count(*) FROM t WHERE a = 1',
    'SELECT count(*) FROM t WHERE a = 1 AND b = 1',
    'SELECT count(*) FROM t JOIN u ON a = x',
    'SELECT count(*) FROM t GROUP BY c',
    'SELECT count(*) FROM p WHERE a = 1');
SET max_parallel_workers = 0;
SELECT * FROM observe('SELECT count(*) FROM t WHERE a = 1');
SET max_parallel_workers_per_gather = 0;

-- Temporary tables and the catalogs are left out.
CREATE TEMP TABLE scratch AS TABLE u;
SELECT statsx.reset_observations();
SET statsx.feedback_rate = 1;
SELECT count(*) FROM scratch, pg_am WHERE x = 1 AND amname = 'heap';
SELECT count(*) FROM statsx.usage_rows();

-- A row count is shown only to a role that could have run the query.
SELECT count(*) FROM t WHERE a = 1 AND b = 1;
SELECT count(*) FROM t JOIN u ON a = x AND b = y;
SET statsx.feedback_rate = 0;
CREATE ROLE regress_observer;
GRANT USAGE ON SCHEMA feedback TO regress_observer;
CREATE FUNCTION visible(OUT usage bigint, OUT misestimates text[])
LANGUAGE sql SET role = regress_observer AS $$
    SELECT (SELECT count(*) FROM statsx.usage_rows()),
           (SELECT array_agg(usage ORDER BY usage) FROM statsx.misestimate_rows())
$$;
SELECT * FROM visible();
GRANT SELECT (a) ON t TO regress_observer;
SELECT * FROM visible();
GRANT SELECT (b) ON t TO regress_observer;
SELECT * FROM visible();
GRANT SELECT ON t TO regress_observer;
SELECT * FROM visible();
GRANT SELECT ON u TO regress_observer;
SELECT * FROM visible();
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
SELECT * FROM visible();
GRANT pg_monitor TO regress_observer;
SELECT * FROM visible();
SET ROLE regress_observer;
SELECT statsx.reset_observations();
RESET ROLE;

-- Renamed columns are followed, and dropped columns and tables vanish.
ALTER TABLE u RENAME x TO "X x";
ALTER TABLE t DROP COLUMN b;
TABLE used;
DROP TABLE u;
TABLE wrong;

-- A count may depend on a hidden column through a partial index, or through where it stopped.
REVOKE pg_monitor FROM regress_observer;
CREATE TABLE hidden AS SELECT id, a, a AS b, a AS secret FROM t;
CREATE INDEX ON hidden (a) WHERE secret = 1;
VACUUM ANALYZE hidden;
GRANT SELECT (a, b) ON hidden TO regress_observer;
SET enable_bitmapscan = off;
SET enable_seqscan = off;
SELECT * FROM observe(
    'SELECT id FROM hidden WHERE a = 1 AND secret = 1',
    'SELECT FROM (VALUES (1), (2)) v, hidden WHERE a = 1 AND secret = 1',
    'SELECT FROM hidden WHERE a = 1 AND secret = 1');
SELECT misestimates FROM visible();
RESET enable_bitmapscan;
RESET enable_seqscan;
SELECT * FROM observe(
    'SELECT FROM hidden WHERE a = 1 AND b = 1 LIMIT (SELECT max(id) / 100 FROM hidden)');
SELECT misestimates FROM visible();
GRANT SELECT ON hidden TO regress_observer;
SELECT misestimates FROM visible();

SET client_min_messages = warning;
DROP SCHEMA feedback CASCADE;
DROP ROLE regress_observer;
