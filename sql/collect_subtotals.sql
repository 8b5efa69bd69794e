-- The merge of a large tree reads subtotals in place of the partitions that have not changed.
CREATE SCHEMA collect_subtotals;
SET search_path = collect_subtotals, public;

CREATE TABLE sale (day int, id int, shop text, till int) PARTITION BY LIST (day);
SELECT FROM statsx.analyze_group('sale', '{shop, till}'), statsx.analyze_histogram('sale', '{id}', buckets => 200);
DO $$ BEGIN
    FOR day IN 1..300 LOOP
        EXECUTE format('CREATE TABLE sale_%s PARTITION OF sale FOR VALUES IN (%1$s)', day);
    END LOOP;
END $$;
INSERT INTO sale SELECT 1 + g % 300, g, nullif('s' || g % 7, 's0'), g % 14 FROM generate_series(1, 60000) g;
SELECT FROM statsx.analyze_full('sale');

CREATE VIEW merged AS
SELECT attname, row_count, null_count, min, max, CASE WHEN attname <> 'id' THEN ndv END AS ndv
FROM statsx.column_statistics WHERE relid = 'sale'::regclass ORDER BY attname;

CREATE VIEW holders AS
SELECT count(DISTINCT version) FROM statsx.stored_part WHERE relid = 'sale'::regclass AND kind = 'M';

CREATE FUNCTION parts_read(force boolean DEFAULT false) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    before bigint := pg_stat_get_xact_tuples_returned('statsx.stored_part_pkey'::regclass);
BEGIN
    PERFORM statsx.analyze_full('sale', force => force);
    RETURN pg_stat_get_xact_tuples_returned('statsx.stored_part_pkey'::regclass) - before;
END $$;

-- Merging all would read 15 parts of each partition.  Values that were deleted are gone.
DELETE FROM sale WHERE id = 60000;
INSERT INTO sale VALUES (1, -1, 'new', 99);
SELECT parts_read() < 300 * 5 AS few;
TABLE merged;
UPDATE sale SET shop = 'other' WHERE day = 200;
SELECT parts_read() < 300 * 10 AS few;
UPDATE sale SET till = 20 WHERE day = 200;
SELECT parts_read() < 300 * 5 AS few;
TABLE merged;
SELECT q_error(q) < 1.1 AS within
FROM unnest(ARRAY['SELECT DISTINCT id FROM sale', 'SELECT DISTINCT shop, till FROM sale',
                  'SELECT DISTINCT id / 10 FROM sale WHERE shop = ''s1'' AND till = 8']) AS q;
SELECT ndv FROM statsx.group_statistics WHERE relid = 'sale'::regclass;
SELECT max(abs((bucket ->> 'upper')::int - 300 * n)) < 300 AS bounds_are_even
FROM statsx.histogram_statistics, jsonb_array_elements(buckets) WITH ORDINALITY AS b (bucket, n)
WHERE relid = 'sale'::regclass;

-- Only one version holds them, and its size says so.
TABLE holders;
SELECT bool_and(size_bytes = (SELECT sum(length(data) + 4) FROM statsx.stored_part p
                              WHERE (p.relid, p.version) = (v.relid, v.version))) AS sizes_add_up
FROM statsx.stored_version v WHERE relid = 'sale'::regclass;

-- A forced collection reads every partition, and agrees.
CREATE TABLE before AS TABLE merged;
SELECT parts_read(force => true) > 300 * 10 AS all_read;
TABLE merged EXCEPT TABLE before;

-- They are erased with a column's values, and with a partition's.
BEGIN;
ALTER TABLE sale DROP till;
SELECT count(*) FROM statsx.stored_part WHERE relid = 'sale'::regclass AND 4 = ANY (attnums);
ROLLBACK;
BEGIN;
DROP TABLE sale_1;
TABLE holders;
COMMIT;
CALL wait_for_tasks();
TABLE merged;
TABLE holders;

-- Nothing looks for deleted rows in a version without a sample, so its subtotals hold no rows.
CREATE VIEW sampled AS
SELECT sample_rows > 0 AS has_sample, bool_or(key >> 22 & 63 = ascii('R') & 63) AS subtotals_have_rows
FROM statsx.stored_version JOIN statsx.stored_part USING (relid, version)
WHERE relid = 'sale'::regclass AND kind = 'M' GROUP BY 1;
TABLE sampled;
SET statsx.stored_sample_rows = 0;
SELECT FROM statsx.analyze_full('sale_2');
RESET statsx.stored_sample_rows;
CALL wait_for_tasks();
TABLE sampled;

SET client_min_messages = warning;
DROP SCHEMA collect_subtotals CASCADE;
