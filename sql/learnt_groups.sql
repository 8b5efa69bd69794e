-- Groups that were learnt from the workload: they are shown, tried first, and can be dropped.
CREATE SCHEMA learnt_groups;
SET search_path = learnt_groups, public;
SET statsx.auto_collect = on;
SET statsx.query_trigger = off;
SET statsx.after_load = off;
SET statsx.feedback_rate = 0;

CREATE VIEW states AS
    SELECT tablename, string_agg(state, ' ' ORDER BY version) AS states
    FROM statsx.versions WHERE schemaname = 'learnt_groups' AND state <> 'RETIRED' GROUP BY 1 ORDER BY 1;
CREATE VIEW groups AS
    SELECT tablename, columns, ndv, declared FROM statsx.group_statistics
    WHERE schemaname = 'learnt_groups' ORDER BY 1, 2;
CREATE PROCEDURE observe(query text) LANGUAGE plpgsql SET statsx.feedback_rate = 1 AS $$
BEGIN
    EXECUTE query;
END $$;
CREATE FUNCTION stable_groups(rel regclass) RETURNS jsonb LANGUAGE sql
RETURN jsonb_path_query_array(statsx.export_stats(rel, row_sample => false), '$.groups[*].columns[*].name');

CREATE TABLE t AS SELECT g % 20 AS a, g % 20 AS b, g % 10 AS c FROM generate_series(1, 2000) g;
SELECT FROM statsx.analyze_full('t');
CALL observe('SELECT FROM t WHERE a = 1 AND b = 1');

-- The fresh statistics apply at once, and only the group waits.
INSERT INTO t TABLE t;
SELECT FROM statsx.analyze_full('t');
SELECT state, row_count, reason FROM statsx.versions WHERE relid = 't'::regclass ORDER BY version;
TABLE groups;
SELECT * FROM statsx.diff_stats('t');
SELECT stable_groups('t');

-- No other new version puts it in force, and its trial goes on from where it was.
SET statsx.first_canary_window = '1d';
SELECT FROM statsx.analyze_full('t', force => true);
SELECT FROM statsx.analyze_full('t', '{c}', force => true);
SELECT FROM statsx.analyze_histogram('t', '{c}');
SELECT FROM statsx.drop_histogram('t', '{c}');
SELECT stable_groups('t'), states FROM states;
SELECT canary_until < now() + '1 hour' AS same_trial
FROM statsx.versions WHERE relid = 't'::regclass AND state = 'CANARY';

-- Once it has passed, it is not tried again.
SELECT FROM statsx.promote_canary('t');
SELECT FROM statsx.analyze_full('t', force => true);
SELECT stable_groups('t'), states FROM states;

-- A rejected group does not come back.
CALL observe('SELECT FROM t WHERE a = 1 AND c = 1');
SELECT FROM statsx.analyze_full('t');
TABLE groups;
SELECT FROM statsx.reject_canary('t');
SELECT FROM statsx.analyze_full('t', force => true);
TABLE groups;

-- Nor does a dropped one, even for an index, until it is declared.
SELECT FROM statsx.drop_group('t', '{b, a}');
SELECT * FROM statsx.diff_stats('t');
CALL observe('SELECT FROM t WHERE a = 1 AND b = 1');
CREATE INDEX ON t (a, b);
SELECT FROM statsx.analyze_full('t', force => true);
TABLE groups;
SELECT statsx.drop_group('t', '{a, b}');
SELECT kind, setting -> 'columns' AS columns FROM statsx.settings_to_dump() WHERE rel = 'learnt_groups.t';
SELECT FROM statsx.analyze_group('t', '{a, b}');
TABLE groups;

-- The group of a new index is no guess from the workload, and applies at once.
CREATE INDEX ON t (b, c);
SELECT FROM statsx.analyze_full('t');
TABLE states;
TABLE groups;
DROP TABLE t;

-- A parent's group is tried, and dropped, with those of its partitions.
CREATE TABLE p (k int, a int, b int) PARTITION BY LIST (k);
CREATE TABLE p0 PARTITION OF p FOR VALUES IN (0);
CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
INSERT INTO p SELECT g % 2, g % 21, g % 21 FROM generate_series(1, 2100) g;
CALL observe('SELECT FROM p WHERE a = 1 AND b = 1');
SELECT FROM statsx.analyze_full('p');
TABLE states;
TABLE groups;
BEGIN;
SELECT FROM statsx.restore_stats('p', lock => false);
TABLE groups;
ROLLBACK;
SELECT FROM statsx.drop_group('p', '{a, b}');
SELECT FROM statsx.analyze_full('p', force => true);
TABLE states;
TABLE groups;

SET client_min_messages = warning;
DROP SCHEMA learnt_groups CASCADE;
