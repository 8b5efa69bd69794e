\echo Use "ALTER EXTENSION statsx UPDATE TO '1.1'" to load this file. \quit

-- The tables become materialized views, which are logged even where the tables were not.
-- Each old one steps aside, and its successor is filled from it.
DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY['stored_version', 'stored_part', 'table_lock', 'table_window',
                                'declaration', 'task_log', 'job', 'last_attempt', 'seen_changes']
    LOOP
        EXECUTE pg_catalog.format('ALTER TABLE statsx.%1$s RENAME TO old_%1$s;
                                   ALTER INDEX statsx.%1$s_pkey RENAME TO old_%1$s_pkey', name);
    END LOOP;
END
$$;

CREATE FUNCTION statsx.present_rows(name text)
RETURNS SETOF record LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF name = 'stored_version' THEN
        -- A running trial keeps its end.
        RETURN QUERY
            SELECT relid, version, inherited, method, automatic, collected_at, row_count, pages,
                   size_bytes, recipe, horizon, next_xid, own_xid, own_cid, rank, status, ranked_at,
                   canary_until, coalesce(trial.length, 0), coalesce(trial.remaining, 0),
                   first_canary, complete, sample_rows, baseline_filenode, baseline_pages,
                   baseline_inserted, baseline_updated, baseline_deleted, baseline_epoch,
                   0::oid, 0::bigint, checked_at, running, terms, properties, reason
            FROM statsx.old_stored_version LEFT JOIN LATERAL (
                SELECT (extract(epoch FROM canary_until - ranked_at) * 1e6)::bigint,
                       (extract(epoch FROM canary_until - now()) * 1e6)::bigint
                WHERE status = 'l' AND canary_until > now()) AS trial (length, remaining) ON true;
    ELSIF name = 'job' THEN
        RETURN QUERY SELECT *, NULL::text FROM statsx.old_job;
    ELSIF to_regclass('statsx.old_' || name) IS NOT NULL THEN
        RETURN QUERY EXECUTE 'TABLE statsx.old_' || name;
    END IF;
END
$$;
REVOKE ALL ON FUNCTION statsx.present_rows(text) FROM PUBLIC;

CREATE MATERIALIZED VIEW statsx.stored_version USING heap AS
SELECT * FROM statsx.present_rows('stored_version') AS (
    relid oid,
    version bigint,
    inherited boolean,
    method "char",
    automatic boolean,
    collected_at timestamptz,
    row_count float8,
    pages bigint,
    size_bytes bigint,
    spec bigint,
    horizon xid8,
    next_xid xid8,
    own_xid xid,
    own_cid cid,
    rank bigint,
    status "char",
    ranked_at timestamptz,
    canary_until timestamptz,
    canary_length bigint,
    canary_left bigint,
    first_canary boolean,
    complete boolean,
    sample_rows integer,
    baseline_filenode oid,
    baseline_pages bigint,
    baseline_inserted bigint,
    baseline_updated bigint,
    baseline_deleted bigint,
    baseline_epoch timestamptz,
    baseline_side_table oid,
    baseline_side_state bigint,
    checked_at timestamptz,
    running xid[],
    terms bigint[],
    properties text,
    reason text);
CREATE UNIQUE INDEX stored_version_pkey ON statsx.stored_version (relid, version);

CREATE MATERIALIZED VIEW statsx.stored_part USING heap WITH (toast_tuple_target = 8160) AS
SELECT * FROM statsx.present_rows('stored_part') AS (
    relid oid,
    version bigint,
    kind "char",
    key bigint,
    collected_at timestamptz,
    attnums smallint[],
    data bytea)
WITH NO DATA;
ALTER MATERIALIZED VIEW statsx.stored_part
    ALTER data SET STORAGE EXTERNAL, ALTER data SET STATISTICS 0;
REFRESH MATERIALIZED VIEW statsx.stored_part;
CREATE UNIQUE INDEX stored_part_pkey ON statsx.stored_part (relid, version, kind, key);

CREATE MATERIALIZED VIEW statsx.former_name USING heap AS
SELECT * FROM statsx.present_rows('former_name') AS (
    rel regclass,
    schema_name text COLLATE "C",
    table_name text COLLATE "C");
CREATE UNIQUE INDEX former_name_pkey ON statsx.former_name (rel, schema_name, table_name);

CREATE MATERIALIZED VIEW statsx.table_lock USING heap AS
SELECT * FROM statsx.present_rows('table_lock') AS (
    rel regclass,
    locked_at timestamptz);
CREATE UNIQUE INDEX table_lock_pkey ON statsx.table_lock (rel);

CREATE MATERIALIZED VIEW statsx.table_window USING heap AS
SELECT * FROM statsx.present_rows('table_window') AS (
    rel regclass,
    microseconds bigint);
CREATE UNIQUE INDEX table_window_pkey ON statsx.table_window (rel);

CREATE MATERIALIZED VIEW statsx.declaration USING heap AS
SELECT * FROM statsx.present_rows('declaration') AS (
    rel regclass,
    declared_at timestamptz,
    kind "char",
    columns text[] COLLATE "C",
    buckets integer,
    mcv_size integer,
    properties text);
CREATE UNIQUE INDEX declaration_pkey ON statsx.declaration (rel, declared_at, kind, columns);

CREATE MATERIALIZED VIEW statsx.pending_change USING heap AS
SELECT * FROM statsx.present_rows('pending_change') AS (
    relid oid,
    xid bigint,
    kind "char",
    argument bigint,
    noted_at timestamptz);
CREATE UNIQUE INDEX pending_change_pkey ON statsx.pending_change (relid, xid, kind, argument);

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

CREATE MATERIALIZED VIEW statsx.seen_changes USING heap AS
SELECT * FROM statsx.present_rows('seen_changes') AS (
    relid oid,
    checked_at timestamptz,
    changed_rows float8);
CREATE UNIQUE INDEX seen_changes_pkey ON statsx.seen_changes (relid);

GRANT SELECT ON statsx.table_lock, statsx.table_window, statsx.declaration, statsx.job TO PUBLIC;

CREATE OR REPLACE FUNCTION statsx.present_rows(name text)
RETURNS SETOF record LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'statsx_present_rows';

CREATE OR REPLACE VIEW statsx.analyze_jobs AS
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

DROP TABLE statsx.old_stored_version, statsx.old_stored_part, statsx.old_table_lock,
    statsx.old_table_window, statsx.old_declaration, statsx.old_task_log, statsx.old_job,
    statsx.old_last_attempt, statsx.old_seen_changes;

-- The view is replaced in place, since users' own views may depend on it.
ALTER FUNCTION statsx.group_rows RENAME TO old_group_rows;
CREATE FUNCTION statsx.group_rows(relid oid)
RETURNS TABLE (columns text[], ndv bigint, mcv jsonb, update_time timestamptz, declared boolean)
LANGUAGE c STRICT ROWS 1 AS 'MODULE_PATHNAME', 'statsx_group_rows';
CREATE OR REPLACE VIEW statsx.group_statistics AS
    SELECT * FROM statsx.collectable_tables t, LATERAL statsx.group_rows(t.relid);
DROP FUNCTION statsx.old_group_rows;

CREATE OR REPLACE FUNCTION statsx.settings_to_dump()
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

CREATE OR REPLACE FUNCTION statsx.restore_dumped_setting()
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

CREATE OR REPLACE FUNCTION statsx.follow_publications()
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

DROP FUNCTION statsx.explain_estimates(text);
CREATE FUNCTION statsx.explain_estimates(query text, actual boolean DEFAULT false)
RETURNS TABLE (node text, relations text[], estimated_rows float8, stock_rows float8,
               source text, version bigint, collected_at timestamptz, method text,
               corrections text[], actual_rows float8)
LANGUAGE c ROWS 10 AS 'MODULE_PATHNAME', 'statsx_explain_estimates';
COMMENT ON FUNCTION statsx.explain_estimates(text, boolean) IS
    'each row count in a query''s plan, beside stock PostgreSQL''s, and where it came from';

DROP FUNCTION statsx.lock_together(regclass[]);
SELECT statsx.follow_publications();

-- The plans that each statement has had.

CREATE FUNCTION statsx.recorded_plans()
RETURNS TABLE (queryid bigint, query text, planid bigint, plan text, recipe text,
               size_class integer, versions bigint[], first_seen timestamptz,
               last_seen timestamptz, calls bigint, mean_exec_time float8, mean_plan_time float8,
               timeouts bigint, userid oid)
AS 'MODULE_PATHNAME', 'statsx_recorded_plans' LANGUAGE C;

CREATE VIEW statsx.plan_history AS SELECT * FROM statsx.recorded_plans();
COMMENT ON VIEW statsx.plan_history IS 'the plans of each statement, when they were used, and how long they took';
GRANT SELECT ON statsx.plan_history TO PUBLIC;

CREATE FUNCTION statsx.reset_plan_history() RETURNS void
AS 'MODULE_PATHNAME', 'statsx_reset_plan_history' LANGUAGE C;
COMMENT ON FUNCTION statsx.reset_plan_history IS 'empties plan_history and statement_gains';
REVOKE ALL ON FUNCTION statsx.reset_plan_history FROM PUBLIC;

CREATE FUNCTION statsx.measured_gains()
RETURNS TABLE (queryid bigint, query text, calls bigint, stock_mean_time float8, mean_time float8,
               time_saved float8, samples bigint, at_least boolean, userid oid)
AS 'MODULE_PATHNAME', 'statsx_measured_gains' LANGUAGE C;

CREATE VIEW statsx.statement_gains AS SELECT * FROM statsx.measured_gains();
COMMENT ON VIEW statsx.statement_gains IS 'the time of statements that were measured on stock and with statsx';

-- src/store/catalog/pins.h explains the columns.  They hold no values, and are not dumped.
CREATE MATERIALIZED VIEW statsx.statement_pin USING heap AS
SELECT * FROM statsx.present_rows('statement_pin') AS (
    queryid bigint,
    role oid,
    signature oid,
    major_version integer,
    automatic boolean,
    recipe integer,
    as_of timestamptz,
    slow_planid bigint,
    slow_ms float8,
    since timestamptz,
    expires timestamptz,
    tables oid[],
    reason text);
CREATE UNIQUE INDEX statement_pin_pkey ON statsx.statement_pin (queryid, role, signature);

CREATE FUNCTION statsx.pin_statement(queryid bigint, recipe text, expires interval DEFAULT NULL)
RETURNS void AS 'MODULE_PATHNAME', 'statsx_pin_statement' LANGUAGE C;
COMMENT ON FUNCTION statsx.pin_statement IS 'has a statement planned by a recipe: current, previous, stock or custom_plan';

CREATE FUNCTION statsx.unpin_statement(queryid bigint) RETURNS void
AS 'MODULE_PATHNAME', 'statsx_unpin_statement' LANGUAGE C;
COMMENT ON FUNCTION statsx.unpin_statement IS 'removes the pins of a statement, automatic or not';

CREATE FUNCTION statsx.statement_pins()
RETURNS TABLE (queryid bigint, query text, recipe text, automatic boolean, reason text,
               since timestamptz, expires timestamptz, userid oid)
AS 'MODULE_PATHNAME', 'statsx_statement_pins' LANGUAGE C ROWS 10;

CREATE VIEW statsx.pinned_statements AS SELECT * FROM statsx.statement_pins();
COMMENT ON VIEW statsx.pinned_statements IS 'statements that are planned by a recipe, and why';

GRANT SELECT ON statsx.statement_gains, statsx.pinned_statements TO PUBLIC;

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

-- Three functions gain the argument "pending".  Whoever may execute them stays the same.
ALTER FUNCTION statsx.analyze_full RENAME TO old_analyze_full;
ALTER FUNCTION statsx.analyze_sample RENAME TO old_analyze_sample;
ALTER FUNCTION statsx.import_stats RENAME TO old_import_stats;

CREATE FUNCTION statsx.analyze_full(rel regclass, columns text[] DEFAULT NULL,
    async boolean DEFAULT false, force boolean DEFAULT false, pending boolean DEFAULT false)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'statsx_analyze_full';
COMMENT ON FUNCTION statsx.analyze_full IS 'collects statistics from every row of a table';

CREATE FUNCTION statsx.analyze_sample(rel regclass, columns text[] DEFAULT NULL,
    rows bigint DEFAULT NULL, percent float8 DEFAULT NULL, async boolean DEFAULT false,
    pending boolean DEFAULT false)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'statsx_analyze_sample';
COMMENT ON FUNCTION statsx.analyze_sample IS 'collects statistics from a sample of a table';

CREATE FUNCTION statsx.import_stats(rel regclass, stats jsonb, lock boolean DEFAULT true,
                                    pending boolean DEFAULT false)
RETURNS bigint AS 'MODULE_PATHNAME', 'statsx_import_stats' LANGUAGE C;
COMMENT ON FUNCTION statsx.import_stats IS 'stores an exported version, and returns its new number';

DO $$
DECLARE
    name text;
    acl aclitem[];
    item record;
BEGIN
    FOREACH name IN ARRAY ARRAY['analyze_full', 'analyze_sample', 'import_stats'] LOOP
        SELECT proacl INTO acl FROM pg_catalog.pg_proc WHERE oid = ('statsx.old_' || name)::regproc;
        IF acl IS NOT NULL THEN
            EXECUTE pg_catalog.format('REVOKE ALL ON FUNCTION statsx.%s FROM PUBLIC', name);
        END IF;
        FOR item IN SELECT * FROM pg_catalog.aclexplode(acl) LOOP
            EXECUTE pg_catalog.format('GRANT EXECUTE ON FUNCTION statsx.%s TO %s %s', name,
                CASE item.grantee WHEN 0 THEN 'PUBLIC' ELSE item.grantee::regrole::text END,
                CASE WHEN item.is_grantable THEN 'WITH GRANT OPTION' END);
        END LOOP;
        EXECUTE pg_catalog.format('DROP FUNCTION statsx.old_%s', name);
    END LOOP;
END
$$;

CREATE FUNCTION statsx.preview_stats(rel regclass DEFAULT NULL)
RETURNS TABLE (queryid bigint, query text, calls bigint, old_plan text, new_plan text,
               old_cost float8, new_cost float8, userid oid)
AS 'MODULE_PATHNAME', 'statsx_preview_stats' LANGUAGE C ROWS 10;
COMMENT ON FUNCTION statsx.preview_stats IS 'the recorded statements whose plan a pending version or canary would change';

-- The sections of report() that are about statements.

-- The tables that each statement names, for those that the caller may see.
CREATE FUNCTION statsx.recorded_tables() RETURNS TABLE (queryid bigint, userid oid, relid oid)
AS 'MODULE_PATHNAME', 'statsx_recorded_tables' LANGUAGE C;

CREATE FUNCTION statsx.report_duration(ms float8) RETURNS text
LANGUAGE sql STABLE
RETURN CASE WHEN ms >= 7200000 THEN statsx.report_number(ms / 3600000) || ' h'
            WHEN ms >= 120000 THEN statsx.report_number(ms / 60000) || ' min'
            WHEN ms >= 1000 THEN statsx.report_number(ms / 1000) || ' s'
            WHEN ms >= 0 THEN statsx.report_number(ms) || ' ms' END;

CREATE FUNCTION statsx.report_gains(tables oid[]) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        WITH measured AS (
            SELECT *, time_saved >= 0 AS gains, abs(time_saved) AS ms,
                   abs(time_saved) / nullif(max(abs(time_saved)) OVER (), 0) AS size,
                   row_number() OVER (PARTITION BY time_saved >= 0 ORDER BY abs(time_saved) DESC) AS nth
            FROM statsx.statement_gains
            WHERE tables IS NULL OR (queryid, userid) IN (
                SELECT queryid, userid FROM statsx.recorded_tables() WHERE relid = ANY (tables))
        ), lists AS (
            SELECT gains, CASE WHEN gains THEN '<h3>Largest gains</h3>' ELSE '<h3>Largest losses</h3>' END ||
                   statsx.report_table(string_agg(statsx.report_row(
                       format('<svg class="gauge" role="img" viewBox="0 0 100 10">%s</svg> %s',
                              statsx.report_rect(0, 0, 1 + 99 * coalesce(size, 0), 10,
                                                 CASE WHEN gains THEN 'good' ELSE 'poor' END, ''),
                              statsx.report_duration(ms)),
                       statsx.report_number(calls), statsx.report_duration(stock_mean_time),
                       statsx.report_duration(mean_time), statsx.report_number(samples),
                       format('<code>%s</code> <small>%s</small>', statsx.report_text(query, 300), queryid)),
                       '' ORDER BY nth),
                       CASE WHEN gains THEN 'Saved' ELSE 'Lost' END, 'Calls', 'Stock', 'statsx', 'Samples',
                       'Statement') AS html
            FROM measured WHERE nth <= 10 GROUP BY gains
        )
        SELECT format('<p class="total"><span class="%s">%s %s</span> against stock</p>'
                      '<p>%s gained and %s lost. Statements that were measured both ways: %s.</p>'
                      '<div class="gains">%s</div>',
                      CASE WHEN sum(time_saved) >= 0 THEN 'gain' ELSE 'loss' END,
                      statsx.report_duration(abs(sum(time_saved))),
                      CASE WHEN sum(time_saved) >= 0 THEN 'saved' ELSE 'lost' END,
                      statsx.report_duration(sum(greatest(time_saved, 0))),
                      statsx.report_duration(sum(greatest(-time_saved, 0))), count(*),
                      (SELECT string_agg(html, '' ORDER BY gains DESC) FROM lists))
        FROM measured HAVING count(*) > 0);
END $$;

-- Plans are numbered from 0, in the order in which they first appeared.
CREATE FUNCTION statsx.report_plan_name(n bigint) RETURNS text
LANGUAGE sql STABLE RETURN format('<span class="p%s">plan %s</span>', n % 5, chr(65 + n::int));

-- A stretch for each use of a plan, at the height of its mean time on a logarithmic scale.
CREATE FUNCTION statsx.report_time_line(plans bigint[], starts timestamptz[], ends timestamptz[], ms float8[])
RETURNS text LANGUAGE sql STABLE
BEGIN ATOMIC
    WITH uses AS (
        SELECT *, log(greatest(value, 0.001)) AS level
        FROM unnest(plans, starts, ends, ms) AS u (n, since, until, value)
    ), frame AS (
        SELECT min(since) AS first, max(until) AS last, floor(min(level))::int AS bottom,
               floor(max(level))::int + 1 AS top,
               greatest(extract(epoch FROM max(until) - min(since)), 0.001) AS seconds
        FROM uses
    ), stretches AS (
        SELECT format('<path class="stretch p%s" d="M%s %sH%s"><title>plan %s: %s</title></path>', n % 5,
                      round(66 + 924 * extract(epoch FROM since - first) / seconds, 1),
                      (110 - 100 * (level - bottom) / (top - bottom))::numeric(9, 1),
                      round(66.1 + 924 * extract(epoch FROM until - first) / seconds, 1),
                      chr(65 + n::int), statsx.report_duration(value)) AS html
        FROM uses, frame
    ), rules AS (
        SELECT format('<path class="rule" d="M60 %sH996"/>', y) ||
               statsx.report_label(54, y + 3, 'end', statsx.report_duration(10 ^ decade)) AS html
        FROM frame, generate_series(bottom, top) AS decade,
             round(110 - 100.0 * (decade - bottom) / (top - bottom), 1) AS y
    )
    SELECT concat('<svg class="time-line" role="img" viewBox="0 0 1000 130">',
                  (SELECT string_agg(html, '') FROM rules), (SELECT string_agg(html, '') FROM stretches),
                  statsx.report_label(60, 126, 'start', statsx.report_time(first)),
                  statsx.report_label(996, 126, 'end', statsx.report_time(last)), '</svg>')
    FROM frame;
END;

-- Of a statement's plans, the two that it used last are compared and shown.
CREATE FUNCTION statsx.report_plan_changes(tables oid[]) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        WITH uses AS (
            SELECT * FROM statsx.plan_history
            WHERE queryid IS NOT NULL AND mean_exec_time IS NOT NULL AND (tables IS NULL OR (queryid, userid) IN (
                SELECT queryid, userid FROM statsx.recorded_tables() WHERE relid = ANY (tables)))
        ), plans AS (
            SELECT queryid, userid, planid, min(query) AS query, min(plan) AS plan, sum(calls)::float8 AS calls,
                   sum(calls * mean_exec_time) / nullif(sum(calls), 0)::float8 AS ms,
                   row_number() OVER (statement ORDER BY min(first_seen)) - 1 AS n,
                   row_number() OVER (statement ORDER BY max(last_seen) DESC) AS recency
            FROM uses GROUP BY queryid, userid, planid WINDOW statement AS (PARTITION BY queryid, userid)
        ), worst AS (
            SELECT queryid, userid, later.query, (later.ms - earlier.ms) * later.calls AS lost_ms
            FROM plans earlier JOIN plans later USING (queryid, userid)
            WHERE earlier.recency <= 2 AND later.recency <= 2 AND earlier.n < later.n
            ORDER BY lost_ms DESC NULLS LAST, queryid LIMIT 10
        ), charts AS (
            SELECT queryid, userid,
                   statsx.report_time_line(array_agg(n), array_agg(first_seen), array_agg(last_seen),
                                           array_agg(mean_exec_time)) ||
                   statsx.report_table(string_agg(statsx.report_row(
                       statsx.report_plan_name(n), recipe, array_to_string(versions, ', '),
                       statsx.report_time(first_seen), statsx.report_time(last_seen),
                       statsx.report_number(uses.calls), statsx.report_duration(mean_exec_time),
                       statsx.report_number(timeouts)), '' ORDER BY first_seen),
                       'Plan', 'Recipe', 'Versions', 'From', 'To', 'Calls', 'Mean time', 'Timeouts') AS html
            FROM worst JOIN plans USING (queryid, userid) JOIN uses USING (queryid, userid, planid)
            GROUP BY queryid, userid
        ), pairs AS (
            SELECT queryid, userid,
                   string_agg(format('<div>%s, %s<pre>%s</pre></div>', statsx.report_plan_name(n),
                                     statsx.report_duration(ms),
                                     statsx.report_text(coalesce(plan, 'Its text was not kept.'), 20000)),
                              '' ORDER BY n) AS html
            FROM worst JOIN plans USING (queryid, userid) WHERE recency <= 2 GROUP BY queryid, userid
        )
        SELECT string_agg(format('<h3>Statement %s of %s</h3><code>%s</code>%s%s<div class="pair">%s</div>',
                                 queryid, statsx.report_text(pg_get_userbyid(userid)), statsx.report_text(query),
                                 pin.html, charts.html, pairs.html), '' ORDER BY lost_ms DESC NULLS LAST, queryid)
        FROM worst JOIN charts USING (queryid, userid) JOIN pairs USING (queryid, userid)
        LEFT JOIN LATERAL (
            SELECT format('<p><span>Pinned to %s</span> since %s: %s</p>', recipe, statsx.report_time(since),
                          statsx.report_text(reason)) AS html
            FROM statsx.pinned_statements p WHERE p.queryid = worst.queryid AND (NOT automatic OR p.userid = worst.userid)
            ORDER BY automatic LIMIT 1) AS pin ON true);
END $$;

CREATE OR REPLACE FUNCTION statsx.report_history(tables oid[]) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN statsx.report_table(string_agg(statsx.report_row(
               statsx.report_name(schemaname, tablename), version::text,
               format('<span class="%s">%s</span>', state, lower(state)), lower(type),
               statsx.report_time(collected_at), statsx.report_number(row_count), pg_size_pretty(size_bytes),
               CASE WHEN canary_until = 'infinity' THEN 'waits until it can be used'
                    WHEN state = 'CANARY' THEN 'until ' || statsx.report_time(canary_until)
                    ELSE statsx.report_text(reason) END), '' ORDER BY version DESC),
               'Table', 'Version', 'State', 'Method', 'Collected', 'Rows', 'Size', 'Remark')
    FROM (SELECT * FROM statsx.versions WHERE tables IS NULL OR relid = ANY (tables)
          ORDER BY version DESC LIMIT 200) AS newest;
END $$;

CREATE OR REPLACE FUNCTION statsx.report_style() RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN $css$
:root { color-scheme: light dark; --stable: #2878c8; --canary: #d98200; --bad: #d1383d; --line: #8884 }
body { font: 14px/1.45 system-ui, sans-serif; max-width: 1080px; margin: 24px auto; padding: 0 20px }
h1 { font-size: 22px; margin: 0 } h3 { font-size: 14px; margin: 16px 0 2px } p { margin: 4px 0 }
h2 { font-size: 17px; margin: 26px 0 8px; padding-bottom: 4px; border-bottom: 1px solid var(--line) }
small, figcaption, th { font-size: 12px; font-weight: normal; opacity: .75 }
section { overflow-x: auto } code { font-size: 12px; overflow-wrap: anywhere }
table { border-collapse: collapse; width: 100%; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: 4px 14px 4px 0; white-space: nowrap }
td { border-top: 1px solid var(--line) } td:last-child, td:has(+ td > code) { white-space: normal }
.grid { display: grid; grid-template-columns: repeat(auto-fill, minmax(280px, 1fr)); gap: 14px 30px }
figure { margin: 6px 0 0 } figcaption { margin-bottom: 4px; overflow-wrap: anywhere }
text { font-size: 10px; fill: currentColor } .axis { fill: none; stroke: #888 }
polyline { fill: none; stroke: currentColor; stroke-width: 1.5 } circle { fill: currentColor }
.STABLE { color: var(--stable) } .CANARY { color: var(--canary) } .REJECTED { color: var(--bad) }
span { font-weight: 600 } span.RETIRED { font-weight: normal } p span + span { margin-left: 16px }
.gauge { width: 100px } .track { fill: var(--line) } .good { fill: #2e9e5b } .poor { fill: var(--bad) }
.bar { fill: var(--stable) } .plan0 { fill: #2e9e5b66 } .plan1 { fill: #9467bd66 }
.plan2 { fill: #17becf66 } .plan3 { fill: #e377c266 } .plan4 { fill: #8c564b66 }
.total { font-size: 20px } .gain { color: #2e9e5b } .loss { color: var(--bad) } .PENDING { color: #9467bd }
.gains table { table-layout: fixed } .gains th { width: 70px } .gains th:first-child { width: 170px }
.gains th:last-child { width: 50% } .gains td:has(+ td > code) { white-space: nowrap }
.time-line { display: block; margin-top: 8px; min-width: 640px } .rule { stroke: var(--line) }
.stretch { stroke: currentColor; stroke-width: 6; stroke-linecap: round }
.p0 { color: #2e9e5b } .p1 { color: #9467bd } .p2 { color: #17a2b3 } .p3 { color: #d660b0 } .p4 { color: #a86a5b }
.pair { display: grid; grid-template-columns: repeat(2, minmax(0, 1fr)); gap: 20px; margin: 10px 0 24px }
pre { font-size: 11px; margin: 4px 0; padding: 8px; overflow-x: auto; background: #8881 }
$css$;

CREATE OR REPLACE FUNCTION statsx.report(rel regclass DEFAULT NULL) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    title text := statsx.report_text('Planner statistics of ' || coalesce(rel::text, current_database()));
    tables oid[];
BEGIN
    IF rel IS NOT NULL THEN
        -- Raises the error for what is no table.
        PERFORM FROM statsx.column_bars(rel);
        WITH RECURSIVE tree (relid) AS (
            SELECT rel::oid UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = relid)
        SELECT array_agg(relid) INTO tables FROM tree;
    END IF;
    RETURN concat(
        E'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n',
        E'<meta name="viewport" content="width=device-width, initial-scale=1">\n',
        '<title>', title, E'</title>\n<style>', statsx.report_style(), E'</style></head>\n<body><h1>', title,
        '</h1><small>statsx, ', statsx.report_time(now()), ' ', statsx.report_text(to_char(now(), 'TZ')),
        E'</small>\n',
        statsx.report_section('Gains and losses', 'where stock''s plan was measured too',
                              statsx.report_gains(tables)),
        statsx.report_section('Plan changes', '10 statements, most time lost first',
                              statsx.report_plan_changes(tables)),
        statsx.report_section('Canary against stable', 'the 20 statements that lost most time',
                              statsx.report_canaries(tables)),
        statsx.report_section('Health', 'the 200 least healthy tables', statsx.report_health(tables)),
        statsx.report_section('History', 'the 200 newest versions', statsx.report_history(tables)),
        statsx.report_section('Histograms',
                              concat('the first 60 columns', CASE WHEN rel IS NULL THEN ' of the 20 largest tables' END),
                              statsx.report_histograms(rel)),
        statsx.report_section('Misestimates', 'the 20 worst', statsx.report_misestimates(tables)),
        statsx.report_section('Advice', 'the 20 most useful steps', statsx.report_advice(tables)),
        '</body></html>');
END $$;
COMMENT ON FUNCTION statsx.report IS 'gains, plan changes, canaries, health, history and histograms as one HTML page';

-- Any change to a schema drops all cached plans, which were made on stock statistics until now.
GRANT USAGE ON SCHEMA statsx TO PUBLIC;
