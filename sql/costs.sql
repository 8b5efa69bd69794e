-- Costs are corrected for cached pages, Memoize, hash keys and run-time pruning.  Shown by plan shape.
CREATE SCHEMA costs;
SET search_path = costs, public;
SET default_statistics_target = 1000; -- so that ANALYZE reads every row
SET jit = off;
SET client_min_messages = warning;

CREATE FUNCTION has_node(query text, node text) RETURNS boolean LANGUAGE sql
RETURN jsonb_path_exists(top_node(query), 'strict $.** ? (@."Node Type" == $node)',
                         jsonb_build_object('node', node));
CREATE FUNCTION stock_has_node(query text, node text) RETURNS boolean
LANGUAGE sql SET statsx.enabled = off RETURN has_node(query, node);
CREATE FUNCTION is_corrected(query text, name text) RETURNS boolean LANGUAGE sql
RETURN EXISTS (SELECT FROM statsx.explain_estimates(query), unnest(corrections) AS correction
               WHERE starts_with(correction, name || ': '));
CREATE FUNCTION cost(query text) RETURNS float8
LANGUAGE sql RETURN (top_node(query) ->> 'Total Cost')::float8;
CREATE FUNCTION stock_cost(query text) RETURNS float8
LANGUAGE sql SET statsx.enabled = off RETURN cost(query);

-- Cached data.  The indexes come first, so that their pages pass through shared buffers.
CREATE TABLE shelf (id int PRIMARY KEY, aisle int);
CREATE TABLE box (shelf int, weight int);
CREATE INDEX ON box (shelf);
INSERT INTO shelf SELECT g, g / 200 FROM generate_series(1, 10000) g;
INSERT INTO box SELECT 1 + g * 7919::bigint % 10000, g FROM generate_series(1, 30000) g;
ANALYZE shelf, box;
SELECT FROM statsx.analyze_full('shelf'), statsx.analyze_full('box') AS box;
\set join 'SELECT weight FROM shelf JOIN box ON shelf = id WHERE aisle = 7'
SELECT stock_has_node(:'join', 'Nested Loop'), has_node(:'join', 'Nested Loop'),
       is_corrected(:'join', 'cached data');

-- Coming back to a page is not free, so many scattered rows are not fetched one by one.
SELECT has_node('SELECT weight FROM box WHERE shelf < 4000', 'Index Scan') AS scattered,
       has_node('SELECT aisle FROM shelf WHERE id < 4000', 'Index Scan') AS in_order;

-- The session's settings are as they were, also after an error in the middle of a relation's paths.
CREATE TABLE label (tags int[]);
CREATE INDEX ON label USING gin (tags);
INSERT INTO label SELECT ARRAY[g] FROM generate_series(1, 9000) g;
SELECT FROM statsx.analyze_full('label');
CREATE FUNCTION failing() RETURNS int[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF current_setting('random_page_cost') <> '4' THEN
        RAISE 'failed while pages were cheap';
    END IF;
    RETURN '{1}';
END $$;
\set VERBOSITY terse
EXPLAIN SELECT * FROM label, shelf WHERE tags @> failing();
SELECT current_setting('random_page_cost') AS random, current_setting('seq_page_cost') AS seq,
       current_setting('effective_cache_size') AS cache;

-- So they are if that function has a setting of its own, or changes one for the transaction.
ALTER FUNCTION failing SET seq_page_cost = 2;
DO $$
BEGIN
    PERFORM cost('SELECT * FROM label, shelf WHERE tags @> failing()');
EXCEPTION WHEN raise_exception THEN
    NULL;
END $$;
SHOW seq_page_cost;
CREATE FUNCTION setting_locally() RETURNS int[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF current_setting('random_page_cost') <> '4' THEN
        PERFORM set_config('random_page_cost', '3', true);
    END IF;
    RETURN '{1}';
END $$;
SELECT cost('SELECT * FROM label, shelf WHERE tags @> setting_locally()') > 0 AS planned,
       current_setting('random_page_cost') AS random;
SHOW random_page_cost;

-- A cost that was lowered further stays, and so does one that was raised.
\set scan 'SELECT * FROM box'
BEGIN;
SET LOCAL random_page_cost = 0.1;
SET LOCAL seq_page_cost = 0.1;
SELECT cost(:'scan') = stock_cost(:'scan') AS as_stock, is_corrected(:'join', 'cached data');
ROLLBACK;
SET random_page_cost = 10;
SELECT has_node(:'join', 'Nested Loop'), is_corrected(:'join', 'cached data');
RESET random_page_cost;

-- So do those of a tablespace, and of a table that is larger than the cache is said to be.
BEGIN;
ALTER TABLESPACE pg_default SET (random_page_cost = 3.9);
SELECT has_node(:'join', 'Nested Loop'), is_corrected(:'join', 'cached data');
ROLLBACK;
SET effective_cache_size = '100kB';
SELECT is_corrected(:'join', 'cached data');
RESET effective_cache_size;
SET statsx.correct_costs = off;
SELECT has_node(:'join', 'Nested Loop'), is_corrected(:'join', 'cached data');
RESET statsx.correct_costs;

-- The residence is the version's.  An import that is not locked describes another server's memory.
SELECT statsx.export_stats('box') AS document \gset
SELECT :'document'::jsonb -> 'in_memory' AS heap, :'document'::jsonb #> '{indexes, 0, in_memory}' AS index;
CREATE FUNCTION cached_after_import(document jsonb, lock boolean) RETURNS boolean LANGUAGE sql AS $$
    SELECT statsx.import_stats('box', document, lock => lock);
    SELECT cost('SELECT * FROM box') < stock_cost('SELECT * FROM box');
$$;
SELECT cached_after_import(:'document', false) AS unlocked;
SELECT what, cached_after_import(document, true) AS cached
FROM (VALUES ('as collected', :'document'::jsonb),
             ('cold table', jsonb_set(:'document', '{in_memory}', '0.8')),
             ('cold index', jsonb_set(:'document', '{indexes, 0, in_memory}', '0.1')),
             ('not measured', :'document'::jsonb - 'in_memory')) AS v (what, document);
SELECT cached_after_import(jsonb_set(:'document', '{in_memory}', '2'), true);

-- Memoize.  The filter leaves ten of the keys, or only keys that never repeat.
CREATE TABLE product (maker int, model int, price int, PRIMARY KEY (maker, model));
INSERT INTO product SELECT g / 200, g % 200, g FROM generate_series(0, 39999) g;
CREATE TABLE sale AS
SELECT key / 200 AS maker, key % 200 AS model, g <= 3000 AS promoted
FROM generate_series(1, 24000) g, LATERAL (SELECT CASE WHEN g <= 3000 THEN g % 10 * 777 ELSE g END) AS k (key);
CREATE TABLE offer AS SELECT g / 200 AS maker, g % 200 AS model FROM generate_series(1, 20000) g;
ANALYZE product, sale, offer;
SELECT count(statsx.analyze_full(rel)) FROM unnest('{product, sale, offer}'::regclass[]) AS rel;
\set repeats 'SELECT price FROM sale JOIN product USING (maker, model) WHERE promoted'
\set unique 'SELECT price FROM offer JOIN product USING (maker, model)'
SET random_page_cost = 4.01; -- apart from cached data
SELECT stock_has_node(:'repeats', 'Memoize'), has_node(:'repeats', 'Memoize'),
       is_corrected(:'repeats', 'memoize');
SET enable_hashjoin = off;
SET enable_mergejoin = off;
SELECT stock_has_node(:'unique', 'Memoize'), has_node(:'unique', 'Memoize'),
       is_corrected(:'unique', 'memoize');

-- One key of the inner side has a type that the samples do not compare with the others'.
CREATE TABLE visit AS SELECT g % 100 AS shop, date '2020-01-01' + g % 50 AS day FROM generate_series(1, 5000) g;
CREATE TABLE holiday AS SELECT DISTINCT day FROM visit;
CREATE TABLE shift AS SELECT g % 100 AS shop, timestamp '2020-01-01' + g * interval '1 h' AS start FROM generate_series(1, 5000) g;
CREATE INDEX ON shift (start, shop);
SELECT count(statsx.analyze_full(rel)) FROM unnest('{visit, holiday, shift}'::regclass[]) AS rel;
SELECT has_node('SELECT FROM visit v JOIN holiday USING (day) JOIN shift s ON s.start = day AND s.shop = v.shop', 'Nested Loop');
RESET enable_hashjoin;
RESET enable_mergejoin;

-- A hash table on both columns has one row for a key, though each column has few values.
\set hashed 'SELECT 1 FROM offer a JOIN offer b USING (maker, model)'
SELECT stock_has_node(:'hashed', 'Hash Join'), has_node(:'hashed', 'Hash Join'),
       is_corrected(:'hashed', 'hash buckets');
RESET random_page_cost;

-- In memory, hashing every row takes longer than reading an index, and strings are slow to sort.
CREATE TABLE colour (id int PRIMARY KEY);
CREATE TABLE tile (colour int, size int, name text);
CREATE INDEX ON tile (colour);
INSERT INTO colour SELECT generate_series(1, 100);
INSERT INTO tile SELECT 1 + g % 100, g, md5(g::text) FROM generate_series(1, 20000) g;
VACUUM ANALYZE colour, tile;
SELECT FROM statsx.analyze_full('colour'), statsx.analyze_full('tile') AS tile;
\set all 'SELECT 1 FROM tile JOIN colour ON colour = id'
SELECT stock_has_node(:'all', 'Hash Join'), has_node(:'all', 'Hash Join'),
       is_corrected(:'all', 'work in memory');
SET enable_hashjoin = off;
SELECT cost('SELECT 1 FROM tile a JOIN tile b USING (name)')
       > 2 * cost('SELECT 1 FROM tile a JOIN tile b USING (size)') AS strings_cost_more;
RESET enable_hashjoin;

-- What that adds starts no JIT.
\set self 'SELECT 1 FROM tile a JOIN tile b USING (size)'
SELECT (stock_cost(:'self') + cost(:'self')) / 2 AS threshold, stock_cost(:'self') < cost(:'self') AS dearer \gset
SET jit = on;
SET jit_above_cost = :threshold;
CREATE FUNCTION compiles(query text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    RETURN plan -> 0 ? 'JIT';
END $$;
SELECT :'dearer' AS dearer, compiles(:'self');
SET jit = off;

-- Run-time pruning, through two levels, with a default partition and a key that has none.
CREATE TABLE client AS SELECT g AS id, 'client ' || g AS name FROM generate_series(1, 14) g;
CREATE TABLE upload (client int, bytes int) PARTITION BY RANGE (client);
CREATE TABLE upload_low PARTITION OF upload FOR VALUES FROM (1) TO (7) PARTITION BY HASH (client);
CREATE TABLE upload_high PARTITION OF upload FOR VALUES FROM (7) TO (14) PARTITION BY LIST (client);
CREATE TABLE upload_rest PARTITION OF upload_high DEFAULT;
DO $$ BEGIN
    FOR i IN 0..4 LOOP
        EXECUTE format('CREATE TABLE low_%s PARTITION OF upload_low FOR VALUES WITH (MODULUS 5, REMAINDER %1$s)', i);
        EXECUTE format('CREATE TABLE high_%s PARTITION OF upload_high FOR VALUES IN (%s)', i, 7 + i);
    END LOOP;
END $$;
INSERT INTO upload SELECT 1 + g % 13, g FROM generate_series(1, 13000) g;
ANALYZE client, upload;
SELECT FROM statsx.analyze_full('client'), statsx.analyze_full('upload') AS upload;
CALL wait_for_tasks();
CREATE FUNCTION partitions_read(query text) RETURNS bigint LANGUAGE sql RETURN (
    SELECT count(*) FROM jsonb_path_query(top_node(query, 'ANALYZE, TIMING OFF,'),
        'strict $.** ? (@."Relation Name" != "client" && @."Actual Loops" > 0)'));
CREATE FUNCTION stock_partitions_read(query text) RETURNS bigint
LANGUAGE sql SET statsx.enabled = off RETURN partitions_read(query);
CREATE FUNCTION result(query text, OUT text) LANGUAGE plpgsql AS 'BEGIN EXECUTE query INTO $2; END';
CREATE FUNCTION stock_result(query text) RETURNS text
LANGUAGE sql SET statsx.enabled = off RETURN result(query);
SELECT kind, n, stock_partitions_read(query) AS stock, partitions_read(query) AS read,
       is_corrected(query, 'run-time pruning'), result(query) = stock_result(query) AS same
FROM unnest('{INNER, LEFT}'::text[]) AS kind, unnest('{3, 8, 13, 14}'::int[]) AS n,
     format($$SELECT (count(*), sum(bytes))::text FROM client %s JOIN upload ON upload.client = id
              WHERE name = 'client %s'$$, kind, n) AS query;

-- Many clients are still better served by one pass, and without pruning so is one.
SELECT has_node('SELECT bytes FROM client, generate_series(1, 50), upload WHERE upload.client = id', 'Hash Join');
SET enable_partition_pruning = off;
SELECT is_corrected($$SELECT bytes FROM client JOIN upload ON upload.client = id WHERE name = 'client 3'$$,
                    'run-time pruning');
RESET enable_partition_pruning;

DROP SCHEMA costs CASCADE;
