-- Restoring, locking and comparing versions.
CREATE SCHEMA history;
SET search_path = history, public;
SET statsx.enable_extrapolation = off;

-- Versions by their order, since their numbers depend on other tests.
CREATE VIEW numbered AS
    SELECT row_number() OVER (PARTITION BY relid ORDER BY version) AS n, *
    FROM statsx.versions WHERE schemaname = 'history';
CREATE VIEW states AS
    SELECT tablename, string_agg(state, ' ' ORDER BY n) AS states FROM numbered GROUP BY 1 ORDER BY 1;
CREATE FUNCTION nth(rel regclass, nth int) RETURNS bigint
RETURN (SELECT version FROM numbered WHERE relid = rel AND n = nth);

CREATE TABLE t AS SELECT g AS id, 'old' AS label, g % 10 AS digit FROM generate_series(1, 1000) g;
SELECT statsx.restore_stats('t');
SELECT FROM statsx.analyze_full('t');
SELECT statsx.restore_stats('t');
SELECT * FROM statsx.diff_stats('t');
SELECT now() AS first_moment \gset
INSERT INTO t SELECT g, 'newer', nullif(g % 10, 0) FROM generate_series(1001, 4000) g;
SELECT FROM statsx.analyze_full('t');

SELECT attname, statistic, round(change::numeric, 1) AS change,
       CASE WHEN statistic <> 'median' THEN old_value || ' -> ' || new_value END AS "values"
FROM statsx.diff_stats('t')
WHERE (attname, statistic) IN (('id', 'max'), ('id', 'median'), ('digit', 'null_count'), ('label', 'ndv'))
   OR attname IS NULL OR statistic = 'rows of newer'
ORDER BY 3 DESC, 1, 2;
SELECT array_agg(change) = array_agg(change ORDER BY change DESC) AS largest_first
FROM statsx.diff_stats('t');
SELECT count(*) FROM statsx.diff_stats('t', nth('t', 2), nth('t', 2));
SELECT old_value, new_value FROM statsx.diff_stats('t', nth('t', 2), nth('t', 1)) WHERE attname IS NULL;

-- One call undoes the last collection, in cached plans too, and locks the table.
PREPARE newer AS SELECT * FROM t WHERE label = 'newer';
SELECT estimate('EXECUTE newer');
SELECT statsx.restore_stats('t') = nth('t', 1) AS first;
SELECT estimate('EXECUTE newer') < 100 AS as_before;
TABLE states;
SELECT statsx.analyze_full('t');
SELECT statsx.restore_stats('t', lock => false) = nth('t', 2) AS second;
SELECT FROM statsx.unlock_stats('t');
SELECT statsx.restore_stats('t', as_of => :'first_moment', lock => false) = nth('t', 1) AS first;
SELECT FROM statsx.analyze_full('t');
SELECT statsx.restore_stats('t', nth('t', 2), lock => false) = nth('t', 2) AS second;
TABLE states;

SELECT statsx.restore_stats('t', -1);
SELECT statsx.restore_stats('t', as_of => '2001-01-01');
SELECT statsx.restore_stats('t', 1, now());
SELECT statsx.restore_stats('t', lock => NULL);

-- Restoring and locking withdraw a waiting canary.  A rejected one never comes back.
SELECT FROM statsx.set_canary_window('t', '1h');
SELECT FROM statsx.analyze_full('t');
SELECT FROM statsx.lock_stats('t');
SELECT FROM statsx.unlock_stats('t');
SELECT statsx.restore_stats('t', as_of => now(), lock => false) = nth('t', 2) AS not_the_canary;
SELECT FROM statsx.analyze_full('t');
SELECT statsx.restore_stats('t', lock => false) = nth('t', 3) AS third;
SELECT FROM statsx.analyze_full('t');
BEGIN;
SELECT statsx.restore_stats('t', as_of => 'infinity', lock => false) = nth('t', 3) AS still_third;
ROLLBACK;
SELECT FROM statsx.reject_canary('t');
TABLE states;
\set VERBOSITY sqlstate
SELECT statsx.restore_stats('t', nth('t', 6));
\set VERBOSITY default

-- A partitioned table goes back with its partitions.
CREATE TABLE p (a int, b int) PARTITION BY LIST (a);
CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2);
INSERT INTO p SELECT 1 + g % 2, g FROM generate_series(1, 200) g;
SELECT FROM statsx.analyze_full('p');
UPDATE p SET b = 0;
SELECT FROM statsx.analyze_full('p');
SELECT estimate('SELECT * FROM p WHERE b = 0');
SELECT FROM statsx.restore_stats('p');
SELECT estimate('SELECT * FROM p WHERE b = 0') < 20 AS as_before;
SELECT * FROM states WHERE tablename LIKE 'p%';
SELECT statsx.restore_stats('p1');
SELECT FROM statsx.unlock_stats('p1');

-- A partition's own lock holds against what is done to its parent.
SELECT FROM statsx.lock_stats('p1');
SELECT FROM statsx.restore_stats('p', lock => false);
SELECT FROM statsx.import_stats('p', statsx.export_stats('p'), lock => false);
SELECT * FROM states WHERE tablename LIKE 'p_';

-- A version remembers each time that it was in force, also as a canary.
CREATE TABLE again AS SELECT 1 AS a;
SELECT FROM statsx.analyze_full('again');
SELECT FROM statsx.set_canary_window('again', '1h');
SELECT FROM statsx.analyze_full('again');
SELECT now() AS on_trial \gset
SELECT FROM statsx.promote_canary('again');
SELECT FROM statsx.restore_stats('again', lock => false);
SELECT now() AS restored \gset
SELECT FROM statsx.restore_stats('again', lock => false);
SELECT FROM statsx.restore_stats('again', lock => false);
SELECT statsx.restore_stats('again', as_of => :'on_trial', lock => false) = nth('again', 1) AS first;
SELECT statsx.restore_stats('again', as_of => :'restored', lock => false) = nth('again', 1) AS first;

-- A partition goes back to the version that it had then, even if that was a restored one.
CREATE TABLE q (a int, b int) PARTITION BY LIST (a);
CREATE TABLE q1 PARTITION OF q FOR VALUES IN (1);
INSERT INTO q SELECT 1, g FROM generate_series(1, 200) g;
SELECT FROM statsx.analyze_full('q');
UPDATE q SET b = 0;
SELECT FROM statsx.analyze_full('q', force => true);
SELECT FROM statsx.restore_stats('q1', lock => false);
CALL wait_until($$SELECT nth('q', 3) IS NOT NULL$$);
SELECT FROM statsx.analyze_full('q', force => true);
SELECT FROM statsx.restore_stats('q', lock => false);
SELECT * FROM states WHERE tablename LIKE 'q%';

-- A partition's canary takes its parent's with it.  The other partition's is merged again.
CREATE TABLE q2 PARTITION OF q FOR VALUES IN (2);
INSERT INTO q VALUES (2, 0);
SELECT FROM statsx.analyze_full('q', force => true);
SELECT FROM statsx.set_canary_window('q', '1h');
INSERT INTO q SELECT 1 + g % 2, g FROM generate_series(1, 2000) g;
SELECT FROM statsx.analyze_full('q', force => true);
SELECT FROM statsx.reject_canary('q1');
CALL wait_until($$SELECT count(*) = 1 FROM numbered WHERE tablename = 'q' AND state = 'CANARY'$$);
SELECT state, row_count FROM numbered WHERE tablename = 'q' AND state <> 'RETIRED' ORDER BY n;

-- A canary that gets no executions is not in force, so a lock does not keep it.
SELECT FROM statsx.analyze_full('again');
SET statsx.canary_fraction = 0;
SELECT FROM statsx.lock_stats('again');
RESET statsx.canary_fraction;
SELECT * FROM states WHERE tablename = 'again';

-- A reader compares the columns that it may read, and changes nothing.
CREATE ROLE regress_history_reader;
GRANT USAGE ON SCHEMA history TO regress_history_reader;
GRANT SELECT (digit) ON t TO regress_history_reader;
SELECT nth('t', 1) AS first \gset
SET ROLE regress_history_reader;
SELECT DISTINCT attname FROM statsx.diff_stats('t', :first) ORDER BY 1;
SELECT * FROM statsx.diff_stats('p');
SELECT statsx.restore_stats('t');
SELECT statsx.lock_stats('t');
SELECT statsx.unlock_stats('p');
RESET ROLE;

CALL wait_for_tasks();
SET client_min_messages = warning;
DROP SCHEMA history CASCADE;
DROP ROLE regress_history_reader;
