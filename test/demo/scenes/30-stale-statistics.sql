\echo '== No more one-row guesses'
\echo 'After collection, a new sales channel brings 3,000 orders, and a batch job fills a temporary'
\echo 'table.  Nothing is analyzed again: the planner looks at a few of the new pages.'
\echo
SELECT statsx.analyze_full('orders') \g /dev/null
SELECT max(id) AS last_id, max(placed_at) AS last_time FROM orders \gset
INSERT INTO orders
SELECT :last_id + g, g % 900 + 1, :'last_time'::timestamp + g * interval '1 min', 'new', 'kiosk', 'card'
FROM generate_series(1, 3000) g;
CREATE TEMP TABLE picking AS
SELECT order_id, line, 'waiting' AS state FROM order_items WHERE order_id % 10 = 0;
CREATE INDEX ON orders (channel);

SELECT * FROM compare(
    'orders from the new channel', $$SELECT * FROM orders WHERE channel = 'kiosk'$$,
    'orders since the collection', format('SELECT * FROM orders WHERE placed_at > %L', :'last_time'),
    'its first orders of a customer', $$SELECT * FROM orders o WHERE channel = 'kiosk' AND NOT EXISTS
        (SELECT FROM orders e WHERE e.channel = 'kiosk' AND e.customer_id = o.customer_id AND e.id < o.id)$$,
    'waiting, in the temporary table', $$SELECT * FROM picking WHERE state = 'waiting'$$);
