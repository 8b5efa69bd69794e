\echo '== A canary that judges itself'
\echo 'A new customer has placed the last 2,000 orders, and the shop keeps asking for the first:'
\set query 'SELECT * FROM orders WHERE customer_id = 999999 ORDER BY id LIMIT 1'
\echo '   ' :query
INSERT INTO orders
SELECT id + 2000, 999999, placed_at, status, channel, payment FROM orders ORDER BY id DESC LIMIT 2000;
\setenv QUERY :query
\setenv PGDATABASE :DBNAME
\! echo "$QUERY" | pgbench -n -c 2 -T 1 -f - | grep 'latency average'

\echo
\echo 'To give the canary some harm to catch, we keep statsx from seeing where those orders lie.'
\echo 'Fresh statistics then tempt the planner to walk the primary key, past all other orders.'
\echo 'With a window, only a tenth of the executions try that:'
\echo '    ALTER DATABASE' :DBNAME 'SET statsx.correct_costs = off;'
\echo '    ALTER TABLE orders SET (sql_stats_canary_window = ''1h'');'
\echo '    SELECT statsx.analyze_full(''orders'');'
ALTER DATABASE :"DBNAME" SET statsx.correct_costs = off;
ALTER TABLE orders SET (sql_stats_canary_window = '1h');
SELECT statsx.analyze_full('orders') \g /dev/null
\! echo "$QUERY" | pgbench -n -c 2 -T 1 -f - | grep 'latency average'
\echo
CALL wait_until($$SELECT state = 'REJECTED' FROM statsx.versions WHERE tablename = 'orders'$$, '30 s');
SELECT arm, calls, round(mean_exec_time::numeric, 2) AS "mean ms"
FROM statsx.canary_statements ORDER BY arm DESC;

\echo 'Nobody had to watch:'
SELECT state, reason FROM statsx.versions WHERE tablename = 'orders' \gx
\! echo "$QUERY" | pgbench -n -c 2 -T 1 -f - | grep 'latency average'
