-- What automatic collection remembers between checks.  None of it is dumped.

-- StatsxLastAttempt in src/worker/schedule/last_attempt.h explains the columns.
CREATE MATERIALIZED VIEW statsx.last_attempt USING heap AS
SELECT * FROM statsx.present_rows('last_attempt') AS (
    job_id bigint,
    relid oid,
    started_at timestamptz,
    ended_at timestamptz,
    failures integer,
    succeeded_at timestamptz,
    baseline_filenode oid,
    baseline_pages bigint,
    baseline_inserted bigint,
    baseline_updated bigint,
    baseline_deleted bigint,
    baseline_epoch timestamptz);
CREATE UNIQUE INDEX last_attempt_pkey ON statsx.last_attempt (job_id, relid);

-- The rows that had changed since a version's checked_at, for when the counters are lost.
CREATE MATERIALIZED VIEW statsx.seen_changes USING heap AS
SELECT * FROM statsx.present_rows('seen_changes') AS (
    relid oid,
    checked_at timestamptz,
    changed_rows float8);
CREATE UNIQUE INDEX seen_changes_pkey ON statsx.seen_changes (relid);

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
