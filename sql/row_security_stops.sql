-- Under a policy, a scan that stops early is costed for the hidden rows that it must pass too.
CREATE SCHEMA stops;
SET search_path = stops, public;
CREATE ROLE regress_stops_tenant;
GRANT USAGE ON SCHEMA stops TO regress_stops_tenant;

-- Tenant 1 left half-way, 2 came half-way, and 3 has always been there.
CREATE TABLE post AS
SELECT i AS id, i::numeric AS amount, i % 50 = 0 AS deleted,
       CASE WHEN i % 20 = 1 THEN 1 + i / 50000 ELSE 3 + i % 20 / 2 END AS tenant
FROM generate_series(0, 99999) i;
CREATE INDEX post_id ON post (id);
CREATE INDEX ON post (tenant);
CREATE INDEX ON post (amount);
VACUUM ANALYZE post;
SELECT statsx.analyze_full('post') \gset
GRANT SELECT ON post TO regress_stops_tenant;
ALTER TABLE post ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON post USING (tenant = current_setting('regress.tenant')::int);

CREATE FUNCTION walks(query text) RETURNS boolean LANGUAGE sql
RETURN top_node(query, 'ANALYZE, TIMING OFF,') @? '$.** ? (@."Rows Removed by Filter" > 20000)';
CREATE FUNCTION sorts(query text) RETURNS boolean LANGUAGE sql
RETURN top_node(query) @? '$.** ? (@."Node Type" == "Sort")';
CREATE FUNCTION compare(tenant int, query text, OUT stock_walks_far boolean, OUT walks_far boolean, OUT sorts boolean)
LANGUAGE plpgsql SET role = regress_stops_tenant SET statsx.enabled = off AS $$
BEGIN
    PERFORM set_config('regress.tenant', tenant::text, false);
    stock_walks_far := walks(query);
    SET LOCAL statsx.enabled = on;
    SELECT walks(query), sorts(query) INTO walks_far, sorts;
END $$;

-- The index is walked only from the end at which the tenant's rows are.
SELECT tenant, rest, c.* FROM (VALUES
    (1, 'ORDER BY id DESC'), (1, 'ORDER BY id'), (2, 'ORDER BY id'), (2, 'ORDER BY id DESC'),
    (3, 'ORDER BY id DESC'), (1, 'WHERE tenant = 1 AND NOT deleted ORDER BY id DESC'),
    (1, 'WHERE id < 90000 ORDER BY id DESC'), (1, 'WHERE id < 40000 ORDER BY id DESC')) v (tenant, rest),
    compare(tenant, format('SELECT * FROM post %s LIMIT 5', rest)) c;

-- The same goes for the heap.
SET enable_indexscan = off;
SELECT * FROM compare(2, 'SELECT * FROM post LIMIT 5');
RESET enable_indexscan;

-- Also through an index that leaves out a few rows.
DROP INDEX post_id;
CREATE INDEX ON post (id) WHERE NOT deleted;
SELECT * FROM compare(1, 'SELECT * FROM post WHERE NOT deleted ORDER BY id DESC LIMIT 5');

-- Comparisons of numerics are not leakproof, so where the hidden ones lie stays unknown.
SELECT * FROM compare(1, 'SELECT * FROM post ORDER BY amount DESC LIMIT 5');

SET client_min_messages = warning;
DROP SCHEMA stops CASCADE;
DROP ROLE regress_stops_tenant;
