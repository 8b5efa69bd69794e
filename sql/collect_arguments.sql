-- A wrong table, column or argument gets a clear error and changes nothing.
CREATE SCHEMA collect_arguments;
SET search_path = collect_arguments, public;
CREATE TABLE t (a int, b int, "Mixed Case" int, j json, excluded int);
ALTER TABLE t ALTER excluded SET STATISTICS 0;
CREATE VIEW v AS TABLE t;

SELECT statsx.analyze_full(NULL);
SELECT statsx.analyze_full(0);
SELECT statsx.analyze_full('v');
SELECT statsx.analyze_full('pg_class');
SELECT statsx.analyze_full('statsx.stored_part');
SELECT statsx.analyze_full('t', '{a, nope}');
SELECT statsx.analyze_full('t', ARRAY['a, b']);
SELECT statsx.analyze_full('t', '{ctid}');
SELECT statsx.analyze_full('t', '{NULL}');
SELECT statsx.analyze_full('t', '{}');
SELECT statsx.analyze_full('t', async => NULL);

SELECT statsx.analyze_sample('t', rows => 10, percent => 10);
SELECT statsx.analyze_sample('t', rows => 0);
SELECT statsx.analyze_sample('t', percent => 100.5);
SELECT statsx.analyze_sample('t', percent => 'NaN');

SELECT statsx.analyze_histogram('t', NULL);
SELECT statsx.analyze_histogram('t', '{a}', buckets => 10001);
SELECT statsx.analyze_histogram('t', '{a}', mcv_size => -1);
SELECT statsx.analyze_histogram('t', '{a}', sample_ratio => 2);
SELECT statsx.analyze_histogram('t', '{a}', max_rows => 0);
SELECT statsx.analyze_histogram('t', '{a, j}');
SELECT statsx.analyze_histogram('t', '{excluded}');
SELECT statsx.drop_histogram('t', '{a}');

SELECT statsx.analyze_group('t', '{a, A}');
SELECT statsx.analyze_group('t', '{a, j}');
SELECT statsx.drop_group('t', '{a, b}');

ANALYZE (FULL, SAMPLE 10) t;
ANALYZE (SAMPLE 0) t;
ANALYZE (SAMPLE 'many') t;
ANALYZE (SAMPLE) t;
ANALYZE (FULL, nonsense) t;
ANALYZE (FULL) t, v;
ANALYZE (FULL) t (nope);

BEGIN READ ONLY;
SELECT statsx.analyze_full('t');
ROLLBACK;

SELECT count(*) AS versions FROM statsx.versions WHERE schemaname = 'collect_arguments';
SELECT count(*) AS declarations FROM statsx.declaration WHERE rel = 't'::regclass;

-- Names as people type them.
SELECT statsx.analyze_full('T', ARRAY['A', '"b"', 'Mixed Case', '"Mixed Case"']) > 0 AS collected;
SELECT attname FROM statsx.column_statistics WHERE relid = 't'::regclass;

SET statsx.auto_start_time = '10:30 PM';
SET statsx.auto_start_time = '2am';
SET statsx.auto_start_time = '13 PM';
SET statsx.auto_start_time = '25:00';
SET statsx.auto_start_time = '10:30 Europe/Paris';
SET statsx.after_load = on;
SHOW statsx.after_load;
SET statsx.after_load = no;
SHOW statsx.after_load;

SET client_min_messages = warning;
DROP SCHEMA collect_arguments CASCADE;
