-- Under a policy or behind a security barrier, estimates are for the rows that the role may see.
CREATE SCHEMA tenancy;
SET search_path = tenancy, public;
CREATE ROLE regress_tenant;
GRANT USAGE ON SCHEMA tenancy TO regress_tenant;
ALTER DEFAULT PRIVILEGES IN SCHEMA tenancy GRANT SELECT, UPDATE ON TABLES TO regress_tenant;

-- Tenant 1 has half of the rows, and ships everything by one carrier for each region.
CREATE TABLE shipment AS
SELECT i AS id, tenant, md5(tenant::text)::uuid AS account, i / 2 % 20 AS region,
       CASE WHEN tenant = 1 THEN i / 2 % 20 ELSE i / 40 % 20 END AS carrier,
       'S' || i / 2 % 20 AS label
FROM generate_series(1, 40000) i, LATERAL (SELECT CASE i % 2 WHEN 0 THEN 1 ELSE 2 + i / 2 % 10 END AS tenant) t;
CREATE TABLE parcel AS
SELECT id AS shipment_id, tenant, n FROM shipment, generate_series(1, CASE WHEN region = 3 THEN 10 ELSE 1 END) n;
ANALYZE shipment, parcel;
SET statsx.stored_sample_rows = 8000;
SELECT statsx.analyze_full('shipment'), statsx.analyze_full('parcel') \gset

ALTER TABLE shipment ENABLE ROW LEVEL SECURITY;
ALTER TABLE parcel ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON shipment USING (tenant = current_setting('regress.tenant')::int);
CREATE POLICY own ON parcel USING (tenant = current_setting('regress.tenant')::int);

CREATE FUNCTION check_estimate(query text, OUT stock_misses boolean, OUT is_close boolean)
LANGUAGE sql SET role = regress_tenant AS $$ SELECT stock_q_error(query) > 3, q_error(query) < 2 $$;

SET regress.tenant = 1;
SELECT kind, (check_estimate(query)).* FROM (VALUES
    ('filter', 'SELECT * FROM shipment WHERE region = 3 AND carrier = 3'),
    ('restated', 'SELECT * FROM shipment WHERE tenant = 1 AND region = 3 AND carrier = 3'),
    ('not leakproof', $$SELECT * FROM shipment WHERE lower(label) LIKE 's1%'$$),
    ('group', 'SELECT 1 FROM shipment GROUP BY region, carrier'),
    ('join', 'SELECT * FROM shipment JOIN parcel ON shipment_id = id WHERE region = 3'),
    ('semi-join', 'SELECT * FROM parcel WHERE n > 1 AND shipment_id IN (SELECT id FROM shipment WHERE region = 3)'),
    ('in a subquery', 'SELECT * FROM (SELECT * FROM shipment WHERE region = 3 AND carrier = 3 OFFSET 0) s')
) v (kind, query);

-- Each tenant gets its own, also when there are more than the cache holds.
SELECT bool_and(q_error < 1.5) AS are_close
FROM generate_series(1, 2) round, generate_series(1, 11) t,
     LATERAL (SELECT set_config('regress.tenant', t::text, false), set_config('role', 'regress_tenant', true),
                     q_error('SELECT * FROM shipment JOIN parcel ON shipment_id = id') OFFSET 0) q;

-- The forms that a policy takes.
SET regress.tenant = 1;
SELECT set_config('regress.account', md5('1')::uuid::text, false) \gset
CREATE FUNCTION current_tenant() RETURNS int LANGUAGE plpgsql STABLE
AS $$ BEGIN RETURN current_setting('regress.tenant'); END $$;
CREATE FUNCTION is_own(tenant int) RETURNS boolean LANGUAGE sql STABLE
RETURN tenant = current_setting('regress.tenant')::int;
CREATE FUNCTION with_policy(qual text, query text, OUT stock_misses boolean, OUT is_close boolean)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('ALTER POLICY own ON shipment USING (%s)', qual);
    SELECT * FROM check_estimate(query) INTO stock_misses, is_close;
END $$;
SELECT qual, p.* FROM (VALUES
    ($$tenant::text = current_setting('regress.tenant')$$),
    ($$current_setting('regress.account') = account::text$$),
    ($$tenant = nullif(current_setting('regress.tenant', true), '')::int$$),
    ($$tenant = (SELECT current_setting('regress.tenant')::int)$$),
    ($$tenant = current_tenant()$$),
    ($$is_own(tenant)$$),
    ($$tenant = ANY (string_to_array(current_setting('regress.tenant'), ',')::int[])$$),
    ($$tenant = current_tenant() OR current_user = 'admin'$$),
    ($$tenant = current_tenant() OR current_user = 'regress_tenant'$$),
    ($$tenant::text = current_setting('regress.tenant') OR tenant::text = '02' OR tenant IS NULL$$),
    ($$tenant = current_tenant() AND id % 4 = 2$$),
    ($$'regress_tenant' || tenant = current_user || '1'$$)) v (qual),
    with_policy(qual, 'SELECT * FROM shipment WHERE region = 3 AND carrier = 3') p;

-- A cast hides no tenant's size.  "01" is the text of no integer.
ALTER POLICY own ON shipment USING (tenant::text = current_setting('regress.tenant'));
SET ROLE regress_tenant;
SELECT setting, estimate('SELECT * FROM shipment'), stock_estimate('SELECT * FROM shipment')
FROM unnest('{1, 2, 99, 01, "", x}'::text[]) setting, set_config('regress.tenant', setting, false);
SET regress.tenant = 1;
SELECT estimate('SELECT * FROM shipment WHERE tenant = 1') AS counted_once;

-- In a generic plan, core restates the policy with the parameter.
RESET ROLE;
ALTER POLICY own ON shipment USING (tenant = current_setting('regress.tenant')::int);
SET ROLE regress_tenant;
SET plan_cache_mode = force_generic_plan;
PREPARE by_tenant(int) AS SELECT * FROM shipment WHERE tenant = $1 AND region = 3 AND carrier = 3;
SELECT q_error('EXECUTE by_tenant(1)') < 1.5 AS is_close;
RESET plan_cache_mode;
RESET ROLE;

-- A value that is too rare for the sample is taken to be the tenant's own, if its others are.
CREATE TABLE task AS SELECT i % 20 AS tenant, i % 4000 AS assignee FROM generate_series(1, 80000) i;
ANALYZE task;
SET statsx.stored_sample_rows = 2000;
SELECT statsx.analyze_full('task') \gset
RESET statsx.stored_sample_rows;
ALTER TABLE task ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON task USING (tenant = current_tenant());
SET ROLE regress_tenant;
SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY stock_q_error(query)) > 10 AS stock_misses,
       percentile_disc(0.5) WITHIN GROUP (ORDER BY q_error(query)) < 2 AS is_close
FROM generate_series(1, 401, 20) a, format('SELECT * FROM task WHERE assignee = %s', a) query;
RESET ROLE;

-- A policy that cannot be evaluated leaves core's estimate, even if another could be.
CREATE FUNCTION may_see(tenant int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN RETURN tenant = 1; END $$;
ALTER POLICY own ON shipment USING (tenant = current_tenant());
CREATE POLICY more ON shipment AS RESTRICTIVE USING (true);
CREATE FUNCTION method(query text) RETURNS text LANGUAGE sql SET role = regress_tenant
RETURN (SELECT string_agg(method, ', ') FROM statsx.explain_estimates(query) WHERE relations = '{shipment}');
SELECT method('SELECT * FROM shipment WHERE region = 3 AND carrier = 3');
ALTER POLICY more ON shipment USING (may_see(tenant));
SELECT method('SELECT * FROM shipment WHERE region = 3 AND carrier = 3');
ALTER POLICY more ON shipment USING (id IN (SELECT shipment_id FROM parcel));
SELECT method('SELECT * FROM shipment WHERE region = 3 AND carrier = 3');
ALTER POLICY more ON shipment USING (random() < 2);
SELECT method('SELECT * FROM shipment WHERE region = 3 AND carrier = 3');
DROP POLICY more ON shipment;

-- The owner is told that its estimates are not the application's.
SELECT count(*) > 0 AS explained
FROM statsx.explain_estimates('SELECT * FROM shipment WHERE id IN (SELECT shipment_id FROM parcel)');

-- Rows written since the collection belong to their tenants.
INSERT INTO shipment SELECT 40000 + i, 50, NULL, i % 20, i % 20, 'new' FROM generate_series(1, 10000) i;
SELECT pg_stat_force_next_flush() \gset
SET regress.tenant = 50;
SELECT * FROM check_estimate('SELECT * FROM shipment WHERE region = 3 AND carrier = 3');
SET regress.tenant = 1;
SELECT * FROM check_estimate('SELECT * FROM shipment WHERE region = 3 AND carrier = 3');

-- Partitions are under their parent's policy, whatever the order of their columns.
CREATE TABLE route (tenant int, region int, carrier int, day int) PARTITION BY RANGE (day);
CREATE TABLE route_first (day int, carrier int, region int, tenant int);
ALTER TABLE route ATTACH PARTITION route_first FOR VALUES FROM (0) TO (1);
SELECT format('CREATE TABLE route_%s PARTITION OF route FOR VALUES FROM (%s) TO (%s)', d, d, d + 1)
FROM generate_series(1, 6) d \gexec
INSERT INTO route SELECT tenant, region, carrier, id % 7 FROM shipment WHERE id <= 40000;
ANALYZE route;
SELECT statsx.analyze_full('route') \gset
ALTER TABLE route ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON route USING (tenant::text = current_setting('regress.tenant'));
SELECT kind, (check_estimate(query)).* FROM (VALUES
    ('one', 'SELECT * FROM route WHERE day = 0 AND region = 3 AND carrier = 3'),
    ('all', 'SELECT * FROM route WHERE region = 3 AND carrier = 3'),
    ('policy alone', 'SELECT * FROM route'),
    ('join', 'SELECT * FROM route JOIN parcel ON n = day WHERE region = 3 AND carrier = 3 AND shipment_id < 100')
) v (kind, query);

-- A security-barrier view that only filters a table is a policy too.
ALTER TABLE shipment DISABLE ROW LEVEL SECURITY;
REVOKE ALL ON shipment FROM regress_tenant;
CREATE VIEW own_shipment WITH (security_barrier) AS
SELECT id, region, carrier FROM shipment WHERE tenant::text = current_setting('regress.tenant');
CREATE VIEW own_route WITH (security_barrier, security_invoker) AS SELECT * FROM route WHERE region + 0 = 3;
SELECT kind, (check_estimate(query)).* FROM (VALUES
    ('view', 'SELECT * FROM own_shipment'),
    ('filter', 'SELECT * FROM own_shipment WHERE region = 3 AND carrier = 3'),
    ('over a policy', 'SELECT * FROM own_route WHERE carrier = 3')
) v (kind, query);
SELECT method('UPDATE own_shipment SET id = 0 WHERE region = 3 AND carrier = 3');

SET client_min_messages = warning;
DROP SCHEMA tenancy CASCADE;
DROP ROLE regress_tenant;
