-- The sections of report() that are about statements.  56-report.sql has their conventions.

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
