\echo '== A LIMIT that walks the wrong way'
\echo 'Only the latest orders are still on their way.  Stock takes them to be spread evenly, and'
\echo 'walks the primary key past all others to find the oldest.  The row sample shows where they lie.'
\echo '    SELECT statsx.analyze_full(''orders'');'
\echo
CREATE INDEX ON orders (status);
SELECT statsx.analyze_full('orders') \g /dev/null

SELECT query, "stock ms", "statsx ms" FROM compare(
    'the 10 oldest in transit', $$SELECT * FROM orders WHERE status = 'shipped' ORDER BY id LIMIT 10$$,
    'the first that is not shipped yet', $$SELECT min(id) FROM orders WHERE status = 'paid'$$,
    'the 10 newest, where the walk is right',
    $$SELECT * FROM orders WHERE status = 'shipped' ORDER BY id DESC LIMIT 10$$);
