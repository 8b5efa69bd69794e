-- report(): what is on the page, for whom, and that names and values stay text.
CREATE SCHEMA report;
SET search_path = report, public;
SET statsx.feedback_rate = 0;

CREATE TABLE "<i>t" ("<u>a" text, n int, at timestamptz, wide float8, nothing int)
WITH (sql_stats_canary_window = '1h');
INSERT INTO "<i>t"
SELECT '<script>"&''' || g % 2, g * g, CASE g WHEN 1 THEN 'infinity' ELSE to_timestamp(g * 1000) END,
       (g - 50) * 3e306
FROM generate_series(1, 100) g;
CREATE TABLE empty (a int);
SELECT FROM statsx.analyze_full('"<i>t"') x, statsx.analyze_full('empty') y;
SELECT FROM statsx.analyze_full('"<i>t"');
DO $$ BEGIN
    FOR i IN 1..50 LOOP PERFORM FROM "<i>t" WHERE "<u>a" = '<img>'; END LOOP;
END $$;

CREATE FUNCTION occurrences(page text, VARIADIC patterns text[]) RETURNS TABLE (pattern text, found int)
LANGUAGE sql AS 'SELECT p, regexp_count(page, p) FROM unnest(patterns) AS p';

SELECT * FROM occurrences(statsx.report('"<i>t"'),
    '^<!DOCTYPE html>', '<(i|u|img|script)>', 'https?:|src=|href=|url\(', 'NaN|Infinity',
    '&lt;script&gt;&quot;&amp;&#39;0</text>', '&lt;img&gt;', '<b>&lt;u&gt;a</b> 2 distinct',
    '<polyline', 'Plans in each arm', 'class="gauge"', '<td><span class="CANARY">', '<figure>', 'report.empty');
SELECT * FROM occurrences(statsx.report(), '<h3>report.empty</h3>', '<h3>report.&lt;i&gt;t</h3>');

-- Squares crowd at the low end, and the bins hold every row.
SELECT round(sum(share)::numeric, 2) AS total, round(max(share) FILTER (WHERE bar = 0)::numeric, 2) AS first,
       array_agg(label) FILTER (WHERE label IS NOT NULL) AS ends
FROM statsx.column_bars('"<i>t"') WHERE attname = 'n';

-- A wide table is charted only in part.
SELECT string_agg('1 AS c' || g, ', ') AS columns FROM generate_series(1, 70) g \gset
CREATE TABLE wide AS SELECT :columns;
SELECT FROM statsx.analyze_full('wide');
SELECT * FROM occurrences(statsx.report('wide'), '<figure>', 'the first 60 columns');

-- A misestimate, and the advice that follows from it.
CREATE TABLE missed AS SELECT g % 100 AS "<a>", g % 100 AS b FROM generate_series(1, 20000) g;
ANALYZE missed;
SET statsx.feedback_rate = 1;
DO $$ BEGIN
    FOR i IN 1..20 LOOP PERFORM FROM missed WHERE "<a>" = 1 AND b = 1; END LOOP;
END $$;
SET statsx.feedback_rate = 0;
SELECT statsx.report('missed') ~ pattern AS found
FROM unnest(ARRAY['<td>&lt;a&gt;, b</td>', '<td><code>SELECT statsx']) AS pattern;

-- A statement whose plan changes, with markup in its text and its plans.  Stock's plan is measured too.
CREATE TABLE changed AS SELECT g AS id, g AS v, text 'a' AS note FROM generate_series(1, 20000) g;
CREATE INDEX "<i>x" ON changed (v);
CREATE TABLE sevens AS SELECT id, 7 AS v, note FROM changed;
ANALYZE changed;
SELECT FROM statsx.analyze_full('changed') x, statsx.analyze_full('sevens') y;
\set query 'SELECT id FROM changed WHERE v = 7 AND note <> ''</pre><script>'''
SET statsx.enabled = off;
:query;
RESET statsx.enabled;
:query;
SELECT FROM statsx.import_stats('changed', statsx.export_stats('sevens'));
:query;
SELECT FROM statsx.plan_history, statsx.pin_statement(queryid, 'stock') WHERE query = :'query' LIMIT 1;
SELECT * FROM occurrences(statsx.report('changed'),
    '<(i|script)>', '&lt;/pre&gt;&lt;script&gt;', 'NaN|Infinity', 'class="total".*Plan changes', 'both ways: 1\.',
    'Largest (gains|losses)', 'class="stretch p0"', 'class="stretch p1"', 'Pinned to stock',
    '<pre>Index Scan using &quot;&lt;i&gt;x[^<]*</pre></div><div>.*<pre>Seq Scan');
SELECT * FROM occurrences(statsx.report('empty'), 'class="total"', '<pre>');
SELECT FROM statsx.pinned_statements, statsx.unpin_statement(queryid) WHERE query = :'query';

SELECT statsx.report('pg_class') \g /dev/null

-- A monitoring role sees health and timings but no values, and a stranger sees nothing.
CREATE ROLE regress_report_monitor IN ROLE pg_monitor;
CREATE ROLE regress_report_stranger;
GRANT USAGE ON SCHEMA report TO PUBLIC;
SET ROLE regress_report_monitor;
SELECT * FROM occurrences(statsx.report('"<i>t"'), 'class="gauge"', '<polyline', 'script|img&gt;|distinct');
SET ROLE regress_report_stranger;
SELECT * FROM occurrences(statsx.report('"<i>t"'), 'Nothing to show', '<svg');
SELECT * FROM occurrences(statsx.report(), 'FROM changed', '<pre>');
RESET ROLE;

SET client_min_messages = warning;
DROP SCHEMA report CASCADE;
DROP ROLE regress_report_monitor, regress_report_stranger;
