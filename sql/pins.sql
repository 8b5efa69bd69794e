-- Statements that a user pins to a recipe.
CREATE SCHEMA pins;
SET search_path = pins, public;
SET compute_query_id = on;

-- Stock and the first version find 7 rare.  The second is another table's, where it is everywhere.
CREATE TABLE t AS SELECT g AS id, g AS v FROM generate_series(1, 20000) g;
CREATE INDEX ON t (v);
CREATE TABLE sevens AS SELECT id, 7 AS v FROM t;
ANALYZE t;
SELECT FROM statsx.analyze_full('t') a, statsx.analyze_full('sevens') b;
CREATE FUNCTION plan_of(query text, OUT scan text, OUT recipe text) LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    scan := plan #>> '{0,Plan,Node Type}';
    recipe := plan #>> '{0,Recipe}';
END $$;
\set query 'SELECT id FROM t WHERE v = 7'
PREPARE cached AS :query;
CREATE VIEW plans AS
    SELECT ad_hoc.*, ad_hoc = cached AS cached_too, (plan_of('SELECT v, id FROM t WHERE v = 7')).scan AS other
    FROM plan_of(:'query') ad_hoc, plan_of('EXECUTE cached') cached;
CREATE VIEW pins AS SELECT query, recipe, automatic, reason LIKE 'pinned by %' AS by_user, expires > since AS expires
    FROM statsx.pinned_statements;
:query;
SELECT queryid FROM statsx.plan_history WHERE query = :'query' \gset
\set VERBOSITY sqlstate
SELECT statsx.pin_statement(:queryid, 'previous');
\set VERBOSITY default
SELECT FROM statsx.import_stats('t', statsx.export_stats('sevens'), lock => false);
:query;
TABLE plans;

SELECT FROM statsx.pin_statement(:queryid, ' Previous');
TABLE plans;
TABLE pins;
SELECT FROM statsx.pin_statement(:queryid, 'STOCK', '1 day');
TABLE plans;
TABLE pins;
BEGIN;
SELECT FROM statsx.pin_statement(:queryid, 'current');
TABLE plans;
ROLLBACK;
TABLE plans;
SELECT FROM statsx.unpin_statement(:queryid);
TABLE plans;

-- A cached plan does not outlast its pin.
SELECT FROM statsx.pin_statement(:queryid, 'previous', '0.3s');
SELECT count(*) FROM plans;
SELECT pg_sleep_until(expires) FROM statsx.pinned_statements \g /dev/null
TABLE plans;
TABLE pins;

-- A pin keeps its versions from being pruned.
SELECT FROM statsx.pin_statement(:queryid, 'previous');
SET statsx.history_versions = 1;
SELECT count(statsx.analyze_sample('t')) FROM generate_series(1, 3);
SELECT type, state FROM statsx.versions WHERE relid = 't'::regclass ORDER BY version;

-- custom_plan has each execution planned, even without parameters, until it is unpinned.
SELECT FROM statsx.pin_statement(:queryid, 'custom_plan');
CREATE VIEW custom AS SELECT custom_plans FROM pg_prepared_statements WHERE name = 'cached';
SELECT custom_plans AS before FROM custom \gset
EXECUTE cached;
EXECUTE cached;
SELECT FROM statsx.unpin_statement(:queryid);
EXECUTE cached;
SELECT custom_plans - :before AS custom_plans FROM custom;
SELECT recipe, calls FROM statsx.plan_history WHERE queryid = :queryid AND recipe <> 'current';

-- Gains are shown where both sides were measured.
SELECT count(*) FROM statsx.statement_gains WHERE queryid = :queryid;
SET statsx.enabled = off;
:query;
RESET statsx.enabled;
SELECT calls, samples, time_saved = calls * (stock_mean_time - mean_time) AS adds_up
FROM statsx.statement_gains WHERE queryid = :queryid;

-- But the plan that stock makes too gains nothing, whatever the two executions took.
SELECT max(id) FROM sevens \g /dev/null
SET statsx.enabled = off;
SELECT max(id) FROM sevens \g /dev/null
RESET statsx.enabled;
SELECT count(DISTINCT recipe) AS recipes, count(DISTINCT planid) AS plans, count(time_saved) AS gains
FROM statsx.plan_history h LEFT JOIN statsx.statement_gains USING (queryid)
WHERE h.query LIKE 'SELECT max(id) FROM sevens%';

SELECT statsx.pin_statement(1, 'fastest');
SELECT statsx.pin_statement(1, 'stock', '-1h');
SELECT statsx.pin_statement(NULL, 'stock');
SELECT statsx.unpin_statement(1);
BEGIN READ ONLY;
SELECT statsx.pin_statement(1, 'stock');
ROLLBACK;
SELECT FROM statsx.pin_statement(1, 'stock');
SELECT FROM statsx.unpin_statement(1);

-- Pinning is for the database's owner, who sees the ids of all pins but not the texts.
SELECT FROM statsx.pin_statement(:queryid, 'stock');
CREATE ROLE regress_pin_user;
PREPARE seen AS SELECT queryid IS NOT NULL AS has_id, query, recipe FROM statsx.pinned_statements;
SET ROLE regress_pin_user;
EXECUTE seen;
\set VERBOSITY sqlstate
SELECT statsx.unpin_statement(:queryid);
RESET ROLE;
BEGIN;
ALTER DATABASE :"DBNAME" OWNER TO regress_pin_user;
SET LOCAL ROLE regress_pin_user;
EXECUTE seen;
SELECT FROM statsx.unpin_statement(:queryid);
ROLLBACK;
SELECT FROM statsx.unpin_statement(:queryid);

-- Of the statements with its id, a pin shows the one that ran last.
SELECT FROM statsx.pin_statement(:queryid, 'stock');
SET ROLE pg_read_all_data;
SELECT id FROM t WHERE v = 8 \g /dev/null
RESET ROLE;
SELECT query FROM pins;
:query \g /dev/null
SELECT query FROM pins;
SELECT FROM statsx.unpin_statement(:queryid);

SET client_min_messages = warning;
DROP SCHEMA pins CASCADE;
DROP ROLE regress_pin_user;
