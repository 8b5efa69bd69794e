-- A version is corrected for what was written since, with no collection in between.
CREATE SCHEMA extrapolation;
SET search_path = extrapolation, public;
\set ECHO none
\i sql/include/drift.sql
\set ECHO all

CREATE PROCEDURE collect(rel regclass) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('ANALYZE %s', rel);
    PERFORM statsx.analyze_full(rel);
END $$;

-- Appended rows: keys of several types that ascend or descend, with and without an index.
CREATE FUNCTION events(low int, high int)
RETURNS TABLE (id int, at timestamptz, countdown numeric, code text, tenant int, shop int)
LANGUAGE sql AS $$
    SELECT g, timestamptz '2024-01-01' + g * interval '1 min', -g / 4.0, 'e' || 100000 + g,
           CASE WHEN g > 40600 THEN 77 ELSE g % 20 END, abs(hashint4(g)) % 3000
    FROM generate_series(low, high) g
$$;
CREATE TABLE event AS SELECT * FROM events(1, 40000);
CREATE INDEX ON event (tenant, at);
CREATE UNIQUE INDEX ON event (id);
CALL collect('event');
SELECT pages_read('event', 'SELECT FROM event WHERE tenant = 1') AS unchanged;
INSERT INTO event SELECT * FROM events(40001, 42000);
SELECT pages_read('event', 'SELECT * FROM event WHERE id = 41000') AS lookup,
       pages_read('event', 'SELECT FROM event WHERE tenant = 1') BETWEEN 1 AND 128 AS bounded,
       pages_read('event', 'SELECT FROM event WHERE tenant = 2') AS later,
       estimate('SELECT FROM event') AS rows;
SELECT query, (verdict(query, bound)).* FROM (VALUES
    ('SELECT FROM event WHERE at > ''2024-01-29''', 1.2),
    ('SELECT FROM event WHERE at BETWEEN ''2024-01-29 06:00'' AND ''2024-01-29 18:00''', 1.3),
    ('SELECT FROM event WHERE countdown < -10100', 1.2),
    ('SELECT FROM event WHERE code > ''e141000''', 1.3),
    ('SELECT FROM event WHERE id BETWEEN 40100 AND 41900', 1.1),
    ('SELECT FROM event WHERE tenant = 77', 1.01),
    ('SELECT DISTINCT tenant FROM event', 1.01)) AS q(query, bound);

-- What the version knew is as good as before.
SELECT query, q_error(query) <= 1.2 AS met FROM (VALUES
    ('SELECT FROM event WHERE tenant = 3'),
    ('SELECT FROM event WHERE at BETWEEN ''2024-01-10'' AND ''2024-01-11'''),
    ('SELECT DISTINCT shop FROM event'),
    ('SELECT DISTINCT code FROM event')) AS q(query);

-- Switched off, or locked, the version is only scaled to the table's size.
SET statsx.enable_extrapolation = off;
SELECT estimate('SELECT FROM event WHERE tenant = 77') < 10 AS not_corrected,
       q_error('SELECT FROM event') < 1.01 AS scaled;
RESET statsx.enable_extrapolation;
SELECT statsx.lock_stats('event') \g /dev/null
SELECT pages_read('event', 'SELECT FROM event WHERE tenant = 77'),
       estimate('SELECT FROM event WHERE tenant = 77') < 10 AS not_corrected,
       q_error('SELECT FROM event') < 1.01 AS scaled;
SELECT statsx.unlock_stats('event') \g /dev/null

-- A few more rows are not worth another look, and a burst is.
SELECT estimate('SELECT FROM event WHERE tenant = 77');
INSERT INTO event SELECT * FROM events(42001, 42005);
SELECT pages_read('event', 'SELECT FROM event WHERE tenant = 77');
INSERT INTO event SELECT * FROM events(42006, 42600);
SELECT estimate('SELECT FROM event WHERE tenant = 77');

-- Rolled-back work counts for nothing, though it leaves pages and moves the counters.
BEGIN;
INSERT INTO event (id, tenant) SELECT g, 88 FROM generate_series(50001, 60000) g;
DELETE FROM event WHERE id <= 20000;
SELECT * FROM verdict('SELECT FROM event WHERE tenant = 88', 1.2);
ROLLBACK;
SELECT estimate('SELECT FROM event WHERE tenant = 88') < 100 AS forgotten;
SELECT * FROM verdict('SELECT FROM event', 1.03);

-- Deletes: of a range, of one frequent value, and of everything.
CREATE TABLE log AS SELECT g AS id, g % 10 AS source FROM generate_series(1, 50000) g;
CALL collect('log');
DELETE FROM log WHERE source = 4;
SELECT * FROM verdict('SELECT FROM log', 1.01);
SELECT * FROM verdict('SELECT FROM log WHERE source = 4', 20);
SELECT q_error('SELECT FROM log WHERE source = 5') < 1.2 AS others_remain,
       q_error('SELECT FROM log WHERE id BETWEEN 7000 AND 7500') < 1.3 AS ranges_remain;
DELETE FROM log WHERE id <= 30000;
SELECT * FROM verdict('SELECT FROM log WHERE id < 25000', 100);
SELECT q_error('SELECT FROM log WHERE id > 35000') < 1.2 AS newest_remain;
SELECT * FROM verdict('SELECT DISTINCT id FROM log', 1.2);
DELETE FROM log;
SELECT * FROM verdict('SELECT FROM log', 1);

-- Updates that stay on their pages, so that the table does not grow.
CREATE TABLE job WITH (fillfactor = 70) AS
SELECT g AS id, 'done'::text AS state, CASE WHEN g % 5000 = 0 THEN g END AS alarm, 0 AS runs
FROM generate_series(1, 50000) g;
CALL collect('job');
SELECT pg_relation_size('job') AS size \gset
UPDATE job SET state = 'wait' WHERE id % 25 = 1;
SELECT pg_relation_size('job') = :size AS same_size;
SELECT * FROM verdict($$SELECT FROM job WHERE state = 'wait'$$, 1.3);
SELECT estimate('SELECT FROM job') AS counted_once;

-- Updating every row leaves the other columns' statistics as exact as they were.
UPDATE job SET runs = 1;
SELECT * FROM verdict('SELECT FROM job WHERE runs = 1', 1.1);
SELECT q_error('SELECT FROM job') < 1.1 AS counted_once,
       q_error('SELECT FROM job WHERE id BETWEEN 100 AND 400') < 1.3 AS range,
       q_error('SELECT FROM job WHERE alarm IS NOT NULL') < 3 AS rare;

-- Updates side by side in a larger table, where the visibility map is no help.
CREATE TABLE shelf WITH (fillfactor = 10) AS
SELECT g AS id, 'full'::text AS state FROM generate_series(1, 40000) g;
CALL collect('shelf');
UPDATE shelf SET state = 'sold' WHERE id BETWEEN 17000 AND 17400;
SELECT * FROM verdict($$SELECT FROM shelf WHERE state = 'sold'$$, 2);

-- Far more new rows than a sample holds, with runs of equal values and an end to be found.
CREATE TABLE diary WITH (fillfactor = 10) AS SELECT g AS id, g / 100 AS day FROM generate_series(1, 5000) g;
CALL collect('diary');
INSERT INTO diary SELECT g, g / 100 FROM generate_series(5001, 40000) g;
SELECT * FROM verdict('SELECT FROM diary WHERE id > 39900', 2);
SELECT * FROM verdict('SELECT FROM diary WHERE day = 222', 2);
SELECT * FROM verdict('SELECT DISTINCT day FROM diary', 1.5);

-- Rows in a hole that vacuum has made.  A temporary table, which no snapshot holds back.
CREATE TEMP TABLE slot WITH (fillfactor = 10) AS
SELECT g AS id, 1 AS batch FROM generate_series(1, 40000) g;
DELETE FROM slot WHERE id BETWEEN 20001 AND 20300;
VACUUM slot;
CALL collect('slot');
SELECT pg_relation_size('slot') AS size \gset
INSERT INTO slot SELECT g, 2 FROM generate_series(1, 200) g;
SELECT pg_relation_size('slot') = :size AS same_size;
SELECT * FROM verdict('SELECT FROM slot WHERE batch = 2', 1.01);

-- A rewrite moves every row, and changes none.
VACUUM FULL slot;
SELECT q_error('SELECT FROM slot WHERE batch = 1') < 1.05 AS counted_once;

-- The collecting transaction's rows are in the version, but not those it writes afterwards.
CREATE TABLE load (step int);
BEGIN;
INSERT INTO load SELECT 1 FROM generate_series(1, 100);
SELECT statsx.analyze_full('load') \g /dev/null
INSERT INTO load SELECT 2 FROM generate_series(1, 60);
SELECT estimate('SELECT FROM load WHERE step = 1') AS before,
       estimate('SELECT FROM load WHERE step = 2') AS after;
COMMIT;
SELECT estimate('SELECT FROM load') AS committed;

-- Each arm of a canary is extrapolated from its own version; a first canary's stable arm is stock.
CREATE TABLE trial AS SELECT 1 AS wave FROM generate_series(1, 1000);
ANALYZE trial;
SELECT statsx.set_canary_window('trial', '1 hour'), statsx.analyze_full('trial') \g /dev/null
INSERT INTO trial SELECT 2 FROM generate_series(1, 300);
SET statsx.canary_mode = force_stable;
SELECT pages_read('trial', 'SELECT FROM trial WHERE wave = 2'),
       estimate('SELECT FROM trial WHERE wave = 2') AS stock;
SELECT statsx.analyze_full('trial') \g /dev/null
INSERT INTO trial SELECT 3 FROM generate_series(1, 200);
SELECT estimate('SELECT FROM trial WHERE wave > 1') AS stable;
SET statsx.canary_mode = force_canary;
SELECT estimate('SELECT FROM trial WHERE wave > 1') AS canary;
RESET statsx.canary_mode;

-- Narrow ranges of new keys that core cannot place within a bucket, or that follow a gap.
CREATE FUNCTION tickets(low int, high int)
RETURNS TABLE (code text, countdown varchar, token uuid, digest bytea, at timestamp)
LANGUAGE sql AS $$
    SELECT 'TK-' || lpad(g::text, 8, '0'), 'k' || 900000 - g, (lpad(to_hex(g), 8, '0') || repeat('0', 24))::uuid,
           int4send(g), timestamp '2024-01-01' + (g + (g > 60000)::int * 1000000) * interval '1 min'
    FROM generate_series(low, high) g
$$;
CREATE TABLE ticket AS SELECT * FROM tickets(1, 60000);
CALL collect('ticket');
INSERT INTO ticket SELECT * FROM tickets(60001, 80000);
SELECT filter, (verdict('SELECT FROM ticket WHERE ' || filter, 2)).* FROM (VALUES
    ($$code BETWEEN 'TK-00071110' AND 'TK-00071190'$$),
    ($$code >= 'TK-00069960' AND code < 'TK-00070040'$$),
    ($$countdown BETWEEN 'k825010' AND 'k825090'$$),
    ($$token BETWEEN '00011100-0000-0000-0000-000000000000' AND '00011160-0000-0000-0000-000000000000'$$),
    ($$digest > int4send(70010) AND digest < int4send(70090)$$),
    ($$at BETWEEN '2026-01-01' AND '2026-01-06 15:00'$$)) AS q(filter);

-- New orders with their lines, too many to be read whole: evenly spread pages of both hardly meet.
CREATE FUNCTION sales(low int, high int) RETURNS TABLE (id int, open bool, tenant int)
LANGUAGE sql AS $$
    SELECT g, g > 50000, CASE WHEN g > 50000 AND g % 2 = 0 THEN 77 ELSE g % 20 END
    FROM generate_series(low, high) g
$$;
CREATE TABLE sale AS SELECT * FROM sales(1, 50000);
CREATE TABLE sale_line AS SELECT id, tenant FROM sale, generate_series(1, 3) ORDER BY id;
CALL collect('sale');
CALL collect('sale_line');
INSERT INTO sale SELECT * FROM sales(50001, 65000);
INSERT INTO sale_line SELECT id, tenant FROM sale, generate_series(1, 3) WHERE open ORDER BY id;
SELECT query, q_error(stock_estimate(query), actual) > 100 AS stock_misses,
       q_error(estimate(query), actual) < 1.5 AS met FROM (VALUES
    ('SELECT FROM sale JOIN sale_line USING (id) WHERE open', 45000),
    ('SELECT FROM sale JOIN sale_line USING (id, tenant) WHERE tenant = 77', 22500),
    ('SELECT FROM sale WHERE open AND id IN (SELECT id FROM sale_line)', 15000)) AS q(query, actual);

-- The NULL share of a type that has no sort order is corrected too.
CREATE TABLE shape AS SELECT point(g, g) AS center, json '{}' AS style FROM generate_series(1, 3000) g;
ANALYZE shape;
SELECT statsx.analyze_full('shape') \g /dev/null
INSERT INTO shape SELECT NULL, NULL FROM generate_series(1, 400);
SELECT * FROM verdict('SELECT FROM shape WHERE center IS NULL', 1.05);
SELECT * FROM verdict('SELECT FROM shape WHERE style IS NULL', 1.05);

-- A locked import keeps its own size, on an empty table too.  Unlocked, it is scaled.
CREATE TABLE copy (LIKE load);
SELECT statsx.analyze_full('load') \g /dev/null
SET client_min_messages = warning;
SELECT statsx.import_stats('copy', statsx.export_stats('load')) \g /dev/null
SELECT top_node('SELECT FROM copy') -> 'Total Cost' = top_node('SELECT FROM load') -> 'Total Cost' AS same_cost,
       estimate('SELECT FROM copy') AS empty;
INSERT INTO copy SELECT 1 FROM generate_series(1, 2000);
SELECT estimate('SELECT FROM copy') AS filled;
SELECT statsx.unlock_stats('copy') \g /dev/null
SELECT q_error('SELECT FROM copy') < 1.5 AS scaled;

-- New rows on old pages are told by their xmin, which freezing must leave in place.
CREATE TABLE frozen WITH (fillfactor = 50, autovacuum_enabled = off) AS
    SELECT g AS id, g % 10 AS kind FROM generate_series(1, 10000) g;
CALL collect('frozen');
UPDATE frozen SET kind = 99 WHERE id % 4 = 0;
VACUUM (FREEZE) frozen;
SELECT * FROM verdict('SELECT FROM frozen WHERE kind = 99', 1.3);

-- Reading a table's counters takes no statistics snapshot on the session's behalf.
BEGIN;
SET LOCAL stats_fetch_consistency = snapshot;
SELECT estimate('SELECT FROM frozen WHERE kind = 99') > 1000 AS corrected;
SELECT pg_stat_get_snapshot_timestamp() IS NULL AS no_snapshot;
COMMIT;

DROP SCHEMA extrapolation CASCADE;
