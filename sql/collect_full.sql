-- What a full collection gets right that ANALYZE's sample does not.
CREATE SCHEMA collect_full;
SET search_path = collect_full, public;
-- Only column statistics are on trial here.
SET statsx.enable_row_estimates = off;

-- Stock's sample is made small instead of the table large.
CREATE FUNCTION collect_both(rel regclass) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    SET LOCAL default_statistics_target = 1;
    EXECUTE format('ANALYZE %s', rel);
    RESET default_statistics_target;
    PERFORM statsx.analyze_full(rel);
END $$;

CREATE FUNCTION compare(query text, bound float8, OUT stock_misses boolean, OUT within boolean)
LANGUAGE sql AS $$ SELECT stock_q_error(query) > bound, q_error(query) <= bound $$;

CREATE TABLE ticket AS
SELECT g AS id,
       CASE WHEN g % 20000 = 7 THEN 'stuck' WHEN g % 4 = 0 THEN 'open' ELSE 'closed' END AS state,
       CASE WHEN g % 25000 = 3 THEN g END AS escalated_to,
       CASE WHEN g % 10 < 8 THEN g / 10 % 1500 ELSE 5000 + g END AS reporter,
       CASE WHEN g % 50 = 0 THEN 2000 + g / 50 % 400 ELSE g % 1201 END AS team,
       ARRAY[2 * g, 2 * g + 1] AS mails,
       to_tsvector('simple', 'ticket t' || g) AS words
FROM generate_series(1, 200000) g;
SELECT collect_both('ticket');

-- A rare value; a column of nearly only NULLs.
SELECT * FROM compare($$SELECT * FROM ticket WHERE state = 'stuck'$$, 1.01);
SELECT * FROM compare('SELECT * FROM ticket WHERE escalated_to IS NOT NULL', 1.01);
-- A long tail behind 1,500 frequent values.
SELECT * FROM compare('SELECT DISTINCT reporter FROM ticket', 1.02);
SELECT * FROM compare('SELECT * FROM ticket WHERE reporter IN (5008, 5009, 5018, 5019)', 2);
-- Rare values behind more frequent ones than a list usually holds.
SELECT * FROM compare('SELECT * FROM ticket WHERE team = 2042', 2);
-- Elements and lexemes that occur once.
SELECT * FROM compare('SELECT * FROM ticket WHERE mails && ARRAY[10, 2000, 30000]', 2);
SELECT * FROM compare($$SELECT * FROM ticket WHERE words @@ 't77'::tsquery$$, 2);

-- Values that ANALYZE skips for their width, inline and toasted.
CREATE TABLE dump (inline text, toasted text);
ALTER TABLE dump ALTER toasted SET STORAGE EXTERNAL;
INSERT INTO dump SELECT repeat((g % 3)::text, 1200), repeat(least(g % 10, 1)::text, 5000)
FROM generate_series(1, 1000) g;
SELECT collect_both('dump');
SELECT * FROM compare('SELECT DISTINCT inline FROM dump', 1.01);
SELECT * FROM compare($$SELECT * FROM dump WHERE toasted = repeat('0', 5000)$$, 1.01);

-- The slots that only a type's own function makes, correlation, and expressions.
CREATE TABLE booking AS
SELECT g AS id, int4range(g, g + 10) AS nights, ARRAY[g % 2, 10 + g % 100] AS extras,
       'Guest' || g % 2 AS guest
FROM generate_series(1, 20000) g;
CREATE INDEX ON booking (id);
CREATE INDEX ON booking (lower(guest));
SELECT statsx.analyze_full('booking') > 0 AS collected;
SELECT * FROM compare('SELECT * FROM booking WHERE nights && int4range(1, 10000)', 1.1);
SELECT * FROM compare('SELECT * FROM booking WHERE extras @> ARRAY[1]', 1.1);
SELECT * FROM compare($$SELECT * FROM booking WHERE lower(guest) = 'guest1'$$, 1.1);
SELECT top_node('SELECT * FROM booking WHERE id < 3000') ->> 'Node Type' AS scan,
       top_node('SELECT guest FROM booking') ->> 'Plan Width' AS width;

-- The same data gives the same statistics, with any number of processes.
CREATE VIEW ticket_estimates AS
SELECT estimate('SELECT * FROM ticket WHERE id < 77777') AS range,
       estimate('SELECT * FROM ticket WHERE team = 2042') AS rare,
       (SELECT array_agg((attname, ndv, null_count, min, max, data_size)::text)
        FROM statsx.column_statistics WHERE relid = 'ticket'::regclass) AS columns;
SET max_parallel_maintenance_workers = 0;
SELECT statsx.analyze_full('ticket') > 0 AS collected;
CREATE TABLE serial_estimates AS TABLE ticket_estimates;
SET max_parallel_maintenance_workers = 2;
SET min_parallel_table_scan_size = 0;
SELECT statsx.analyze_full('ticket') AS task \gset
SELECT (properties ->> 'parallel_workers')::int > 0 AS parallel
FROM statsx.analyze_status WHERE id = :task;
SELECT count(*) AS differences FROM (TABLE serial_estimates EXCEPT TABLE ticket_estimates) AS d;

-- Little memory costs detail, not correctness.
SET maintenance_work_mem = '1MB';
SELECT statsx.analyze_full('ticket') > 0 AS collected;
SELECT attname, row_count, null_count, min, max,
       q_error(ndv, CASE attname WHEN 'id' THEN 200000 ELSE 41500 END) < 1.02 AS ndv_is_near
FROM statsx.column_statistics WHERE relid = 'ticket'::regclass AND attname IN ('id', 'reporter');
RESET maintenance_work_mem;

-- Some columns: the others are carried forward.  Targets and n_distinct are honoured.
CREATE TABLE part (a int, "B" int, secret int, guessed int);
ALTER TABLE part ALTER secret SET STATISTICS 0, ALTER guessed SET (n_distinct = 7);
INSERT INTO part SELECT g, g, g, g FROM generate_series(1, 100) g;
SELECT statsx.analyze_full('part') > 0 AS collected;
SELECT estimate('SELECT DISTINCT guessed FROM part');
INSERT INTO part SELECT g, g, g, g FROM generate_series(101, 150) g;
SELECT statsx.analyze_full('part', '{" A ", B}') > 0 AS collected;
SELECT attname, row_count, max FROM statsx.column_statistics WHERE relid = 'part'::regclass;
SELECT state, type, row_count FROM statsx.versions WHERE relid = 'part'::regclass ORDER BY version;

-- Switched off or dropped, stock's statistics apply, and pg_statistic was never written.
SELECT count(*) FROM pg_stats WHERE schemaname = 'collect_full' AND tablename = 'part';
SELECT statsx.drop_stats('ticket');
SELECT count(*) FROM statsx.versions WHERE relid = 'ticket'::regclass;
SELECT estimate(q) = stock_estimate(q) AS stock_again
FROM (VALUES ('SELECT DISTINCT reporter FROM ticket')) AS query (q);

-- A few very wide values do not spoil the histogram of the others.
CREATE TABLE mostly_narrow AS
SELECT CASE WHEN g % 200 = 0 THEN repeat(md5(g::text), 20000) ELSE lpad(g::text, 6, '0') END AS t
FROM generate_series(1, 10000) g;
SELECT statsx.analyze_full('mostly_narrow') > 0 AS collected;
SELECT max(q_error(format('SELECT FROM mostly_narrow WHERE t >= %L AND t < %L', '00' || n || '000', '00' || n || '500'))) < 1.1 AS within
FROM generate_series(1, 9) n;

-- A large scan copies only the rows that are likely to be sampled, and misses none where pages are uneven.
CREATE TABLE uneven WITH (fillfactor = 40) AS SELECT g AS id FROM generate_series(1, 200000) g;
DELETE FROM uneven WHERE id > 140000;
SELECT statsx.analyze_full('uneven') > 0 AS collected;
SELECT pages > 2048 AS large, sample_rows FROM statsx.stored_version WHERE relid = 'uneven'::regclass;

-- A value too wide to be stored hides only the extreme that it is.
CREATE TABLE huge (middle text, last text, within jsonb, beyond jsonb);
INSERT INTO huge VALUES (NULL, NULL, '"a"', '"a"'), (NULL, NULL, '"z"', '"b"');
INSERT INTO huge SELECT m, m, to_jsonb(m), to_jsonb(m) FROM repeat('m', 5000000) m;
INSERT INTO huge VALUES ('a', 'a'), ('z', 'b');
SELECT statsx.analyze_full('huge') > 0 AS collected;
SELECT attname, ndv, min, max FROM statsx.column_statistics WHERE relid = 'huge'::regclass ORDER BY 1;

-- Expression statistics outlive their index's OID.  BRIN calls the hooks in a way of its own.
REINDEX INDEX CONCURRENTLY booking_lower_idx;
CREATE INDEX ON booking USING brin (id, lower(guest));
SELECT * FROM compare($$SELECT * FROM booking WHERE lower(guest) = 'guest1' AND id < 10000$$, 1.1);

-- Columns that are carried forward stay as stale as they were.
CREATE TABLE halves AS SELECT g AS a, g % 10 AS b, NULL::int AS c FROM generate_series(1, 5000) g;
SELECT statsx.analyze_full('halves') > 0 AS collected;
UPDATE halves SET b = 1000 + a % 500, c = a;
SELECT statsx.analyze_full('halves', '{a}') > 0 AS collected;
SELECT health, estimate('SELECT * FROM halves') FROM statsx.stats_meta WHERE relid = 'halves'::regclass;
ALTER TABLE halves ALTER c SET STATISTICS 0;
SELECT statsx.analyze_histogram('halves', '{b}') > 0 AS collected;
SELECT attname, ndv, min FROM statsx.column_statistics WHERE relid = 'halves'::regclass;

SET client_min_messages = warning;
DROP SCHEMA collect_full CASCADE;
