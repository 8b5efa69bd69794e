-- Leaves are sized together after the last of them.  That must happen whatever comes last.
CREATE SCHEMA last_partition;
SET search_path = last_partition, public;

-- The catalogs know of no rows, and the pages suggest ten times too many.
CREATE TABLE log (day int, level int, host int) PARTITION BY RANGE (day);
CREATE TABLE log_1 PARTITION OF log FOR VALUES FROM (0) TO (10);
CREATE TABLE log_2 PARTITION OF log FOR VALUES FROM (10) TO (20);
CREATE TABLE log_3 PARTITION OF log FOR VALUES FROM (20) TO (30) PARTITION BY LIST (level);
CREATE TABLE log_3_9 PARTITION OF log_3 FOR VALUES IN (9);
INSERT INTO log SELECT i % 20, i / 20 % 2, i / 20 FROM generate_series(0, 19999) i;
DELETE FROM log WHERE host % 20 > 1;
CREATE TABLE host AS SELECT i AS host FROM generate_series(0, 999) i;
ANALYZE host;
SELECT count(statsx.analyze_full(t)) FROM unnest('{log, host}'::regclass[]) t;

CREATE TABLE query (query text);
INSERT INTO query VALUES
    ('SELECT * FROM log WHERE level <> 9'),
    ('SELECT * FROM log WHERE level = 1'),
    ('SELECT * FROM log WHERE level = 1 AND day >= 10'),
    ('SELECT * FROM host JOIN log USING (host) WHERE level <> 9'),
    ('SELECT * FROM log WHERE level = 1 UNION ALL SELECT * FROM log WHERE level = 0'),
    ('SELECT * FROM log, (SELECT host FROM host LIMIT 1) h WHERE level <> 9'),
    ('SELECT DISTINCT host FROM log WHERE level <> 9');

-- The last partition has partitions, all of which are pruned.
SELECT query, q_error(query) < 1.2 AS sized FROM query;
SELECT stock_q_error('SELECT * FROM log WHERE level <> 9') > 5 AS stock_misses;

-- It has none.  Without a filter, no statistics are asked for either.
DROP TABLE log_3_9;
INSERT INTO query VALUES ('SELECT * FROM log');
SELECT query, q_error(query) < 1.2 AS sized FROM query;

SELECT estimate('SELECT * FROM log TABLESAMPLE BERNOULLI (10)') AS tenth;

-- The scan is costed for those rows too.
SELECT top_node('SELECT * FROM log') -> 'Plans' -> 0 ->> 'Total Cost'
       = top_node('SELECT * FROM log_1') ->> 'Total Cost' AS same_cost;

SET client_min_messages = warning;
DROP SCHEMA last_partition CASCADE;
