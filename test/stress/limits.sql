-- The largest and oddest tables that PostgreSQL allows, on a server with default settings.
\ir ../../sql/setup.sql
\ir exercise.sql

\warn 1,600 columns
SELECT format('CREATE TABLE wide (%s)', string_agg(format('c%s int', i), ', ')),
       format('INSERT INTO wide SELECT %s FROM generate_series(1, 3000) AS g', string_agg('g % ' || i, ', '))
FROM generate_series(1, 1600) AS i \gexec
CALL exercise('wide', 'c1600', 'c10');

\warn values of 10 MB
CREATE TABLE large (id int, body text, bytes bytea, numbers int[], document jsonb);
ALTER TABLE large ALTER bytes SET STORAGE EXTERNAL;
INSERT INTO large
SELECT i, repeat(md5((i % 3)::text), 330000), convert_to(repeat(md5(i::text), 330000), 'UTF8'),
       array_fill(i, ARRAY[2500000]), jsonb_build_object('text', repeat('x', 10000000 + i))
FROM generate_series(1, 12) AS i;
INSERT INTO large SELECT i, 'short', 'short', ARRAY[i], '{}' FROM generate_series(1, 1000) AS i;
CALL exercise('large', 'body', 'bytes');

\warn hostile names and values
CREATE SCHEMA "a ""b"".c";
CREATE TABLE "a ""b"".c"."t'; DROP TABLE wide; -- <b>%s%n\" AS
SELECT E'<script>\'"\\%s\n{,}' || i % 50 AS "x'); --", i % 7 AS "{NULL, ""y""}$$", i AS "x'); -- "
FROM generate_series(1, 2000) AS i;
CALL exercise($n$"a ""b"".c"."t'; DROP TABLE wide; -- <b>%s%n\"$n$, $n$x'); --$n$, $n${NULL, "y"}$$$n$);

\warn ICU collations
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE COLLATION swedish (provider = icu, locale = 'sv');
CREATE TABLE words (folded text COLLATE caseless, sorted text COLLATE swedish);
INSERT INTO words
SELECT (ARRAY['Ärlig', 'ärlig', 'ÄRLIG', 'zon'])[1 + i % 4] || i % 25, (ARRAY['å', 'z', 'a', 'Ö'])[1 + i % 4] || i % 999
FROM generate_series(1, 5000) AS i;
CALL exercise('words', 'folded', 'sorted');

\warn 2,000 partitions
CREATE TABLE split (part int, value int) PARTITION BY LIST (part);
SELECT format('CREATE TABLE split_%s PARTITION OF split FOR VALUES IN (%1$s)', i)
FROM generate_series(1, 2000) AS i \gexec
INSERT INTO split SELECT 1 + i % 2000, i % 7 FROM generate_series(1, 60000) AS i;
CALL exercise('split', 'value', 'part');
DROP TABLE split_7;
CALL wait_until($$SELECT row_count = 59970 FROM statsx.stats_meta WHERE tablename = 'split'$$);

\warn 10,000 tables
CREATE SCHEMA many;
SELECT format('CREATE TABLE many.t%s AS SELECT g %% 3 AS a FROM generate_series(1, 30) AS g', i)
FROM generate_series(1, 10000) AS i \gexec
ALTER SYSTEM SET statsx.check_interval = '1s';
SELECT pg_reload_conf(), statsx.create_analyze_job(schema_name => 'many', method => 'full');
CALL wait_until($$SELECT count(*) = 10000 FROM pg_sleep(2), statsx.versions WHERE schemaname = 'many'$$, '10 min');
SELECT format('SELECT expect(estimate(%L) = 10, %1$L)', 'SELECT FROM many.t' || i || ' WHERE a = 1')
FROM generate_series(1, 10000) AS i \gexec
SELECT expect(sum(total_bytes) < 1.5 * pg_size_bytes(current_setting('statsx.cache_size')), 'the cache is bounded')
FROM pg_backend_memory_contexts WHERE name ILIKE 'statsx%';
SELECT expect(items > 10000 AND used_bytes <= size_bytes, 'so is the shared one') FROM statsx.shared_cache;
SELECT expect(count(*) = 10000, 'every table is listed') FROM statsx.stats_meta WHERE schemaname = 'many';
SELECT statsx.report();
SELECT statsx.advise();
SELECT statsx.drop_analyze_job((SELECT id FROM statsx.analyze_jobs));

\warn other encodings
CREATE DATABASE latin1 ENCODING LATIN1 LOCALE 'C' TEMPLATE template0;
CREATE DATABASE euc_jp ENCODING EUC_JP LOCALE 'C' TEMPLATE template0;
CREATE DATABASE sql_ascii ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0;
\set word 'größe'
\connect latin1
\ir encoding.sql
\connect sql_ascii
\ir encoding.sql
\set word '統計情報'
\connect euc_jp
\ir encoding.sql
