-- Prints queries.tsv for the shop: random filters on fixed shapes of query.  A filter's
-- constants come from a random row, so they are as skewed as the data.
SET seed = 0.17;
SET work_mem = '256MB';

CREATE TEMP TABLE filters (alias text, rel text, template text, columns text[]);
INSERT INTO filters VALUES
    ('c', 'customers', 'c.country = %L', '{country}'),
    ('c', 'customers', 'c.country = %L AND c.city = %L', '{country,city}'),
    ('c', 'customers', 'c.tier = ''gold''', '{}'),
    ('c', 'customers', 'c.tier <> ''basic'' AND c.signed_up <= %L', '{signed_up}'),
    ('c', 'customers', 'c.tier = %L AND c.signed_up >= %L', '{tier,signed_up}'),
    ('p', 'products', 'p.category = %L', '{category}'),
    ('p', 'products', 'p.category = %L AND p.brand = %L', '{category,brand}'),
    ('p', 'products', 'p.featured AND p.price <= %s', '{price}'),
    ('p', 'products', 'p.price >= %s', '{price}'),
    ('o', 'orders', 'o.channel = %L AND o.payment = %L', '{channel,payment}'),
    ('o', 'orders', 'o.payment = ''invoice'' AND o.placed_at >= %L', '{placed_at}'),
    ('o', 'orders', 'o.coupon IS NOT NULL AND o.payment = %L', '{payment}'),
    ('o', 'orders', 'o.status <> ''delivered'' AND o.placed_at >= %L', '{placed_at}'),
    ('i', 'order_items', 'i.quantity > 3 AND i.price <= %s', '{price}'),
    ('i', 'order_items', 'i.line > %s AND i.quantity > %s', '{line,quantity}'),
    ('i', 'order_items', 'i.price >= %s', '{price}'),
    ('t', 'returns', 't.reason = %L', '{reason}'),
    ('t', 'returns', 't.refund >= %s', '{refund}'),
    ('r', 'reviews', 'r.stars = %s AND r.written_on <= %L', '{stars,written_on}'),
    ('r', 'reviews', 'r.stars <= 2', '{}');

-- Each {x} becomes a filter on the table with the alias x.
CREATE TEMP TABLE shapes (position serial, kind text, shape text);
INSERT INTO shapes (kind, shape) VALUES
    ('single', 'SELECT 1 FROM customers c WHERE {c}'),
    ('single', 'SELECT 1 FROM products p WHERE {p}'),
    ('single', 'SELECT 1 FROM orders o WHERE {o}'),
    ('single', 'SELECT 1 FROM order_items i WHERE {i}'),
    ('join', 'SELECT 1 FROM customers c, orders o WHERE o.customer_id = c.id AND {c}'),
    ('join', 'SELECT 1 FROM customers c, orders o WHERE o.customer_id = c.id AND {c} AND {o}'),
    ('join', 'SELECT 1 FROM products p, order_items i WHERE i.product_id = p.id AND {p}'),
    ('join', 'SELECT 1 FROM products p, reviews r WHERE r.product_id = p.id AND {p} AND {r}'),
    ('join', 'SELECT 1 FROM orders o, order_items i WHERE i.order_id = o.id AND {o} AND {i}'),
    ('join', 'SELECT 1 FROM order_items i, returns t WHERE t.order_id = i.order_id AND t.line = i.line AND {i} AND {t}'),
    ('join', 'SELECT 1 FROM orders o, reviews r WHERE r.customer_id = o.customer_id AND {o} AND {r} AND r.stars = 1'),
    ('join', 'SELECT 1 FROM customers c, orders o, order_items i WHERE o.customer_id = c.id AND i.order_id = o.id AND {c} AND {i}'),
    ('join', 'SELECT 1 FROM customers c, reviews r, products p WHERE r.customer_id = c.id AND r.product_id = p.id AND {c} AND {p}'),
    ('join', 'SELECT 1 FROM products p, order_items i, returns t WHERE i.product_id = p.id AND t.order_id = i.order_id AND t.line = i.line AND {p} AND {t}'),
    ('join', 'SELECT 1 FROM customers c, orders o, order_items i, products p WHERE o.customer_id = c.id AND i.order_id = o.id AND i.product_id = p.id AND {c} AND {p}'),
    ('group', 'SELECT 1 FROM customers c WHERE {c} GROUP BY c.country, c.city'),
    ('group', 'SELECT 1 FROM orders o WHERE {o} GROUP BY o.customer_id, o.channel'),
    ('group', 'SELECT 1 FROM order_items i WHERE {i} GROUP BY i.product_id, i.price');

CREATE FUNCTION pg_temp.fill(shape text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    filter filters;
    picked jsonb;
    percent int;
BEGIN
    FOR filter IN SELECT * FROM filters WHERE strpos(shape, '{' || alias || '}') > 0 ORDER BY random() LOOP
        CONTINUE WHEN strpos(shape, '{' || filter.alias || '}') = 0;
        FOREACH percent IN ARRAY ARRAY[20, 100] LOOP -- a sample of a tiny table may be empty
            EXECUTE format('SELECT to_jsonb(t) FROM (SELECT * FROM %I TABLESAMPLE SYSTEM ($1) REPEATABLE ($2)
                                                     ORDER BY random() LIMIT 1) AS t', filter.rel)
            INTO picked USING percent, random();
            EXIT WHEN picked IS NOT NULL;
        END LOOP;
        shape := replace(shape, '{' || filter.alias || '}',
                         format(filter.template,
                                VARIADIC ARRAY(SELECT picked ->> name FROM unnest(filter.columns) AS name)));
    END LOOP;
    RETURN shape;
END $$;

CREATE FUNCTION pg_temp.count_rows(query text, OUT counted bigint) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT count(*) FROM (%s) AS q', query) INTO counted;
END $$;

COPY (
    WITH queries AS MATERIALIZED (
        SELECT DISTINCT position, kind, pg_temp.fill(shape) AS query FROM shapes, generate_series(1, 8)
    )
    SELECT left(kind, 1) || row_number() OVER (PARTITION BY kind ORDER BY position, query) AS id,
           kind, true_rows, query AS sql
    FROM queries, pg_temp.count_rows(query) AS true_rows
    WHERE true_rows > 0
    ORDER BY position, query
) TO STDOUT (HEADER);
