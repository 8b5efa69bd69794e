-- A version per leaf, and the parents' merged from them.
CREATE SCHEMA collect_partitions;
SET search_path = collect_partitions, public;

CREATE TABLE visit (week int, guest int, room text) PARTITION BY RANGE (week);
CREATE TABLE visit_old PARTITION OF visit FOR VALUES FROM (0) TO (20) PARTITION BY RANGE (week);
CREATE TABLE visit_a PARTITION OF visit_old FOR VALUES FROM (0) TO (10);
CREATE TABLE visit_b PARTITION OF visit_old FOR VALUES FROM (10) TO (20);
CREATE TABLE visit_c (gone int, room text, guest int, week int);
ALTER TABLE visit_c DROP gone;
ALTER TABLE visit ATTACH PARTITION visit_c FOR VALUES FROM (20) TO (30);
INSERT INTO visit SELECT g % 30, (hashint4(g) & 2147483647) % 40000, nullif('r' || g % 7, 'r0')
FROM generate_series(1, 90000) g;

CREATE VIEW merged AS
SELECT tablename, attname, row_count, null_count, min, max,
       CASE WHEN attname <> 'guest' THEN ndv END AS ndv
FROM statsx.column_statistics WHERE schemaname = 'collect_partitions' AND tablename IN ('visit', 'visit_old')
ORDER BY tablename, attname;

CREATE FUNCTION guests_error() RETURNS float8 LANGUAGE sql
RETURN (SELECT q_error(ndv, (SELECT count(DISTINCT guest) FROM visit))
        FROM statsx.column_statistics WHERE relid = 'visit'::regclass AND attname = 'guest');

CREATE FUNCTION rows_read(task bigint) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT rows_scanned FROM statsx.analyze_status WHERE id = task);
END $$;

-- Leaves collected one by one: the worker merges the parents, which stock leaves without statistics.
ANALYZE visit_a, visit_b, visit_c;
SELECT stock_q_error('SELECT DISTINCT guest FROM visit') > 100 AS stock_misses;
SELECT count(statsx.analyze_full(leaf)) FROM unnest('{visit_a, visit_b, visit_c}'::regclass[]) AS leaf;
CALL wait_for_tasks();
TABLE merged;
SELECT guests_error() < 1.02 AS ndv_is_near, q_error('SELECT DISTINCT guest FROM visit') < 1.02 AS within;

-- Only changed leaves are read, unless forced.
SELECT rows_read(statsx.analyze_full('visit'));
UPDATE visit SET room = 'new' WHERE week = 25 AND guest < 1000;
SELECT rows_read(statsx.analyze_full('visit'));
SELECT rows_read(statsx.analyze_full('visit', force => true));
-- A new column changes no row, but it has no statistics yet.
ALTER TABLE visit ADD nights int DEFAULT 1;
SELECT rows_read(statsx.analyze_full('visit'));
ALTER TABLE visit DROP nights;

-- A sample is spread over the leaves.  Their sketches miss most values, so they are scaled.
SELECT q_error(rows_read(statsx.analyze_sample('visit', rows => 18000)), 18000) < 1.05 AS as_asked;
SELECT guests_error() < 1.15 AS ndv_is_near;

-- Declarations on the parent reach every leaf, whatever its column order.
SELECT statsx.analyze_group('visit', '{room, week}') > 0,
       statsx.analyze_histogram('visit', '{guest}', buckets => 8) > 0 AS collected;
SELECT tablename, columns, ndv FROM statsx.group_statistics WHERE schemaname = 'collect_partitions' ORDER BY 1;
SELECT count(*) FROM statsx.histogram_statistics
WHERE schemaname = 'collect_partitions' AND jsonb_array_length(buckets) = 8;
-- A table that is attached with a version brings its part of the group in its row sample.
CREATE TABLE visit_d AS SELECT 30 + g % 2 AS week, g AS guest, 'r' || g % 3 AS room FROM generate_series(1, 600) g;
SELECT statsx.analyze_full('visit_d') > 0 AS collected;
ALTER TABLE visit ATTACH PARTITION visit_d FOR VALUES FROM (30) TO (32);
CALL wait_for_tasks();
SELECT ndv, jsonb_path_query_first(mcv, '$[*] ? (@.values == "31").count') AS rows_of_one
FROM statsx.group_statistics WHERE relid = 'visit'::regclass;
DROP TABLE visit_d;
CALL wait_for_tasks();
SELECT statsx.drop_group('visit_a', '{room, week}');
SELECT statsx.drop_group('visit', '{room, week}');
SELECT count(*) FROM statsx.group_statistics WHERE schemaname = 'collect_partitions';

-- Detaching, attaching and dropping a leaf.
CREATE VIEW weeks AS SELECT tablename, row_count, min, max FROM merged WHERE attname = 'week';
ALTER TABLE visit DETACH PARTITION visit_c;
CALL wait_for_tasks();
TABLE weeks;
ALTER TABLE visit ATTACH PARTITION visit_c FOR VALUES FROM (20) TO (30);
DROP TABLE visit_a;
CALL wait_for_tasks();
TABLE weeks;

SELECT statsx.drop_stats('visit');
CALL wait_for_tasks();
SELECT count(*) FROM statsx.versions WHERE schemaname = 'collect_partitions';

-- An inheritance parent has statistics of its own rows and of its tree's.
CREATE TABLE animal (kind text);
CREATE TABLE bird (wings int) INHERITS (animal);
INSERT INTO animal SELECT 'cat' FROM generate_series(1, 100);
INSERT INTO bird SELECT 'bird' || g % 5, 2 FROM generate_series(1, 400) g;
SELECT statsx.analyze_full('animal') > 0 AS collected;
SELECT estimate('SELECT DISTINCT kind FROM animal') AS tree, estimate('SELECT DISTINCT kind FROM ONLY animal') AS own,
       estimate('SELECT DISTINCT wings FROM bird') AS child;
-- A temporary child's rows stay in its session.
CREATE TEMP TABLE secret_animal () INHERITS (animal);
INSERT INTO secret_animal VALUES ('yeti');
SELECT statsx.analyze_full('animal') > 0 AS collected;
SELECT row_count, max FROM statsx.column_statistics WHERE relid = 'animal'::regclass;

-- A temporary parent is merged at once.  A new partition keeps its parent's excluded column out.
CREATE TEMP TABLE card (kind int, number text) PARTITION BY LIST (kind);
ALTER TABLE card ALTER number SET STATISTICS 0;
CREATE TEMP TABLE card_1 PARTITION OF card FOR VALUES IN (1);
INSERT INTO card VALUES (1, 'secret');
SELECT statsx.analyze_full('card_1') > 0 AS collected;
SELECT tablename, attname, max FROM statsx.column_statistics WHERE tablename IN ('card', 'card_1') ORDER BY 1;

SET client_min_messages = warning;
DROP SCHEMA collect_partitions CASCADE;
