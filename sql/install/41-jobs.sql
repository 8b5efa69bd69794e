-- Jobs.  They are public, since any role may dump them.  -1 stands for a property not given.
CREATE MATERIALIZED VIEW statsx.job USING heap AS
SELECT * FROM statsx.present_rows('job') AS (
    id bigint,
    rel regclass,
    schema_name text,
    columns text[],
    method "char",
    exclude_pattern text,
    cron text,
    creator text,
    collect_ratio float8,
    interval_seconds float8,
    sample_rows bigint,
    max_full_bytes bigint,
    refusal text);
CREATE UNIQUE INDEX job_pkey ON statsx.job (id);
CREATE INDEX job_rel ON statsx.job (rel, id);
GRANT SELECT ON statsx.job TO PUBLIC;

CREATE FUNCTION statsx.create_analyze_job(
    rel regclass DEFAULT NULL, columns text[] DEFAULT NULL, schema_name text DEFAULT NULL,
    whole_database boolean DEFAULT false, method text DEFAULT 'sample',
    exclude_pattern text DEFAULT NULL, collect_ratio float8 DEFAULT NULL,
    collect_interval interval DEFAULT NULL, sample_rows bigint DEFAULT NULL,
    max_full_size text DEFAULT NULL, cron text DEFAULT NULL)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'statsx_sql_create_analyze_job';
COMMENT ON FUNCTION statsx.create_analyze_job IS
    'keeps a table, a schema or the database collected by rules of its own';

CREATE FUNCTION statsx.drop_analyze_job(id bigint)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'statsx_sql_drop_analyze_job';
COMMENT ON FUNCTION statsx.drop_analyze_job IS 'removes a job and its pg_cron entry';

CREATE FUNCTION statsx.run_analyze_job(id bigint)
RETURNS integer LANGUAGE c AS 'MODULE_PATHNAME', 'statsx_sql_run_analyze_job';
COMMENT ON FUNCTION statsx.run_analyze_job IS 'queues the due tables of a job, and counts them';

CREATE FUNCTION statsx.visible_jobs(OUT id bigint, OUT last_work_time timestamptz, OUT obstacle text)
RETURNS SETOF record LANGUAGE c AS 'MODULE_PATHNAME', 'statsx_sql_visible_jobs';

-- A job has the status of its running task, else of a pending one, else of its latest.
CREATE VIEW statsx.analyze_jobs AS
    SELECT j.rel::oid AS relid, coalesce(t.schemaname, j.schema_name::name) AS schemaname,
           t.tablename, j.id, j.columns,
           CASE j.method WHEN 'f' THEN 'FULL' ELSE 'SAMPLE' END AS type,
           'SCHEDULE' AS schedule, j.cron,
           pg_catalog.jsonb_strip_nulls(pg_catalog.jsonb_build_object(
               'exclude_pattern', j.exclude_pattern,
               'collect_ratio', nullif(j.collect_ratio, -1),
               'collect_interval', pg_catalog.justify_hours(
                   pg_catalog.make_interval(secs => nullif(j.interval_seconds, -1))),
               'sample_rows', nullif(j.sample_rows, -1),
               'max_full_size', pg_catalog.pg_size_pretty(nullif(j.max_full_bytes, -1))))
               AS properties,
           coalesce(latest.status, CASE WHEN v.last_work_time IS NULL THEN 'PENDING' ELSE 'SUCCESS' END)
               AS status,
           v.last_work_time, coalesce(v.obstacle, latest.reason) AS reason
    FROM statsx.visible_jobs() v
        JOIN statsx.job j ON j.id = v.id
        LEFT JOIN statsx.collectable_tables t ON t.relid = j.rel::oid
        LEFT JOIN (SELECT DISTINCT ON (job_id) job_id, status, reason
                   FROM statsx.task_rows()
                   ORDER BY job_id, status = 'RUNNING' DESC, end_time DESC) latest
            ON latest.job_id = j.id;
GRANT SELECT ON statsx.analyze_jobs TO PUBLIC;
COMMENT ON VIEW statsx.analyze_jobs IS 'standing jobs';
