-- report(): one HTML page.  It reads the views with the caller's rights, so it shows nothing that
-- they would hide.  Each section takes the tables to cover, NULL for all, and is NULL if empty.
-- They are in PL/pgSQL because some of the views are created after them.

CREATE FUNCTION statsx.report_canaries(tables oid[]) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        WITH by_table AS (
            SELECT relid, schemaname, tablename, queryid, min(query) AS query,
                   sum(calls) FILTER (WHERE arm = 'CANARY') *
                       (max(mean_exec_time) FILTER (WHERE arm = 'CANARY') -
                        max(mean_exec_time) FILTER (WHERE arm = 'STABLE')) AS lost_ms,
                   string_agg(format('<span class="%s">%s</span> %s calls, %s errors, %s ms', arm, lower(arm),
                                     statsx.report_number(calls), errors,
                                     statsx.report_number(mean_exec_time)), ' ' ORDER BY arm DESC) AS summary
            FROM statsx.canary_statements WHERE tables IS NULL OR relid = ANY (tables)
            GROUP BY 1, 2, 3, 4
        ), worst AS (
            SELECT * FROM (SELECT DISTINCT ON (queryid) * FROM by_table ORDER BY queryid, relid) AS once
            ORDER BY lost_ms DESC NULLS LAST, queryid LIMIT 20
        )
        SELECT string_agg(format('<h3>%s, statement %s</h3><code>%s</code><p>%s</p><div class="grid">%s%s</div>',
                                 statsx.report_name(schemaname, tablename), queryid, statsx.report_text(query),
                                 summary, timeline.html, statsx.report_plans(relid, queryid)),
                          '' ORDER BY lost_ms DESC NULLS LAST, queryid)
        FROM worst, LATERAL (
            SELECT statsx.report_lines('Execution time, ms', array_agg(arm), array_agg(period_start),
                                       array_agg(mean_exec_time)) ||
                   statsx.report_lines('Planning time, ms', array_agg(arm), array_agg(period_start),
                                       array_agg(mean_plan_time)) AS html
            FROM statsx.canary_timeline t WHERE (t.relid, t.queryid) = (worst.relid, worst.queryid)
        ) AS timeline);
END $$;

CREATE FUNCTION statsx.report_health(tables oid[]) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN statsx.report_table(string_agg(statsx.report_row(
               statsx.report_name(schemaname, tablename),
               CASE WHEN health IS NOT NULL THEN format(
                   '<svg class="gauge" role="img" viewBox="0 0 100 10">%s%s</svg> %s%%',
                   statsx.report_rect(0, 0, 100, 10, 'track', ''),
                   statsx.report_rect(0, 0, 100 * health, 10,
                                      CASE WHEN health < current_setting('statsx.auto_collect_ratio')::float8
                                           THEN 'poor' ELSE 'good' END, ''),
                   round(100 * health)) END,
               statsx.report_number(row_count), statsx.report_number(modified_rows), lower(type),
               statsx.report_time(update_time), statsx.report_text(nullif(canary_window, '0')::text),
               CASE WHEN locked THEN 'locked' END), '' ORDER BY health, schemaname, tablename),
               'Table', 'Health', 'Rows', 'Changed', 'Method', 'Collected', 'Canary window', 'Lock')
    FROM (SELECT * FROM statsx.stats_meta WHERE tables IS NULL OR relid = ANY (tables)
          ORDER BY health, schemaname, tablename LIMIT 200) AS meta;
END $$;

CREATE FUNCTION statsx.report_history(tables oid[]) RETURNS text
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

CREATE FUNCTION statsx.report_advice(tables oid[]) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN statsx.report_table(string_agg(statsx.report_row(
               statsx.report_name(schemaname, tablename), statsx.report_text(reason),
               '<code>' || statsx.report_text(command) || '</code>'), ''),
               'Table', 'Reason', 'Command')
    FROM (SELECT * FROM statsx.advise() WHERE tables IS NULL OR relid = ANY (tables) LIMIT 20) AS advice;
END $$;

CREATE FUNCTION statsx.report_misestimates(tables oid[]) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN statsx.report_table(string_agg(statsx.report_row(
               statsx.report_name(schemaname, tablename), statsx.report_text(array_to_string(columns, ', ')),
               queryid::text, statsx.report_number(estimated_rows), statsx.report_number(actual_rows),
               statsx.report_number(q_error), statsx.report_number(calls)), '' ORDER BY q_error DESC),
               'Table', 'Columns', 'Statement', 'Estimated', 'Actual', 'Factor', 'Calls')
    FROM (SELECT * FROM statsx.misestimates WHERE tables IS NULL OR relid = ANY (tables)
          ORDER BY q_error DESC LIMIT 20) AS worst;
END $$;

-- Of the one table, or else of the largest that are no partitions.
CREATE FUNCTION statsx.report_histograms(rel regclass) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN string_agg('<h3>' || statsx.report_name(schemaname, tablename) || '</h3>' ||
                      statsx.report_columns(relid), '' ORDER BY row_count DESC, relid)
    FROM (SELECT v.relid, v.schemaname, v.tablename, max(v.row_count) AS row_count
          FROM statsx.versions v JOIN pg_class c ON c.oid = v.relid
          WHERE v.state IN ('STABLE', 'CANARY') AND coalesce(v.relid = rel, NOT c.relispartition)
          GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1 LIMIT 20) AS largest;
END $$;

CREATE FUNCTION statsx.report_section(title text, scope text, html text) RETURNS text
LANGUAGE sql STABLE
RETURN format(E'<section><h2>%s <small>%s</small></h2>\n%s</section>\n', statsx.report_text(title),
              statsx.report_text(scope), coalesce(html, '<p>Nothing to show.</p>'));

CREATE FUNCTION statsx.report_style() RETURNS text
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

CREATE FUNCTION statsx.report(rel regclass DEFAULT NULL) RETURNS text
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
