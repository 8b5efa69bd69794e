-- import_stats() refuses an unsound document whole, and names the cause.
CREATE SCHEMA transfer_checks;
SET search_path = transfer_checks, public;

CREATE TABLE t (a, b, tags, span) AS
SELECT CASE WHEN g > 100 THEN g % 3 ELSE -g END, 'v' || g % 4, ARRAY[g % 3, 5], int4range(g % 9, 10 + g % 5)
FROM generate_series(1, 300) g;
ALTER TABLE t ALTER a SET STATISTICS 3, ALTER tags SET STATISTICS 3, ALTER span SET STATISTICS 3;
CREATE INDEX ON t (upper(b));
SELECT FROM statsx.analyze_full('t');
SELECT FROM statsx.analyze_group('t', '{a, b}');
CREATE TABLE copy (LIKE t INCLUDING ALL);
CREATE TABLE sound AS SELECT statsx.export_stats('t') AS document;

-- Imports, plans with the result and takes it back.  Returns the error, if there is one.
CREATE FUNCTION attempt(document jsonb) RETURNS text LANGUAGE plpgsql
SET client_min_messages = warning AS $$
BEGIN
    PERFORM statsx.import_stats('copy', document);
    BEGIN
        PERFORM estimate($q$SELECT x.a, x.b FROM copy x JOIN copy y USING (a, b)
                            WHERE x.a < -5 AND upper(x.b) = 'V1' AND x.tags <@ '{1, 5}'
                              AND y.span <@ '[2, 12)' GROUP BY 1, 2$q$);
    EXCEPTION WHEN OTHERS THEN
        RETURN 'planning failed: ' || SQLERRM;
    END;
    RAISE 'accepted';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ' ' || replace(SQLERRM, 'invalid statistics document: ', '');
END $$;

\pset format unaligned
SELECT attempt(document) FROM sound;
SELECT attempt(document) FROM unnest('{NULL, 7, [], "{}"}'::jsonb[]) AS document;
SELECT attempt(jsonb_set(document, string_to_array(path, '.'), value::jsonb))
FROM sound, (VALUES
    ('format', '2'),
    ('row_count', '-1'),
    ('row_count', '1e400'),
    ('row_count', '"300"'),
    ('pages', '1.5'),
    ('columns', '[1]'),
    ('columns.0.name', '"ctid"'),
    ('columns.0.name', '"b"'),
    ('columns.0.type', '"bigint"'),
    ('columns.0.statistics.null_count', '301'),
    ('columns.0.statistics.ndv', '1000'),
    ('columns.0.statistics.n_distinct', '-2'),
    ('columns.0.statistics.correlation', '1.1'),
    ('columns.0.statistics.method', '"guess"'),
    ('columns.0.statistics.bounds', '["1", "3", "2"]'),
    ('columns.0.statistics.bounds', '["1", null]'),
    ('columns.0.statistics.bounds', '["1", "two"]'),
    ('columns.1.statistics.mcv', '["v1"]'),
    ('columns.1.statistics.mcv', '["v1", "v2", "v3", "v1"]'),
    ('columns.1.statistics.mcv_counts', '[1, 2, 3, 4]'),
    ('columns.1.statistics.mcv_counts', '[200, 200, 1, 1]'),
    ('columns.1.statistics.join_mcv_size', '5'),
    ('columns.1.statistics.slots', '[{"kind": "elements"}]'),
    ('columns.1.detail.range', '["z", "a"]'),
    ('columns.1.detail.sketch', '"/////w=="'),
    ('columns.1.sample.values', '["a", "b"]'),
    ('columns.1.sample.values', '["d", "c", "b", "a"]'),
    ('columns.1.sample.codes', '"AA=="'),
    ('columns.2.statistics.slots.0.numbers', '[0.5]'),
    ('columns.2.statistics.slots.0.values.0', '"99"'),
    ('columns.3.statistics.slots.0.values.0', '"empty"'),
    ('columns.3.statistics.slots.0.values.0', '"[50, 60)"'),
    ('columns.3.statistics.slots.1.numbers', '[]'),
    ('groups.0.columns.1.mcv', '[]'),
    ('groups.0.columns', '[]'),
    ('indexes.0.height', '1000'),
    ('indexes.0.expressions', '[]')) AS damage (path, value);
SELECT attempt(jsonb_set(document, '{columns, 1}', document #> '{columns, 0}')) FROM sound;
SELECT attempt(document || jsonb_build_object('padding', repeat('x', 128 * 1024 * 1024))) FROM sound;
\pset format aligned

-- Whatever a member is replaced with, the import is refused in good order or the planner copes.
WITH RECURSIVE members (path, value) AS (
    SELECT '{}'::text[], document FROM sound
    UNION ALL
    SELECT path || key, member
    FROM members, LATERAL (
        SELECT * FROM jsonb_each(CASE jsonb_typeof(value) WHEN 'object' THEN value END)
        UNION ALL
        SELECT i::text, value -> i FROM generate_series(0, 3) i
        WHERE jsonb_typeof(value) = 'array' AND (i = 0 OR jsonb_typeof(value -> i) = 'object')
    ) AS below (key, member))
SELECT DISTINCT left(attempt(jsonb_set(document, path, other)), 2) AS error_class
FROM sound, members, unnest(CASE jsonb_typeof(value)
                                WHEN 'number' THEN '{0, 1e15}' WHEN 'array' THEN '{[]}'
                                ELSE '{"\"\""}' END::jsonb[]) AS other
ORDER BY 1;

SELECT count(*) FROM statsx.versions WHERE relid = 'copy'::regclass;

SET client_min_messages = warning;
DROP SCHEMA transfer_checks CASCADE;
