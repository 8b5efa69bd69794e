\echo Use "CREATE EXTENSION statsx" to load this file. \quit

-- Whoever owns the schema could swap the objects in it for their own.
DO $$
BEGIN
    IF NOT (SELECT r.rolsuper
            FROM pg_catalog.pg_namespace n JOIN pg_catalog.pg_roles r
                ON r.oid OPERATOR(pg_catalog.=) n.nspowner
            WHERE n.nspname OPERATOR(pg_catalog.=) 'statsx')
    THEN
        RAISE EXCEPTION 'schema "statsx" already exists and does not belong to a superuser'
            USING ERRCODE = 'duplicate_schema', HINT = 'Drop or rename the schema.';
    END IF;
END
$$;

GRANT USAGE ON SCHEMA statsx TO PUBLIC;

-- Views about tables join this with a function of relid, so that a filter on a
-- table's name is applied before any statistics are read.
CREATE VIEW statsx.collectable_tables AS
    SELECT c.oid AS relid, n.nspname AS schemaname, c.relname AS tablename
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'm', 'f')
      AND n.nspname NOT IN ('pg_catalog', 'information_schema', 'statsx')
      AND NOT pg_catalog.pg_is_other_temp_schema(n.oid);
GRANT SELECT ON statsx.collectable_tables TO PUBLIC;

-- Tasks and jobs draw their ids from here.
CREATE SEQUENCE statsx.task_id;

-- Our tables are materialized views, which the library writes as core writes its
-- catalogs.  They are logged like tables, but no publication covers them, so no
-- subscriber halts for lack of them; and pg_repack, whose triggers would miss those
-- writes, passes them over.  Each is defined as the rows that it has, so that a
-- script which refreshes every materialized view loses nothing.
CREATE FUNCTION statsx.present_rows(name text)
RETURNS SETOF record LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'statsx_present_rows';
REVOKE ALL ON FUNCTION statsx.present_rows(text) FROM PUBLIC;
