-- Fills the shop with :orders orders, and the other tables in proportion.
--
-- As in real shops, a few customers and products make much of the business, and columns depend
-- on each other: a city implies its country, frequent buyers have the high tiers and their own
-- channel, cheap products sell best, and clothes come back.  The seed makes it repeatable.
SET seed = 0.42;
SET max_parallel_workers_per_gather = 0;
SET work_mem = '256MB';
SELECT :orders / 10 AS customers, :orders / 30 AS products \gset

-- A number from 0 to n - 1; the higher the power, the more often a low one.
CREATE FUNCTION pg_temp.skewed(n int, power float8) RETURNS int
RETURN floor(n * random() ^ power);

CREATE FUNCTION pg_temp.pick(choices text[], power float8) RETURNS text
LANGUAGE sql AS 'SELECT $1[1 + pg_temp.skewed(cardinality($1), $2)]';

-- The id of the customer or product with that rank in popularity.  Multiplying by a prime
-- scatters the popular ones over the table.
CREATE FUNCTION pg_temp.id_of(rank int, n int) RETURNS int
RETURN rank::bigint * 15485863 % n + 1;

INSERT INTO customers
SELECT pg_temp.id_of(rank, :customers), country, country || '-' || pg_temp.skewed(40, 2.5),
       CASE WHEN standing < 0.002 THEN 'platinum' WHEN standing < 0.02 THEN 'gold'
            WHEN standing < 0.2 THEN 'silver' ELSE 'basic' END,
       CASE WHEN random() < 0.8 THEN 2005 - pg_temp.skewed(60, 1.5) END,
       date '2015-01-01' + (2500 * sqrt(standing) * (0.5 + random() / 2))::int
FROM (SELECT rank, rank * (0.5 + random()) / :customers AS standing,
             pg_temp.pick('{US,DE,GB,FR,JP,BR,CA,IT,ES,NL,SE,PL,AU,MX,CH,AT,DK,NO,FI,IS}',
                          CASE WHEN rank < :customers / 50 THEN 5 ELSE 2 END) AS country
      FROM generate_series(0, :customers - 1) AS rank) AS ranked
ORDER BY 1;

INSERT INTO products
SELECT pg_temp.id_of(rank, :products), category, category || ' brand ' || pg_temp.skewed(30, 2),
       2 + 400 * sqrt(rank::float8 / :products) * random() ^ 2,
       rank * random() < :products / 500.0
FROM (SELECT rank,
             pg_temp.pick('{grocery,books,clothes,toys,beauty,shoes,garden,sports,tools,music,phones,furniture}',
                          CASE WHEN rank < :products / 50 THEN 3 ELSE 0.8 END) AS category
      FROM generate_series(0, :products - 1) AS rank) AS ranked
ORDER BY 1;

-- Three years of orders; only the latest are still on their way.
INSERT INTO orders
SELECT id, pg_temp.id_of(rank, :customers),
       date_trunc('second', timestamp '2022-01-01' + interval '1096 days' * (id::float8 / :orders) ^ 0.8),
       CASE WHEN id % (:orders / 12) = 7 THEN 'disputed'
            WHEN id > 0.99 * :orders THEN pg_temp.pick('{shipped,paid,new}', 1.5)
            WHEN random() < 0.03 THEN 'cancelled' ELSE 'delivered' END,
       channel,
       CASE channel WHEN 'sales desk' THEN pg_temp.pick('{invoice,card}', 8)
                    WHEN 'app' THEN pg_temp.pick('{wallet,card}', 3)
                    ELSE pg_temp.pick('{card,transfer,wallet,gift card}', 3) END,
       CASE WHEN channel = 'app' AND random() < 0.5 THEN 'SAVE' || pg_temp.skewed(2000, 2) END
FROM (SELECT id, rank, CASE WHEN rank < :customers / 500 AND random() < 0.8 THEN 'sales desk'
                            ELSE pg_temp.pick('{web,app,phone}', 2) END AS channel
      FROM (SELECT id, pg_temp.skewed(:customers, 2.5) AS rank
            FROM generate_series(1, :orders) AS id) AS ranked) AS placed;

INSERT INTO order_items
SELECT order_id, line, product_id, quantity, price
FROM (SELECT id AS order_id, line, pg_temp.id_of(pg_temp.skewed(:products, 3), :products) AS product_id,
             1 + pg_temp.skewed(CASE channel WHEN 'sales desk' THEN 50 ELSE 3 END, 3) AS quantity
      FROM orders,
           generate_series(1, 1 + pg_temp.skewed(CASE channel WHEN 'sales desk' THEN 8 ELSE 2 END, 2)) AS line
     ) AS lines
JOIN products ON products.id = product_id
ORDER BY 1, 2;

INSERT INTO returns
SELECT order_id, line,
       CASE WHEN worn THEN pg_temp.pick('{wrong size,not as shown,damaged}', 4)
            ELSE pg_temp.pick('{damaged,not as shown,late,unwanted}', 1.5) END,
       quantity * order_items.price
FROM order_items JOIN products ON products.id = product_id,
     LATERAL (SELECT category IN ('clothes', 'shoes') AS worn) AS kind
WHERE hashint4(order_id * 8 + line) & 127 < CASE WHEN worn THEN 45 ELSE 3 END
ORDER BY 1, 2;

INSERT INTO reviews
SELECT customer_id, product_id,
       CASE WHEN reason IS NULL THEN 5 - pg_temp.skewed(4, 3) ELSE 1 + pg_temp.skewed(3, 2) END,
       placed_at::date + 3 + pg_temp.skewed(40, 2)
FROM orders JOIN order_items ON order_id = id LEFT JOIN returns USING (order_id, line)
WHERE channel <> 'sales desk' AND hashint4(-order_id * 8 - line) & 127 < CASE WHEN reason IS NULL THEN 20 ELSE 60 END
ORDER BY order_id, line;
