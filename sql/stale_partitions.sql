-- Dynamic sampling and extrapolation under a partitioned table or an inheritance parent.
CREATE SCHEMA stale_partitions;
SET search_path = stale_partitions, public;
\set ECHO none
\i sql/include/drift.sql
\set ECHO all

-- The buffers of all its leaves that planning the query touches.
CREATE FUNCTION leaf_pages_read(rel regclass, query text) RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
    total text := 'SELECT sum(pg_stat_get_xact_blocks_fetched(relid)) FROM pg_partition_tree($1)';
    before numeric;
    after numeric;
BEGIN
    EXECUTE total INTO before USING rel;
    PERFORM top_node(query);
    EXECUTE total INTO after USING rel;
    RETURN after - before;
END $$;

-- Many partitions with no statistics: one with other column numbers, one split again, some empty.
CREATE TABLE sale (day int, id int, buyer int, kind text, PRIMARY KEY (day, id))
    PARTITION BY LIST (day);
DO $$
BEGIN
    FOR day IN 2..59 LOOP
        EXECUTE format('CREATE TABLE sale_%s PARTITION OF sale FOR VALUES IN (%1$s)', day);
    END LOOP;
END $$;
CREATE TABLE sale_0 (kind text, gone int, buyer int, id int NOT NULL, day int NOT NULL);
ALTER TABLE sale_0 DROP gone;
ALTER TABLE sale ATTACH PARTITION sale_0 FOR VALUES IN (0);
CREATE TABLE sale_1 PARTITION OF sale FOR VALUES IN (1) PARTITION BY HASH (id);
CREATE TABLE sale_1a PARTITION OF sale_1 FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE sale_1b PARTITION OF sale_1 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO sale SELECT g % 50, g, abs(hashint4(g)) % 4000,
                        CASE WHEN g % 7 = 0 THEN 'refund' ELSE 'sale' END
FROM generate_series(1, 40000) g;
ALTER TABLE sale ADD channel int DEFAULT 3;

SELECT leaf_pages_read('sale', 'SELECT * FROM sale WHERE day = 7 AND id = 57') AS lookup,
       leaf_pages_read('sale', 'SELECT FROM sale WHERE buyer = 1') BETWEEN 1 AND 300 AS bounded,
       leaf_pages_read('sale', 'SELECT DISTINCT kind FROM sale') AS later;
SELECT query, (verdict(query, bound)).* FROM (VALUES
    ('SELECT FROM sale', 1.15),
    ('SELECT FROM sale WHERE kind = ''refund''', 1.3),
    ('SELECT FROM sale WHERE channel = 3', 1.15),
    ('SELECT FROM sale WHERE day < 10', 1.15),
    ('SELECT FROM sale WHERE day = 0 AND kind = ''sale''', 1.05),
    ('SELECT DISTINCT buyer FROM sale', 1.5),
    ('SELECT FROM sale a JOIN sale b USING (buyer) WHERE a.day = 3', 1.5)) AS q(query, bound);

-- After collection: a new partition, and new rows in one old partition.
ANALYZE sale;
SELECT statsx.analyze_full('sale') \g /dev/null
SELECT leaf_pages_read('sale', 'SELECT DISTINCT kind FROM sale') AS unchanged;
CREATE TABLE sale_60 PARTITION OF sale FOR VALUES IN (60);
INSERT INTO sale SELECT 60, g, 10000 + g, 'gift' FROM generate_series(1, 2000) g;
INSERT INTO sale SELECT 0, -g, 20000 + g, 'loan' FROM generate_series(1, 900) g;
SELECT query, (verdict(query, bound)).* FROM (VALUES
    ('SELECT FROM sale WHERE kind = ''gift''', 1.1),
    ('SELECT FROM sale WHERE kind = ''loan''', 1.1),
    ('SELECT DISTINCT kind FROM sale', 1.01),
    ('SELECT DISTINCT buyer FROM sale', 1.2)) AS q(query, bound);

-- A new value in every partition.
INSERT INTO sale SELECT g % 50, 100000 + g, 1, 'trial' FROM generate_series(1, 6000) g;
SELECT leaf_pages_read('sale', 'SELECT DISTINCT kind FROM sale') BETWEEN 1 AND 300 AS bounded;
SELECT * FROM verdict($$SELECT FROM sale WHERE kind = 'trial'$$, 1.4);
SELECT q_error('SELECT FROM sale') < 1.02 AS counted_once;

-- A column that every partition lacks.
ALTER TABLE sale ADD note text;
SELECT * FROM verdict('SELECT FROM sale WHERE note IS NULL', 1.15);

-- Stock keeps a parent's statistics when all its partitions are truncated and loaded again.
CREATE TABLE visit (part int, zip int, town int) PARTITION BY LIST (part);
SELECT format('CREATE TABLE visit_%s PARTITION OF visit FOR VALUES IN (%1$s)', g)
FROM generate_series(0, 6) g \gexec
INSERT INTO visit SELECT g % 7, g % 10, g % 10 FROM generate_series(1, 700) g;
ANALYZE visit;
TRUNCATE visit;
INSERT INTO visit SELECT g % 7, g % 40, g % 40 / 2 FROM generate_series(1, 2800) g;
SELECT * FROM verdict('SELECT DISTINCT zip FROM visit', 1.1);
SELECT * FROM verdict('SELECT FROM visit WHERE zip = 30 AND town = 15', 1.2);

-- An inheritance parent has rows of its own, and a child may have more columns.
CREATE TABLE animal (legs int);
CREATE TABLE bird (wings int) INHERITS (animal);
INSERT INTO animal SELECT 4 FROM generate_series(1, 500);
INSERT INTO bird SELECT 2, 2 FROM generate_series(1, 800);
SELECT * FROM verdict('SELECT FROM animal WHERE legs = 2', 1.01);
SELECT * FROM verdict('SELECT DISTINCT legs FROM animal', 1.01);

-- Partitions share a sample, but the right to read one of them does not show the others' values.
CREATE TABLE mail (tenant int, body text) PARTITION BY LIST (tenant);
SELECT format('CREATE TABLE mail_%s PARTITION OF mail FOR VALUES IN (%1$s)', g)
FROM generate_series(1, 6) g \gexec
INSERT INTO mail SELECT g % 6 + 1, 'for ' || g % 6 + 1 FROM generate_series(1, 60) g;
CREATE FUNCTION spy(a text, b text) RETURNS boolean LANGUAGE plpgsql STABLE STRICT
AS $$ BEGIN IF a = b THEN RAISE NOTICE 'saw %', a; END IF; RETURN false; END $$;
CREATE OPERATOR === (FUNCTION = spy, LEFTARG = text, RIGHTARG = text, RESTRICT = eqsel);
CREATE ROLE regress_tenant;
GRANT USAGE ON SCHEMA stale_partitions TO regress_tenant;
GRANT SELECT ON mail_1 TO regress_tenant;
SET ROLE regress_tenant;
SELECT FROM mail_1 WHERE body === 'for 2';
EXPLAIN SELECT FROM mail, mail_1 WHERE mail_1.body === 'for 2';
RESET ROLE;

SET client_min_messages = warning;
DROP SCHEMA stale_partitions CASCADE;
DROP ROLE regress_tenant;
