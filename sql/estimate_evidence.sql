-- Where statsx has no evidence, or one sampled row, PostgreSQL's estimate stands.
CREATE SCHEMA evidence;
SET search_path = evidence, public;
SET statsx.stored_sample_rows = 500;

CREATE FUNCTION method(query text) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(method, ', ') FROM statsx.explain_estimates(query));

-- Every batch has one row, so a sample of one row in a hundred holds a few of any thousand.
CREATE TABLE parcel AS
SELECT i AS id, i AS batch, i % 2 AS side, jsonb_build_object('batch', i) AS label, i % 1000 AS depot
FROM generate_series(1, 50000) i;
ALTER TABLE parcel ADD PRIMARY KEY (id);
CREATE TABLE scan AS SELECT i % 1000 AS depot FROM generate_series(1, 2000) i;
ANALYZE parcel, scan;
SELECT statsx.analyze_full('parcel') AS a, statsx.analyze_full('scan') AS b \gset

CREATE FUNCTION unsampled_estimate(query text) RETURNS float8
LANGUAGE sql SET statsx.enable_row_estimates = off RETURN estimate(query);

-- That the sample has the row does not raise the estimate.
SELECT kind, max(estimate(format(query, i)) / unsampled_estimate(format(query, i))) <= 1.5 AS alike
FROM generate_series(1, 600) i, (VALUES
    ('expression', $$SELECT * FROM parcel WHERE label @> '{"batch": %s}'$$),
    ('two columns', 'SELECT * FROM parcel WHERE batch BETWEEN %1$s AND %1$s AND side >= 0'),
    ('groups', $$SELECT 1 FROM parcel WHERE label @> '{"batch": %s}' GROUP BY depot$$),
    ('join', $$SELECT * FROM parcel JOIN scan USING (depot) WHERE label @> '{"batch": %s}'$$)
) v (kind, query)
GROUP BY kind ORDER BY kind;

-- Nor does one hit in a sample of pages.
CREATE TABLE fresh AS TABLE parcel;
SELECT max(rows) <= 1.5 * min(rows) AS alike
FROM generate_series(1, 50000, 83) i,
     estimate(format('SELECT * FROM fresh WHERE batch = %s AND side + 0 >= 0', i)) rows;

-- A burst can lie between two sampled pages.  Wherever it does, it is not taken for a handful of rows.
CREATE TABLE queue AS
SELECT i % 2 AS side, i % 1000 AS depot, CASE WHEN i % 3000 < 200 AND i / 3000 % 7 = 3 THEN i / 3000 ELSE -1 END AS burst
FROM generate_series(1, 200000) i;
SELECT kind, min(estimate(format(query, burst))) >= 10 AS enough
FROM generate_series(3, 66, 7) burst, (VALUES
    ('one clause', 'SELECT * FROM queue WHERE burst = %s'),
    ('two clauses', 'SELECT * FROM queue WHERE burst = %s AND side = 0'),
    ('join', 'SELECT * FROM queue JOIN scan USING (depot) WHERE burst = %s'),
    ('semi-join', 'SELECT * FROM parcel WHERE depot IN (SELECT depot FROM queue WHERE burst = %s)')
) v (kind, query)
GROUP BY kind ORDER BY kind;

-- A lookup through an index is over sooner than a look at the sample.  A join deserves one.
CREATE INDEX ON parcel USING gin (label);
SELECT method($$SELECT * FROM parcel WHERE label @> '{"batch": -1}'$$) AS lookup,
       method($$SELECT 1 FROM parcel WHERE '{"batch": -1}' <@ label GROUP BY depot$$) AS grouped,
       method($$SELECT * FROM parcel WHERE label @> '{}'$$) AS no_lookup,
       method($$SELECT * FROM parcel, scan WHERE label @> '{"batch": -1}'$$) AS joined;

-- No hit where two were expected is chance.  Where fifty were, it is not.
SELECT estimate(q) = stock_estimate(q) AS as_stock
FROM (VALUES ('SELECT * FROM parcel WHERE id + 0 = -1')) v (q);
SELECT estimate(q) <= 100 AS refuted, stock_estimate(q) > 5000 AS stock_is_off
FROM (VALUES ('SELECT * FROM parcel WHERE id + 0 < -1')) v (q);

-- One shop has a third of the orders.  The index makes a group of shop and state.
CREATE TABLE purchase AS
SELECT i AS id, CASE WHEN i % 3 = 0 THEN 0 ELSE i % 500 END AS shop, i / 1500 % 4 AS state
FROM generate_series(1, 24000) i;
CREATE INDEX ON purchase (shop, state);
ANALYZE purchase;
SELECT statsx.analyze_full('purchase') \gset

-- A parameter beside a known value does not make that an average one.
SELECT q_error('SELECT * FROM purchase WHERE shop = 0 AND state = (SELECT 1)') < 1.2 AS large,
       q_error('SELECT * FROM purchase WHERE shop = 7 AND state = (SELECT 1)') < 1.2 AS small;

-- Under a policy no value of the group may be looked at, so it is not used.
CREATE ROLE regress_evidence_shop;
GRANT USAGE ON SCHEMA evidence TO regress_evidence_shop;
GRANT SELECT ON purchase TO regress_evidence_shop;
ALTER TABLE purchase ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON purchase USING (shop = current_setting('regress.shop')::int);
SET ROLE regress_evidence_shop;
SET regress.shop = 0;
SELECT q_error('SELECT * FROM purchase WHERE state = 1') < 1.2 AS large,
       method('SELECT * FROM purchase WHERE state = 1') AS filter,
       method('SELECT 1 FROM purchase GROUP BY shop, state') AS grouping;
RESET ROLE;

SET client_min_messages = warning;
DROP SCHEMA evidence CASCADE;
DROP ROLE regress_evidence_shop;
