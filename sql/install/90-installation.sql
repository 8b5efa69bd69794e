-- Waits for one table at a time while it holds none of the others, and so cannot
-- deadlock with a collection or a parallel restore, whatever order those use.
CREATE FUNCTION statsx.lock_together(tables regclass[])
RETURNS void LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    busy regclass := tables[1];
    waiting boolean;
BEGIN
    LOOP
        BEGIN
            waiting := true;
            EXECUTE format('LOCK %s', busy);
            waiting := false;
            FOREACH busy IN ARRAY tables LOOP
                EXECUTE format('LOCK %s NOWAIT', busy);
            END LOOP;
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            IF waiting THEN
                RAISE; -- lock_timeout
            END IF;
        END;
    END LOOP;
END
$$;
REVOKE ALL ON FUNCTION statsx.lock_together(regclass[]) FROM PUBLIC;

-- A publication FOR ALL TABLES would send our rows, users' data among them, to
-- a subscriber that has no tables for them and so halts.  Unlogged tables are
-- never published.  CREATE, ALTER and DROP PUBLICATION call this too.
CREATE FUNCTION statsx.follow_publications()
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    covered boolean := EXISTS (SELECT FROM pg_publication WHERE puballtables)
        OR EXISTS (SELECT FROM pg_publication_namespace WHERE pnnspid = 'statsx'::regnamespace);
    own_tables regclass[];
    own_table regclass;
BEGIN
    SELECT array_agg(c.oid ORDER BY c.oid) INTO own_tables
    FROM pg_class c
        JOIN pg_depend d ON d.classid = c.tableoid AND d.objid = c.oid AND d.deptype = 'e'
        JOIN pg_extension e ON e.tableoid = d.refclassid AND e.oid = d.refobjid
    WHERE e.extname = 'statsx' AND c.relkind = 'r' AND (c.relpersistence = 'u') <> covered;
    IF own_tables IS NULL THEN
        RETURN;
    END IF;
    PERFORM statsx.lock_together(own_tables);
    FOREACH own_table IN ARRAY own_tables LOOP
        EXECUTE format('ALTER TABLE %s SET %s', own_table,
                       CASE WHEN covered THEN 'UNLOGGED' ELSE 'LOGGED' END);
    END LOOP;
    IF covered THEN
        RAISE WARNING 'statsx''s tables are unlogged while a publication covers them'
            USING DETAIL = 'A crash or a failover loses its versions, tasks, jobs, windows, locks, '
                           'histogram sizes and groups, and standbys plan with stock statistics.',
                  HINT = 'To avoid that, publish FOR TABLES IN SCHEMA, and leave out statsx.';
    END IF;
END
$$;
REVOKE ALL ON FUNCTION statsx.follow_publications() FROM PUBLIC;

SELECT statsx.follow_publications();

CREATE FUNCTION statsx.warn_unless_preloaded()
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'statsx_warn_unless_preloaded';
SELECT statsx.warn_unless_preloaded();
DROP FUNCTION statsx.warn_unless_preloaded();
