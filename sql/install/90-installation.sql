-- A subscriber needs every table that is published, and dumped_setting is a real
-- one.  It holds no rows, so it can be unlogged while a publication would cover it.
-- It is logged otherwise, since pg_dump leaves out unlogged tables on a standby.
-- Nobody waits for a running dump: the worker calls this again.
CREATE FUNCTION statsx.follow_publications()
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    carrier regclass := 'statsx.dumped_setting';
    covered boolean := EXISTS (SELECT FROM pg_publication WHERE puballtables)
        OR EXISTS (SELECT FROM pg_publication_namespace WHERE pnnspid = 'statsx'::regnamespace);
BEGIN
    IF covered = (SELECT relpersistence = 'u' FROM pg_class WHERE oid = carrier)
        OR EXISTS (SELECT FROM pg_publication_rel WHERE prrelid = carrier)
    THEN
        RETURN;
    END IF;
    LOCK statsx.dumped_setting NOWAIT;
    IF covered THEN
        ALTER TABLE statsx.dumped_setting SET UNLOGGED;
    ELSE
        ALTER TABLE statsx.dumped_setting SET LOGGED;
    END IF;
EXCEPTION WHEN lock_not_available THEN
    RETURN;
END
$$;
REVOKE ALL ON FUNCTION statsx.follow_publications() FROM PUBLIC;

SELECT statsx.follow_publications();

CREATE FUNCTION statsx.warn_unless_preloaded()
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'statsx_warn_unless_preloaded';
SELECT statsx.warn_unless_preloaded();
DROP FUNCTION statsx.warn_unless_preloaded();
