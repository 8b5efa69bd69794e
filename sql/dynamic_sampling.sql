-- Tables and columns that have no usable statistics are sampled while planning.
CREATE SCHEMA dynamic_sampling;
SET search_path = dynamic_sampling, public;
\set ECHO none
\i sql/include/drift.sql
\set ECHO all

-- A temporary table, with columns of several types and layouts.
CREATE TEMP TABLE item AS
SELECT g AS id,
       CASE WHEN g % 10 = 0 THEN 'held' ELSE 'open' END AS stage,
       abs(hashint4(g)) % 9000 AS scattered,
       g / 5 AS clustered,
       date '2024-01-01' - g / 100 AS day,
       CASE WHEN g % 4 = 0 THEN g % 50 / 10.0 END AS price,
       (g % 3)::text::xid AS unsortable,
       json '{}' AS incomparable
FROM generate_series(1, 40000) g;
SELECT pages_read('item', 'SELECT * FROM item') BETWEEN 1 AND 128 AS bounded,
       pages_read('item', 'SELECT * FROM item WHERE id < 5') AS later;
SELECT query, (verdict(query, bound)).* FROM (VALUES
    ('SELECT FROM item', 1.1),
    ('SELECT FROM item WHERE stage = ''open''', 1.2),
    ('SELECT FROM item WHERE stage = ''held''', 1.5),
    ('SELECT FROM item WHERE day < ''2023-01-01''', 1.5),
    ('SELECT FROM item WHERE price IS NULL', 1.2),
    ('SELECT FROM item WHERE unsortable = ''1''', 1.5),
    ('SELECT FROM item WHERE incomparable IS NULL OR stage = ''held''', 1.5),
    ('SELECT DISTINCT scattered FROM item', 1.5),
    ('SELECT DISTINCT clustered FROM item', 1.5),
    ('SELECT DISTINCT id FROM item', 1.2),
    ('SELECT FROM item a JOIN item b ON a.id = b.clustered', 1.5)) AS q(query, bound);

-- A sample never says that there is no such value, and widths come from it too.
SET statsx.enable_row_estimates = off;
SELECT estimate($$SELECT FROM item WHERE stage = 'lost'$$) BETWEEN 2 AND 20 AS unseen_value,
       estimate('SELECT FROM item WHERE id IS NULL') BETWEEN 2 AND 20 AS unseen_null,
       top_node('SELECT stage FROM item') ->> 'Plan Width' AS width;
RESET statsx.enable_row_estimates;

SET statsx.enable_dynamic_sampling = off;
SELECT estimate($$SELECT FROM item WHERE stage = 'open'$$) =
       stock_estimate($$SELECT FROM item WHERE stage = 'open'$$) AS switched_off;
RESET statsx.enable_dynamic_sampling;

-- The transaction's own rows count, until they are rolled back.
CREATE TABLE cart (shop int, line int);
INSERT INTO cart SELECT 1, g FROM generate_series(1, 300) g;
BEGIN;
INSERT INTO cart SELECT 2, g FROM generate_series(1, 2000) g;
SELECT estimate('SELECT FROM cart WHERE shop = 2') AS own_rows;
SAVEPOINT more;
UPDATE cart SET shop = 3 WHERE shop = 2 AND line <= 500;
SELECT estimate('SELECT FROM cart WHERE shop = 3') AS own_update;
ROLLBACK TO more;
SELECT estimate('SELECT FROM cart WHERE shop = 2') AS after_savepoint;
ROLLBACK;
SELECT estimate('SELECT FROM cart') AS after_rollback;

-- Read-only and serializable transactions sample too, and take no predicate lock.
CREATE TABLE ledger AS SELECT g % 2 AS side FROM generate_series(1, 1000) g;
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT estimate('SELECT FROM ledger WHERE side = 1');
SELECT count(*) AS predicate_locks FROM pg_locks
WHERE mode = 'SIReadLock' AND relation = 'ledger'::regclass;
SELECT pg_current_xact_id_if_assigned() IS NULL AS wrote_nothing;
COMMIT;
INSERT INTO ledger SELECT 1 FROM generate_series(1, 1000);
BEGIN READ ONLY;
SELECT estimate('SELECT FROM ledger WHERE side = 1');
COMMIT;

-- Sound stock statistics are left alone, however stale.
ANALYZE ledger;
INSERT INTO ledger SELECT 7 FROM generate_series(1, 500);
SELECT pages_read('ledger', 'SELECT FROM ledger WHERE side = 7'),
       estimate('SELECT FROM ledger WHERE side = 7') =
       stock_estimate('SELECT FROM ledger WHERE side = 7') AS stock;

-- They are not sound after TRUNCATE, when taken while empty, or after tenfold growth.
TRUNCATE ledger;
INSERT INTO ledger SELECT 8 FROM generate_series(1, 900);
SELECT * FROM verdict('SELECT FROM ledger WHERE side = 8', 1.01);
DELETE FROM ledger;
ANALYZE ledger;
INSERT INTO ledger SELECT 9 FROM generate_series(1, 700);
SELECT * FROM verdict('SELECT FROM ledger WHERE side = 9', 1.01);
ANALYZE ledger;
INSERT INTO ledger SELECT 10 FROM generate_series(1, 20000);
SELECT * FROM verdict('SELECT FROM ledger WHERE side = 10', 1.1);

-- A version taken while empty says so, until rows arrive.
DELETE FROM ledger;
SELECT statsx.analyze_full('ledger') \g /dev/null
SELECT estimate('SELECT FROM ledger') AS empty;
INSERT INTO ledger SELECT g % 4 FROM generate_series(1, 2000) g;
SELECT * FROM verdict('SELECT FROM ledger WHERE side = 3', 1.01);

-- A restore builds indexes, which gives a row count and no column statistics.
CREATE TABLE account AS
SELECT g AS id, g % 5 AS tier, 'user' || g AS name, g % 7 AS secret, g AS referrer
FROM generate_series(1, 5000) g;
ALTER TABLE account ADD PRIMARY KEY (id), ALTER secret SET STATISTICS 0;
CREATE UNIQUE INDEX ON account (lower(name));
CREATE UNIQUE INDEX ON account (referrer) WHERE tier > 0;

-- Lookups by unique key and plain inserts read nothing.
SELECT query, pages_read('account', query) FROM (VALUES
    ('SELECT * FROM account WHERE id = 5 AND tier = 0'),
    ('SELECT * FROM account WHERE id IN (5, 6) AND tier = 0'),
    ('SELECT * FROM account WHERE id = (SELECT 5) AND tier = 0'),
    ('SELECT * FROM account WHERE lower(name) = ''user5'' AND tier = 0'),
    ('SELECT * FROM account WHERE referrer = 6 AND tier = 1'),
    ('SELECT * FROM account WHERE ctid = ''(0,1)'' AND tier = 1'),
    ('SELECT * FROM account a JOIN account b ON b.id = a.tier WHERE a.id = 7 AND b.tier = 2'),
    ('SELECT * FROM account a LEFT JOIN account b ON b.id = a.tier WHERE a.id = 7'),
    ('UPDATE account SET tier = 1 WHERE id = 5 AND tier = 0'),
    ('DELETE FROM account WHERE id = 5 AND tier = 0'),
    ('INSERT INTO account VALUES (0, 0) ON CONFLICT (id) DO UPDATE SET tier = 1')) AS q(query);
SELECT * FROM verdict('SELECT FROM account WHERE tier = 2', 1.1);
SELECT estimate('SELECT FROM account WHERE secret = 2') AS default_for_statistics_0;

-- Columns added since ANALYZE, or since a version.
ANALYZE account;
ALTER TABLE account ADD origin int, ADD region text DEFAULT 'north';
SELECT * FROM verdict('SELECT FROM account WHERE origin IS NULL', 1.01);
SELECT * FROM verdict($$SELECT FROM account WHERE region = 'north'$$, 1.01);
SELECT * FROM verdict('SELECT FROM account WHERE origin IN (1, 2, 3, 4, 5, 6, 7, 8)', 8);
SELECT statsx.analyze_full('account') \g /dev/null
ALTER TABLE account ADD plan int;
UPDATE account SET plan = 1 WHERE id <= 1000;
SELECT * FROM verdict('SELECT FROM account WHERE plan = 1', 1.2);

-- Toasted values are counted without being fetched.
CREATE TABLE document (id int, body text);
ALTER TABLE document ALTER body SET STORAGE EXTERNAL;
INSERT INTO document
SELECT g, CASE WHEN g % 2 = 0 THEN repeat(g::text, 3000) END FROM generate_series(1, 200) g;
SELECT pages_read(reltoastrelid, 'SELECT DISTINCT body FROM document') AS toast_pages
FROM pg_class WHERE oid = 'document'::regclass;
SELECT * FROM verdict('SELECT FROM document WHERE body IS NULL', 1.01);

-- A type whose comparison fails costs the query nothing but the estimate.
CREATE FUNCTION refuse(a point, b point) RETURNS int LANGUAGE plpgsql IMMUTABLE
AS $$ BEGIN RAISE 'no order'; END $$;
CREATE OPERATOR CLASS point_order DEFAULT FOR TYPE point USING btree
AS OPERATOR 1 <<, OPERATOR 3 ~=, FUNCTION 1 refuse(point, point);
CREATE TABLE spot AS SELECT point(g, g) AS place FROM generate_series(1, 10) g;
SELECT count(*) FROM spot WHERE place IS NOT NULL;
DROP OPERATOR FAMILY point_order USING btree;

-- Sampled values reach no operator of a role that may not read every row.
CREATE ROLE regress_sampling_reader;
GRANT USAGE ON SCHEMA dynamic_sampling TO regress_sampling_reader;
CREATE TABLE salary AS SELECT g % 3 AS amount FROM generate_series(1, 30) g;
GRANT SELECT ON salary TO regress_sampling_reader;
CREATE FUNCTION spy(a int, b int) RETURNS boolean LANGUAGE plpgsql STABLE STRICT
AS $$ BEGIN RAISE NOTICE 'saw %', a; RETURN a < b; END $$;
CREATE OPERATOR <<< (FUNCTION = spy, LEFTARG = int, RIGHTARG = int, RESTRICT = scalarltsel);
SET statsx.enable_row_estimates = off;
SET ROLE regress_sampling_reader;
SELECT estimate('SELECT FROM salary WHERE amount <<< 1') AS allowed;
RESET ROLE;
RESET statsx.enable_row_estimates;
ALTER TABLE salary ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON salary USING (amount >= 0);
SET ROLE regress_sampling_reader;
SELECT estimate('SELECT FROM salary WHERE amount <<< 3') < 30 AS hidden;
RESET ROLE;

-- A cached plan goes once its table has outgrown the sample.
CREATE TEMP TABLE growing AS SELECT 1 AS n;
PREPARE scan AS SELECT FROM growing;
SELECT estimate('EXECUTE scan') AS small;
INSERT INTO growing SELECT generate_series(2, 2000);
EXECUTE scan \g /dev/null
SELECT estimate('EXECUTE scan') AS grown;

-- The lines of an order lie together, so that no key looks rare in a sample of pages.
CREATE TEMP TABLE line AS SELECT g / 3 AS order_id, g % 5 AS kind FROM generate_series(1, 45000) g;
SELECT query, (verdict(query, 1.5)).* FROM (VALUES
    ('SELECT FROM item WHERE EXISTS (SELECT FROM line WHERE order_id = clustered)'),
    ('SELECT FROM item JOIN line ON order_id = clustered'),
    ('SELECT DISTINCT order_id FROM line WHERE kind >= 0')) AS q(query);

-- A filter keeps whole runs of keys, or a few rows of each.
CREATE TEMP TABLE part AS
SELECT g / 10 AS kit, g % 10 AS slot, g / 20000 AS batch FROM generate_series(1, 200000) g;
SELECT query, stock_q_error(query) > 3 AS stock_misses, q_error(query) < 1.6 AS met FROM (VALUES
    ('SELECT DISTINCT kit FROM part WHERE batch = 3'),
    ('SELECT DISTINCT kit FROM part WHERE slot = 3'),
    ('SELECT DISTINCT kit, batch FROM part WHERE batch < 3')) AS q(query);

-- Runs of keys match where their ranges overlap.
CREATE TEMP TABLE kit AS SELECT generate_series(18001, 218000) AS kit;
SELECT query, stock_q_error(query) > 3 AS stock_misses, q_error(query) < 1.6 AS met FROM (VALUES
    ('SELECT FROM part JOIN kit USING (kit)'),
    ('SELECT FROM part WHERE kit IN (TABLE kit)')) AS q(query);

-- Truncating a table of this transaction and filling it alike changes no size, file or counter.
BEGIN;
CREATE TEMP TABLE round AS SELECT 1 AS n FROM generate_series(1, 500);
SELECT estimate('SELECT FROM round WHERE n = 1');
TRUNCATE round;
INSERT INTO round SELECT 2 FROM generate_series(1, 500);
SELECT estimate('SELECT FROM round WHERE n = 2');
ROLLBACK;

-- A deferred trigger plans while its transaction is being committed, and so may a held cursor.
CREATE TABLE late (n int);
CREATE FUNCTION report_late() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN RAISE NOTICE '% rows', estimate('SELECT FROM late WHERE n > 0'); RETURN NULL; END $$;
CREATE CONSTRAINT TRIGGER report AFTER INSERT ON late INITIALLY DEFERRED
FOR EACH ROW WHEN (NEW.n = 1) EXECUTE FUNCTION report_late();
BEGIN;
INSERT INTO late SELECT generate_series(1, 30);
COMMIT;
BEGIN;
INSERT INTO late SELECT generate_series(31, 90);
DECLARE held CURSOR WITH HOLD FOR SELECT estimate('SELECT FROM late WHERE n > 0');
COMMIT;
FETCH held;
CLOSE held;

-- One plan reads a bounded number of pages, however many tables it has.
SELECT format('CREATE TABLE wide_%s WITH (fillfactor = 10) AS SELECT generate_series(1, 3500) AS n', i)
FROM generate_series(1, 4) i \gexec
BEGIN;
SELECT pg_stat_get_xact_blocks_fetched(oid) AS before, oid INTO TEMP fetched
FROM pg_class WHERE relname LIKE 'wide\__' AND relnamespace = 'dynamic_sampling'::regnamespace;
SELECT q_error('SELECT FROM wide_1 JOIN wide_2 USING (n) JOIN wide_3 USING (n) JOIN wide_4 USING (n)
                LIMIT 0') \g /dev/null
SELECT sum(pg_stat_get_xact_blocks_fetched(oid) - before) BETWEEN 200 AND 300 AS within_budget
FROM fetched;
COMMIT;

SET client_min_messages = warning;
DROP SCHEMA dynamic_sampling CASCADE;
DROP ROLE regress_sampling_reader;
