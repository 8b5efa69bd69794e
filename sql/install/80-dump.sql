-- What pg_dump saves: windows, locks, histogram sizes, groups and jobs.
--
-- Their own tables will not do.  No dump can restore those, and a regclass
-- that names a table which the dump left out would fail every row.
-- So the dump takes its rows from a function, and the restore puts them into a
-- table that stays empty: its trigger applies each with the restorer's rights.

CREATE TABLE statsx.dumped_setting (rel text, kind text, setting jsonb) USING heap;
GRANT SELECT, INSERT ON statsx.dumped_setting TO PUBLIC;

CREATE FUNCTION statsx.settings_to_dump()
RETURNS TABLE (rel text, kind text, setting jsonb)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT s.rel::text, s.kind,
           jsonb_strip_nulls(s.setting - '{rel, kind, declared_at, refusal}'::text[])
    FROM (SELECT w.rel, 'window', to_jsonb(w), NULL::timestamptz, NULL::bigint
          FROM statsx.table_window w
          UNION ALL
          SELECT l.rel, 'lock', '{}', NULL, NULL
          FROM statsx.table_lock l
          UNION ALL
          SELECT d.rel,
                 CASE d.kind WHEN 'h' THEN 'histogram' WHEN 'g' THEN 'group' ELSE 'dropped group' END,
                 to_jsonb(d), d.declared_at, NULL
          FROM statsx.declaration d
          UNION ALL
          SELECT j.rel, 'job', to_jsonb(j), NULL, j.id
          FROM statsx.job j) AS s (rel, kind, setting, declared_at, id)
        LEFT JOIN pg_class c ON c.oid = s.rel::oid
    WHERE s.rel IS NULL OR (c.relpersistence <> 't' AND has_table_privilege(c.oid, 'SELECT'))
    ORDER BY s.id, s.rel::text COLLATE "C", s.declared_at, s.kind
$$;

SELECT pg_catalog.pg_extension_config_dump('statsx.dumped_setting',
    'WHERE false UNION ALL SELECT * FROM statsx.settings_to_dump()');

CREATE FUNCTION statsx.restore_setting(rel regclass, kind text, setting jsonb)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'statsx_restore_setting';

CREATE FUNCTION statsx.restore_dumped_setting()
RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM statsx.restore_setting(NEW.rel::regclass, NEW.kind, NEW.setting);
    RETURN NULL;
EXCEPTION WHEN undefined_table OR undefined_column OR invalid_schema_name OR wrong_object_type
        OR insufficient_privilege OR duplicate_object OR data_exception OR feature_not_supported
        OR program_limit_exceeded THEN
    RAISE WARNING 'statsx does not restore a %: %', NEW.kind, SQLERRM;
    RETURN NULL;
END
$$;

CREATE TRIGGER restore BEFORE INSERT ON statsx.dumped_setting
    FOR EACH ROW EXECUTE FUNCTION statsx.restore_dumped_setting();
ALTER TABLE statsx.dumped_setting ENABLE ALWAYS TRIGGER restore;

-- A dump would set the comment again, which only the extension's owner may.
COMMENT ON EXTENSION statsx IS NULL;
