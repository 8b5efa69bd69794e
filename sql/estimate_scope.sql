-- A figure that is handed to core for one question must not answer another.
CREATE SCHEMA estimate_scope;
SET search_path = estimate_scope, public;
SET max_parallel_workers_per_gather = 0;
SET statsx.correct_costs = off; -- costs are compared with stock's

-- A field of the first node of a type, with statsx on and off.
CREATE FUNCTION field(query text, node text, name text) RETURNS float8
LANGUAGE sql RETURN (jsonb_path_query_first(top_node(query), 'strict $.** ? (@."Node Type" == $node)',
                                            jsonb_build_object('node', node)) ->> name)::float8;
CREATE FUNCTION stock_field(query text, node text, name text) RETURNS float8
LANGUAGE sql SET statsx.enabled = off RETURN field(query, node, name);

CREATE TABLE click AS
SELECT i % 4 AS button, i / 20 AS session, i / 200 AS day, i AS id FROM generate_series(0, 19999) i;
CREATE INDEX ON click (session);
CREATE INDEX ON click (day, session);
CREATE STATISTICS click_days (ndistinct) ON day, session FROM click;
VACUUM ANALYZE click;
SELECT statsx.analyze_full('click') \gset

-- An incremental sort starts after the first group of its presorted columns, whichever they are.
SET enable_sort = off;
SET enable_hashagg = off;
SELECT query, field(query, 'Incremental Sort', 'Startup Cost')
              / stock_field(query, 'Incremental Sort', 'Startup Cost') BETWEEN 0.9 AND 1.1 AS as_stock
FROM (VALUES
    ('SELECT count(*) FROM click GROUP BY session, button ORDER BY session, button LIMIT 1000'),
    ('SELECT count(*) FROM click GROUP BY session, id % 3 ORDER BY session, id % 3 LIMIT 1000'),
    ('SELECT count(*) FROM click GROUP BY day, session, button ORDER BY day, session, button LIMIT 1000'),
    ('SELECT * FROM (SELECT session, button FROM click GROUP BY 1, 2 ORDER BY 1, 2 LIMIT 1000) s ORDER BY 2'),
    ('SELECT rank() OVER (PARTITION BY session ORDER BY button) FROM click GROUP BY session, button LIMIT 1000')
) AS cases (query);

-- Before 16, DISTINCT does not sort incrementally.
SELECT query, (top_node(query) ->> 'Startup Cost')::float8
              < 2 * stock_field(query, 'Limit', 'Startup Cost') AS as_cheap
FROM (VALUES ('SELECT DISTINCT session, button FROM click ORDER BY 1, 2 LIMIT 1000'),
             ('SELECT DISTINCT ON (session, button) id FROM click ORDER BY session, button LIMIT 1000')
) AS cases (query);
RESET enable_sort;
RESET enable_hashagg;

-- Groups are not counted for a statement that reads only the first few, along an index.
SELECT rest, method FROM (VALUES ('ORDER BY session, button LIMIT 5'), ('ORDER BY session, button'),
                                 ('ORDER BY button, session LIMIT 5'), ('ORDER BY count(*) LIMIT 5')) v (rest),
     statsx.explain_estimates('SELECT count(*) FROM click GROUP BY session, button ' || rest)
WHERE node = 'group';

-- The groups themselves are still counted.
SELECT stock_q_error(query) > 1.5 AS stock_misses, q_error(query) < 1.1 AS counted
FROM (VALUES ('SELECT 1 FROM click GROUP BY day, session, button ORDER BY day, session, button')) v (query);

-- HAVING sees the statistics of a grouped column.
SELECT q_error('SELECT 1 FROM click GROUP BY button, session HAVING session = 7 OR max(id) IS NULL') < 10
       AS having;

-- A merge join on one column of a key meets all the pairs of that column.
CREATE TABLE part AS SELECT i % 5 AS plant, i AS serial FROM generate_series(1, 5000) i;
CREATE TABLE test AS SELECT * FROM part;
CREATE INDEX ON part (plant);
CREATE INDEX ON test (plant);
VACUUM ANALYZE part, test;
SELECT statsx.analyze_full('part') AS a, statsx.analyze_full('test') AS b \gset
\set join 'SELECT * FROM part JOIN test USING (plant, serial)'
SET enable_hashjoin = off;
SET enable_nestloop = off;
SET enable_sort = off;
SET enable_incremental_sort = off;
SELECT top_node(:'join') ->> 'Merge Cond' AS merged_on, q_error(:'join') < 1.1 AS counted,
       field(:'join', 'Merge Join', 'Total Cost') / stock_field(:'join', 'Merge Join', 'Total Cost')
       BETWEEN 0.9 AND 1.1 AS as_stock;

RESET enable_sort;

-- Commands that a folded function runs consult the planner too, but are no part of the statement.
CREATE FUNCTION reorder() RETURNS int LANGUAGE plpgsql AS $$
BEGIN
    CREATE INDEX part_serial ON part (serial);
    CLUSTER part USING part_serial;
    RETURN 1;
END $$;
CREATE FUNCTION folded() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN reorder(); END';
SELECT count(*) FROM test WHERE serial = folded();

SET client_min_messages = warning;
DROP SCHEMA estimate_scope CASCADE;
