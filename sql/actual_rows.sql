-- explain_estimates() with parameters, and with actual rows.
CREATE SCHEMA actual_rows;
SET search_path = actual_rows, public;
SET max_parallel_workers_per_gather = 0;
\pset null -

CREATE TABLE city AS SELECT i AS id, i % 5 AS region FROM generate_series(0, 49) i;
CREATE TABLE address AS SELECT i AS id, CASE WHEN i <= 1510 THEN 0 ELSE 1 + i % 49 END AS city FROM generate_series(1, 2000) i;
CREATE INDEX ON address (id);
CREATE TABLE sale (month int, city int) PARTITION BY LIST (month);
CREATE TABLE sale_1 PARTITION OF sale FOR VALUES IN (1);
CREATE TABLE sale_2 PARTITION OF sale FOR VALUES IN (2);
INSERT INTO sale SELECT 1 + (i > 100)::int, i % 50 FROM generate_series(1, 300) i;
ANALYZE city, address, sale;
SELECT count(statsx.analyze_full(t)) FROM unnest('{city, address, sale}'::regclass[]) t;

CREATE FUNCTION estimated(query text) RETURNS TABLE (relations text[], estimated_rows float8, actual_rows float8)
LANGUAGE sql AS $$SELECT relations, estimated_rows, actual_rows FROM statsx.explain_estimates(query)$$;
CREATE FUNCTION actual(query text) RETURNS TABLE (node text, relations text[], actual_rows float8)
LANGUAGE sql AS $$SELECT node, relations, actual_rows FROM statsx.explain_estimates(query, actual => true) ORDER BY 1, 2, 3$$;

-- EXECUTE has the estimates of its values, and $1 those of a generic plan.
PREPARE "In City" (int) AS SELECT * FROM address WHERE city = $1;
SELECT * FROM estimated('execute "In City"(0);');
SELECT * FROM estimated($$EXECUTE "In City"(length('ab') + 0.2)$$);
SELECT * FROM estimated('SELECT * FROM address WHERE city = $1');
SELECT * FROM estimated('SELECT * FROM sale WHERE month = $2 AND city < 10');
SELECT distinct_values_count FROM statsx.show_query_stats('EXECUTE "In City"(0)') WHERE column_name = 'city';
SET plan_cache_mode = force_generic_plan;
SELECT estimated_rows, actual_rows FROM statsx.explain_estimates('EXECUTE "In City"(0)', true);
RESET plan_cache_mode;
SELECT generic_plans, custom_plans FROM pg_prepared_statements;

-- Joins, groups, partitions, subqueries and CTEs.
SELECT * FROM actual('SELECT DISTINCT count(*) FROM address a JOIN city c ON c.id = a.city WHERE region < 2 GROUP BY c.id');
SELECT * FROM actual('SELECT * FROM city c LEFT JOIN sale s ON s.city = c.id AND s.city < 10');
SELECT * FROM actual('SELECT n FROM (SELECT city, count(*) AS n FROM address GROUP BY city) s GROUP BY n');
SELECT * FROM actual('WITH w AS MATERIALIZED (SELECT * FROM address WHERE id < 8) SELECT * FROM w JOIN city c ON c.id = w.city');
SELECT * FROM actual('SELECT (SELECT count(*) FROM sale_1 WHERE city = c.id) FROM city c');

-- Parallel workers' rows add up.
BEGIN;
SET LOCAL max_parallel_workers_per_gather = 2;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL cpu_tuple_cost = 1;
SET LOCAL min_parallel_table_scan_size = 0;
PREPARE by_region AS SELECT region, count(*) FROM address a JOIN city c ON c.id = a.city GROUP BY 1;
DO $$DECLARE plan text; BEGIN EXECUTE 'EXPLAIN (FORMAT JSON) EXECUTE by_region' INTO plan; ASSERT plan ~ 'Gather'; END$$;
SELECT * FROM actual('EXECUTE by_region');
COMMIT;

-- A count of some of the rows is not shown.
SELECT * FROM actual('SELECT * FROM address LIMIT 3');
BEGIN;
SET LOCAL enable_hashjoin = off;
SET LOCAL enable_mergejoin = off;
SELECT * FROM actual('SELECT * FROM city c JOIN address a USING (id) WHERE region = 1');
SET LOCAL enable_partitionwise_aggregate = on;
SELECT * FROM actual('SELECT month, count(*) FROM sale GROUP BY month') WHERE node <> 'group';
COMMIT;

-- The run changes nothing, and leaves the transaction writable.
\set VERBOSITY terse
CREATE SEQUENCE counter;
CREATE TEMP TABLE scratch AS SELECT 1 AS id;
SELECT * FROM actual('DELETE FROM city');
SELECT * FROM actual('WITH gone AS (DELETE FROM city RETURNING id) TABLE gone');
SELECT * FROM actual($$SELECT nextval('counter') FROM city$$);
BEGIN;
SELECT * FROM actual($$DELETE FROM scratch RETURNING set_config('application_name', 'changed', false)$$);
INSERT INTO city VALUES (50, 0);
SELECT count(*), current_setting('application_name') = 'changed' AS changed FROM scratch;
ROLLBACK;

-- Bad input.
SELECT * FROM actual('SELECT 1 / (id - 7) FROM city');
SELECT * FROM actual('SELECT * FROM address WHERE city = $1');
SELECT * FROM statsx.show_query_stats('SELECT * FROM address WHERE city = $1');
SELECT * FROM statsx.explain_estimates('TABLE city', NULL);
SELECT * FROM estimated('EXECUTE missing');
SELECT * FROM estimated('EXECUTE "In City"');
SELECT * FROM estimated('EXECUTE "In City"(now())');
SELECT * FROM estimated('EXECUTE "In City"((SELECT 1))');

-- An argument may drop the statement.
CREATE FUNCTION forget() RETURNS int LANGUAGE plpgsql AS $$BEGIN DEALLOCATE ALL; RETURN 0; END$$;
SELECT * FROM actual('EXECUTE "In City"(forget())');

-- A role counts only the rows that it may see.
CREATE ROLE regress_actual_rows;
GRANT USAGE ON SCHEMA actual_rows TO regress_actual_rows;
GRANT SELECT ON address TO regress_actual_rows;
ALTER TABLE address ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON address USING (city = 3);
SET ROLE regress_actual_rows;
SELECT * FROM actual('TABLE address');
SELECT * FROM actual('TABLE city');
SELECT * FROM estimated('SELECT * FROM sale WHERE month = $1');
RESET ROLE;

SET client_min_messages = warning;
DROP SCHEMA actual_rows CASCADE;
DROP ROLE regress_actual_rows;
