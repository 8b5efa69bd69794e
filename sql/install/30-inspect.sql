-- Looking at statistics.  The *_rows functions serve the views, and return only
-- what the calling role may see.  Their low cost and row count keep a view over
-- many tables from being compiled just in time.

CREATE FUNCTION statsx.show_stats(rel regclass)
RETURNS TABLE (column_name text, data_size bigint, distinct_values_count bigint,
    nulls_count bigint, row_count bigint, low_value text, high_value text)
LANGUAGE c ROWS 20 AS 'MODULE_PATHNAME', 'statsx_show_stats';
COMMENT ON FUNCTION statsx.show_stats IS 'a table''s statistics, one row per column';

CREATE FUNCTION statsx.version_rows(relid oid)
RETURNS TABLE (version bigint, state text, type text, collected_at timestamptz,
    canary_until timestamptz, row_count bigint, size_bytes bigint, reason text)
LANGUAGE c STRICT ROWS 3 AS 'MODULE_PATHNAME', 'statsx_version_rows';

CREATE VIEW statsx.versions AS
    SELECT * FROM statsx.collectable_tables t, LATERAL statsx.version_rows(t.relid);

CREATE FUNCTION statsx.column_rows(relid oid)
RETURNS TABLE (attname name, row_count bigint, data_size bigint, ndv bigint, null_count bigint,
    min text, max text, update_time timestamptz)
LANGUAGE c STRICT ROWS 10 AS 'MODULE_PATHNAME', 'statsx_column_rows';

CREATE VIEW statsx.column_statistics AS
    SELECT * FROM statsx.collectable_tables t, LATERAL statsx.column_rows(t.relid);

CREATE FUNCTION statsx.histogram_meta_rows(relid oid)
RETURNS TABLE (attname name, type text, update_time timestamptz, properties jsonb)
LANGUAGE c STRICT ROWS 1 AS 'MODULE_PATHNAME', 'statsx_histogram_meta_rows';

CREATE VIEW statsx.histogram_meta AS
    SELECT * FROM statsx.collectable_tables t, LATERAL statsx.histogram_meta_rows(t.relid);

CREATE FUNCTION statsx.histogram_rows(relid oid)
RETURNS TABLE (attname name, buckets jsonb, mcv jsonb, update_time timestamptz)
LANGUAGE c STRICT ROWS 1 AS 'MODULE_PATHNAME', 'statsx_histogram_rows';

CREATE VIEW statsx.histogram_statistics AS
    SELECT * FROM statsx.collectable_tables t, LATERAL statsx.histogram_rows(t.relid);

CREATE FUNCTION statsx.group_rows(relid oid)
RETURNS TABLE (columns text[], ndv bigint, mcv jsonb, update_time timestamptz, declared boolean)
LANGUAGE c STRICT ROWS 1 AS 'MODULE_PATHNAME', 'statsx_group_rows';

CREATE VIEW statsx.group_statistics AS
    SELECT * FROM statsx.collectable_tables t, LATERAL statsx.group_rows(t.relid);

GRANT SELECT ON statsx.versions, statsx.column_statistics, statsx.histogram_meta,
    statsx.histogram_statistics, statsx.group_statistics TO PUBLIC;
