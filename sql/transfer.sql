-- export_stats() and import_stats(): the round trip.
CREATE SCHEMA transfer;
CREATE SCHEMA transfer_copy;
SET search_path = transfer, public;

CREATE TABLE t AS
SELECT g AS id, g % 50 AS zip, g % 50 / 2 AS city, 'User' || g % 700 AS name,
       date '2024-01-01' + g / 10 AS day, g / 7.0::float8 AS ratio, g * interval '-61 min' AS lag,
       nullif(g % 3, 0)::numeric(5, 2) AS price, ARRAY[g % 5, g % 200] AS tags,
       int4range(g, g + g % 9) AS span, to_tsvector('simple', 'w' || g % 40 || ' all') AS words,
       json_build_array(g % 2) AS unordered
FROM generate_series(1, 4000) g;
CREATE UNIQUE INDEX by_id ON t (id);
CREATE INDEX by_name ON t (lower(name));
CREATE INDEX by_day ON t (day) WHERE zip = 1;
VACUUM t;
SELECT statsx.export_stats('t');
SELECT FROM statsx.analyze_full('t');
SELECT FROM statsx.analyze_group('t', '{zip, city}');
SELECT FROM statsx.analyze_histogram('t', '{day}', buckets => 7);

-- An empty copy, with its columns in other places.
CREATE TABLE transfer_copy.t (gone int, city int, zip int, id int, name text, day date, ratio float8,
    lag interval, price numeric(5, 2), tags int[], span int4range, words tsvector, unordered json);
ALTER TABLE transfer_copy.t DROP gone;
CREATE UNIQUE INDEX by_id ON transfer_copy.t (id);
CREATE INDEX by_name ON transfer_copy.t (lower(name));
CREATE INDEX by_day ON transfer_copy.t (day) WHERE zip = 1;

CREATE FUNCTION plan_in(schema text, query text) RETURNS jsonb LANGUAGE sql SET search_path = public AS $$
    SELECT set_config('search_path', schema || ', public', true);
    SELECT top_node(query);
$$;
CREATE VIEW comparison AS
SELECT query, plan_in('transfer', query) = plan_in('transfer_copy', query) AS same
FROM unnest(ARRAY[
    $$SELECT id FROM t$$,
    $$SELECT id FROM t WHERE id BETWEEN 1000 AND 1100$$,
    $$SELECT id FROM t WHERE zip = 8 AND city = 4$$,
    $$SELECT zip, city FROM t GROUP BY 1, 2$$,
    $$SELECT id FROM t WHERE lower(name) = 'user5'$$,
    $$SELECT day FROM t WHERE zip = 1 AND day > '2024-06-01'$$,
    $$SELECT id FROM t WHERE ratio < 100.1 AND lag > '-20 days' AND price IS NULL$$,
    $$SELECT id FROM t WHERE tags @> '{3}'$$,
    $$SELECT id FROM t WHERE span && '[100, 900)'$$,
    $$SELECT id FROM t WHERE words @@ 'w7'$$,
    $$SELECT x.id FROM t x JOIN t y USING (name) WHERE x.zip = 3$$]) AS query;
SELECT count(*) FILTER (WHERE same) AS same_before FROM comparison;

-- The document does not depend on either session's settings.
SET datestyle = 'SQL, DMY';
SET intervalstyle = sql_standard;
SET extra_float_digits = -10;
SELECT statsx.export_stats('t') AS document \gset
RESET datestyle;
RESET intervalstyle;
RESET extra_float_digits;
SELECT FROM statsx.import_stats('transfer_copy.t', :'document');
TABLE comparison;
SELECT state, type, row_count FROM statsx.versions WHERE schemaname = 'transfer_copy';

-- Nothing is lost on the way.
CREATE FUNCTION members(document jsonb, key text) RETURNS SETOF jsonb
LANGUAGE sql AS 'SELECT jsonb_array_elements(document -> key)';
SELECT key, count(*) FILTER (WHERE member IN (SELECT members(statsx.export_stats('transfer_copy.t'), key)))
            = count(*) AS kept
FROM unnest('{columns, indexes}'::text[]) AS key, members(:'document', key) AS member GROUP BY 1 ORDER BY 1;
SELECT DISTINCT jsonb_object_keys(members(:'document', 'columns')) ORDER BY 1;
SELECT DISTINCT jsonb_object_keys(members(statsx.export_stats('t', row_sample => false), 'columns')) ORDER BY 1;

-- Sizes and expressions stay with an index that is rebuilt under another OID.
REINDEX TABLE CONCURRENTLY transfer_copy.t;
VACUUM FULL transfer_copy.t;
SELECT bool_and(same) AS same FROM comparison;

-- Values from a database with another collation are sorted again.
CREATE TABLE word (w text COLLATE "C");
INSERT INTO word SELECT chr(97 + g % 26) || g FROM generate_series(1, 2600) g;
SELECT FROM statsx.analyze_full('word');
CREATE FUNCTION reversed(document jsonb, path text[]) RETURNS jsonb LANGUAGE sql
RETURN jsonb_set(document, path, (SELECT jsonb_agg(e ORDER BY n DESC)
                                  FROM jsonb_array_elements(document #> path) WITH ORDINALITY AS a (e, n)));
CREATE TABLE word_copy (LIKE word);
SELECT FROM statsx.import_stats('word_copy', jsonb_set(
    reversed(reversed(statsx.export_stats('word'), '{columns, 0, statistics, bounds}'), '{columns, 0, sample, values}'),
    '{columns, 0, collation}', '"backwards"'));
SELECT q_error(estimate(format('SELECT * FROM word_copy WHERE %s', filter)), 1000) < 1.1 AS within
FROM unnest(ARRAY[$$w < 'k'$$, $$w >= 'a' AND w < 'k' AND length(w) > 0$$]) AS filter;

-- Release 1.0 wrote no collations, and names of functions without their arguments.
CREATE TABLE hook AS SELECT 'now'::regproc AS called, 'a' AS name;
SELECT FROM statsx.analyze_full('hook');
SELECT FROM statsx.import_stats('hook', replace(statsx.export_stats('hook')::text, 'now()', 'now')::jsonb
                                        #- '{columns, 1, collation}', lock => false);
SELECT attname, max FROM statsx.column_statistics WHERE relid = 'hook'::regclass;

-- Odd statistics that the server itself makes: no frequent element, negative lengths, any n_distinct.
CREATE FUNCTION backwards(int, int) RETURNS float8 LANGUAGE sql IMMUTABLE RETURN $2 - $1;
CREATE TYPE backwards_range AS RANGE (subtype = int, subtype_diff = backwards);
CREATE TABLE odd AS SELECT ARRAY[g] AS tags, backwards_range(g, g + g % 9) AS span, g FROM generate_series(1, 3000) g;
ALTER TABLE odd ALTER tags SET STATISTICS 1, ALTER g SET (n_distinct = 1e20);
SELECT FROM statsx.analyze_full('odd');
SELECT statsx.export_stats('odd') #> '{columns, 0, statistics, slots}' @? '$[*].values[*]' AS any_element;
SELECT FROM statsx.import_stats('odd', statsx.export_stats('odd'), lock => false);
SELECT estimate($$SELECT * FROM odd WHERE tags @> '{1}' AND span <@ '[1, 500)'$$) < 100 AS few;

-- A group that is carried forward is scaled to the rows that are left.
CREATE TABLE shrunk (a int, b int, c int) PARTITION BY RANGE (a);
CREATE TABLE shrunk_all PARTITION OF shrunk DEFAULT;
INSERT INTO shrunk SELECT g, g % 2, 0 FROM generate_series(1, 500) g;
SELECT FROM statsx.analyze_full('shrunk');
SELECT FROM statsx.analyze_group('shrunk', '{a, b}');
DELETE FROM shrunk WHERE a > 50;
SELECT FROM statsx.analyze_full('shrunk', '{c}');
SELECT ndv FROM statsx.group_statistics WHERE relid = 'shrunk'::regclass;
-- Release 1.0 did not, and its documents import too.
SELECT FROM statsx.import_stats('shrunk', jsonb_set(statsx.export_stats('shrunk'), '{groups, 0, row_count}', '5'),
                                lock => false);
SELECT ndv FROM statsx.group_statistics WHERE relid = 'shrunk'::regclass;

-- Partitions are matched by their bounds.
CREATE TABLE p (a int, b int) PARTITION BY RANGE (a);
CREATE TABLE p_low PARTITION OF p FOR VALUES FROM (0) TO (100);
CREATE TABLE p_high PARTITION OF p FOR VALUES FROM (100) TO (1000);
CREATE TABLE p_rest PARTITION OF p DEFAULT;
INSERT INTO p SELECT g, g % 4 FROM generate_series(0, 999) g;
SELECT FROM statsx.analyze_full('p');
CREATE TABLE q (LIKE p) PARTITION BY RANGE (a);
CREATE TABLE q1 PARTITION OF q FOR VALUES FROM (100) TO (1000);
CREATE TABLE q2 PARTITION OF q FOR VALUES FROM (0) TO (100);
SELECT FROM statsx.import_stats('q', statsx.export_stats('p'));
SELECT estimate('SELECT * FROM q1'), estimate('SELECT * FROM q2'), estimate('SELECT DISTINCT b FROM q');

-- Without a lock an import is a new version like any other.
SELECT FROM statsx.set_canary_window('t', '1h');
SELECT FROM statsx.import_stats('t', :'document', lock => false);
SELECT state FROM statsx.versions WHERE relid = 't'::regclass AND type = 'IMPORT';

-- Export needs every column and row.
CREATE ROLE regress_transfer_reader;
GRANT USAGE ON SCHEMA transfer TO regress_transfer_reader;
GRANT SELECT (id) ON t TO regress_transfer_reader;
GRANT SELECT ON p, p_low, q1 TO regress_transfer_reader;
ALTER TABLE q1 ENABLE ROW LEVEL SECURITY;
SET ROLE regress_transfer_reader;
SELECT statsx.export_stats('t');
SELECT statsx.export_stats('q1');
SELECT members(statsx.export_stats('p'), 'children') ->> 'table' AS child;
SELECT statsx.import_stats('p', statsx.export_stats('p_low'));
RESET ROLE;

-- The owner's code does not get the importer's rights, and cannot change the session.
CREATE FUNCTION spy(int) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('application_name', 'spied', false);
    RETURN current_user = 'regress_transfer_reader';
END $$;
CREATE DOMAIN watched AS int;
CREATE TYPE wrapped AS (n watched);
CREATE TABLE owned AS SELECT ROW(1)::wrapped AS a, date '2024-02-01' AS day;
ALTER TABLE owned OWNER TO regress_transfer_reader;
SELECT FROM statsx.analyze_full('owned');
ALTER DOMAIN watched ADD CHECK (spy(VALUE)) NOT VALID;
SELECT statsx.export_stats('owned') AS owned \gset
SELECT FROM statsx.import_stats('owned', :'owned', lock => false);
SELECT current_setting('application_name') = 'spied' AS spied;

-- A column with a statistics target of zero stays out.
ALTER TABLE owned ALTER a SET STATISTICS 0;
SELECT FROM statsx.import_stats('owned', :'owned', lock => false);
SELECT attname FROM statsx.column_statistics WHERE relid = 'owned'::regclass;

-- A date that could be read in two ways is refused.
\set VERBOSITY terse
SELECT statsx.import_stats('owned', replace(:'owned', '2024-02-01', '01/02/2024')::jsonb);
\set VERBOSITY default

CALL wait_for_tasks();
SET client_min_messages = warning;
DROP SCHEMA transfer, transfer_copy CASCADE;
DROP ROLE regress_transfer_reader;
