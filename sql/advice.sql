-- Each rule of advise(): what sets it off, and that its command runs and silences it.
CREATE SCHEMA advice;
SET search_path = advice, public;
SET max_parallel_workers_per_gather = 0;
SET statsx.feedback_rate = 0;

CREATE VIEW advised AS
    SELECT tablename, columns, kind, command FROM statsx.advise() WHERE schemaname = 'advice';
CREATE PROCEDURE run(query text, times int DEFAULT 3)
LANGUAGE plpgsql SET statsx.feedback_rate = 1 AS $$
BEGIN
    FOR i IN 1..times LOOP
        EXECUTE query;
    END LOOP;
END $$;

-- Follows all advice, and returns how much is left.
CREATE FUNCTION follow() RETURNS bigint LANGUAGE plpgsql SET search_path = pg_catalog AS $$
DECLARE
    step text;
BEGIN
    FOR step IN SELECT command FROM advice.advised LOOP
        EXECUTE step;
    END LOOP;
    RETURN count(*) FROM advice.advised;
END $$;

-- Missing statistics matter if a column is indexed or used, and the table has rows.
CREATE TABLE idle AS SELECT g AS n FROM generate_series(1, 1000) g;
CREATE TABLE empty (id int PRIMARY KEY);
CREATE TABLE keyed AS SELECT g AS id, g % 10 AS kind FROM generate_series(1, 1000) g;
CREATE INDEX ON keyed (id);
CREATE TABLE "it's ""odd""; \ --" AS
    SELECT g % 20 AS "a,'b", g % 20 AS "A\{}", g AS "A" FROM generate_series(1, 4000) g;
ANALYZE "it's ""odd""; \ --";
CALL run($$SELECT FROM "it's ""odd""; \ --" WHERE "a,'b" = 1 AND "A\{}" = 1$$, 2);
TABLE advised;

-- The third misestimate asks for a group.  The misestimated table comes first.
CALL run($$SELECT FROM "it's ""odd""; \ --" WHERE "a,'b" = 1 AND "A\{}" = 1$$, 1);
TABLE advised;
SELECT regexp_replace(reason, 'statement -?\d+', 'statement N') AS reason
FROM statsx.advise() WHERE schemaname = 'advice';
SELECT statsx.report() LIKE '%analyze_group%' AS advice_reported,
       statsx.report() ~ 'Misestimates.*<td>10</td><td>200</td>' AS misestimate_reported;

-- Advice is for those who may follow it, and for monitors.
CREATE ROLE regress_advised;
GRANT SELECT ON ALL TABLES IN SCHEMA advice TO regress_advised;
GRANT USAGE ON SCHEMA advice TO regress_advised;
SET ROLE regress_advised;
SELECT count(*) FROM advised;
RESET ROLE;
ALTER TABLE keyed OWNER TO regress_advised;
SET ROLE regress_advised;
SELECT tablename, follow() FROM advised;
RESET ROLE;
SELECT follow();
SELECT q_error($$SELECT FROM "it's ""odd""; \ --" WHERE "a,'b" = 1 AND "A\{}" = 1$$) < 1.1 AS mended;

-- Stale statistics, unless they are locked; and a column that has none.
UPDATE keyed SET kind = 0 WHERE id <= 500;
SELECT pg_stat_force_next_flush();
SELECT kind, columns, reason FROM statsx.advise() WHERE schemaname = 'advice';
SELECT statsx.lock_stats('keyed');
TABLE advised;
SELECT statsx.unlock_stats('keyed');
SELECT follow();
ALTER TABLE keyed ADD added int, ADD excluded int, ALTER excluded SET STATISTICS 0;
CALL run('SELECT FROM keyed WHERE excluded IS NULL', 1);
TABLE advised;
CALL run('SELECT FROM keyed WHERE added IS NULL', 1);
TABLE advised;
SELECT follow();

-- A partitioned table is advised as a whole.
CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY HASH (id);
CREATE TABLE part0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE part1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO parted SELECT generate_series(1, 100);
TABLE advised;
SELECT follow();

-- A histogram, for a dense cluster inside one bucket.
CREATE TABLE skewed AS
    SELECT CASE WHEN g <= 60 THEN 5050000 + g ELSE g * 1000 END AS n FROM generate_series(1, 10000) g;
SELECT statsx.analyze_full('skewed') > 0 AS collected;
\set cluster 'SELECT FROM skewed WHERE n BETWEEN 5050001 AND 5050060'
SELECT q_error(:'cluster') > 10 AS missed;
CALL run(:'cluster');
TABLE advised;
SELECT follow();
SELECT q_error(:'cluster') < 2 AS mended;

-- Changes that leave a table healthy matter if they explain a misestimate.
UPDATE keyed SET kind = 77 WHERE id > 950;
SELECT pg_stat_force_next_flush();
TABLE advised;
SET statsx.enable_extrapolation = off;
CALL run('SELECT FROM keyed WHERE kind = 77');
RESET statsx.enable_extrapolation;
TABLE advised;
SELECT follow();

-- No declaration helps with an expression, and one changed row does not explain its error.
UPDATE keyed SET kind = 1 WHERE id = 1;
SET statsx.enable_row_estimates = off;
CALL run('SELECT FROM keyed WHERE id + kind > 0 AND id - kind < 5000');
SELECT calls FROM statsx.misestimates WHERE schemaname = 'advice' AND columns = '{id, kind}';
TABLE advised;
RESET statsx.enable_row_estimates;

-- Declarations that a well-observed table has no use for, and a window once it is busy.
CREATE TABLE busy AS SELECT g AS id, g % 3 AS a, g % 5 AS b FROM generate_series(1, 30) g;
SELECT statsx.analyze_full('busy') > 0 AS collected, statsx.analyze_group('busy', '{a, b}') > 0 AS grouped,
       statsx.analyze_histogram('busy', '{id, a}') > 0 AS refined;
CALL run('SELECT FROM busy WHERE id = 1', 99);
TABLE advised;
CALL run('SELECT FROM busy WHERE id = 1', 1);
TABLE advised;
SELECT follow();
CALL run('SELECT FROM busy WHERE id = 1', 900);
TABLE advised;
SELECT follow();

-- Sampling, for a large table that is mostly nearly unique columns.
CREATE TABLE tokens AS SELECT md5(g::text) AS token, g % 2 AS kind FROM generate_series(1, 20000) g;
CREATE TABLE flags AS SELECT g AS id, repeat('x', 30 + g % 2) AS flag FROM generate_series(1, 20000) g;
SELECT statsx.analyze_full('tokens') > 0 AND statsx.analyze_full('flags') > 0 AS collected;
TABLE advised;
SET statsx.small_table_size = '1MB';
TABLE advised;
SELECT follow();

SET client_min_messages = warning;
DROP SCHEMA advice CASCADE;
DROP ROLE regress_advised;
