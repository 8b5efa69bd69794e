-- show_query_stats() and explain_estimates().
CREATE SCHEMA inspect_query;
SET search_path = inspect_query, public;

CREATE TABLE city AS SELECT i AS id, 'city ' || i AS name, i < 5 AS large FROM generate_series(0, 49) i;
CREATE TABLE address AS
SELECT i AS id, i % 100 AS zip, i % 100 / 2 AS city_id, CASE WHEN i % 100 >= 5 THEN 'n' || i % 10 END AS note,
       point(i % 2, 0) AS spot
FROM generate_series(1, 2000) i;
CREATE TABLE untouched AS SELECT i AS id FROM generate_series(1, 100) i;
ANALYZE city, address, untouched;
SELECT statsx.analyze_full('city') AS a, statsx.analyze_full('address') AS b \gset

-- With no filter it is show_stats().
(SELECT * FROM statsx.show_query_stats('SELECT * FROM address') EXCEPT SELECT * FROM statsx.show_stats('address'))
UNION ALL
(SELECT * FROM statsx.show_stats('address') EXCEPT SELECT * FROM statsx.show_query_stats('TABLE address;'));

SELECT * FROM statsx.show_query_stats('SELECT * FROM address WHERE zip < 10 AND city_id < 5');
SELECT * FROM statsx.show_query_stats('select ZIP as "Code", zip + 1, note from address a where a.city_id = 7 order by id');
SELECT * FROM statsx.show_query_stats('SELECT id FROM address WHERE false');

-- The query is not run.
SELECT * FROM statsx.show_query_stats('SELECT 1 / (zip - zip) AS boom FROM address');

-- A table without a version still has a row count.
SELECT * FROM statsx.show_query_stats('SELECT * FROM untouched WHERE id > 0');

-- Without a row sample, a column's own clauses narrow it.
SET statsx.stored_sample_rows = 0;
CREATE TABLE bare AS SELECT id, zip, note FROM address;
SELECT statsx.analyze_full('bare') \gset
RESET statsx.stored_sample_rows;
SELECT * FROM statsx.show_query_stats('SELECT * FROM bare WHERE zip = 7');
SELECT * FROM statsx.show_query_stats('SELECT note FROM bare WHERE note IS NULL');
SELECT * FROM statsx.show_query_stats($$SELECT note FROM bare WHERE note BETWEEN 'n2' AND 'n4'$$);

-- Only the partitions that remain count.
CREATE TABLE sale (day int, amount int) PARTITION BY RANGE (day);
CREATE TABLE sale_0 PARTITION OF sale FOR VALUES FROM (0) TO (10);
CREATE TABLE sale_1 (amount int, day int);
ALTER TABLE sale ATTACH PARTITION sale_1 FOR VALUES FROM (10) TO (20);
CREATE TABLE sale_2 PARTITION OF sale FOR VALUES FROM (20) TO (30);
INSERT INTO sale SELECT i % 30, i % 30 * 10 + i / 30 % 2 FROM generate_series(1, 3000) i;
ANALYZE sale;
SELECT statsx.analyze_full('sale') \gset
SELECT * FROM statsx.show_query_stats('SELECT * FROM sale');
SELECT * FROM statsx.show_query_stats('SELECT * FROM sale WHERE day >= 10');
SELECT * FROM statsx.show_query_stats('SELECT * FROM sale WHERE day = 12');
SELECT * FROM statsx.show_query_stats('SELECT * FROM sale WHERE day = 99');

-- Anything but a filter on one table is refused.
CREATE VIEW a_view AS TABLE address;
CREATE FUNCTION refusal(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
BEGIN
    PERFORM statsx.show_query_stats(query);
    RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN SQLSTATE || ' ' || coalesce(nullif(detail, ''), SQLERRM);
END $$;
SELECT query, refusal(query) FROM (VALUES
    (NULL), (''), ('TABLE city; TABLE city'), ('SELECT 1'), ('DELETE FROM city'), ('VACUUM city'),
    ('SELECT * INTO copied FROM city'), ('SELECT * FROM city, address'), ('SELECT * FROM a_view'),
    ('SELECT * FROM generate_series(1, 2)'), ('SELECT * FROM (TABLE city) c'),
    ('SELECT count(*) FROM city'), ('SELECT DISTINCT name FROM city'), ('TABLE city LIMIT 1'),
    ('TABLE city UNION TABLE city'), ('SELECT * FROM city WHERE id IN (SELECT 1)'),
    ('SELECT rank() OVER () FROM city'), ('SELECT * FROM city TABLESAMPLE system (1)'),
    ('SELECT * FROM city WHERE id = $1'), ('SELECT * FROM nowhere')
) v (query);
SELECT * FROM statsx.show_query_stats('SELECT * FORM city');

-- Each scan, join and grouping, beside stock's estimate.
CREATE FUNCTION estimates(query text)
RETURNS TABLE (node text, relations text[], estimated_rows float8, stock_rows float8, source text,
               has_version boolean, has_time boolean, method text)
LANGUAGE sql AS $$
    SELECT node, relations, estimated_rows, stock_rows, source, version IS NOT NULL,
           collected_at IS NOT NULL, method
    FROM statsx.explain_estimates(query) $$;
SELECT * FROM estimates('SELECT zip, city_id FROM address JOIN city c ON c.id = city_id
                         WHERE large AND zip < 10 GROUP BY zip, city_id');
SELECT * FROM estimates('SELECT DISTINCT id FROM untouched');
SELECT * FROM estimates('SELECT * FROM sale WHERE day >= 10 AND amount < 150');
SELECT * FROM estimates('WITH w AS MATERIALIZED (SELECT * FROM address WHERE zip = 2 AND city_id = 1)
                         SELECT id FROM w UNION SELECT id FROM city');
SELECT * FROM estimates('UPDATE address SET note = NULL WHERE zip = 2 AND city_id = 1');
SELECT count(*) AS not_run FROM address WHERE zip = 2 AND note IS NULL;
SELECT * FROM estimates('SELECT 1');
SELECT e.version = v.version AND e.collected_at = v.collected_at AS names_the_version
FROM statsx.explain_estimates('TABLE city') e, statsx.versions v WHERE v.relid = 'city'::regclass;
SET statsx.enabled = off;
SELECT * FROM estimates('SELECT * FROM address WHERE zip = 2 AND city_id = 1');
SHOW statsx.enabled;
RESET statsx.enabled;
SELECT * FROM statsx.explain_estimates('EXPLAIN TABLE city');

-- Both need the right to run the query, and values follow the rule of pg_stats.
CREATE ROLE regress_query_reader;
GRANT USAGE ON SCHEMA inspect_query TO regress_query_reader;
GRANT SELECT (zip) ON address TO regress_query_reader;
GRANT SELECT ON city TO regress_query_reader;
ALTER TABLE city ENABLE ROW LEVEL SECURITY;
CREATE POLICY small ON city USING (NOT large);
SET ROLE regress_query_reader;
SELECT * FROM statsx.show_query_stats('SELECT zip FROM address WHERE zip < 10');
SELECT * FROM statsx.show_query_stats('SELECT zip FROM address WHERE id < 10');
SELECT * FROM statsx.explain_estimates('SELECT * FROM sale');
SELECT * FROM statsx.show_query_stats('SELECT name FROM city');
RESET ROLE;

SET client_min_messages = warning;
DROP SCHEMA inspect_query CASCADE;
DROP ROLE regress_query_reader;
