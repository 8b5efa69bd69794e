-- Filters are estimated together on the row sample.
CREATE SCHEMA filters;
SET search_path = filters, public;

-- Each case shows that stock is off by more than "missed", and that statsx is within "bound".
CREATE FUNCTION verdict(query text, missed float8 DEFAULT 2, bound float8 DEFAULT 1.3) RETURNS text
LANGUAGE sql RETURN CASE
    WHEN stock_q_error(query) <= missed THEN 'stock is right too'
    WHEN q_error(query) > bound THEN 'off by ' || q_error(query)
    ELSE 'ok' END;

CREATE TYPE place AS (country text, zone int);
CREATE TYPE mood AS ENUM ('low', 'fair', 'high');
CREATE TABLE address AS
SELECT i AS id, i % 100 AS zip, 'city ' || i % 100 / 2 AS city, (i % 100 / 10)::int2 AS region,
       i % 100 < 10 AS coastal, CASE WHEN i % 100 >= 10 THEN i % 7 END AS altitude,
       date '2020-01-01' + i % 100 AS founded, (i % 100 / 4.0)::numeric AS rate,
       ('c' || i % 100 / 10)::varchar(8) AS code,
       (enum_range(NULL::mood))[1 + (i % 100 >= 10)::int + (i % 100 >= 20)::int] AS mood,
       ROW('country ' || i % 4, i % 8)::place AS place,
       jsonb_build_object('kind', CASE WHEN i % 5 < 3 THEN 'read' ELSE 'write' END,
                          'size', jsonb_build_object('rooms', i % 5), 'n', i % 500) AS details
FROM generate_series(1, 10000) i;
ANALYZE address;
SELECT statsx.analyze_full('address') \gset

SELECT filter, verdict('SELECT * FROM address WHERE ' || filter) FROM (VALUES
    ($$zip = 8 AND city = 'city 4'$$),
    ($$zip = 8 AND city = 'city 5' OR zip = 9 AND region = 0$$),
    ($$zip BETWEEN 20 AND 29 AND region = 2$$),
    ($$30 > zip AND region >= 2 AND region <= 2::int8$$),
    ($$zip IN (1, 2, 3, 4, 5, NULL) AND city IN ('city 0', 'city 1', 'city 2')$$),
    ($$zip NOT IN (0, 1, 2, 3, 4, 5, 6, 7, 8) AND region = 0$$),
    ($$region <> 0 AND zip <= 10$$),
    ($$NOT (zip >= 10 OR region > 0)$$),
    ($$coastal AND altitude IS NULL$$),
    ($$NOT coastal AND zip < 12$$),
    ($$altitude IS NOT NULL AND zip < 12$$),
    ($$founded < timestamp '2020-01-11' AND rate < 2.50$$),
    ($$code = 'c1' AND mood = 'fair'$$),
    ($$founded < current_date - (current_date - date '2020-01-11') AND region = 0$$),
    ($$city LIKE '%y 4_' AND region >= 8$$),
    ($$city ~ '[0-4]$' AND zip % 20 < 8$$),
    ($$upper(city) = 'CITY 7' OR zip + region < 5$$),
    ($$zip / 10 = region$$),
    ($$(zip, region) < (5, 0) AND coastal$$),
    ($$details ->> 'kind' = 'read'$$),
    ($$details @> '{"kind": "write"}' AND (details #>> '{size,rooms}')::int = 4$$),
    ($$(place).country = 'country 1' AND (place).zone = 5$$)
) AS cases (filter);

-- Conditions on the same column are not independent either.
CREATE TABLE review AS
SELECT i % 10 AS stars, CASE WHEN i % 5 = 0 THEN i END AS reply, 'state ' || i % 20 AS state
FROM generate_series(1, 10000) i;
ANALYZE review;
SET statsx.stored_sample_rows = 2000;
SELECT statsx.analyze_full('review') \gset
RESET statsx.stored_sample_rows;
SELECT filter, verdict('SELECT * FROM review WHERE ' || filter, 1.5) FROM (VALUES
    ($$stars <= 2 AND stars = 1$$),
    ($$stars IN (1, 2) AND stars IN (1, 2, 3)$$),
    ($$stars BETWEEN 1 AND 3 AND stars NOT IN (1, 2)$$),
    ($$reply IS NOT NULL AND reply > 2000$$),
    ($$state IN ('state 1', 'state 2') AND state <> 'state 1'$$)
) AS cases (filter);

-- What contradicts itself is next to nothing; what no row can pass is one row, as always.
SELECT stock_estimate(q) > 500 AS stock_misses, estimate(q)
FROM (VALUES ('SELECT * FROM address WHERE zip < 50 AND region >= 5'),
             ('SELECT * FROM address WHERE zip NOT IN (1, 2) AND zip < 50 AND region >= 5')) v (q);

-- A clause that cannot be evaluated keeps its own selectivity, beside the joint one of the rest.
SELECT round(estimate('SELECT * FROM address WHERE zip < 10 AND region = 0 AND random() < 0.5') /
             estimate('SELECT * FROM address WHERE random() < 0.5') * 100) AS percent;

-- A value that the sample lacks still implies what the sampled ones do.
CREATE TABLE street AS
SELECT i % 2000 AS zip, i % 2000 / 4 AS town, i / 2000 AS house, 'S-' || lpad(i::text, 7, '0') AS code
FROM generate_series(1, 40000) i;
ANALYZE street;
SET statsx.stored_sample_rows = 1000;
SELECT statsx.analyze_full('street') \gset
RESET statsx.stored_sample_rows;
SELECT verdict(format('SELECT FROM street WHERE zip = %s AND town = %s', zip, zip / 4), 10, 2.5), count(*)
FROM generate_series(100, 119) zip GROUP BY 1;
SELECT max(estimate(format('SELECT FROM street WHERE zip = %s AND house = 5', zip))) < 5 AS independent
FROM generate_series(100, 119) zip;

-- A range of strings is placed within its bucket, which takes no sample.
SET statsx.enable_row_estimates = off;
SELECT verdict($$SELECT FROM street WHERE code BETWEEN 'S-0019110' AND 'S-0019130'$$, 2, 2);
RESET statsx.enable_row_estimates;

-- The switch.
SET statsx.enable_row_estimates = off;
SELECT q_error($$SELECT * FROM address WHERE zip = 8 AND city = 'city 4'$$) > 10 AS independent;
RESET statsx.enable_row_estimates;

-- Subqueries, UNION ALL and data changes are covered too.
SELECT verdict($$SELECT * FROM (SELECT * FROM address WHERE zip = 8 AND region = 0 OFFSET 0) s$$);
SELECT verdict($$SELECT id FROM (SELECT * FROM address UNION ALL SELECT * FROM address) s
                 WHERE zip = 8 AND region = 0$$);
SELECT (top_node('DELETE FROM address WHERE zip = 8 AND region = 0') #>> '{Plans,0,Plan Rows}') AS deleted;

-- Costs follow: the plan is the one that core makes when it knows the joint selectivity.
CREATE TABLE ours AS SELECT i % 100 AS a, i % 100 AS b, repeat('x', 50) AS pad
                     FROM generate_series(1, 20000) i;
CREATE TABLE native AS TABLE ours;
CREATE INDEX ON ours (a, b);
CREATE INDEX ON native (a, b);
CREATE STATISTICS native_mcv (mcv) ON a, b FROM native;
ANALYZE ours, native;
SELECT statsx.analyze_full('ours') \gset
SET statsx.correct_costs = off; -- or only our table's pages would be priced as cached
SELECT ours -> 'Node Type' = native -> 'Node Type' AS same_plan,
       ours -> 'Plan Rows' = native -> 'Plan Rows' AS same_rows,
       q_error((ours ->> 'Total Cost')::float8, (native ->> 'Total Cost')::float8) < 1.01 AS same_cost
FROM (VALUES ('a = 1 AND b = 1'), ('a BETWEEN 3 AND 5 AND b BETWEEN 3 AND 5')) v (filter),
     top_node('SELECT * FROM ours WHERE ' || filter) ours,
     top_node('SELECT * FROM native WHERE ' || filter) native;
RESET statsx.correct_costs;

-- A thin sample: counted values anchor the estimate, and no hit never means no rows.
SET statsx.stored_sample_rows = 500;
CREATE TABLE thin AS
SELECT i AS id, i % 50 AS a, i % 50 AS b, i % 2 AS half, i % 4001 AS rare, md5(i::text) AS word
FROM generate_series(1, 40000) i;
ANALYZE thin;
SELECT statsx.analyze_full('thin') \gset
SELECT max(q_error(format('SELECT * FROM thin WHERE a = %1$s AND b = %1$s', n))) < 1.2 AS anchored
FROM generate_series(0, 9) n;
SELECT max(q_error(format('SELECT * FROM thin WHERE rare = %s AND half = 1', n))) < 2.1 AS rare_values
FROM generate_series(1, 10) n;
SELECT estimate('SELECT * FROM thin WHERE id % 20000 < -7') BETWEEN 2 AND 100 AS half_a_hit;

-- One column's clauses stay with its own statistics, which know more.
SELECT method FROM statsx.explain_estimates('SELECT * FROM thin WHERE id BETWEEN 100 AND 900');
SELECT q_error('SELECT * FROM thin WHERE id BETWEEN 100 AND 900') < 1.1 AS by_histogram;
RESET statsx.stored_sample_rows;

-- Dynamic samples and extrapolation serve filters, groups and joins alike.
CREATE TEMP TABLE fresh AS SELECT i % 40 AS a, i % 40 AS b FROM generate_series(1, 2000) i;
CREATE TABLE grown AS SELECT i % 40 AS a, i % 40 AS b FROM generate_series(1, 4000) i;
ANALYZE grown;
SELECT statsx.analyze_full('grown') \gset
INSERT INTO grown SELECT 100 + i % 20, 100 + i % 20 FROM generate_series(1, 2000) i;
SELECT query, verdict(query),
       (SELECT source FROM statsx.explain_estimates(query) LIMIT 1)
FROM (VALUES ('SELECT * FROM fresh WHERE a = 1 AND b = 1'),
             ('SELECT DISTINCT a, b FROM fresh'),
             ('SELECT * FROM fresh x JOIN fresh y USING (a, b)'),
             ('SELECT * FROM grown WHERE a = 101 AND b = 101'),
             ('SELECT * FROM grown WHERE a IN (1, 101) AND b IN (1, 101)'),
             ('SELECT DISTINCT a, b FROM grown'),
             ('SELECT * FROM grown x JOIN grown y USING (a, b)'),
             ('SELECT * FROM grown JOIN fresh USING (a, b)')) v (query);
DROP TABLE fresh;

-- The sample belongs to its version, so each arm of a canary has its own.
CREATE TABLE trial AS SELECT i % 20 AS a, i % 20 AS b FROM generate_series(1, 2000) i;
SELECT statsx.analyze_full('trial') \gset
SELECT statsx.set_canary_window('trial', '1 hour') \gset
UPDATE trial SET b = (a + 1) % 20;
SELECT statsx.analyze_full('trial') \gset
SET statsx.enable_extrapolation = off;
SET statsx.canary_mode = force_stable;
SELECT estimate('SELECT * FROM trial WHERE a = 1 AND b = 1') >= 100 AS as_it_was;
SET statsx.canary_mode = force_canary;
SELECT estimate('SELECT * FROM trial WHERE a = 1 AND b = 1') AS as_it_is;
RESET statsx.canary_mode;
RESET statsx.enable_extrapolation;

-- Many partitions share their parent's sample; a few use their own.  Most of these are empty.
CREATE TABLE visit (day int, page int, section int) PARTITION BY RANGE (day);
DO $$ BEGIN
    FOR n IN 0 .. 19 LOOP
        EXECUTE format('CREATE TABLE visit_%1$s PARTITION OF visit FOR VALUES FROM (%1$s) TO (%2$s)', n, n + 1);
    END LOOP;
END $$;
INSERT INTO visit SELECT i % 8, i / 8 % 50, i / 8 % 50 / 5 FROM generate_series(1, 8000) i;
ANALYZE visit;
SELECT statsx.analyze_full('visit') \gset
SELECT verdict('SELECT * FROM visit WHERE page < 5 AND section = 0') AS all_partitions,
       verdict('SELECT * FROM visit WHERE page < 5 AND section = 0 AND day > 1') AS most,
       verdict('SELECT * FROM visit WHERE page < 5 AND section = 0 AND day IN (1, 2)') AS two,
       verdict('SELECT * FROM visit WHERE page = 1 AND section = 0') AS few_in_each;

-- A locked version is scaled to the size of its table.
SELECT statsx.lock_stats('visit') AS a, statsx.lock_stats('ours') AS b \gset
INSERT INTO visit SELECT v.* FROM visit v, generate_series(1, 2);
INSERT INTO ours TABLE ours;
SELECT verdict('SELECT * FROM ours WHERE a = 1 AND b = 1') AS plain,
       verdict('SELECT * FROM ours x JOIN ours y USING (a, b) WHERE x.a < 1') AS joined,
       verdict('SELECT * FROM visit WHERE page < 5 AND section = 0 AND day > 1') AS partitioned;

SET client_min_messages = warning;
DROP SCHEMA filters CASCADE;
