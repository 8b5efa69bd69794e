-- A plan that stops early is costed by where its matches lie.  Shown by the rows that plans read.
CREATE SCHEMA early_stop;
SET search_path = early_stop, public;
SET statsx.stored_sample_rows = 4000;
SET default_statistics_target = 300; -- so that ANALYZE reads every row
SET jit = off;

-- The rows that all scans of the query's plan read, whether they pass or not.
CREATE FUNCTION rows_read(query text) RETURNS bigint LANGUAGE sql RETURN (
    SELECT sum(((scan ->> 'Actual Rows')::numeric
                + coalesce((scan ->> 'Rows Removed by Filter')::numeric, 0))
               * (scan ->> 'Actual Loops')::numeric)::bigint
    FROM jsonb_path_query(top_node(query, 'ANALYZE, TIMING OFF,'),
                          'strict $.** ? (exists (@."Relation Name"))') AS scan);
CREATE FUNCTION stock_rows_read(query text) RETURNS bigint
LANGUAGE sql SET statsx.enabled = off RETURN rows_read(query);
CREATE FUNCTION verdict(query text) RETURNS text LANGUAGE sql RETURN (
    SELECT CASE WHEN ours * 5 <= stock THEN 'far fewer rows'
                WHEN ours <= stock * 1.1 THEN 'as stock'
                ELSE format('%s rows, not %s', ours, stock) END
    FROM rows_read(query) AS ours, stock_rows_read(query) AS stock);
CREATE FUNCTION sorts(query text) RETURNS boolean LANGUAGE sql
RETURN top_node(query) @? 'strict $.** ? (@."Node Type" == "Sort")';
CREATE FUNCTION stock_sorts(query text) RETURNS boolean
LANGUAGE sql SET statsx.enabled = off RETURN sorts(query);
CREATE FUNCTION corrections(query text) RETURNS text LANGUAGE sql RETURN (
    SELECT string_agg(DISTINCT split_part(correction, ':', 1), ', ')
    FROM statsx.explain_estimates(query), unnest(corrections) AS correction
    WHERE correction ~ '^(late|early|few) matches');

CREATE TABLE event WITH (autovacuum_enabled = off) AS
SELECT id, id / 500 AS day, id * 37 % 101 AS shop, kind, jsonb_build_object('kind', kind) AS head,
       ARRAY[kind] AS tags, array_to_tsvector(ARRAY[kind]) AS words,
       CASE WHEN kind <> 'middle' THEN id END AS done_at
FROM generate_series(1, 80000) id,
     LATERAL (SELECT CASE WHEN id <= 1000 THEN 'first'
                          WHEN id > 79000 THEN 'last'
                          WHEN id BETWEEN 40001 AND 41000 THEN 'middle'
                          WHEN id BETWEEN 60001 AND 60030 THEN 'tiny'
                          WHEN id % 30000 BETWEEN 20001 AND 20400 THEN 'bursts'
                          WHEN id > 40000 AND id % 400 = 7 THEN 'scarce'
                          WHEN id % 53 = 0 THEN 'even'
                          ELSE 'common' END) AS k (kind);
ALTER TABLE event ADD PRIMARY KEY (id);
CREATE INDEX ON event (kind);
CREATE INDEX ON event (day);
CREATE INDEX ON event (done_at);
CREATE INDEX ON event USING gin (head);
CREATE INDEX ON event USING gin (tags);
CREATE INDEX ON event USING gin (words);
VACUUM ANALYZE event;
SELECT count(statsx.analyze_full('event'));

-- Matches at the far end are fetched and sorted.  Where they come early or evenly, the walk stays.
SELECT kind, verdict(query || ' LIMIT 5') AS forward, verdict(query || ' DESC LIMIT 5') AS backward
FROM unnest('{first, middle, last, bursts, even, common, none}'::text[]) AS kind,
     format('SELECT * FROM event WHERE kind = %L ORDER BY id', kind) AS query;

-- Every way to stop early, and every kind of filter.
SELECT query, verdict(query) FROM (VALUES
    ($$SELECT * FROM event WHERE kind = 'last' ORDER BY id LIMIT 5 OFFSET 5$$),
    ($$SELECT * FROM event WHERE kind IN ('tiny', 'last') ORDER BY id LIMIT 1$$),
    ($$SELECT min(id) FROM event WHERE kind = 'last'$$),
    ($$SELECT max(id) FROM event WHERE kind = 'last'$$),
    ($$SELECT max(id) FROM event WHERE kind = 'bursts'$$),
    ($$SELECT * FROM event WHERE kind = 'last' ORDER BY day, shop LIMIT 1$$),
    ($$SELECT * FROM event WHERE kind = 'middle' ORDER BY done_at LIMIT 5$$),
    ($$SELECT * FROM event WHERE kind = 'middle' ORDER BY done_at DESC LIMIT 5$$),
    ($$SELECT * FROM event WHERE id = 3000 OR id < 3000 ORDER BY id DESC LIMIT 5$$),
    ($$SELECT * FROM event WHERE head @> '{"kind": "last"}' ORDER BY id LIMIT 1$$),
    ($$SELECT * FROM event WHERE head @> '{"kind": "even"}' ORDER BY id LIMIT 1$$),
    ($$SELECT * FROM event WHERE tags @> '{last}' ORDER BY id LIMIT 1$$),
    ($$SELECT * FROM event WHERE words @@ 'last'::tsquery ORDER BY id LIMIT 1$$)) AS v (query);

-- Only the rows within an index's conditions count.
SELECT verdict($$SELECT * FROM event WHERE id > 1000 AND kind IN ('first', 'last') ORDER BY id LIMIT 1$$) AS past_the_first,
       verdict($$SELECT * FROM event WHERE id > 500 AND kind IN ('first', 'last') ORDER BY id LIMIT 1$$) AS among_the_first;

-- Nor those outside a partial index, although FOR UPDATE keeps its predicate as a filter.
CREATE INDEX event_queue ON event (id) WHERE day >= 100;
SELECT filter, corrections(query), verdict(query)
FROM unnest('{day >= 100, day >= 100 AND shop < 50, day >= 155}'::text[]) AS filter,
     format('SELECT * FROM event WHERE %s ORDER BY id LIMIT 1 FOR UPDATE', filter) AS query;
DROP INDEX event_queue;

-- A sequential scan meets the rows in the order of the heap.
\set exists 'SELECT EXISTS (SELECT FROM event WHERE day > 80 AND shop > 5)'
SELECT verdict(:'exists') AS late,
       verdict('SELECT * FROM event WHERE day > 80 LIMIT 5') AS without_order,
       verdict('SELECT EXISTS (SELECT FROM event WHERE day < 80 AND shop > 5)') AS early;

-- A cursor is planned for its first tenth.
SELECT filter, stock_sorts(query), sorts(query)
FROM unnest('{day > 140, day < 20}'::text[]) AS filter,
     format('DECLARE c CURSOR FOR SELECT * FROM event WHERE %s ORDER BY id', filter) AS query;

-- With too few sampled matches to tell, the plan that can lose least wins.
SET random_page_cost = 4.01; -- at the price of cached pages it would win anyway
SELECT corrections(query), verdict(query)
FROM (VALUES ($$SELECT * FROM event WHERE kind = 'scarce' ORDER BY id LIMIT 1$$)) AS v (query);

-- A value that only the executor knows is taken to be like those in the sample.
SELECT verdict('SELECT * FROM event WHERE day = (SELECT 150) ORDER BY id LIMIT 1') AS follows_the_order,
       verdict('SELECT * FROM event WHERE shop = (SELECT 7) ORDER BY id LIMIT 1') AS independent;

-- Early matches make a walk cheaper than core thinks.
CREATE INDEX ON event (shop);
\set early 'SELECT * FROM event WHERE shop + 0 >= 96 ORDER BY shop DESC LIMIT 2500'
SELECT corrections(:'early'), rows_read(:'early');

-- Each correction is shown, and one setting turns them off.
\set late 'SELECT * FROM event WHERE kind = ''last'' ORDER BY id LIMIT 5'
SELECT corrections(:'late');
SET statsx.correct_costs = off;
SELECT corrections(:'late'), verdict(:'late'), rows_read(:'early');
RESET statsx.correct_costs;
RESET random_page_cost;

-- A higher startup cost is no reason to compile.  Without a sort, only the walk is left.
SET enable_sort = off;
SET jit = on;
SET jit_above_cost = 500;
CREATE FUNCTION compiles(query text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    RETURN plan -> 0 ? 'JIT';
END $$;
SELECT (top_node(:'late') ->> 'Total Cost')::float8 > 500 AS costly, compiles(:'late');
SET jit = off;
RESET jit_above_cost;
RESET enable_sort;

-- The position of matches is told only to a role that may read the columns of filter and order.
CREATE ROLE regress_stop_reader;
GRANT USAGE ON SCHEMA early_stop TO regress_stop_reader;
GRANT SELECT ON event TO regress_stop_reader;
SET ROLE regress_stop_reader;
SELECT corrections(:'late') AS all_rows;
RESET ROLE;
ALTER TABLE event ENABLE ROW LEVEL SECURITY;
CREATE POLICY early ON event USING (id < 70000);
SET ROLE regress_stop_reader;
SELECT corrections(:'late') LIKE '%late%' IS TRUE AS shows_hidden_rows;
RESET ROLE;
ALTER TABLE event DISABLE ROW LEVEL SECURITY;

-- Neighbours by "touched" are pages apart, for all its correlation, so that walk is the dearer.
-- The indexes come first, so that their pages are in shared buffers on any file system.
CREATE TABLE issue (id int, touched int, dormant boolean, project int, team int)
    WITH (autovacuum_enabled = off);
CREATE INDEX ON issue (id);
CREATE INDEX ON issue (touched);
CREATE INDEX ON issue (dormant);
CREATE INDEX ON issue (project);
CREATE INDEX ON issue (team);
INSERT INTO issue
SELECT id, id + abs(hashint4(id)) % 2000 AS touched, id <= 55000 AND id % 7 = 0 AS dormant,
       id % 101 AS project, id % 101 / 2 AS team
FROM generate_series(1, 60000) id;
VACUUM ANALYZE issue;
SELECT count(statsx.analyze_full('issue'));
SELECT key, stock_sorts(query), sorts(query)
FROM unnest('{id, touched}'::text[]) AS key,
     format('SELECT * FROM issue WHERE dormant ORDER BY %s DESC LIMIT 5', key) AS query;

-- The bitmaps of two correlated columns leave more rows than core thinks, and the walk is right.
SELECT stock_sorts(query), sorts(query)
FROM (VALUES ('SELECT * FROM issue WHERE project = 8 AND team = 4 ORDER BY id LIMIT 25')) AS v (query);

-- Partitions: in their own order, and merged.
CREATE TABLE by_range (id int, kind text) PARTITION BY RANGE (id);
CREATE TABLE by_hash (id int, kind text) PARTITION BY HASH (id);
SELECT format('CREATE TABLE by_range_%s PARTITION OF by_range FOR VALUES FROM (%s) TO (%s)',
              i, i * 16000 + 1, i * 16000 + 16001),
       format('CREATE TABLE by_hash_%s PARTITION OF by_hash FOR VALUES WITH (MODULUS 5, REMAINDER %1$s)', i)
FROM generate_series(0, 4) i \gexec
INSERT INTO by_range SELECT id, kind FROM event ORDER BY id;
INSERT INTO by_hash SELECT id, kind FROM event ORDER BY id;
CREATE INDEX ON by_range (id);
CREATE INDEX ON by_range (kind);
CREATE INDEX ON by_hash (id);
CREATE INDEX ON by_hash (kind);
VACUUM ANALYZE by_range, by_hash;
SELECT count(statsx.analyze_full(t)) FROM unnest('{by_range, by_hash}'::regclass[]) t;
SELECT t, kind, verdict(query || ' LIMIT 5') AS forward, verdict(query || ' DESC LIMIT 5') AS backward
FROM unnest('{by_range, by_hash}'::text[]) AS t, unnest('{first, middle, even}'::text[]) AS kind,
     format('SELECT * FROM %s WHERE kind = %L ORDER BY id', t, kind) AS query
ORDER BY 1, 2;
SELECT min(id), max(id) FROM by_range WHERE kind = 'middle';
SELECT id FROM by_range WHERE kind IN ('middle', 'tiny') ORDER BY id DESC LIMIT 2 OFFSET 29;

-- Joins: the rows of the outer side that find a partner.  Account 0 of every 50 has left.
CREATE TABLE account WITH (autovacuum_enabled = off) AS
SELECT id, 'name ' || id AS name, id % 50 AS class FROM generate_series(1, 3000) id;
CREATE TABLE payment WITH (autovacuum_enabled = off) AS
SELECT id, account - (account % 50 = 0 AND id > 30000)::int * 3 AS account, id / 200 AS batch
FROM generate_series(1, 80000) id, LATERAL (SELECT id * 1999 % 3000 + 1) AS a (account);
CREATE TABLE batch WITH (autovacuum_enabled = off) AS
SELECT id, 'batch ' || id AS name FROM generate_series(0, 400) id;
CREATE TABLE refund WITH (autovacuum_enabled = off) AS
SELECT payment FROM generate_series(1, 6000, 3) payment;
ALTER TABLE account ADD PRIMARY KEY (id);
ALTER TABLE payment ADD PRIMARY KEY (id);
ALTER TABLE batch ADD PRIMARY KEY (id), ADD UNIQUE (name);
CREATE INDEX ON payment (account);
CREATE INDEX ON payment (batch);
CREATE INDEX ON refund (payment);
VACUUM ANALYZE account, payment, batch, refund;
SELECT count(statsx.analyze_full(t)) FROM unnest('{account, payment, refund}'::regclass[]) t;
SET statsx.stored_sample_rows = 100;
SELECT count(statsx.analyze_full('batch'));
SELECT label, stock_sorts(query || ' DESC LIMIT 1'), sorts(query || ' DESC LIMIT 1'),
       verdict(query || ' LIMIT 1') AS forward
FROM (VALUES ('left', 'JOIN account a ON a.id = account WHERE class = 0'),
             ('stayed', 'JOIN account a ON a.id = account WHERE class = 1'),
             ('refunded', 'WHERE id IN (SELECT payment FROM refund)')) AS v (label, rest),
     format('SELECT p.id FROM payment p %s ORDER BY p.id', rest) AS query;

-- And those that find none.  Only the oldest payments lack a receipt, and some early batches a label.
CREATE TABLE receipt WITH (autovacuum_enabled = off) AS SELECT generate_series(4001, 80000) AS payment;
CREATE TABLE label WITH (autovacuum_enabled = off) AS
SELECT batch FROM generate_series(0, 400) batch WHERE batch NOT BETWEEN 10 AND 29;
CREATE INDEX ON receipt (payment);
CREATE INDEX ON label (batch);
VACUUM ANALYZE receipt, label;
SET statsx.stored_sample_rows = 4000;
SELECT count(statsx.analyze_full(t)) FROM unnest('{receipt, label}'::regclass[]) t;
SELECT missing, stock_sorts(query || ' DESC LIMIT 1'), sorts(query || ' DESC LIMIT 1'),
       verdict(query || ' LIMIT 1') AS forward
FROM unnest('{receipt WHERE payment = p.id, label WHERE batch = p.batch}'::text[]) AS missing,
     format('SELECT p.id FROM payment p WHERE NOT EXISTS (SELECT FROM %s) ORDER BY p.id', missing) AS query;
SET statsx.stored_sample_rows = 100;
SET enable_nestloop = off; -- for a merge join
SELECT stock_sorts(query), sorts(query)
FROM (VALUES ('SELECT * FROM payment p JOIN event USING (id) WHERE kind = ''last'' ORDER BY id LIMIT 1')) AS v (query);
RESET enable_nestloop;
SELECT verdict($$SELECT p.id FROM payment p JOIN batch b ON b.id = batch WHERE name = 'batch 7'
                 ORDER BY p.id DESC LIMIT 1$$) AS by_unique_key;

-- Rows written since the version take their place in the order.
INSERT INTO event (id, day, kind)
SELECT id, id / 500, CASE WHEN id > 91000 THEN 'new' ELSE 'common' END FROM generate_series(80001, 92000) id;
SELECT rows_read($$SELECT * FROM event WHERE kind = 'new' ORDER BY id LIMIT 5$$) <= 1000 AS new_forward,
       rows_read($$SELECT * FROM event WHERE kind = 'new' ORDER BY id DESC LIMIT 5$$) = 5 AS new_backward,
       verdict($$SELECT * FROM event WHERE kind = 'last' ORDER BY id DESC LIMIT 5$$) AS no_longer_last;

-- Without the heap order, as in a version of 1.0, only an index's order is known.
\set heap 'SELECT * FROM payment WHERE batch > 200 LIMIT 5'
SELECT verdict(:'heap');
CALL tamper($$DELETE FROM statsx.stored_part WHERE relid = 'payment'::regclass AND kind = 'B'$$);
\c
SET search_path = early_stop, public;
SELECT verdict(:'heap') AS heap, verdict('SELECT * FROM payment WHERE batch > 390 ORDER BY id LIMIT 1') AS index;

-- Nor does the heap order hold once CLUSTER has moved the rows.
SELECT count(statsx.analyze_full('payment', force => true));
SELECT corrections(:'heap');
CLUSTER payment USING payment_account_idx;
SELECT corrections(:'heap');

SET client_min_messages = warning;
DROP SCHEMA early_stop CASCADE;
DROP ROLE regress_stop_reader;
