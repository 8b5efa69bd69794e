-- Group counts for GROUP BY and DISTINCT, and what the planner makes of declared column groups.
CREATE SCHEMA grouping_counts;
SET search_path = grouping_counts, public;

-- Each case shows that stock is off by more than "missed", and that statsx is within "bound".
CREATE FUNCTION verdict(query text, missed float8 DEFAULT 2, bound float8 DEFAULT 1.3) RETURNS text
LANGUAGE sql RETURN CASE
    WHEN stock_q_error(query) <= missed THEN 'stock is right too'
    WHEN q_error(query) > bound THEN 'off by ' || q_error(query)
    ELSE 'ok' END;

CREATE TYPE size AS (width int, height int);
CREATE TABLE event AS
SELECT i AS id, i % 200 AS zip, i % 200 / 4 AS city, i % 200 / 40 AS state, i % 200 < 100 AS east,
       timestamp '2024-01-01' + i * interval '5 min' AS at, ROW(i % 6, i)::size AS size,
       jsonb_build_object('n', i, 'kind', i % 9) AS body, nullif(i % 2, 1) AS sparse
FROM generate_series(1, 10000) i;
CREATE TABLE state AS SELECT i AS state, 'state ' || i AS name FROM generate_series(0, 4) i;
ANALYZE event, state;
SELECT statsx.analyze_full('event') AS a, statsx.analyze_full('state') AS b \gset

SELECT query, verdict(query, 1.5) FROM (VALUES
    ('SELECT 1 FROM event GROUP BY zip, city, state'),
    ('SELECT DISTINCT city, state FROM event'),
    ('SELECT DISTINCT ON (city, state) id FROM event'),
    ('SELECT 1 FROM event GROUP BY east, city'),
    ('SELECT 1 FROM event GROUP BY sparse'),
    ('SELECT 1 FROM event WHERE state = 2 GROUP BY zip'),
    ('SELECT 1 FROM event WHERE zip IN (1, 2, 3) GROUP BY zip'),
    ($$SELECT 1 FROM event GROUP BY date_trunc('day', at)$$),
    ('SELECT 1 FROM event WHERE id < 2000 GROUP BY at::date, state'),
    ('SELECT 1 FROM event GROUP BY (size).width'),
    ($$SELECT DISTINCT body -> 'kind' FROM event$$),
    ('SELECT 1 FROM event JOIN state USING (state) GROUP BY zip, city'),
    ('SELECT * FROM (SELECT 1 FROM event GROUP BY zip, city OFFSET 0) s')
) AS cases (query);

-- Grouping sets and keys stay with core, and later stages see the real statistics again.
SELECT estimate(q) = stock_estimate(q) AS as_stock
FROM (VALUES ('SELECT 1 FROM event GROUP BY ROLLUP (city, state)'),
             ('SELECT 1 FROM event GROUP BY id, zip')) v (q);
SELECT q_error('SELECT DISTINCT state FROM (SELECT * FROM event OFFSET 0) s') AS outside_a_subquery;

-- An expression of a unique column need not be unique.
CREATE UNIQUE INDEX event_id ON event (id);
SELECT verdict('SELECT 1 FROM event GROUP BY id % 10');
DROP INDEX event_id;

-- Extended statistics do not get in the way.
CREATE STATISTICS event_distinct (ndistinct) ON zip, city FROM event;
ANALYZE event;
SELECT verdict('SELECT 1 FROM event WHERE state = 1 GROUP BY zip, city');

-- A thin sample of a long tail is corrected by the column's counted distinct values.
SET statsx.stored_sample_rows = 1000;
CREATE TABLE tail AS
SELECT CASE WHEN i % 4 > 0 THEN i % 20 ELSE i END AS word, i % 3 AS third, i % 8 / 4 AS half
FROM generate_series(1, 40000) i;
SELECT statsx.analyze_full('tail') \gset
SELECT q_error('SELECT 1 FROM tail WHERE third = 0 GROUP BY word') < 1.5 AS filtered,
       q_error('SELECT 1 FROM tail GROUP BY word, half') < 1.5 AS with_another_column;

-- A pruned parent is described by the partitions that remain.
RESET statsx.stored_sample_rows;
CREATE TABLE token (corpus int, word int) PARTITION BY LIST (corpus);
CREATE TABLE token_big PARTITION OF token FOR VALUES IN (1);
CREATE TABLE token_small (word int, corpus int);
ALTER TABLE token ATTACH PARTITION token_small FOR VALUES IN (2);
CREATE TABLE token_other PARTITION OF token FOR VALUES IN (3);
INSERT INTO token SELECT 1, i FROM generate_series(1, 10000) i;
INSERT INTO token SELECT 2 + i % 2, -(i / 2 % 40) - i % 2 * 20 FROM generate_series(1, 2000) i;
ANALYZE token;
SELECT statsx.analyze_full('token') \gset
SELECT verdict('SELECT 1 FROM token WHERE corpus = 2 GROUP BY word') AS one,
       verdict('SELECT 1 FROM token WHERE corpus > 1 GROUP BY word') AS two;

-- Declared groups work with no row sample at all.
SET statsx.stored_sample_rows = 0;
CREATE TABLE car AS
SELECT i % 100 AS model, i % 100 / 10 AS make, i % 3 AS color,
       CASE WHEN i % 100 < 50 THEN i % 100 / 25 END AS series
FROM generate_series(1, 10000) i;
ANALYZE car;
SELECT statsx.analyze_full('car') \gset
SELECT q_error('SELECT * FROM car WHERE model = 12 AND make = 1') > 5 AS needs_a_group;
SELECT statsx.analyze_group('car', '{make, model, series}') \gset
SELECT query, verdict(query, 1.5, 1.1) FROM (VALUES
    ('SELECT * FROM car WHERE model = 12 AND make = 1 AND series = 0'),
    ('SELECT * FROM car WHERE model = 12 AND make = 1'),
    ('SELECT * FROM car WHERE model = 12 AND make = 2'),
    ('SELECT * FROM car WHERE model = 12 AND make = 1 AND color = 0'),
    ('SELECT * FROM car WHERE model >= 90 AND make IN (8, 9) AND series IS NULL'),
    ('SELECT * FROM car WHERE model / 10 = make'),
    ('SELECT 1 FROM car GROUP BY series, make, model'),
    ('SELECT 1 FROM car GROUP BY make, model'),
    ('SELECT DISTINCT make, model, series, color FROM car')
) AS cases (query);
SELECT method FROM statsx.explain_estimates('SELECT 1 FROM car WHERE model < 30 AND make < 3 GROUP BY make, model, series');

-- Unknown values are taken to be a combination that exists.
SELECT verdict('SELECT * FROM car WHERE model = (SELECT 12) AND make = (SELECT 1) AND series = (SELECT 0)', 10, 1.5);

-- Declared groups do not depend on the switch for row samples, and go when they are dropped.
SET statsx.enable_row_estimates = off;
SELECT estimate('SELECT * FROM car WHERE model = 12 AND make = 1');
RESET statsx.enable_row_estimates;
SELECT statsx.drop_group('car', '{make, model, series}') \gset
SELECT estimate('SELECT * FROM car WHERE model = 12 AND make = 1');

-- A combination too rare to be listed is an average one.
CREATE TABLE pair AS SELECT i % 15000 AS a, i % 15000 AS b FROM generate_series(1, 45000) i;
ANALYZE pair;
SELECT statsx.analyze_group('pair', '{a, b}') \gset
SELECT verdict('SELECT * FROM pair WHERE a = 7 AND b = 7');

SET client_min_messages = warning;
DROP SCHEMA grouping_counts CASCADE;
