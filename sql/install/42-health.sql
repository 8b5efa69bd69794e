-- What automatic collection remembers between checks.  None of it is dumped.

-- StatsxPace in src/worker/pace.h explains the columns.
CREATE TABLE statsx.last_attempt (
    job_id bigint,
    relid oid,
    started_at timestamptz NOT NULL,
    ended_at timestamptz NOT NULL,
    failures integer NOT NULL,
    succeeded_at timestamptz NOT NULL,
    baseline_filenode oid NOT NULL,
    baseline_pages bigint NOT NULL,
    baseline_inserted bigint NOT NULL,
    baseline_updated bigint NOT NULL,
    baseline_deleted bigint NOT NULL,
    baseline_epoch timestamptz NOT NULL,
    PRIMARY KEY (job_id, relid)
) USING heap;

-- The rows that had changed since a version's checked_at, for when the counters are lost.
CREATE TABLE statsx.seen_changes (
    relid oid PRIMARY KEY,
    checked_at timestamptz NOT NULL,
    changed_rows float8 NOT NULL
) USING heap;

CREATE FUNCTION statsx.meta_of(
    relid oid,
    OUT columns text[], OUT type text, OUT update_time timestamptz, OUT properties jsonb,
    OUT health float8, OUT row_count bigint, OUT modified_rows bigint, OUT locked boolean,
    OUT canary_window interval)
RETURNS SETOF record LANGUAGE c STRICT ROWS 1 AS 'MODULE_PATHNAME', 'statsx_sql_meta_of';

CREATE VIEW statsx.stats_meta AS
    SELECT t.*, m.* FROM statsx.collectable_tables t, statsx.meta_of(t.relid) m;
GRANT SELECT ON statsx.stats_meta TO PUBLIC;
COMMENT ON VIEW statsx.stats_meta IS 'the newest statistics of each table, and their health';
