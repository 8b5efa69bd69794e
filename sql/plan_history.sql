-- What the plan history records, and who may see it.
CREATE SCHEMA plan_history;
SET search_path = plan_history, public;
CREATE TABLE t AS SELECT g AS id, CASE WHEN g <= 15000 THEN 0 ELSE g END AS v FROM generate_series(1, 20000) g;
CREATE INDEX ON t (v);
SELECT FROM statsx.analyze_full('t');
CREATE VIEW history AS
    SELECT query, regexp_replace(plan, '  \(cost=[^)]*\)', '', 'g') AS plan, recipe, size_class,
           ARRAY(SELECT count(*) FROM statsx.versions v, unnest(h.versions) AS used
                 WHERE relid = 't'::regclass AND v.version <= used GROUP BY used) AS nth_version,
           calls, timeouts, mean_exec_time > 0 AS timed
    FROM statsx.plan_history h WHERE query NOT LIKE '%history%' ORDER BY first_seen;
SELECT FROM statsx.reset_plan_history();

-- A row for each plan, size of value, set of versions and recipe.  EXPLAIN runs nothing.
SELECT max(id) FROM t WHERE v = 16000;
SELECT max(id) FROM t WHERE v = 17000;
SELECT max(id) FROM t WHERE v = 0;
SELECT estimate('SELECT max(id) FROM t WHERE v = 0');
SELECT FROM statsx.analyze_full('t');
SELECT max(id) FROM t WHERE v = 18000;
SET statsx.enabled = off;
ANALYZE t;
SELECT max(id) FROM t WHERE v = 19000;
RESET statsx.enabled;
TABLE history;

-- Cached plans, statements in functions, errors and timeouts.
SELECT FROM statsx.reset_plan_history();
CREATE FUNCTION id_of(wanted int) RETURNS int LANGUAGE plpgsql
AS 'BEGIN RETURN (SELECT min(id) FROM t WHERE v = wanted); END';
SELECT count(id_of(g)) FROM generate_series(16001, 16200) g;
SELECT 1 / v FROM t;
SET statement_timeout = '200ms';
SELECT pg_sleep(100) FROM t;
RESET statement_timeout;
SELECT query, sum(calls) AS calls, sum(timeouts) AS timeouts, bool_and(timed) AS timed,
       bool_and(plan LIKE '%on t%') AS has_plan
FROM history GROUP BY 1 ORDER BY query COLLATE "C";

-- Of a plan that is quick and well known, the calls that are not timed are counted later.
SELECT count(id_of(16000 + g % 100)) FROM generate_series(1, 20000) g;
SELECT sum(calls) BETWEEN 20000 AND 20200 AS counted FROM history WHERE query LIKE '%wanted%';

-- Long texts are cut, and where not all plans fit, the latest keep theirs.
SELECT FROM statsx.reset_plan_history();
SELECT format('SELECT count(*) FROM t WHERE v::text = %L', string_agg(md5(g::text), 'é')) AS long
FROM generate_series(1, 2000) g \gset
:long;
SET enable_seqscan = off;
:long;
RESET enable_seqscan;
SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
:long;
RESET parallel_setup_cost;
SELECT starts_with(:'long', left(query, -4)) AS begins, right(query, 4), length(query) > 1000 AS long,
       plan LIKE '%Aggregate% ...' AS plan_is_cut
FROM history;

-- A role sees the texts and ids of its own statements only, unless it may read all statistics.
CREATE ROLE regress_history_user;
GRANT USAGE ON SCHEMA plan_history TO regress_history_user;
GRANT SELECT ON t TO regress_history_user;
SELECT FROM statsx.reset_plan_history();
SELECT id FROM t WHERE v = 15001;
SET ROLE regress_history_user;
SELECT id FROM t WHERE v = 15002;
PREPARE seen AS
    SELECT queryid IS NOT NULL AS has_id, query, substring(plan FROM 'v = \d+|<.*') AS plan, size_class, calls
    FROM statsx.plan_history ORDER BY first_seen;
EXECUTE seen;
SELECT statsx.reset_plan_history();
RESET ROLE;
GRANT pg_read_all_stats TO regress_history_user;
SET ROLE regress_history_user;
EXECUTE seen;
RESET ROLE;

-- Even then it does not see the values of their parameters and variables.
PREPARE bound(int, text, numeric) AS SELECT id AS "it's 1" FROM t "t'1" WHERE v = $1 AND id::text <> $2 AND id <> $3;
EXECUTE bound(15003, E'it''s\n"secret', 1.5);
DO $$ DECLARE secret int := 15004; BEGIN PERFORM FROM t WHERE v = secret; END $$;
PREPARE values_seen AS
    SELECT regexp_replace(plan, 'cost=[\d.]+ rows=\d+ width=\d+', '...') AS plan
    FROM statsx.plan_history WHERE query ~ 'v = (\$1|secret)' ORDER BY first_seen;
EXECUTE values_seen;
SET ROLE regress_history_user;
EXECUTE values_seen;
RESET ROLE;

SELECT FROM statsx.reset_plan_history();
SET statsx.track_plans = off;
SELECT id FROM t WHERE v = 15001;
SELECT count(*) FROM statsx.plan_history;

SET client_min_messages = warning;
DROP SCHEMA plan_history CASCADE;
DROP ROLE regress_history_user;
