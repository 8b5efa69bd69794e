\echo '== Reading every row'
\echo 'ANALYZE sees 30,000 rows: it misses rare values and undercounts long tails.'
\echo '    SELECT statsx.analyze_full(''orders''), statsx.analyze_full(''order_items'');'
\echo
SELECT statsx.analyze_full('orders'), statsx.analyze_full('order_items') \g /dev/null

SELECT * FROM compare(
    'disputed orders', $$SELECT * FROM orders WHERE status = 'disputed'$$,
    'customers who have ordered', $$SELECT DISTINCT customer_id FROM orders$$,
    'orders of a regular customer', format('SELECT * FROM orders WHERE customer_id = %s',
        (SELECT customer_id FROM orders GROUP BY 1 ORDER BY count(*) DESC, 1 OFFSET 150 LIMIT 1)),
    'products that have sold', $$SELECT DISTINCT product_id FROM order_items$$);
