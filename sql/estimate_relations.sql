-- Samples flow through subqueries, CTEs and lists of constants into the joins above them.
CREATE SCHEMA relations;
SET search_path = relations, public;
SET max_parallel_workers_per_gather = 0;

-- Each case shows that stock is off by more than "missed", and that statsx is within "bound".
CREATE FUNCTION verdict(query text, missed float8 DEFAULT 2, bound float8 DEFAULT 1.3) RETURNS text
LANGUAGE sql RETURN CASE
    WHEN stock_q_error(query) <= missed THEN 'stock is right too'
    WHEN q_error(query) > bound THEN 'off by ' || q_error(query)
    ELSE 'ok' END;
CREATE FUNCTION plan(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result json;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO result;
    RETURN result;
END $$;
CREATE FUNCTION stock_plan(query text) RETURNS text LANGUAGE sql SET statsx.enabled = off
RETURN plan(query);

-- Five authors write half of all posts.  The last hundred write none.
CREATE TABLE author AS
SELECT i AS id, 'Author ' || i AS name, i <= 5 AS prolific, i % 40 AS city, i % 40 / 2 AS country
FROM generate_series(1, 600) i;
ALTER TABLE author ADD PRIMARY KEY (id);
CREATE TABLE post AS
SELECT i AS id, a AS author_id, 'AUTHOR ' || a AS signature, a <= 5 AS pinned, a % 40 AS city,
       i * 10 AS written, CASE WHEN i > 23900 THEN 2 + i % 2 ELSE 1 END AS state
FROM generate_series(1, 24000) i,
     LATERAL (SELECT CASE WHEN i % 2 = 0 THEN 1 + i / 2 % 5 ELSE 6 + i / 2 % 495 END) k (a);
ALTER TABLE post ADD PRIMARY KEY (id);
CREATE INDEX ON post (author_id);
CREATE INDEX ON post (state);
CREATE TABLE reply AS SELECT id AS post_id, written + 5 AS written FROM post WHERE id % 4 = 0;
CREATE TABLE digest AS
SELECT i AS id, ids, jsonb_build_object('ids', ids) AS body
FROM generate_series(1, 4000) i, array_fill(i, ARRAY[CASE WHEN i <= 2500 THEN 4 ELSE 30 END]) ids;
ANALYZE author, post, reply, digest;

CREATE TABLE cases (name text, query text);
INSERT INTO cases VALUES
    ('VALUES', 'SELECT 1 FROM (VALUES (1), (2)) v (id) JOIN post ON author_id = v.id'),
    ('unnest', $$SELECT 1 FROM unnest('{2, 3, NULL}'::int[]) s JOIN post ON state = s$$),
    ('unnest in a subquery', $$SELECT 1 FROM post WHERE author_id IN (SELECT unnest('{1, 2}'::int[]))$$),
    ('unnest and a filter', $$SELECT 1 FROM unnest('{1, 2}'::int[]) a JOIN post ON author_id = a WHERE id <= 600$$),
    ('ordinality', $$SELECT 1 FROM unnest('{a, b}'::text[]) WITH ORDINALITY JOIN post ON author_id = ordinality$$),
    ('series', 'SELECT 1 FROM generate_series(1, 3) s JOIN post ON author_id = s'),
    ('function and cast', $$SELECT 1 FROM jsonb_array_elements_text('[6, 7]') s JOIN post ON author_id = s::int$$),
    ('stable VALUES', 'SELECT 1 FROM (VALUES (sign(pg_backend_pid())::int), (2)) v (id) JOIN post ON author_id = v.id'),
    ('records', $$SELECT 1 FROM jsonb_to_recordset('[{"s": 2}, {"s": 3}, {}]') r (t text, s int) JOIN post ON state = s$$),
    ('rows of a type', $$SELECT 1 FROM json_populate_recordset(NULL::reply, '[{"written": 2}]') r JOIN post ON state = r.written$$),
    ('OUT parameters', $$SELECT 1 FROM jsonb_each_text('{"a": 2, "b": 3}') r JOIN post ON state = value::int$$),
    ('unnest of a column', 'SELECT 1 FROM digest, unnest(ids) WHERE id <= 2500'),
    ('elements of JSON', $$SELECT 1 FROM digest, jsonb_array_elements(body -> 'ids')$$),
    ('CTE', 'WITH a AS MATERIALIZED (SELECT id FROM author WHERE prolific AND name <> '''')
             SELECT 1 FROM a JOIN post ON author_id = a.id'),
    ('CTE, filtered', 'WITH p AS MATERIALIZED (SELECT * FROM post) SELECT 1 FROM p WHERE pinned AND author_id < 6 AND city < 6'),
    ('CTE, filtered by an expression', 'WITH p AS MATERIALIZED (SELECT * FROM post) SELECT 1 FROM p WHERE id % 2 = 0'),
    ('CTE, grouped', 'WITH p AS MATERIALIZED (SELECT * FROM post WHERE pinned) SELECT 1 FROM p GROUP BY author_id'),
    ('CTE of a join', 'WITH p AS MATERIALIZED (SELECT a.id, p.state FROM post p JOIN author a ON a.id = author_id)
                       SELECT 1 FROM p JOIN author USING (id) WHERE prolific'),
    ('UNION ALL', 'SELECT 1 FROM (SELECT id FROM author WHERE prolific UNION ALL SELECT 1) u JOIN post ON author_id = u.id'),
    ('UNION', 'SELECT 1 FROM (SELECT author_id FROM post UNION SELECT id FROM author) u (id) JOIN author USING (id)'),
    ('GROUP BY', 'SELECT 1 FROM (SELECT author_id FROM post WHERE pinned GROUP BY 1) g JOIN post USING (author_id) WHERE NOT pinned OR state > 1'),
    ('HAVING', 'SELECT 1 FROM (SELECT author_id FROM post GROUP BY 1 HAVING count(*) > 100) g JOIN author ON id = author_id'),
    ('largest groups', 'SELECT 1 FROM (SELECT author_id FROM post GROUP BY 1 ORDER BY count(*) DESC LIMIT 3) g JOIN post USING (author_id)'),
    ('joined on max()', 'SELECT 1 FROM (SELECT author_id, max(written) AS written FROM post GROUP BY 1) g JOIN post USING (author_id, written)'),
    ('DISTINCT ON', 'SELECT 1 FROM (SELECT DISTINCT ON (author_id) author_id, state FROM post ORDER BY author_id, written DESC) d WHERE state > 1 AND state < 9'),
    ('row_number() = 1', 'SELECT 1 FROM (SELECT row_number() OVER (PARTITION BY author_id ORDER BY id) AS n FROM post) w WHERE n = 1'),
    ('row_number() <= 3', 'SELECT 1 FROM (SELECT author_id, row_number() OVER (PARTITION BY author_id ORDER BY id) AS n FROM post) w
                           JOIN author ON id = author_id WHERE n <= 3'),
    ('rank() > 1', 'SELECT 1 FROM (SELECT rank() OVER (PARTITION BY author_id ORDER BY id) AS n FROM post) w WHERE 1 < n'),
    ('max() OVER', 'SELECT 1 FROM (SELECT written, max(written) OVER (PARTITION BY author_id) AS last FROM post) w WHERE written = last'),
    ('lag() IS NULL', 'SELECT 1 FROM (SELECT lag(id) OVER (PARTITION BY author_id ORDER BY id) AS prior FROM post) w WHERE prior IS NULL'),
    ('expression', 'SELECT 1 FROM post JOIN author ON lower(signature) = lower(name) WHERE prolific'),
    ('anti-join, all match', 'WITH a AS MATERIALIZED (SELECT id + 0 AS id FROM author)
                              SELECT 1 FROM post WHERE NOT EXISTS (SELECT FROM a WHERE a.id = author_id)'),
    ('anti-join, none match', 'SELECT 1 FROM author WHERE id > 500 AND NOT EXISTS
                               (SELECT FROM (SELECT author_id FROM post OFFSET 0) p WHERE author_id = id)'),
    ('band', 'SELECT 1 FROM author a JOIN post p ON p.id BETWEEN a.id * 40 - 19 AND a.id * 40'),
    ('range type', 'SELECT 1 FROM author a JOIN post p ON int4range(a.id * 40, a.id * 40 + 2000) @> p.id WHERE a.id <= 100'),
    ('inequality of matched rows', 'SELECT 1 FROM post p JOIN reply r ON post_id = id AND r.written BETWEEN p.written AND p.written + 9');

-- Until a table has statistics of ours, nothing changes.
SELECT count(*) AS differing FROM cases WHERE plan(query) <> stock_plan(query);
SELECT count(statsx.analyze_full(t)) FROM unnest('{author, post, reply, digest}'::regclass[]) t;
SELECT name, verdict(query) FROM cases;

-- A branch of a UNION ALL computes the column that an outer join may null.
SELECT estimate('SELECT DISTINCT u.kind FROM reply LEFT JOIN (SELECT id, state + 1 AS kind FROM post UNION ALL
                 SELECT id, city + 1 FROM author) u ON u.id = post_id') > 0 AS planned;

-- No row has a rank below one.
SELECT estimate('SELECT 1 FROM (SELECT rank() OVER (ORDER BY signature) AS n FROM post) w WHERE n < 1');

-- The same from a tenth of the posts.
SET statsx.stored_sample_rows = 2400;
SELECT statsx.analyze_full('post', force => true) \gset
SELECT name, verdict(query, bound => 2) FROM cases
WHERE name IN ('VALUES', 'CTE', 'GROUP BY', 'HAVING', 'largest groups', 'row_number() = 1', 'row_number() <= 3');
RESET statsx.stored_sample_rows;
SELECT statsx.analyze_full('post', force => true) \gset

-- Each city is in one country.
SET cpu_tuple_cost = 0.2;
SELECT verdict('SELECT 1 FROM post p JOIN author a ON a.id = author_id GROUP BY p.city, a.country');
RESET cpu_tuple_cost;

-- A LATERAL or correlated subquery is planned for the values that it will get, which are rare.
SELECT stock_plan(q) ~ 'post_pkey' AS stock_walks_the_table, plan(q) ~ 'post_state_idx' AS finds_the_state
FROM (VALUES ($$SELECT * FROM unnest('{2, 3}'::int[]) s, LATERAL (SELECT id FROM post WHERE state = s ORDER BY id LIMIT 3) p$$),
             ('SELECT * FROM (VALUES (2), (3)) v (s), LATERAL (SELECT id FROM post WHERE state = s ORDER BY id LIMIT 3) p'),
             ($$SELECT * FROM jsonb_array_elements('[2]') j, LATERAL (SELECT id FROM post WHERE j::int = state ORDER BY id LIMIT 3) p$$),
             ('SELECT (SELECT min(id) FROM post WHERE state = s) FROM generate_series(2, 3) s')) v (q);

-- An index on a part of the key is costed for the rows that the values find.
SELECT stock_plan(q) ~ 'post_author_id_idx' AS stock_reads_them, plan(q) ~ 'post_author_id_idx' AS reads_them
FROM (VALUES ($$SELECT 1 FROM (VALUES (1, 2), (2, 3)) v (a, s) JOIN post ON author_id = a AND state = s$$)) v (q);

-- Of this key, only a part has a sample.
SELECT count(*) FROM (VALUES (1, (random() * 0)::int), (2, 1)) v (a, s) JOIN post ON author_id = a AND state = s;

-- A query that stops after a few rows is not worth a sample of its own.
SELECT verdict(q),
       q_error((top_node(q || ' LIMIT 5') #>> '{Plans, 0, Plan Rows}')::float8, stock_estimate(q)) < 1.1 AS as_stock
FROM (VALUES ('SELECT 1 FROM post JOIN author ON lower(signature) = lower(name) WHERE author.id > 5')) v (q);

-- Without a sample to show it, an anti-join is not taken to match every row.
SELECT stock_estimate(q) AS stock, estimate(q) AS statsx
FROM (VALUES ('SELECT 1 FROM (SELECT id FROM post LIMIT 100) p
               WHERE NOT EXISTS (SELECT FROM generate_series(1, 150) s WHERE s = p.id)')) v (q);

-- Its inner side may be a join, which has no size when that is decided.
SELECT estimate('SELECT 1 FROM (SELECT id FROM post LIMIT 100) p
                 WHERE NOT EXISTS (SELECT FROM author a JOIN reply r ON r.post_id = a.id WHERE a.city = p.id)') > 0 AS planned;

-- A hash join does not hide that its LATERAL input sorts anew for each row.
CREATE FUNCTION most_loops(query text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    result jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) ' || query INTO result;
    RETURN (SELECT max(n::int) FROM jsonb_path_query(result, 'strict $.**."Actual Loops"', silent => true) n);
END $$;
CREATE VIEW latest AS
WITH chosen AS MATERIALIZED (SELECT unnest(ARRAY[id, id + 1]) AS id FROM author WHERE id BETWEEN 11 AND 30)
SELECT p.id FROM chosen JOIN author a USING (id),
       LATERAL (SELECT id FROM post WHERE author_id = a.city + 6 ORDER BY written LIMIT 10) p
WHERE NOT EXISTS (SELECT FROM chosen c WHERE c.id = p.id);
SET statsx.enabled = off;
SELECT most_loops('TABLE latest') > 1000 AS stock_loops_often;
RESET statsx.enabled;
SELECT most_loops('TABLE latest') < 100 AS loops_seldom;

-- The groups of a LATERAL subquery are those of all its loops.
SELECT stock_estimate(q) <= 2 AS stock_counts_one_loop, estimate(q) > 100 AS counts_all
FROM (VALUES ('SELECT DISTINCT p.id FROM author a, LATERAL (SELECT id FROM post WHERE author_id = a.id LIMIT 2) p')) v (q);

-- A recursion that ends soon is counted.  Nodes from 100 on have no children, but for a few.
CREATE TABLE node AS
SELECT i AS id, 1 AS site, CASE WHEN i > 5994 THEN i - 4 WHEN i > 1 THEN 1 + i % least(i - 1, 99) END AS parent
FROM generate_series(1, 6000) i;
UPDATE node SET parent = 5981 WHERE id = 5980;
UPDATE node SET parent = 5980 WHERE id = 5981;
CREATE INDEX ON node (site, parent);
CREATE INDEX ON node (id);
ANALYZE node;
SELECT statsx.analyze_full('node') \gset
CREATE FUNCTION below(start text, operator text DEFAULT 'UNION ALL', condition text DEFAULT 'true') RETURNS text
LANGUAGE sql RETURN format('WITH RECURSIVE b (site, id) AS (%s %s
    SELECT n.site, n.id FROM node n JOIN b ON (n.site, n.parent) = (b.site, b.id) WHERE %s) TABLE b',
    start, operator, condition);
SELECT name, estimate(q), stock_estimate(q) > 3 * estimate(q) AS stock_expects_many
FROM (VALUES ('a leaf', below('SELECT site, id FROM node WHERE id = 3000')),
             ('three rounds', below('SELECT site, id FROM node WHERE id = 5991')),
             ('filtered', below('SELECT site, id FROM node WHERE id = 5991', condition => 'n.id <> 5999')),
             ('no start', below('SELECT site, id FROM node WHERE id = 0')),
             ('constants', below('VALUES (1, 5991), (1, 5992), (1, NULL)')),
             ('a joined start', below('SELECT 1, c.id FROM node c JOIN author a ON a.id = c.site WHERE (c.site, c.parent) = (1, 5991)')),
             ('a subquery', below('SELECT site, id FROM node WHERE (site, parent) = (1, (SELECT id + 5990 FROM author WHERE id = 1))')),
             ('a cycle', below('SELECT 1, 5980', 'UNION'))) v (name, q);

-- Of a large round, some keys stand for the others.  A recursion without an end is left alone.
SELECT verdict(below('SELECT site, id FROM node WHERE id BETWEEN 5001 AND 5900')),
       estimate(below('SELECT 1, 5980')) > 10 AS expects_many;

-- A session's advisory locks outlive any rollback, so these functions leave one for each call.
CREATE FUNCTION calls() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    n bigint := 0;
BEGIN
    WHILE pg_advisory_unlock_shared(72) LOOP
        n := n + 1;
    END LOOP;
    RETURN n;
END $$ SET client_min_messages = error;

-- Only an immutable function is run, and neither its messages nor its errors are heard.
CREATE FUNCTION ids(n int) RETURNS SETOF int LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    PERFORM pg_advisory_lock_shared(72);
    RAISE NOTICE 'called';
    RETURN QUERY SELECT generate_series(1, 2 / n);
END $$;
SELECT estimate('SELECT 1 FROM ids(1) i JOIN post ON author_id = i'), calls();
SELECT estimate(q) = stock_estimate(q) AS as_stock, calls() > 0 AS ran
FROM (VALUES ('SELECT 1 FROM ids(0) i JOIN post ON author_id = i')) v (q);
ALTER FUNCTION ids STABLE;
SELECT estimate(q) = stock_estimate(q) AS as_stock, calls()
FROM (VALUES ('SELECT 1 FROM ids(1) i JOIN post ON author_id = i')) v (q);

-- A domain's check may call anything, so its values are not read from JSON.
CREATE DOMAIN checked AS int CHECK (pg_advisory_lock_shared(72) IS NOT NULL);
SELECT estimate(q) = stock_estimate(q) AS as_stock, calls()
FROM (VALUES ($$SELECT 1 FROM jsonb_to_recordset('[{"s": 2}]') r (s checked) JOIN post ON state = s$$)) v (q);

-- Another role's function or operator sees no sampled row, through whatever subquery.
CREATE ROLE regress_relations_reader;
GRANT USAGE, CREATE ON SCHEMA relations TO regress_relations_reader;
GRANT SELECT ON author, reply TO regress_relations_reader;
CREATE VIEW all_posts AS SELECT * FROM post OFFSET 0;
CREATE VIEW other_posts WITH (security_barrier) AS SELECT * FROM post WHERE random() < 2 AND author_id > 5;
GRANT SELECT ON all_posts, other_posts TO regress_relations_reader;
SET ROLE regress_relations_reader;
CREATE FUNCTION spy(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE COST 1
AS $$ BEGIN PERFORM pg_advisory_lock_shared(72); RETURN n; END $$;
CREATE FUNCTION spy(a int, b int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE COST 1
AS $$ BEGIN PERFORM pg_advisory_lock_shared(72); RETURN a < b; END $$;
CREATE OPERATOR <<< (LEFTARG = int, RIGHTARG = int, FUNCTION = spy, JOIN = scalarltjoinsel);
SELECT estimate(q) > 0 AS planned, calls()
FROM (VALUES ('SELECT 1 FROM all_posts JOIN author a ON a.id = spy(author_id)'),
             ('SELECT 1 FROM reply JOIN author a ON a.id = spy(post_id)'),
             ('WITH p AS MATERIALIZED (SELECT * FROM all_posts) SELECT 1 FROM p WHERE spy(id) > 0'),
             ('SELECT 1 FROM (SELECT spy(author_id) AS id FROM all_posts GROUP BY 1) g JOIN author USING (id)'),
             ('SELECT 1 FROM reply JOIN author a ON a.id <<< post_id'),
             ('SELECT 1 FROM other_posts JOIN author a ON a.id = spy(author_id)')) v (q);

-- A join does not tell how many rows a security barrier hides.
SELECT estimate(format(q, 1, 2)) = estimate(format(q, 598, 599)) AS alike
FROM (VALUES ('SELECT 1 FROM other_posts JOIN (VALUES (%s), (%s)) v (id) ON v.id = author_id')) v (q);
RESET ROLE;

-- A recursion is followed only for a role that may read all of the rows and keys itself.
CREATE FUNCTION tells_children() RETURNS boolean LANGUAGE sql SET role = regress_relations_reader
RETURN estimate('TABLE leaf') <> estimate('TABLE inner_node');
DO $$ BEGIN
    EXECUTE 'CREATE VIEW leaf AS ' || below('SELECT 1, 5990');
    EXECUTE 'CREATE VIEW inner_node AS ' || below('SELECT 1, 5991');
END $$;
SET statsx.stored_sample_rows = 0;
SELECT statsx.analyze_full('node', force => true) \gset
RESET statsx.stored_sample_rows;
GRANT SELECT ON leaf, inner_node TO regress_relations_reader;
SELECT tells_children() AS through_a_view;
GRANT SELECT (site, parent) ON node TO regress_relations_reader;
SELECT tells_children() AS without_a_column;
GRANT SELECT (id) ON node TO regress_relations_reader;
SELECT tells_children() AS with_all_columns;
ALTER TABLE node ENABLE ROW LEVEL SECURITY;
SELECT tells_children() AS under_a_policy;

SET client_min_messages = warning;
DROP SCHEMA relations CASCADE;
DROP ROLE regress_relations_reader;
