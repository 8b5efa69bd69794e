-- Earlier versions: restoring, locking, comparing and moving them.

CREATE FUNCTION statsx.restore_stats(rel regclass, version bigint DEFAULT NULL,
                                     as_of timestamptz DEFAULT NULL, lock boolean DEFAULT true)
RETURNS bigint AS 'MODULE_PATHNAME', 'statsx_restore_stats' LANGUAGE C;
COMMENT ON FUNCTION statsx.restore_stats IS 'puts an earlier version in force, and returns its number';

CREATE FUNCTION statsx.lock_stats(rel regclass) RETURNS void
AS 'MODULE_PATHNAME', 'statsx_lock_stats' LANGUAGE C;
COMMENT ON FUNCTION statsx.lock_stats IS 'keeps the version in force from being replaced';

CREATE FUNCTION statsx.unlock_stats(rel regclass) RETURNS void
AS 'MODULE_PATHNAME', 'statsx_unlock_stats' LANGUAGE C;
COMMENT ON FUNCTION statsx.unlock_stats IS 'lets the table be collected again';

CREATE FUNCTION statsx.version_differences(rel regclass, from_version bigint, to_version bigint)
RETURNS TABLE (attname text, statistic text, old_value text, new_value text, change float8)
AS 'MODULE_PATHNAME', 'statsx_version_differences' LANGUAGE C ROWS 50;

CREATE FUNCTION statsx.diff_stats(rel regclass, from_version bigint DEFAULT NULL,
                                  to_version bigint DEFAULT NULL)
RETURNS TABLE (attname text, statistic text, old_value text, new_value text, change float8)
LANGUAGE sql ROWS 50
BEGIN ATOMIC
    SELECT * FROM statsx.version_differences(rel, from_version, to_version) AS d
    ORDER BY d.change DESC, d.attname COLLATE "C" NULLS FIRST, d.statistic COLLATE "C";
END;
COMMENT ON FUNCTION statsx.diff_stats IS 'what differs between two versions, largest change first';

CREATE FUNCTION statsx.export_stats(rel regclass, version bigint DEFAULT NULL,
                                    row_sample boolean DEFAULT true)
RETURNS jsonb AS 'MODULE_PATHNAME', 'statsx_export_stats' LANGUAGE C;
COMMENT ON FUNCTION statsx.export_stats IS 'a version as a document for import_stats()';

CREATE FUNCTION statsx.import_stats(rel regclass, stats jsonb, lock boolean DEFAULT true,
                                    pending boolean DEFAULT false)
RETURNS bigint AS 'MODULE_PATHNAME', 'statsx_import_stats' LANGUAGE C;
COMMENT ON FUNCTION statsx.import_stats IS 'stores an exported version, and returns its new number';
