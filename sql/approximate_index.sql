-- A statement that an approximate index could serve gets stock's plan.  test/tap/pgvector.pl has
-- real ones.  Here GiST stands in, behind a handler that statsx cannot know to be exact.
CREATE SCHEMA approximate;
SET search_path = approximate, public;

CREATE FUNCTION handler(internal) RETURNS index_am_handler LANGUAGE internal AS 'gisthandler';
CREATE FUNCTION btree_handler(internal) RETURNS index_am_handler LANGUAGE internal AS 'bthandler';

CREATE TABLE place AS
SELECT i AS id, i % 100 AS city, i % 10 AS state, point(i % 97, i % 89) AS at
FROM generate_series(1, 10000) i;
CREATE INDEX ON place (city);
CREATE TABLE city AS SELECT i AS city, i % 10 AS region, i % 10 AS coast FROM generate_series(0, 99) i;
CREATE TABLE sharded (LIKE place) PARTITION BY LIST (state);
CREATE TABLE sharded_7 PARTITION OF sharded FOR VALUES IN (7);
CREATE TABLE sharded_rest PARTITION OF sharded DEFAULT;
INSERT INTO sharded SELECT * FROM place;
ANALYZE place, city, sharded;
SELECT count(statsx.analyze_full(t)) FROM unnest('{place, city, sharded}'::regclass[]) t;

CREATE VIEW located AS SELECT *, at <-> '(1,1)' AS distance FROM place;
CREATE FUNCTION distance(a point, b point) RETURNS float8 LANGUAGE sql IMMUTABLE RETURN a <-> b;
CREATE FUNCTION nearest(origin point) RETURNS SETOF place LANGUAGE sql STABLE AS
    'SELECT * FROM place WHERE city = 7 AND state = 7 ORDER BY at <-> origin LIMIT 5';

CREATE FUNCTION stock_top_node(query text) RETURNS jsonb
LANGUAGE sql SET statsx.enabled = off RETURN top_node(query);
CREATE FUNCTION is_stock(query text) RETURNS boolean
LANGUAGE sql RETURN top_node(query) = stock_top_node(query);

CREATE TABLE route (name text, query text);
INSERT INTO route SELECT name, format(query, 'city = 7 AND state = 7', $$at <-> '(1,1)'$$) FROM (VALUES
    ('plain', 'SELECT id FROM place WHERE %s ORDER BY %s LIMIT 5'),
    ('commuted', $$SELECT id FROM place WHERE %s ORDER BY point '(1,1)' <-> at LIMIT 5$$),
    ('view', 'SELECT id FROM located WHERE %s ORDER BY distance LIMIT 5'),
    ('join', 'SELECT id FROM city JOIN place USING (city) WHERE region = 7 AND coast = 7 ORDER BY %2$s LIMIT 5'),
    ('after a CTE', 'WITH c AS MATERIALIZED (SELECT city FROM city WHERE region = 7 AND coast = 7)
                     SELECT id FROM c JOIN located USING (city) ORDER BY distance LIMIT 5'),
    ('sublink', 'SELECT * FROM city WHERE city IN (SELECT id FROM place WHERE %s ORDER BY %s LIMIT 5)'),
    ('lateral', 'SELECT * FROM city c, LATERAL (SELECT id FROM place WHERE %s
                                                ORDER BY at <-> point(c.city, 1) LIMIT 5) n'),
    ('scalar function', $$SELECT id FROM place WHERE %s ORDER BY distance(at, '(1,1)') LIMIT 5$$),
    ('table function', $$SELECT * FROM nearest('(1,1)')$$),
    ('min', 'SELECT min(%2$s) FROM place WHERE %1$s'),
    ('window', 'SELECT rank() OVER (ORDER BY %2$s) FROM place WHERE %1$s LIMIT 5'),
    ('union all', 'SELECT * FROM (SELECT city, state, %2$s AS d FROM place
                                  UNION ALL SELECT city, state, %2$s FROM place) u WHERE %1$s ORDER BY d LIMIT 5'),
    ('partitions', 'SELECT id FROM sharded WHERE city %% 10 = 3 AND id %% 10 = 3 ORDER BY %2$s LIMIT 5'),
    ('update', 'UPDATE place SET id = id WHERE id IN (SELECT id FROM place WHERE %s ORDER BY %s LIMIT 5)')
) AS routes (name, query);

-- Core's own ordered scans are exact, so statsx has its say.
CREATE INDEX exact ON place USING gist (at);
CREATE INDEX exact_part ON sharded_rest USING spgist (at);
SELECT name FROM route WHERE is_stock(query);

CREATE ACCESS METHOD unknown TYPE INDEX HANDLER handler;
CREATE OPERATOR CLASS point_ops DEFAULT FOR TYPE point USING unknown AS
    OPERATOR 15 <-> (point, point) FOR ORDER BY float_ops, STORAGE box,
    FUNCTION 1 gist_point_consistent(internal, point, smallint, oid, internal),
    FUNCTION 2 gist_box_union(internal, internal), FUNCTION 3 gist_point_compress(internal),
    FUNCTION 5 gist_box_penalty(internal, internal, internal),
    FUNCTION 6 gist_box_picksplit(internal, internal), FUNCTION 7 gist_box_same(box, box, internal),
    FUNCTION 8 gist_point_distance(internal, point, smallint, oid, internal);
SELECT name FROM route WHERE is_stock(query);

DROP INDEX exact, exact_part;
CREATE INDEX inexact ON place USING unknown (at);
CREATE INDEX ON sharded_rest USING unknown (at);
SELECT name FROM route WHERE NOT is_stock(query);

-- Each level is shown once, also if the statement was planned twice.
SELECT node, relations, source, estimated_rows = stock_rows AS as_stock
FROM route, statsx.explain_estimates(query) WHERE name = 'after a CTE';

-- Other statements on the table keep their estimates.
SELECT stock_q_error(query) > 2 AS stock_misses, q_error(query) < 1.1 AS counted FROM (VALUES
    ('SELECT id FROM place WHERE city = 7 AND state = 7'),
    ($$SELECT at <-> '(1,1)' FROM place WHERE city = 7 AND state = 7 ORDER BY id$$),
    ($$SELECT id FROM place WHERE city = 7 AND state = 7 ORDER BY (at <-> '(1,1)') + 0$$)) v (query);

-- The cost of a custom plan decides whether a generic one is used, which prunes nothing.
PREPARE in_state (int) AS
    SELECT id FROM sharded WHERE state = $1 AND city < 20 AND id % 100 < 20 ORDER BY at <-> '(1,1)';
SELECT is_stock('EXECUTE in_state (7)');

-- A foreign table's indexes cannot be seen.
CREATE EXTENSION file_fdw;
CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
CREATE FOREIGN TABLE remote (city int, at point) SERVER files OPTIONS (filename '/dev/null');
\set remote 'SELECT * FROM city JOIN remote USING (city) WHERE region = 7 AND coast = 7'
SELECT is_stock(:'remote') AS unsorted, is_stock(:'remote' || $$ ORDER BY at <-> '(1,1)'$$) AS nearest;

-- Neither arm of a canary differs from stock.
ALTER TABLE place SET (sql_stats_canary_window = '1 hour');
UPDATE place SET state = 7 WHERE city = 8;
SELECT statsx.analyze_full('place', force => true) \gset
SET statsx.canary_mode = force_canary;
SELECT estimate('SELECT * FROM place WHERE city = 8 AND state = 7') AS canary_is_in_use;
SELECT name FROM route WHERE NOT is_stock(query);
SET statsx.canary_mode = force_stable;
SELECT name FROM route WHERE NOT is_stock(query);
RESET statsx.canary_mode;

DROP INDEX inexact;
CREATE INDEX ON place USING unknown (at) WHERE state = 7;
SELECT name FROM route WHERE NOT is_stock(query);

-- An index that returns rows in no order, such as a Bloom filter, omits none.
CREATE FUNCTION brin_handler(internal) RETURNS index_am_handler LANGUAGE internal AS 'brinhandler';
CREATE ACCESS METHOD unordered TYPE INDEX HANDLER brin_handler;
CREATE INDEX city_filter ON city USING brin (city);
BEGIN;
UPDATE pg_class SET relam = (SELECT oid FROM pg_am WHERE amname = 'unordered')
WHERE oid = 'city_filter'::regclass;
SELECT is_stock($$SELECT * FROM city WHERE region = 7 AND coast = 7
                  ORDER BY point(city, 0) <-> '(1,1)'$$) AS with_unordered;
ROLLBACK;

-- An index that returns its own keys in order is no more known to be exact.  B-tree's code builds
-- none for another access method, so one changes hands.
CREATE ACCESS METHOD unknown_tree TYPE INDEX HANDLER btree_handler;
CREATE INDEX city_order ON city (city);
\set sorted 'SELECT * FROM city WHERE region = 7 AND coast = 7 ORDER BY city'
SELECT is_stock(:'sorted') AS with_btree;
BEGIN;
UPDATE pg_class SET relam = (SELECT oid FROM pg_am WHERE amname = 'unknown_tree')
WHERE oid = 'city_order'::regclass;
SELECT is_stock(:'sorted') AS with_unknown;
ROLLBACK;

SET client_min_messages = warning;
DROP SCHEMA approximate CASCADE;
