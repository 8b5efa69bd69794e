-- Tasks.  A reason can quote a table's values, so the log itself is private.

-- src/queue/task_log.c explains the rows, and StatsxTask in src/queue/task.h the columns.
CREATE MATERIALIZED VIEW statsx.task_log USING heap AS
SELECT * FROM statsx.present_rows('task_log') AS (
    id bigint,
    provisional boolean,
    relid oid,
    creator oid,
    job_id bigint,
    columns bytea,
    method "char",
    cause "char",
    state "char",
    progress float4,
    rows_scanned bigint,
    start_time timestamptz,
    logged_at timestamptz,
    properties text,
    sqlstate integer,
    reason text);
CREATE UNIQUE INDEX task_log_pkey ON statsx.task_log (id, provisional);
ALTER MATERIALIZED VIEW statsx.task_log ALTER reason SET STATISTICS 0;

CREATE FUNCTION statsx.task_rows(
    OUT relid oid, OUT id bigint, OUT job_id bigint, OUT columns text[], OUT type text,
    OUT schedule text, OUT cause text, OUT status text, OUT progress float8,
    OUT rows_scanned bigint, OUT start_time timestamptz, OUT end_time timestamptz,
    OUT properties jsonb, OUT reason text)
RETURNS SETOF record LANGUAGE c AS 'MODULE_PATHNAME', 'statsx_sql_task_rows';

-- A task outlives its table, and then has no names.
CREATE VIEW statsx.analyze_status AS
    SELECT t.relid, n.nspname AS schemaname, c.relname AS tablename, t.id, t.job_id, t.columns,
           t.type, t.schedule, t.cause, t.status, t.progress, t.rows_scanned, t.start_time,
           t.end_time, t.properties, t.reason
    FROM statsx.task_rows() t
        LEFT JOIN pg_catalog.pg_class c ON c.oid = t.relid
        LEFT JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace;
GRANT SELECT ON statsx.analyze_status TO PUBLIC;
COMMENT ON VIEW statsx.analyze_status IS 'collections that are pending, running or recently over';

CREATE FUNCTION statsx.kill_analyze(id bigint)
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'statsx_sql_kill_analyze';
COMMENT ON FUNCTION statsx.kill_analyze IS 'cancels a task, or the tasks of a job';
