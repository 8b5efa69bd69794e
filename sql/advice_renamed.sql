-- A table that is swapped in under another's name is advised to take over its settings.
CREATE SCHEMA renamed;
SET search_path = renamed, public;
SET statsx.feedback_rate = 0;

CREATE VIEW advised AS
    SELECT schemaname, tablename, reason, command FROM statsx.advise()
    WHERE schemaname LIKE 'renamed%' AND kind = 'RENAMED';
CREATE FUNCTION follow() RETURNS bigint LANGUAGE plpgsql SET search_path = pg_catalog AS $$
DECLARE
    step text;
BEGIN
    FOR step IN SELECT command FROM renamed.advised LOOP
        EXECUTE step;
    END LOOP;
    RETURN count(*) FROM renamed.advised;
END $$;
CREATE VIEW settings AS
    SELECT rel, kind, setting - '{id, creator, properties}'::text[] AS setting FROM statsx.settings_to_dump()
    WHERE rel LIKE 'renamed%' AND kind IN ('window', 'group', 'histogram', 'job') ORDER BY rel, kind;

CREATE TABLE "it's" AS SELECT g % 10 AS a, g % 5 AS "b,c", g AS gone FROM generate_series(1, 100) g;
SELECT FROM statsx.analyze_group('"it''s"', ARRAY['a', 'b,c']);
SELECT FROM statsx.analyze_histogram('"it''s"', '{a, gone}', buckets => 7, mcv_size => 3);
SELECT FROM statsx.set_canary_window('"it''s"', '1 day 1.5 s');
SELECT FROM statsx.lock_stats('"it''s"');
SELECT FROM statsx.create_analyze_job('"it''s"', '{a}', method => 'full', collect_ratio => 0.95,
    collect_interval => '6 hours', sample_rows => 500, max_full_size => '1GB', exclude_pattern => $$\.'$$);

-- Nothing is amiss until another table has the name.  The new one has other column numbers.
CREATE TABLE copy AS SELECT "b,c", a FROM "it's";
ALTER TABLE "it's" RENAME TO aside;
ALTER TABLE aside RENAME TO old;
SELECT count(*) FROM advised;
ALTER TABLE copy RENAME TO "it's";
SELECT tablename, reason FROM advised;
SELECT follow();
TABLE settings;
SELECT tablename, locked, row_count FROM statsx.stats_meta WHERE schemaname = 'renamed' ORDER BY 1;
DROP TABLE "it's", old;

-- Settings that a table got after it was renamed are its own, and so are the new table's.
CREATE TABLE log (a int);
ALTER TABLE log RENAME TO archive;
SELECT FROM statsx.set_canary_window('archive', '1h');
CREATE TABLE log (a int) WITH (sql_stats_canary_window = '2h');
ALTER TABLE log RENAME TO archive2;
CREATE TABLE log (a int) WITH (sql_stats_canary_window = '3h');
SELECT count(*) FROM advised;

-- Swaps by schema.
CREATE SCHEMA renamed_live;
ALTER TABLE log SET SCHEMA renamed_live;
DROP TABLE archive2;
CREATE TABLE log (a int);
SELECT schemaname, tablename, command FROM advised;
DROP TABLE log;
ALTER SCHEMA renamed_live RENAME TO renamed_old;
CREATE SCHEMA renamed_live CREATE TABLE log (a int);
SELECT schemaname, tablename, command FROM advised;
SELECT follow();

SET client_min_messages = warning;
DROP SCHEMA renamed, renamed_live, renamed_old CASCADE;
