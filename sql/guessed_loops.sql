-- A nested loop over an inner side without an index does not rest on a guess of few rows.
CREATE SCHEMA guessed;
SET search_path = guessed, public;
SET max_parallel_workers_per_gather = 0;
SET jit = off;

-- Nothing can tell what share of the rows it lets pass.
CREATE FUNCTION same(int) RETURNS int LANGUAGE plpgsql VOLATILE PARALLEL SAFE COST 1 AS 'BEGIN RETURN $1; END';

CREATE TABLE author AS SELECT i AS id, i % 2 AS odd, 'author ' || i AS name FROM generate_series(1, 400) i;
CREATE TABLE book AS SELECT i AS id, i % 2 AS odd, 1 + i % 300 AS author_id FROM generate_series(1, 500) i;
CREATE TABLE genre AS SELECT i AS id FROM generate_series(0, 4) i;
ALTER TABLE author ADD PRIMARY KEY (id);
VACUUM ANALYZE author, book, genre;
SELECT count(statsx.analyze_full(t)) FROM unnest('{author,book,genre}'::regclass[]) t;

-- The joins of the plan, the pairs of rows that they compared in vain, and the query's result.
CREATE FUNCTION run(query text, enabled boolean, OUT joins text, OUT compared numeric, OUT result text)
LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    PERFORM set_config('statsx.enabled', enabled::text, true);
    EXECUTE 'EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) ' || query INTO plan;
    SELECT string_agg(node ->> 'Node Type', ', '),
           coalesce(sum((node ->> 'Rows Removed by Join Filter')::numeric), 0)
    INTO joins, compared
    FROM jsonb_path_query(plan, 'strict $.** ? (exists (@."Join Type"))') node;
    EXECUTE format('SELECT md5(string_agg(q::text, '' '' ORDER BY q::text)) FROM (%s) q', query) INTO result;
    PERFORM set_config('statsx.enabled', 'on', true);
END $$;

CREATE FUNCTION compare(query text, OUT stock_is_quadratic boolean, OUT is_quadratic boolean, OUT joins text, OUT same_rows boolean)
LANGUAGE sql AS $$
    SELECT stock.compared > 10000, ours.compared > 10000, ours.joins, ours.result = stock.result
    FROM run(query, false) stock, run(query, true) ours $$;

-- Half of the rows pass these, and one is expected to.
CREATE VIEW a AS SELECT * FROM author WHERE same(odd) = 1 AND same(odd + 1) = 2;
CREATE VIEW b AS SELECT * FROM book WHERE same(odd) = 0 AND same(odd + 1) = 1;

SELECT kind, compare.* FROM (VALUES
    ('inner', 'SELECT a.id, b.id FROM a JOIN b ON b.author_id = a.id + 0'),
    ('left', 'SELECT a.id, b.id FROM a LEFT JOIN b ON b.author_id = a.id AND b.id > a.id'),
    ('left, filtered', 'SELECT a.id, b.id FROM a LEFT JOIN b ON b.author_id = a.id WHERE coalesce(b.id, a.id) = a.id'),
    ('semi', 'SELECT a.id FROM a WHERE EXISTS (SELECT FROM b WHERE b.author_id = a.id AND b.id > a.id)'),
    ('anti', 'SELECT a.id FROM a WHERE NOT EXISTS (SELECT FROM b WHERE b.author_id = a.id)'),
    ('CTE', 'WITH c AS MATERIALIZED (TABLE b) SELECT a.id, c.id FROM a JOIN c ON c.author_id = a.id + 0'),
    ('subquery', 'SELECT a.id, b.id FROM (SELECT DISTINCT id FROM a) a LEFT JOIN b ON b.author_id = a.id'),
    ('below a join', 'SELECT a.id, b.id, c.name FROM a LEFT JOIN b ON b.author_id = a.id LEFT JOIN author c ON c.id = b.id')
) AS cases (kind, query), compare(query);

\set left 'SELECT a.id, b.id FROM a LEFT JOIN b ON b.author_id = a.id'
SELECT corrections FROM statsx.explain_estimates(:'left') WHERE corrections IS NOT NULL;

-- A loop that kept its outer side's order is replaced too, and the rows are sorted.  Not under a LIMIT.
CREATE INDEX ON book (id);
SET enable_seqscan = off;
SET enable_bitmapscan = off;
\set ordered 'SELECT b.id FROM b LEFT JOIN a ON a.id + 0 = b.author_id AND a.id > 0 WHERE b.id > 0 ORDER BY b.id'
SELECT * FROM compare(:'ordered');
SELECT ids = ARRAY(SELECT unnest(ids) ORDER BY 1) AS sorted FROM (SELECT ARRAY(:ordered)) q (ids);
SELECT joins FROM run(:'ordered' || ' LIMIT 5', true);
RESET enable_seqscan;
RESET enable_bitmapscan;

-- In a parallel plan, each worker hashes the whole inner side.
BEGIN;
SET LOCAL max_parallel_workers_per_gather = 2;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SET LOCAL parallel_leader_participation = off;
CREATE FUNCTION dear(int) RETURNS int LANGUAGE plpgsql PARALLEL SAFE COST 10000 AS 'BEGIN RETURN $1; END';
ALTER TABLE book SET (parallel_workers = 0);
ALTER TABLE author SET (parallel_workers = 2);
\set partial 'SELECT dear(a.id), b.id FROM author a LEFT JOIN b ON b.author_id = a.id WHERE same(a.odd) = 1'
EXPLAIN (COSTS OFF) :partial;
SELECT * FROM compare(:'partial');
ROLLBACK;

-- Without an equality, a costly inner side is computed once.
\set costly 'SELECT a.id, n FROM a LEFT JOIN (SELECT count(*) AS n FROM book, genre, genre g) c ON a.id < n'
SELECT top_node(:'costly') #>> '{Plans,1,Node Type}' AS inner_side, same_rows FROM compare(:'costly');
SET statsx.enabled = off;
SELECT top_node(:'costly') #>> '{Plans,1,Node Type}' AS stock_inner_side;
RESET statsx.enabled;

-- A loop stays where one row is certain, the other side is tiny, or an index serves it.
SELECT kind, joins FROM (VALUES
    ('by key', 'SELECT FROM author a LEFT JOIN b ON b.author_id = a.id + 0 WHERE a.id = 5'),
    ('by a distinct column', $$SELECT FROM author a LEFT JOIN b ON b.author_id = a.id WHERE a.name = 'author 5'$$),
    ('aggregate', 'SELECT FROM (SELECT max(id + 0) AS id FROM author) a LEFT JOIN b ON b.author_id = a.id'),
    ('subquery by key', 'SELECT FROM (SELECT id FROM author WHERE id = 5 OFFSET 0) a LEFT JOIN b ON b.author_id = a.id + 0'),
    ('tiny', 'SELECT FROM a LEFT JOIN genre g ON g.id = a.id AND g.id < 1'),
    ('indexed', 'SELECT a.name FROM b LEFT JOIN author a ON b.author_id = a.id AND a.odd < 5')
) AS cases (kind, query), run(query, true);

-- Or where the user says so.
SET enable_hashjoin = off;
SELECT joins FROM run(:'left', true);
RESET enable_hashjoin;
SET statsx.correct_costs = off;
SELECT joins FROM run(:'left', true);

SET client_min_messages = warning;
DROP SCHEMA guessed CASCADE;
