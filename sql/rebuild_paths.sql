-- Costs follow corrected join sizes, by way of selectivities that are preset in core's clauses.
CREATE SCHEMA rebuild_paths;
SET search_path = rebuild_paths, public;
SET statsx.correct_costs = off; -- the costs are worked out as core does
SET max_parallel_workers_per_gather = 0;

-- The one gold account has half of all entries.
CREATE TABLE account AS
SELECT i AS id, CASE WHEN i = 1 THEN 'gold' ELSE 'basic' END AS tier FROM generate_series(1, 1000) i;
CREATE TABLE entry AS
SELECT i AS id, CASE WHEN i % 2 = 0 THEN 1 ELSE 1 + i % 1000 END AS account FROM generate_series(1, 20000) i;
CREATE INDEX ON entry (account);
ANALYZE account, entry;
SELECT count(statsx.analyze_full(t)) FROM unnest('{account, entry}'::regclass[]) t;

-- The top node's cost beyond that of its inputs, or that of its inner input.
CREATE FUNCTION cost(enabled boolean, OUT own float8, OUT inner_input float8) LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    PERFORM set_config('statsx.enabled', enabled::text, true);
    plan := top_node('SELECT e.id FROM account a JOIN entry e ON e.account = a.id WHERE a.tier = ''gold''');
    inner_input := plan #> '{Plans, 1, Total Cost}';
    own := (plan -> 'Total Cost')::float8 - (plan #> '{Plans, 0, Total Cost}')::float8 - inner_input;
END $$;

-- A hash join pays cpu_tuple_cost for each of the 10,000 pairs.
SET enable_nestloop = off;
SET enable_mergejoin = off;
SELECT (cost(true)).own - (cost(false)).own BETWEEN 90 AND 110 AS pays_for_pairs;
RESET enable_nestloop;

-- An index scan pays for the 10,000 entries that it finds, where stock expects 40.
SET enable_hashjoin = off;
SET enable_bitmapscan = off;
SET random_page_cost = 0;
SET seq_page_cost = 0;
SELECT (cost(false)).inner_input < 5 AS stock_is_cheap,
       (cost(true)).inner_input BETWEEN 150 AND 200 AS pays_for_entries;

SET client_min_messages = warning;
DROP SCHEMA rebuild_paths CASCADE;
