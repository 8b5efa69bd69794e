\echo '== Correlated filters, groups and joins'
\echo 'Stock multiplies selectivities as if columns and tables were unrelated.'
\echo 'statsx evaluates the query on the row samples that a collection keeps.'
\echo '    SELECT statsx.analyze_full(t) FROM unnest(''{customers, orders, products, reviews}''::regclass[]) t;'
\echo
SELECT statsx.analyze_full(t)
FROM unnest('{customers, orders, products, reviews}'::regclass[]) t \g /dev/null

SELECT * FROM compare(
    'a city and its country', $$SELECT * FROM customers WHERE country = 'ES' AND city = 'ES-1'$$,
    'an expression', $$SELECT * FROM orders WHERE extract(isodow FROM placed_at) >= 6$$,
    'orders by month', $$SELECT count(*) FROM orders GROUP BY date_trunc('month', placed_at)$$,
    'orders of gold customers',
    $$SELECT o.id FROM orders o JOIN customers c ON c.id = o.customer_id WHERE c.tier = 'gold'$$,
    'reviews of featured products',
    $$SELECT r.stars FROM reviews r JOIN products p ON p.id = r.product_id WHERE p.featured$$);

\echo 'explain_estimates() says where each figure came from:'
SELECT node, relations, estimated_rows, stock_rows, source, method
FROM statsx.explain_estimates($$
    SELECT c.country, c.city, count(*) FROM orders o JOIN customers c ON c.id = o.customer_id
    WHERE c.tier = 'gold' AND c.signed_up < '2020-01-01' GROUP BY c.country, c.city$$);
