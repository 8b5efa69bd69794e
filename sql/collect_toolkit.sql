-- Samples, histograms, groups, and the ANALYZE statement.
CREATE SCHEMA collect_toolkit;
SET search_path = collect_toolkit, public;
SET statsx.enable_row_estimates = off;

CREATE TABLE sale AS
SELECT g AS id, g % 10 AS shop, g % 10 / 2 AS region, CASE WHEN g = 5 THEN 1 END AS rare,
       round(power(1.0001, hashint4(g) & 131071)::numeric, 2) AS amount,
       date '2020-01-01' + sqrt(hashint4(-g) & 4194303)::int AS day,
       chr(97 + (26 * power(g % 997 / 997.0, 3))::int % 26) || md5(g::text) AS label
FROM generate_series(1, 100000) g;

CREATE VIEW newest AS
SELECT type, row_count FROM statsx.versions WHERE relid = 'sale'::regclass AND state = 'STABLE';

-- A sample reads about as many rows as it is told to, and scales what it finds.
SELECT statsx.analyze_sample('sale', rows => 5000) AS task \gset
SELECT type, q_error(rows_scanned, 5000) < 1.05 AS as_asked FROM statsx.analyze_status WHERE id = :task;
SELECT attname, row_count, ndv FROM statsx.column_statistics
WHERE relid = 'sale'::regclass AND attname IN ('id', 'shop');
-- It never claims that there is nothing.
SELECT null_count < row_count AS leaves_room FROM statsx.column_statistics
WHERE relid = 'sale'::regclass AND attname = 'rare';
SELECT estimate('SELECT * FROM sale WHERE shop = 77') > 1 AS leaves_room;
SELECT statsx.analyze_sample('sale', percent => 10) AS task \gset
SELECT type, q_error(rows_scanned, 10000) < 1.05 AS as_asked FROM statsx.analyze_status WHERE id = :task;
SELECT statsx.analyze_sample('sale') > 0 AS collected;
TABLE newest;

-- The worst error of "column <= value" over 200 values, as a share of the table.
CREATE FUNCTION worst_range_error(col text) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE
    worst float8;
BEGIN
    EXECUTE format($q$
        SELECT max(abs(estimate(format('SELECT * FROM sale WHERE %1$I <= %%L', value)) - through)) / 100000
        FROM (SELECT %1$I AS value, id, count(*) OVER (ORDER BY %1$I) AS through FROM sale) AS ranked
        WHERE id %% 500 = 0$q$, col) INTO worst;
    RETURN worst;
END $$;

-- Histograms
SET default_statistics_target = 10;
SELECT statsx.analyze_full('sale') > 0 AS collected;
SELECT col, worst_range_error(col) > 1.0 / 250 AS default_misses FROM unnest('{amount, day, label}'::text[]) col;
SELECT statsx.analyze_histogram('sale', '{amount, day, label}', buckets => 250) > 0 AS collected;
SELECT col, worst_range_error(col) <= 1.0 / 250 AS within FROM unnest('{amount, day, label}'::text[]) col;
RESET default_statistics_target;

SELECT statsx.analyze_histogram('sale', '{shop}', buckets => 2, mcv_size => 0, rows => 20000) > 0 AS collected;
SELECT attname, type, properties ->> 'buckets' AS buckets FROM statsx.histogram_meta WHERE relid = 'sale'::regclass;
-- The exact counts of an unchanged table stay, and later collections keep the sizes.
SELECT null_count FROM statsx.column_statistics WHERE relid = 'sale'::regclass AND attname = 'rare';
ALTER TABLE sale RENAME shop TO store;
SELECT statsx.analyze_histogram('sale', '{region}', mcv_size => 5) > 0, statsx.analyze_full('sale') > 0 AS collected;
SELECT attname, jsonb_array_length(buckets) AS buckets, buckets -> 0 -> 'count' AS first_count, mcv -> 0 -> 'count' AS top_count
FROM statsx.histogram_statistics WHERE relid = 'sale'::regclass AND attname IN ('store', 'region', 'label');
SELECT statsx.drop_histogram('sale', '{store, region, amount, day}');
SELECT attname FROM statsx.histogram_meta WHERE relid = 'sale'::regclass;
SELECT estimate('SELECT * FROM sale WHERE store = 3');

-- Groups
SELECT statsx.analyze_group('sale', '{region, store}') > 0, statsx.analyze_group('sale', '{store, region}') > 0 AS collected;
INSERT INTO sale (store) VALUES (99);
SELECT statsx.analyze_full('sale') > 0 AS collected;
SELECT columns, ndv, mcv -> 0 -> 'count' AS top_count, mcv -> -1 AS rarest
FROM statsx.group_statistics WHERE relid = 'sale'::regclass;
SELECT statsx.drop_group('sale', '{region, store}');
SELECT count(*) FROM statsx.group_statistics WHERE relid = 'sale'::regclass;
DELETE FROM sale WHERE id > 20000 OR id IS NULL;

-- ANALYZE (FULL) and (SAMPLE) leave pg_statistic alone.
ANALYZE (SAMPLE '50%') sale;
SELECT type FROM newest;
ANALYZE (FULL, VERBOSE false) sale (id);
TABLE newest;
SELECT count(*) AS stock_rows FROM pg_stats WHERE schemaname = 'collect_toolkit';

-- Plain ANALYZE refreshes a version if the table has changed, and makes none if there is none.
CREATE TABLE plain AS SELECT 1 AS a;
DELETE FROM sale WHERE id > 10000;
VACUUM ANALYZE sale, plain;
CALL wait_for_tasks();
TABLE newest;
SELECT max(version) AS before FROM statsx.versions WHERE schemaname = 'collect_toolkit' \gset
ANALYZE (FULL false) sale, plain;
SELECT max(version) = :before AS unchanged, count(DISTINCT relid) AS tables
FROM statsx.versions WHERE schemaname = 'collect_toolkit';
-- A large table is sampled, also in a read-only transaction, as ANALYZE allows.
DELETE FROM sale WHERE id > 5000;
BEGIN READ ONLY;
SET LOCAL statsx.small_table_size = '8kB';
SET LOCAL statsx.sample_rows = 1000;
ANALYZE sale;
SHOW transaction_read_only;
COMMIT;
TABLE newest;
-- A locked table is left alone.
SELECT statsx.lock_stats('sale');
DELETE FROM sale WHERE id = 2;
ANALYZE sale;
TABLE newest;

-- A sample of whole pages is not misled by values that come in runs.
CREATE TABLE line AS SELECT g / 20 AS invoice, g % 50 AS product FROM generate_series(1, 100000) g;
ANALYZE (SAMPLE 10) line;
SELECT q_error('SELECT DISTINCT invoice FROM line') < 1.2 AS invoices,
       max(q_error('SELECT * FROM line WHERE invoice = ' || n * 97)) < 1.3 AS one_invoice,
       q_error('SELECT DISTINCT product FROM line') = 1 AS products
FROM generate_series(1, 20) n;
-- The smallest sample is still a sample.
SELECT statsx.analyze_sample('line', rows => 1) AS task \gset
SELECT type, rows_scanned BETWEEN 1 AND 30 AS few FROM statsx.analyze_status WHERE id = :task;

-- A group tells values apart that core's hash functions do not.
CREATE TABLE signed AS SELECT to_jsonb(g % 21 - 10) AS j, ARRAY[g % 21 - 10.0] AS n, 0 AS z FROM generate_series(1, 210) g;
SELECT statsx.analyze_group('signed', '{j, z}') > 0, statsx.analyze_group('signed', '{n, z}') > 0 AS collected;
SELECT ndv FROM statsx.group_statistics WHERE relid = 'signed'::regclass;

-- A lowered target, as in "vacuumdb --analyze-in-stages", leaves the version as good as it was.
SELECT statsx.analyze_full('line') > 0 AS collected;
SELECT max(version) AS before FROM statsx.versions WHERE relid = 'line'::regclass \gset
SET default_statistics_target = 1;
ANALYZE line;
RESET default_statistics_target;
SELECT max(version) = :before AS kept FROM statsx.versions WHERE relid = 'line'::regclass;

-- A histogram from a few rows leaves the table its larger sample, however much it has changed.
CREATE TABLE reading AS SELECT g AS a, g % 7 AS b FROM generate_series(1, 20000) g;
CREATE VIEW kept AS
SELECT sample_rows > 1000 AS large_sample, m.row_count = 20000 AS old_count, m.health < 1 AS changed
FROM statsx.versions v JOIN statsx.stored_version USING (relid, version) JOIN statsx.stats_meta m USING (relid)
WHERE relid = 'reading'::regclass AND state = 'STABLE';
SELECT statsx.analyze_full('reading') > 0 AS collected;
INSERT INTO reading SELECT g, 0 FROM generate_series(1, 100) g;
SELECT statsx.analyze_histogram('reading', '{a}', buckets => 4, max_rows => 200) > 0 AS collected;
SELECT *, (SELECT jsonb_array_length(buckets) FROM statsx.histogram_statistics WHERE tablename = 'reading') FROM kept;
INSERT INTO reading SELECT g, 0 FROM generate_series(1, 20000) g;
SELECT statsx.analyze_histogram('reading', '{a}', buckets => 4, max_rows => 200) > 0 AS collected;
SELECT large_sample, old_count FROM kept;

-- Ids are drawn without a change to lastval().
CREATE SEQUENCE ticket START 777777;
SELECT nextval('ticket'), statsx.analyze_full('signed') > 0 AS collected, lastval();

SET client_min_messages = warning;
DROP SCHEMA collect_toolkit CASCADE;
