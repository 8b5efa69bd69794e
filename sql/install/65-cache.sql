-- The cache in shared memory.

CREATE FUNCTION statsx.shared_cache_rows()
RETURNS TABLE (size_bytes bigint, used_bytes bigint, items bigint, hits bigint, misses bigint,
    evictions bigint, overflows bigint)
LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'statsx_shared_cache_rows';

CREATE VIEW statsx.shared_cache AS
    SELECT size_bytes, used_bytes, items, hits, misses,
           hits::float8 / nullif(hits + misses, 0) AS hit_rate, evictions, overflows
    FROM statsx.shared_cache_rows();
COMMENT ON VIEW statsx.shared_cache IS 'use of the shared cache of statistics, by all databases since the server started';
GRANT SELECT ON statsx.shared_cache TO PUBLIC;
