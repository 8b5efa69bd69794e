-- Values that DDL takes out of a table leave its history, and its parents'.
CREATE SCHEMA erasure;
SET search_path = erasure, public;

-- How many values with that prefix a table's stored bytes hold.
CREATE FUNCTION stored(rel regclass, prefix text) RETURNS bigint LANGUAGE sql AS $$
    SELECT count(DISTINCT found[1])
    FROM statsx.stored_part, regexp_matches(encode(data, 'escape'), prefix || '-\d{5}', 'g') AS found
    WHERE relid = rel
$$;
CREATE FUNCTION label(prefix text, n int) RETURNS text LANGUAGE sql RETURN prefix || to_char(n, 'FM-00000');
CREATE PROCEDURE collect(rel regclass) LANGUAGE sql AS 'SELECT statsx.analyze_full(rel, force => true)';
CREATE VIEW history AS
    SELECT tablename, state, size_bytes > 0 AS has_parts, reason FROM statsx.versions
    WHERE schemaname = 'erasure' ORDER BY tablename, version;

-- A role that is given access later reads no deleted value from an earlier version.
CREATE ROLE regress_late_reader;
CREATE TABLE person AS SELECT g AS id, label('name', g) AS name FROM generate_series(1, 5000) g;
CALL collect('person');
DELETE FROM person WHERE id > 10;
CALL collect('person');
GRANT USAGE ON SCHEMA erasure TO regress_late_reader;
GRANT SELECT ON person TO regress_late_reader;
CREATE VIEW exported AS
    SELECT state, (SELECT count(DISTINCT found[1])
                   FROM regexp_matches(statsx.export_stats(relid, version)::text, 'name-\d+', 'g') AS found)
    FROM statsx.versions WHERE relid = 'person'::regclass ORDER BY version;
GRANT SELECT ON exported TO regress_late_reader;
SET client_min_messages = error;
TABLE exported;
SET ROLE regress_late_reader;
TABLE exported;
SELECT count(*) FROM statsx.diff_stats('person') AS diff WHERE diff::text ~ 'name-(?!0000|00010)';
RESET ROLE;
RESET client_min_messages;

-- TRUNCATE leaves one bare header, unless it is rolled back.
BEGIN;
TRUNCATE person;
SELECT stored('person', 'name');
ROLLBACK;
SELECT stored('person', 'name');
TRUNCATE person;
SELECT stored('person', 'name');
TABLE history;

-- A locked version stays, with no more values than pg_stats has: 100 frequent ones, 101 bounds.
INSERT INTO person SELECT g % 1000, label('name', g % 1000) FROM generate_series(1, 5000) g;
SELECT statsx.analyze_group('person', '{id, name}') > 0, statsx.analyze_histogram('person', '{name}', 1000) > 0;
CALL collect('person');
SELECT statsx.lock_stats('person');
SELECT stored('person', 'name');
TRUNCATE person;
SELECT stored('person', 'name') BETWEEN 100 AND 201 AS like_pg_stats;
TABLE history;
INSERT INTO person SELECT g % 1000, label('new', g % 1000) FROM generate_series(1, 5000) g;
SELECT q_error('SELECT FROM person WHERE id < 500') < 1.1 AS still_estimates;

-- It goes when it is replaced.
SELECT statsx.unlock_stats('person');
CALL collect('person');
SELECT stored('person', 'name');
DROP TABLE person CASCADE;

-- A parent's version is cut down at once, and goes with the merge that follows.
CREATE TABLE tree (part text, name text) PARTITION BY LIST (part);
CREATE TABLE branch PARTITION OF tree DEFAULT PARTITION BY LIST (part);
SELECT format('CREATE TABLE %s PARTITION OF branch FOR VALUES IN (%1$L)', part)
FROM unnest('{kept, emptied, dropped, detached, concurrent}'::text[]) AS part \gexec
INSERT INTO tree SELECT part, label(part, g)
FROM unnest('{kept, emptied, dropped, detached, concurrent}'::text[]) AS part, generate_series(1, 1000) g;
CALL collect('tree');
CALL collect('tree');
CREATE FUNCTION above(prefix text, OUT tree bigint, OUT branch bigint) LANGUAGE sql
AS $$ SELECT stored('tree', prefix), stored('branch', prefix) $$;
SELECT * FROM above('emptied');
BEGIN;
TRUNCATE emptied;
SELECT tree <= 201 AND branch <= 201 AS like_pg_stats FROM above('emptied');
SELECT * FROM history WHERE tablename IN ('tree', 'branch');
COMMIT;
CALL wait_for_tasks();
SELECT * FROM above('emptied');
DROP TABLE dropped;
CALL wait_for_tasks();
SELECT * FROM above('dropped');
ALTER TABLE branch DETACH PARTITION detached;
CALL wait_for_tasks();
SELECT *, stored('detached', 'detached') AS its_own FROM above('detached');
ALTER TABLE branch DETACH PARTITION concurrent CONCURRENTLY;
CALL wait_for_tasks();
SELECT * FROM above('concurrent');
SELECT * FROM above('kept');

-- An inheritance parent that loses its last child keeps only its own rows.
CREATE TABLE parent AS SELECT label('own', g) AS name FROM generate_series(1, 10) g;
CREATE TABLE child () INHERITS (parent);
INSERT INTO child SELECT label('child', g) FROM generate_series(1, 10) g;
CALL collect('parent');
SELECT stored('parent', 'own'), stored('parent', 'child');
ALTER TABLE child NO INHERIT parent;
SELECT stored('parent', 'own'), stored('parent', 'child');

-- No worker merges a temporary parent, so stock's statistics take over.
CREATE TEMP TABLE scratch (name text) PARTITION BY LIST (name);
CREATE TEMP TABLE scratch_leaf PARTITION OF scratch DEFAULT;
INSERT INTO scratch VALUES ('gone');
CALL collect('scratch');
SELECT tablename, max FROM statsx.column_statistics WHERE tablename LIKE 'scratch%' ORDER BY 1;
TRUNCATE scratch_leaf;
SELECT tablename, max FROM statsx.column_statistics WHERE tablename LIKE 'scratch%' ORDER BY 1;
DROP TABLE scratch;

SET client_min_messages = warning;
DROP SCHEMA erasure CASCADE;
DROP ROLE regress_late_reader;
