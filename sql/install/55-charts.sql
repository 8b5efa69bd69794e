-- The pieces of HTML and SVG that report() is made of.  Whatever is not a number goes through
-- report_text(); arguments named html have been through it already.

CREATE FUNCTION statsx.report_text(value text, longest int DEFAULT 2000) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN replace(replace(replace(replace(replace(
           coalesce(CASE WHEN length(value) > longest THEN left(value, longest - 3) || '...'
                         ELSE value END, ''),
           '&', '&amp;'), '<', '&lt;'), '>', '&gt;'), '"', '&quot;'), '''', '&#39;');

-- Three significant digits, or all whole ones.
CREATE FUNCTION statsx.report_number(value float8) RETURNS text
LANGUAGE sql STABLE
RETURN coalesce(CASE WHEN value >= 100 OR value <= 0 THEN to_char(value, 'FM9,999,999,999,999,990')
                     ELSE trim_scale(round(value::numeric, 2 - floor(log(value))::int))::text END, '');

CREATE FUNCTION statsx.report_time(moment timestamptz) RETURNS text
LANGUAGE sql STABLE RETURN coalesce(to_char(moment, 'YYYY-MM-DD HH24:MI:SS'), '');

CREATE FUNCTION statsx.report_name(schemaname name, tablename name) RETURNS text
LANGUAGE sql STABLE RETURN statsx.report_text(schemaname || '.' || tablename);

CREATE FUNCTION statsx.report_row(VARIADIC html text[]) RETURNS text
LANGUAGE sql STABLE RETURN '<tr><td>' || array_to_string(html, '</td><td>', '') || E'</td></tr>\n';

-- NULL if there are no rows.
CREATE FUNCTION statsx.report_table(html text, VARIADIC headings text[]) RETURNS text
LANGUAGE sql STABLE
RETURN '<table><tr><th>' || array_to_string(headings, '</th><th>') || E'</th></tr>\n' || html || '</table>';

CREATE FUNCTION statsx.report_figure(html_caption text, height int, html text) RETURNS text
LANGUAGE sql STABLE
RETURN format(E'<figure><figcaption>%s</figcaption><svg role="img" viewBox="0 0 300 %s">%s</svg></figure>\n',
              html_caption, height, html);

CREATE FUNCTION statsx.report_rect(x float8, y float8, width float8, height float8, class text,
                                   html_title text) RETURNS text
LANGUAGE sql STABLE
RETURN format('<rect x="%s" y="%s" width="%s" height="%s" class="%s"><title>%s</title></rect>',
              x::numeric(9, 1), y::numeric(9, 1), width::numeric(9, 1), height::numeric(9, 1),
              statsx.report_text(class), html_title);

-- The anchor is start or end.
CREATE FUNCTION statsx.report_label(x float8, y float8, anchor text, html text) RETURNS text
LANGUAGE sql STABLE
RETURN format('<text x="%s" y="%s" text-anchor="%s">%s</text>',
              x::numeric(9, 1), y::numeric(9, 1), statsx.report_text(anchor), html);

-- One line for each arm, over time.
CREATE FUNCTION statsx.report_lines(html_caption text, arms text[], moments timestamptz[], ms float8[])
RETURNS text LANGUAGE sql STABLE
BEGIN ATOMIC
    WITH points AS (
        SELECT * FROM unnest(arms, moments, ms) AS p (arm, moment, value) WHERE value > 0
    ), frame AS (
        SELECT min(moment) AS first, max(moment) AS last, max(value) AS top FROM points
    ), placed AS (
        SELECT arm, moment, value, (100 - 92 * value / top)::numeric(9, 1) AS y,
               (44 + 250 * coalesce(extract(epoch FROM moment - first) /
                                    nullif(extract(epoch FROM last - first), 0), 0.5))::numeric(9, 1) AS x
        FROM points, frame
    ), lines AS (
        SELECT format('<g class="%s"><polyline points="%s"/>%s</g>', statsx.report_text(arm),
                      string_agg(x || ',' || y, ' ' ORDER BY moment),
                      string_agg(format('<circle cx="%s" cy="%s" r="2"><title>%s ms</title></circle>',
                                        x, y, statsx.report_number(value)), '')) AS html
        FROM placed GROUP BY arm
    )
    SELECT statsx.report_figure(html_caption, 118, concat(
               '<path class="axis" d="M40 4V100H298"/>',
               statsx.report_label(36, 12, 'end', statsx.report_number(top)),
               statsx.report_label(36, 102, 'end', '0'),
               statsx.report_label(40, 114, 'start', statsx.report_time(first)),
               statsx.report_label(298, 114, 'end', statsx.report_time(last)),
               (SELECT string_agg(html, '') FROM lines)))
    FROM frame;
END;

-- Each arm's executions, divided by plan.
CREATE FUNCTION statsx.report_plans(rel oid, statement bigint) RETURNS text
LANGUAGE sql
BEGIN ATOMIC
    WITH plans AS (
        SELECT *, calls / (sum(calls) OVER (PARTITION BY arm))::float8 AS share,
               dense_rank() OVER (ORDER BY planid) - 1 AS n,
               CASE arm WHEN 'STABLE' THEN 20 ELSE 72 END AS y
        FROM statsx.canary_plans WHERE relid = rel AND queryid = statement
    ), stacked AS (
        SELECT *, 300 * (sum(share) OVER (PARTITION BY arm ORDER BY n) - share) AS x,
               'plan ' || chr(65 + (n % 26)::int) AS name
        FROM plans
    )
    SELECT statsx.report_figure('Plans in each arm', 118, concat(
               statsx.report_label(0, 14, 'start', 'stable'), statsx.report_label(0, 66, 'start', 'canary'),
               string_agg(concat(
                   statsx.report_rect(x, y, 300 * share, 28, 'plan' || n % 5,
                                      format('%s (%s): %s calls, %s ms', name, planid, calls,
                                             statsx.report_number(mean_exec_time))),
                   CASE WHEN share > 0.3 THEN statsx.report_label(x + 6, y + 18, 'start',
                        format('%s, %s ms', name, statsx.report_number(mean_exec_time))) END), '')))
    FROM stacked;
END;

-- Bins of equal width if binned, with the ends labelled; else frequent values, and NULL for the rest.
CREATE FUNCTION statsx.column_bars(rel regclass)
RETURNS TABLE (attnum smallint, attname text, ndv bigint, null_share float8, binned boolean, bar int,
               label text, share float8)
AS 'MODULE_PATHNAME', 'statsx_column_bars' LANGUAGE C;

CREATE FUNCTION statsx.report_columns(rel regclass) RETURNS text
LANGUAGE sql
BEGIN ATOMIC
    WITH numbered AS (
        SELECT *, dense_rank() OVER (ORDER BY attnum) AS nth FROM statsx.column_bars(rel)
    ), bars AS (
        SELECT *, coalesce(share / nullif(max(share) OVER same_column, 0), 0) AS size,
               300.0 / count(*) OVER same_column AS pitch,
               statsx.report_number(100 * share) || '%' AS percent
        FROM numbered WHERE nth <= 60 WINDOW same_column AS (PARTITION BY attnum)
    ), figures AS (
        SELECT attnum, statsx.report_figure(
                   format('<b>%s</b> %s distinct, %s%% null', statsx.report_text(attname),
                          statsx.report_number(ndv), statsx.report_number(100 * null_share)), 108,
                   string_agg(CASE WHEN binned THEN concat(
                       statsx.report_rect(bar * pitch, 92 - 90 * size, pitch - 1, 90 * size, 'bar', percent),
                       CASE WHEN label IS NOT NULL THEN
                           statsx.report_label(CASE bar WHEN 0 THEN 0 ELSE 300 END, 105,
                                               CASE bar WHEN 0 THEN 'start' ELSE 'end' END,
                                               statsx.report_text(label, 24)) END)
                   ELSE concat(
                       statsx.report_label(96, 15 * bar + 11, 'end',
                                           statsx.report_text(coalesce(label, '(other values)'), 16)),
                       statsx.report_rect(100, 15 * bar + 2, 155 * size, 11, 'bar',
                                          statsx.report_text(label, 200)),
                       statsx.report_label(104 + 155 * size, 15 * bar + 11, 'start', percent))
                   END, '' ORDER BY bar)) AS html
        FROM bars GROUP BY attnum, attname, ndv, null_share
    )
    SELECT '<div class="grid">' || string_agg(html, '' ORDER BY attnum) || '</div>' FROM figures;
END;
