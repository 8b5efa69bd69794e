-- The fuzz targets, and the first inputs of each.  An error that leaves a target is a finding.
CREATE FUNCTION fuzz(target regproc, arguments text[]) RETURNS int AS 'statsx', 'statsx_fuzz' LANGUAGE c;
CREATE FUNCTION fuzz_part(rel regclass, input bytea) RETURNS void AS 'statsx', 'statsx_fuzz_part' LANGUAGE c;

-- Small, so that the inputs are.
CREATE COLLATION own FROM "C";
CREATE TABLE fuzzed (id int PRIMARY KEY, amount numeric, label text COLLATE own, tags int[], span int4range, key uuid,
                     words tsvector, source regclass);
CREATE INDEX ON fuzzed (lower(label));
INSERT INTO fuzzed
SELECT i, i % 3 / 2.0, nullif(chr(65 + i * i % 7), 'A'), ARRAY[i % 2], int4range(i, i + 2), md5((i % 2)::text)::uuid,
       ('word w' || i % 2)::tsvector, 'pg_class'
FROM generate_series(1, 8) AS i;
SELECT statsx.analyze_group('fuzzed', '{amount,label}'), statsx.analyze_histogram('fuzzed', '{id}', buckets => 2),
       statsx.analyze_full('fuzzed');

CREATE FUNCTION stored(input bytea) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM fuzz_part('fuzzed', input);
END $$;

-- A part's body follows 20 bytes of frame.  The kinds that this table lacks begin as zeros.
CREATE VIEW stored_seeds (input) AS
    SELECT convert_to(kind::text, 'UTF8') || substring(data FROM 21) FROM statsx.stored_part
    UNION ALL
    SELECT convert_to(kind, 'UTF8') || decode(repeat('00', 8 * fields), 'hex')
    FROM (VALUES ('S', 11), ('l', 3), ('n', 1), ('o', 1)) AS absent (kind, fields);

-- An import may be refused for a reason that is the user's; once accepted, it must be usable.
CREATE FUNCTION import(input bytea) RETURNS void LANGUAGE plpgsql SET client_min_messages = error AS $$
BEGIN
    BEGIN
        PERFORM statsx.import_stats('fuzzed', convert_from(input, 'UTF8')::jsonb);
    EXCEPTION WHEN OTHERS THEN
        IF SQLSTATE LIKE 'XX%' THEN
            RAISE;
        END IF;
        RETURN;
    END;
    PERFORM estimate($q$SELECT FROM fuzzed a JOIN fuzzed b USING (id, amount)
                        WHERE a.id < 5 AND a.amount = 0.5 AND a.label = 'B' AND lower(b.label) > 'b'
                          AND a.tags @> '{1}' AND b.span && '[2,4)' AND b.key IS NOT NULL
                          AND b.words @@ 'w1 | wo:*' AND a.source = 'pg_class'::regclass
                        GROUP BY a.amount, a.label$q$);
    PERFORM statsx.show_stats('fuzzed'), statsx.diff_stats('fuzzed'), statsx.export_stats('fuzzed');
END $$;

CREATE VIEW import_seeds (input) AS SELECT convert_to(statsx.export_stats('fuzzed')::text, 'UTF8');
