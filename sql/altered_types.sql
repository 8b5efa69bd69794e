-- Core lets a composite type be altered once no table stores it.  Values that were kept for an
-- index that is gone must then reach no operator.
CREATE SCHEMA altered_types;
SET search_path = altered_types, public;

CREATE TYPE point2 AS (x int, y int);
CREATE DOMAIN place AS point2;
CREATE TYPE route AS (stops place[]);
CREATE TYPE stretch AS RANGE (subtype = point2);

CREATE FUNCTION plain(a int) RETURNS point2 IMMUTABLE LANGUAGE plpgsql SET search_path FROM CURRENT AS
    'BEGIN RETURN ROW(a, 1)::point2; END';
CREATE FUNCTION nested(a int) RETURNS route IMMUTABLE LANGUAGE plpgsql SET search_path FROM CURRENT AS
    'BEGIN RETURN ROW(ARRAY[plain(a)]::place[]); END';
CREATE FUNCTION ranged(a int) RETURNS stretch IMMUTABLE LANGUAGE plpgsql SET search_path FROM CURRENT AS
    'BEGIN RETURN stretch(plain(a), NULL); END';

CREATE TABLE t AS SELECT 2000000000 - i % 4 * 4 AS a FROM generate_series(1, 2000) i;
CREATE PROCEDURE make_indexes() LANGUAGE sql AS $$
    CREATE INDEX by_plain ON t (plain(a));
    CREATE INDEX by_nested ON t (nested(a));
    CREATE INDEX by_ranged ON t (ranged(a));
$$;
CREATE VIEW estimates AS
    SELECT f, estimate(query) BETWEEN 400 AND 600 AS known, stock_estimate(query) < 100 AS guessed
    FROM unnest('{plain,nested,ranged}'::text[]) f,
         format('SELECT FROM t WHERE %1$s(a) = %1$s(2000000000)', f) query;

SET statsx.stored_sample_rows = 0;
SET statsx.enable_dynamic_sampling = off;
CALL make_indexes();
SELECT FROM statsx.analyze_full('t');
TABLE estimates;

-- The same index on the same type finds its statistics again.
DROP INDEX by_plain, by_nested, by_ranged;
CALL make_indexes();
TABLE estimates;

DROP INDEX by_plain, by_nested, by_ranged;
ALTER TYPE point2 ALTER ATTRIBUTE x TYPE text;
CALL make_indexes();
TABLE estimates;
SELECT count(*) FROM t WHERE plain(a) > plain(5) OR nested(a) > nested(5) OR ranged(a) > ranged(5);

SELECT FROM statsx.analyze_full('t', force => true);
TABLE estimates;

-- Back to a layout that an earlier version had, which can be restored.
DROP INDEX by_plain, by_nested, by_ranged;
ALTER TYPE point2 ALTER ATTRIBUTE x TYPE int;
CALL make_indexes();
SELECT FROM statsx.restore_stats('t');
SELECT count(*) FROM t WHERE plain(a) > plain(5) OR nested(a) > nested(5) OR ranged(a) > ranged(5);

-- A foreign table's column need not hold its type either, and here the values are cached.
CREATE EXTENSION file_fdw;
CREATE SERVER programs FOREIGN DATA WRAPPER file_fdw;
CREATE FOREIGN TABLE far (p point2) SERVER programs
    OPTIONS (program 'seq -f "(2000000000,%g)" 100');
SELECT FROM statsx.analyze_sample('far');
SELECT estimate($$SELECT FROM far WHERE p > '(5,5)'::point2$$);
DO $$
BEGIN
    ALTER TYPE point2 ALTER ATTRIBUTE x TYPE text;
EXCEPTION WHEN feature_not_supported THEN
    NULL; -- some minor releases refuse
END $$;
SELECT count(*) FROM far WHERE p > '(1,5)'::point2;

SET client_min_messages = warning;
DROP SCHEMA altered_types CASCADE;
