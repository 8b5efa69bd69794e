\echo '== Learning from execution'
\echo 'Nobody has told statsx about this workload.  It checks the row counts of some executions'
\echo '(here of all), and knows which estimates were wrong.'
\echo
SELECT format('SELECT count(*) FROM customers WHERE country = %L AND city = %L', country, city) AS by_city
FROM customers GROUP BY country, city ORDER BY count(*) DESC, city OFFSET 10 LIMIT 1 \gset
\set brands 'SELECT category, brand FROM products GROUP BY category, brand'
SET statsx.feedback_rate = 1;
\o /dev/null
SELECT query FROM unnest(ARRAY[:'by_city', :'brands']) AS query, generate_series(1, 3) \gexec
\o
SET statsx.feedback_rate = 0;
SELECT tablename, columns, usage, estimated_rows, actual_rows, q_error, calls
FROM statsx.misestimates ORDER BY q_error DESC;

\echo 'Automatic collection would act on that.  With it off, the advisor says what to run:'
\echo
SELECT kind, command FROM statsx.advise() WHERE relid IN (SELECT relid FROM statsx.misestimates);
\o /dev/null
SELECT command FROM statsx.advise() \gexec
\o
SELECT * FROM compare('customers in one city', replace(:'by_city', 'count(*)', '*'),
                      'brands by category', :'brands');
SELECT count(*) AS "advice left" FROM statsx.advise();
