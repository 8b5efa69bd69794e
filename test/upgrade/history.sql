-- After before.sql: what only an upgrade keeps, and a dump does not.
CREATE TYPE extent AS (width int, height int);
CREATE TABLE parcels AS SELECT i AS id, ROW(i % 4, i % 2)::extent AS size FROM generate_series(1, 2000) AS i;
CREATE INDEX ON parcels ((id % 7));
SELECT statsx.analyze_full('parcels');

CREATE TABLE exported AS
SELECT name, statsx.export_stats(name::regclass) AS document FROM unnest('{addresses,parcels,visits}'::text[]) AS name;

CREATE VIEW own_report AS
SELECT g.columns, j.type FROM statsx.group_statistics g JOIN statsx.analyze_jobs j USING (relid);

-- A function that the upgrade replaces keeps its grants.  The other database must equal a fresh one.
SELECT 'REVOKE ALL ON FUNCTION statsx.import_stats FROM PUBLIC',
       'GRANT EXECUTE ON FUNCTION statsx.import_stats TO pg_monitor WITH GRANT OPTION'
WHERE current_database() = 'published' \gexec
