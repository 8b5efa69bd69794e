-- Canary windows: setting them, how they end, and what EXPLAIN says.
CREATE SCHEMA canary_windows;
SET search_path = canary_windows, public;
SET intervalstyle = postgres;

CREATE VIEW states AS
    SELECT tablename, string_agg(state, ' ' ORDER BY version) AS states
    FROM statsx.versions WHERE schemaname = 'canary_windows' GROUP BY 1 ORDER BY 1;
CREATE FUNCTION window_of(rel regclass) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    line text;
BEGIN
    FOR line IN EXECUTE format('EXPLAIN SELECT FROM %s', rel) LOOP
        IF line LIKE 'Canary Window%' THEN RETURN NEXT line; END IF;
    END LOOP;
END $$;

-- The end of a structured EXPLAIN: the plan's own properties differ between releases.
CREATE FUNCTION ending(format text, statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    output text;
BEGIN
    EXECUTE format('EXPLAIN (FORMAT %s) %s', format, statement) INTO output;
    RETURN substring(output FROM '[^\n]*Statistics.*');
END $$;

-- The storage parameter, which never reaches the catalog.
CREATE TABLE t (a int) WITH (sql_stats_canary_window = '1h', fillfactor = 90);
CREATE TABLE copied WITH (SQL_STATS_CANARY_WINDOW = '2 days') AS SELECT 1 AS a;
CREATE MATERIALIZED VIEW kept WITH (sql_stats_canary_window = 90) AS SELECT 1 AS a;
CREATE TABLE IF NOT EXISTS t (a int) WITH (sql_stats_canary_window = '5 min');
DO $$ BEGIN
    EXECUTE 'EXPLAIN ANALYZE CREATE TABLE explained WITH (sql_stats_canary_window = ''3s'') AS SELECT 1';
    EXECUTE 'EXPLAIN CREATE TABLE never WITH (sql_stats_canary_window = ''3s'') AS SELECT 1';
END $$;
SELECT window_of(oid), reloptions FROM pg_class
WHERE relnamespace = 'canary_windows'::regnamespace AND relkind <> 'v' ORDER BY relname;
ALTER TABLE copied SET (sql_stats_canary_window = '00:30:00', fillfactor = 80);
SELECT window_of('copied');
ALTER TABLE copied RESET (sql_stats_canary_window);
SELECT window_of('copied');
SET statsx.canary_window = '10min';
SELECT window_of('copied');
RESET statsx.canary_window;
ALTER TABLE IF EXISTS missing SET (sql_stats_canary_window = '1h');

ALTER TABLE t SET (sql_stats_canary_window = 'soon');
ALTER TABLE t SET (sql_stats_canary_window);
ALTER TABLE t SET (sql_stats_canary_window = '1h', sql_stats_canary_window = '2h');
ALTER TABLE t RESET (sql_stats_canary_window = '1h');
ALTER TABLE t SET (sql_stats_canary_window = '2h', fillfactor = 5);
ALTER VIEW states SET (sql_stats_canary_window = '1h');
SELECT statsx.set_canary_window('t', '-1 s');
SELECT statsx.set_canary_window('t', '1000 years');
SELECT window_of('t');

-- With no stock statistics the first version applies at once.  The next is a canary.
INSERT INTO t SELECT 1 FROM generate_series(1, 100);
SELECT FROM statsx.analyze_full('t');
SELECT statsx.promote_canary('t');
SELECT FROM statsx.analyze_full('t');
TABLE states;

-- EXPLAIN, in every format and for every kind of statement.
SET statsx.canary_mode = force_canary;
PREPARE every AS SELECT a FROM t;
EXPLAIN (COSTS OFF) SELECT a FROM t;
SELECT ending('JSON', 'EXECUTE every');
SELECT ending('XML', 'DECLARE c CURSOR FOR SELECT a FROM t');
SET statsx.canary_mode = force_stable;
SELECT ending('YAML', 'SELECT a FROM t, kept k(b) WHERE false');
EXPLAIN (COSTS OFF) EXECUTE every;
EXPLAIN (COSTS OFF) SELECT a FROM copied;
CREATE RULE also AS ON DELETE TO copied DO ALSO DELETE FROM t;
EXPLAIN (COSTS OFF) DELETE FROM copied;
CREATE RULE noisy AS ON INSERT TO copied DO ALSO (NOTIFY before; DELETE FROM t; NOTIFY after);
DO $$ DECLARE plans text; BEGIN
    EXECUTE 'EXPLAIN (FORMAT YAML) INSERT INTO copied VALUES (1)' INTO plans;
    RAISE NOTICE '%', ARRAY(SELECT line[1] FROM regexp_matches(plans, '^(?:- "?|  (?=Stat))(\w+)', 'gn') AS line);
END $$;
DROP RULE noisy ON copied;

-- A query inside a function is not the one that is explained.
CREATE FUNCTION rows_in_t() RETURNS bigint LANGUAGE sql IMMUTABLE RETURN (SELECT count(*) FROM t);
EXPLAIN (COSTS OFF) SELECT FROM copied WHERE a = rows_in_t();
SET statsx.enabled = off;
EXPLAIN (COSTS OFF) SELECT a FROM t;
RESET statsx.enabled;
RESET statsx.canary_mode;

-- A newer collection promotes the waiting canary, and its own rejection does not undo that.
SELECT FROM statsx.analyze_full('t');
TABLE states;
SELECT FROM statsx.reject_canary('t');
TABLE states;
SELECT statsx.reject_canary('t');
SELECT FROM statsx.analyze_full('t');
SELECT FROM statsx.promote_canary('t');
TABLE states;

-- A window of zero promotes for good, and so does a reset.
SELECT FROM statsx.analyze_full('t');
SELECT FROM statsx.set_canary_window('t', '0');
SELECT FROM statsx.set_canary_window('t', '1 day');
TABLE states;
SELECT FROM statsx.analyze_full('t');
SELECT FROM statsx.set_canary_window('t', NULL);
SELECT FROM statsx.set_canary_window('t', '1 day');
TABLE states;

-- A window covers partitions, unless they have their own.
CREATE TABLE p (a int) PARTITION BY LIST (a) WITH (sql_stats_canary_window = '1h');
CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2) WITH (sql_stats_canary_window = '2h');
INSERT INTO p VALUES (1), (2);
ANALYZE p;
SELECT FROM statsx.analyze_full('p');
SELECT window_of('p') UNION ALL SELECT window_of('p1');
SELECT * FROM states WHERE tablename LIKE 'p%';
ALTER TABLE p SET (sql_stats_canary_window = 0);
SELECT * FROM states WHERE tablename LIKE 'p%';
SELECT FROM statsx.reject_canary('p');
SELECT * FROM states WHERE tablename LIKE 'p%';

-- Dropping a group or a histogram promotes nothing: a copy takes the canary's place.
CREATE TABLE grouped (a int, b int) PARTITION BY LIST (a);
CREATE TABLE grouped_rest PARTITION OF grouped DEFAULT;
INSERT INTO grouped VALUES (1, 1), (2, 2);
SELECT FROM statsx.analyze_group('grouped', '{a, b}');
ALTER TABLE grouped SET (sql_stats_canary_window = '1h');
SELECT FROM statsx.analyze_full('grouped', force => true);
SELECT FROM statsx.drop_group('grouped', '{a, b}');
SELECT * FROM states WHERE tablename LIKE 'grouped%';

CREATE ROLE regress_canary_reader;
GRANT USAGE ON SCHEMA canary_windows TO regress_canary_reader;
GRANT SELECT ON t TO regress_canary_reader;
SET ROLE regress_canary_reader;
SELECT statsx.set_canary_window('t', '0');
SELECT statsx.promote_canary('t');
SELECT statsx.reject_canary('t');
ALTER TABLE t RESET (sql_stats_canary_window);
RESET ROLE;

-- Setting a window holds up neither readers nor writers.
BEGIN;
ALTER TABLE t SET (sql_stats_canary_window = '2h');
ALTER TABLE t RESET (sql_stats_canary_window), SET (fillfactor = 80);
SELECT mode FROM pg_locks WHERE relation = 't'::regclass AND pid = pg_backend_pid() ORDER BY 1;
ROLLBACK;

SET client_min_messages = warning;
DROP SCHEMA canary_windows CASCADE;
DROP ROLE regress_canary_reader;
