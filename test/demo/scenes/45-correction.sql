\echo '== A regression that corrects itself'
\echo 'The shop keeps asking for one customer''s orders:'
\set query 'SELECT count(*), max(placed_at) FROM orders WHERE customer_id = 42'
\echo '   ' :query
ALTER DATABASE :"DBNAME" SET statsx.auto_correct = on;
SELECT statsx.analyze_full('orders') \g /dev/null
\setenv QUERY :query
\setenv PGDATABASE :DBNAME
\! echo "$QUERY" | pgbench -n -t 200 -f - | grep 'latency average'

\echo
\echo 'Somebody imports the statistics of a test database, where that customer has placed every order.'
\echo 'As a pending version they harm nobody, and a preview says what they would do:'
\echo '    SELECT statsx.import_stats(''orders'', ..., pending => true);'
\echo
CREATE TABLE test_orders AS SELECT id, 42 AS customer_id, placed_at FROM orders;
SELECT statsx.analyze_full('test_orders') \g /dev/null
SELECT statsx.import_stats('orders', statsx.export_stats('test_orders'), pending => true) \g /dev/null
SELECT calls, substring(old_plan FROM '(\w[\w ]* Scan)') AS now,
       substring(new_plan FROM '(\w[\w ]* Scan)') AS "would be"
FROM statsx.preview_stats('orders');

\echo 'They are published all the same, and the shop asks another 1,000 times:'
SELECT statsx.promote_canary('orders') \g /dev/null
\! echo "$QUERY" | pgbench -n -t 1000 -f - | grep 'latency average'
\echo
CALL wait_until('SELECT count(*) > 0 FROM statsx.pinned_statements', '30 s');
SELECT recipe, versions, substring(plan FROM '(\w[\w ]* Scan)') AS plan, calls,
       round(mean_exec_time::numeric, 2) AS "mean ms"
FROM statsx.plan_history WHERE query = :'query' ORDER BY first_seen;

\echo 'Nobody had to watch.  The table keeps its new version, and this one statement is pinned:'
SELECT recipe, reason FROM statsx.pinned_statements \gx
