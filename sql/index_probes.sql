-- The planner reads a few rows where a query is expensive, and only what the caller could select.
CREATE SCHEMA probes;
SET search_path = probes, public;
SET statsx.stored_sample_rows = 1000;
SET max_parallel_workers_per_gather = 0;

CREATE FUNCTION verdict(query text, bound float8 DEFAULT 1.5) RETURNS text
LANGUAGE sql RETURN CASE
    WHEN stock_q_error(query) <= 3 THEN 'stock is right too'
    WHEN q_error(query) > bound THEN 'off by ' || q_error(query)
    ELSE 'ok' END;

-- How often planning the query scans an index.
CREATE FUNCTION scans(index regclass, query text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    before bigint := pg_stat_get_xact_numscans(index);
BEGIN
    PERFORM top_node(query);
    RETURN pg_stat_get_xact_numscans(index) - before;
END $$;

-- Depot 1 has nine parcels in ten, depots 2 to 11 have a few, and the others none.
-- Depots 1 to 5 are coastal.  Parcels of the first 2,000 senders go by air.
CREATE TABLE depot AS
SELECT i AS id, 'depot ' || i AS name, i <= 5 AS coastal, 59950 AS last_seen, ARRAY[2, 3] AS neighbors, repeat('x', 200) AS note
FROM generate_series(1, 3000) i;
ALTER TABLE depot ADD PRIMARY KEY (id), ADD UNIQUE (name);
CREATE TABLE season (id int, opened date, depot_id int);
INSERT INTO season VALUES (1, '2020-01-01', 1), (2, '2022-01-01', 3), (3, '2021-01-01', 1);
CREATE TABLE sender AS SELECT i AS id, i % 2 AS tenant, i <= 2000 AS abroad FROM generate_series(1, 20000) i;
ALTER TABLE sender ADD PRIMARY KEY (id);
CREATE TABLE parcel AS
SELECT i AS id, CASE WHEN i % 10 > 0 THEN 1 ELSE 2 + i / 10 % 10 END AS depot_id, s AS sender_id, s % 2 AS tenant,
       s <= 2000 AS by_air, 1 + i % 400 AS route, repeat('x', 100) AS note
FROM generate_series(1, 60000) i, LATERAL (SELECT 1 + i * 7 % 20000) k (s);
ALTER TABLE parcel ADD PRIMARY KEY (id);
CREATE INDEX ON parcel (depot_id);
CREATE INDEX ON parcel (route);
CREATE TABLE stamp AS SELECT id AS parcel_id, by_air AS airmail FROM parcel, generate_series(1, 2);
VACUUM ANALYZE depot, season, sender, parcel, stamp;
SELECT count(statsx.analyze_full(t)) FROM unnest('{depot,season,sender,parcel,stamp}'::regclass[]) t;

-- Values that are one step away.
SELECT verdict('SELECT FROM parcel WHERE ' || filter), filter FROM unnest(ARRAY[
    $$depot_id = (SELECT id FROM depot WHERE name = 'depot 1')$$,
    $$(SELECT id FROM depot WHERE name = 'depot 4') = depot_id$$,
    $$depot_id = (SELECT id FROM depot WHERE name = 'no such depot')$$,
    $$id > (SELECT last_seen FROM depot WHERE id = 5)$$,
    $$id > (SELECT last_seen - 50 FROM depot WHERE id = (SELECT depot_id FROM season WHERE id = 2))$$,
    $$id >= (SELECT max(id) - 100 FROM parcel)$$,
    $$id < (SELECT id FROM depot ORDER BY id DESC LIMIT 1)$$,
    $$depot_id = (SELECT min(depot_id) FROM season)$$,
    $$depot_id = (SELECT depot_id FROM season ORDER BY opened DESC LIMIT 1)$$,
    $$depot_id = (SELECT length(current_setting('bytea_output')))$$,
    $$depot_id = ANY ((SELECT neighbors FROM depot WHERE id = 1)::int[])$$,
    $$depot_id = ANY (ARRAY(SELECT id FROM depot WHERE id BETWEEN 2 AND 4))$$,
    $$route = ANY (ARRAY(SELECT id FROM depot WHERE id <= 200))$$,
    $$route = ANY (ARRAY(SELECT DISTINCT id % 1000 FROM depot WHERE id <= 200 AND note <> ''))$$,
    $$now() > '2000-01-01' AND depot_id = (SELECT id FROM depot WHERE name = 'depot 1')$$,
    $$by_air AND sender_id < (SELECT id FROM depot WHERE name = 'depot 2000') AND id > (SELECT id FROM depot WHERE name = 'depot 5')$$]) AS filter;

-- The probe sees what the statement will, and a cached plan keeps no value.
PREPARE recent AS SELECT note FROM parcel WHERE id > (SELECT last_seen FROM depot WHERE id = 5);
SELECT top_node('EXECUTE recent') ->> 'Node Type' AS few;
BEGIN;
UPDATE depot SET last_seen = 10 WHERE id = 5;
SELECT top_node('EXECUTE recent') ->> 'Node Type' AS many;
ROLLBACK;
SELECT top_node('EXECUTE recent') ->> 'Node Type' AS few_again;

-- A value that makes something fail is not used, and the query's errors stay its own.
SELECT count(*) FROM parcel WHERE id < 0 AND note ~ (SELECT '(' || name FROM depot WHERE id = 1) OR id < 0;
SELECT estimate($$SELECT FROM parcel WHERE id > (SELECT 1 / (id - 5) FROM depot WHERE id = 5)$$),
       estimate($$SELECT FROM parcel WHERE id > 1 / (SELECT id - 5 FROM depot WHERE id = 5)$$),
       estimate($$SELECT FROM parcel WHERE id > (SELECT id FROM depot WHERE id < 5)$$),
       estimate($$SELECT FROM parcel WHERE id > (SELECT (random() * id)::int FROM depot WHERE id = 5)$$);

-- A rare value is counted where it drives something expensive.
SET cpu_tuple_cost = 0.2;
\set rare 'SELECT FROM parcel p JOIN stamp t ON t.parcel_id = p.id WHERE p.route = 11 AND p.depot_id = 1'
SELECT estimated_rows, stock_rows > 30 AS stock_misses, method FROM statsx.explain_estimates(:'rare') WHERE relations::text ~ '^.?(p|parcel)\M[^,]*$';

-- So is a value that passes for an average one, though the sample lacks it.
CREATE TABLE crate AS SELECT i AS id, CASE WHEN i <= 4 THEN 701 ELSE i % 1500 * 2 END AS dock FROM generate_series(1, 60000) i;
CREATE INDEX ON crate (dock);
VACUUM ANALYZE crate;
SET statsx.stored_sample_rows = 25000;
SELECT FROM statsx.analyze_full('crate');
SELECT estimated_rows, stock_rows > 30 AS stock_misses, method
FROM statsx.explain_estimates('SELECT FROM crate c JOIN stamp t ON t.parcel_id = c.id WHERE dock = 701')
WHERE relations::text ~ '^.?(c|crate)\M[^,]*$';

-- Keys are followed through a table whose sample has almost none of them.
\set chain 'SELECT FROM stamp t JOIN parcel p ON p.id = t.parcel_id JOIN sender s ON s.id = p.sender_id AND s.tenant = p.tenant WHERE s.abroad AND t.airmail'
SELECT verdict(:'chain');
SET statsx.enable_dynamic_sampling = off;
SELECT q_error(:'chain') > 3 AS samples_miss_it, scans('sender_pkey', :'chain') > 50 AS follows_keys;
RESET statsx.enable_dynamic_sampling;
SELECT scans('sender_pkey', :'chain') > 50 AS follows_keys, scans('sender_pkey', :'chain' || ' LIMIT 1') > 50 AS under_limit;

-- An index that lists a column twice does not serve two keys.
CREATE TABLE part AS SELECT i AS id, i / 500 AS parent, 1 AS kit FROM generate_series(1, 20000) i;
CREATE INDEX ON part (parent, parent);
SELECT FROM statsx.analyze_full('part');
SELECT scans('part_parent_parent1_idx', $$WITH RECURSIVE w (id, kit) AS (VALUES (900, 1) UNION ALL
    SELECT p.id, p.kit FROM part p JOIN w ON p.parent = w.id AND p.kit = w.kit) TABLE w$$);

-- Lookups and small indexed queries never probe.
SELECT scans('depot_name_key', $$SELECT FROM parcel WHERE depot_id = (SELECT id FROM depot WHERE name = 'depot 1')$$) AS large,
       scans('depot_name_key', $$SELECT FROM parcel WHERE id = (SELECT id FROM depot WHERE name = 'depot 1')$$) AS lookup,
       scans('depot_name_key', $$SELECT FROM parcel WHERE route = (SELECT id FROM depot WHERE name = 'depot 1')$$) AS small,
       scans('depot_name_key', $$SELECT FROM parcel WHERE id > (SELECT id FROM depot WHERE name = 'depot 1') ORDER BY id LIMIT 10$$) AS page,
       scans('parcel_route_idx', $$SELECT FROM parcel p JOIN sender s ON s.id = p.sender_id WHERE route = 11 AND depot_id = 1$$) AS small_join;

-- Nor does a plan on locked statistics.
\set by_name 'SELECT FROM parcel WHERE depot_id = (SELECT id FROM depot WHERE name = ''depot 1'')'
BEGIN;
SELECT FROM statsx.lock_stats('parcel');
SELECT scans('depot_name_key', :'by_name');
ROLLBACK;

-- It takes no predicate lock.
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT scans('depot_name_key', :'by_name') AS probes, estimate(:'chain') > 0 AS planned,
       estimate('SELECT FROM parcel WHERE depot_id = (SELECT min(depot_id) FROM season)') > 50000 AS read_whole;
SELECT count(*) FROM pg_locks WHERE mode = 'SIReadLock' AND pid = pg_backend_pid();
COMMIT;

-- A query that is planned in parallel mode does without.
CREATE FUNCTION plan_in_parallel(query text) RETURNS float8 LANGUAGE plpgsql PARALLEL SAFE AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'SELECT count(*) FROM (' || query || ') q' INTO plan;
    RETURN plan;
END $$;
BEGIN;
SET LOCAL max_parallel_workers_per_gather = 1;
SELECT count(set_config(name, 'on', true)) FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query');
SELECT plan_in_parallel(:'by_name');
COMMIT;

-- Nothing is read that the caller could not select: not through a view, nor under a policy.
CREATE ROLE regress_prober;
GRANT USAGE ON SCHEMA probes TO regress_prober;
CREATE VIEW first_depot AS SELECT id FROM parcel WHERE depot_id = (SELECT id FROM depot WHERE name = 'depot 1');
GRANT SELECT ON first_depot, parcel, stamp TO regress_prober;
GRANT SELECT (id) ON depot TO regress_prober;
SET ROLE regress_prober;
SELECT scans('depot_name_key', 'SELECT FROM first_depot') AS without_privilege;
RESET ROLE;
GRANT SELECT ON depot, sender TO regress_prober;
SET ROLE regress_prober;
SELECT scans('depot_name_key', 'SELECT FROM first_depot') AS with_privilege, scans('sender_pkey', :'chain') > 50 AS follows_keys;
RESET ROLE;

-- A function of another role's is not shown the rows that sampled keys lead to.
CREATE FUNCTION is_small(int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE COST 1 AS 'BEGIN RETURN $1 <= 2000; END';
ALTER FUNCTION is_small OWNER TO regress_prober;
ALTER TABLE sender OWNER TO regress_prober;
SET ROLE regress_prober;
SELECT scans('sender_pkey', replace(:'chain', 's.abroad', 'is_small(s.id)')) > 50 AS follows_keys;
RESET ROLE;
ALTER TABLE sender OWNER TO CURRENT_USER;
GRANT SELECT ON sender TO regress_prober;

ALTER TABLE depot ENABLE ROW LEVEL SECURITY;
ALTER TABLE sender ENABLE ROW LEVEL SECURITY;
CREATE POLICY some_rows ON depot USING (id > 1);
CREATE POLICY some_rows ON sender USING (tenant = 1);
SET ROLE regress_prober;
SELECT scans('depot_name_key', :'by_name') AS direct, scans('depot_name_key', 'SELECT FROM first_depot') AS through_view,
       scans('sender_pkey', :'chain') > 50 AS follows_keys;
RESET ROLE;
ALTER TABLE parcel ENABLE ROW LEVEL SECURITY;
CREATE POLICY some_rows ON parcel USING (id > 3);
SET ROLE regress_prober;
SELECT scans('parcel_route_idx', :'rare') AS counts;
RESET ROLE;
SELECT scans('parcel_route_idx', :'rare') AS owner_counts;

SET client_min_messages = warning;
DROP SCHEMA probes CASCADE;
DROP ROLE regress_prober;
