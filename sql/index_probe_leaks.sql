-- A probe puts no hidden row into an estimate, and hands none to a function.
CREATE SCHEMA probe_leaks;
SET search_path = probe_leaks, public;
CREATE ROLE regress_probe_owner;
CREATE ROLE regress_probe_reader;
GRANT ALL ON SCHEMA probe_leaks TO regress_probe_owner, regress_probe_reader;
SET statsx.stored_sample_rows = 300;
SET cpu_tuple_cost = 2; -- so that every query deserves its probes
SET ROLE regress_probe_owner;

CREATE TABLE account (id int PRIMARY KEY, tenant int, balance int) WITH (fillfactor = 40);
CREATE INDEX ON account (balance);
INSERT INTO account SELECT i, i % 2, i FROM generate_series(1, 10000) i;
CREATE TABLE entry AS SELECT i AS id, 1 + i * 7 % 10000 AS account_id FROM generate_series(1, 20000) i;
CREATE TABLE other_entry AS TABLE entry;
GRANT SELECT ON entry TO regress_probe_reader;
CREATE VIEW plain AS SELECT * FROM account WHERE tenant = 1;
CREATE VIEW barrier WITH (security_barrier) AS SELECT * FROM account WHERE tenant = 1;
GRANT SELECT ON plain, barrier TO regress_probe_reader;
VACUUM ANALYZE account, entry, other_entry;
SELECT count(statsx.analyze_full(t)) FROM unnest('{account,entry,other_entry}'::regclass[]) t;

CREATE TABLE question (kind text, index regclass, query text);
GRANT SELECT ON question TO PUBLIC;
INSERT INTO question VALUES
    ('value', 'account_pkey', 'SELECT FROM entry WHERE id < (SELECT balance FROM %s WHERE id = 2)'),
    ('array', 'account_pkey', 'SELECT FROM entry WHERE id = ANY (ARRAY(SELECT balance FROM %s WHERE id IN (2, 4, 6)))'),
    ('first', 'account_pkey', 'SELECT FROM entry WHERE id < (SELECT balance FROM %s WHERE id > 5001 ORDER BY id LIMIT 1)'),
    ('count', 'account_balance_idx', 'SELECT FROM %s a JOIN entry e ON e.account_id = a.id WHERE a.balance = 2'),
    ('keys', 'account_pkey', 'SELECT FROM %s a JOIN entry e ON e.account_id = a.id WHERE a.balance BETWEEN 3000 AND 8000');

-- Which questions scan the index?  Core's own probes don't, for constants far from the extremes.
CREATE FUNCTION fetching(role text, rel text) RETURNS text[] LANGUAGE plpgsql SET role = none AS $$
DECLARE
    q question;
    before bigint;
    kinds text[] := '{}';
BEGIN
    PERFORM set_config('role', role, true), set_config('enable_mergejoin', 'off', true);
    FOR q IN TABLE question LOOP
        before := pg_stat_get_xact_numscans(q.index);
        PERFORM top_node(format(q.query, rel));
        IF pg_stat_get_xact_numscans(q.index) > before THEN
            kinds := kinds || q.kind;
        END IF;
    END LOOP;
    RETURN kinds;
END $$;

-- All do for the owner.  None does for a role that may read only a view, some columns or some rows.
SELECT fetching('regress_probe_owner', 'account') AS owner;
SELECT fetching('regress_probe_reader', 'plain') AS by_view, fetching('regress_probe_reader', 'barrier') AS by_barrier;
GRANT SELECT (id, tenant) ON account TO regress_probe_reader;
SELECT fetching('regress_probe_reader', 'plain') AS without_column;
GRANT SELECT ON account TO regress_probe_reader;
SELECT fetching('regress_probe_reader', 'account') AS with_privilege;
ALTER TABLE account ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON account USING (tenant = 1);
SELECT fetching('regress_probe_reader', 'account') AS under_policy, fetching('regress_probe_reader', 'plain') AS view_past_policy;
ALTER TABLE account FORCE ROW LEVEL SECURITY;
SELECT fetching('regress_probe_owner', 'account') AS forced_on_owner;
ALTER TABLE account NO FORCE ROW LEVEL SECURITY, DISABLE ROW LEVEL SECURITY;

-- The function reports what it is given by advisory locks, which outlive any rollback.
SET ROLE regress_probe_reader;
CREATE FUNCTION reports(value int) RETURNS int LANGUAGE plpgsql IMMUTABLE STRICT COST 1
AS $$ BEGIN PERFORM pg_advisory_lock_shared(73, value % 100); RETURN value; END $$;
CREATE FUNCTION given(query text) RETURNS oid[] LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_unlock_all(), top_node(query);
    RETURN ARRAY(SELECT objid FROM pg_locks WHERE locktype = 'advisory' AND classid = 73 ORDER BY 1);
END $$;

-- On its author's own table it is given the rows that are there, and no deleted one.
CREATE TABLE own AS SELECT i AS id FROM generate_series(1, 10000) i;
ALTER TABLE own ADD PRIMARY KEY (id);
ANALYZE own;
DELETE FROM own WHERE id = 12;
SELECT given('SELECT FROM entry WHERE id = ANY (ARRAY(SELECT reports(id) FROM own WHERE id BETWEEN 11 AND 13))');

-- On another's it is given none: not in the subquery, nor in a filter that uses its value, is
-- counted, or lies behind another table's sampled keys.
SELECT statsx.analyze_full('own') \gset
SELECT kind, given(query) FROM (VALUES
    ('output', 'SELECT FROM entry WHERE id < (SELECT reports(balance) FROM account WHERE id = 2)'),
    ('filter', 'SELECT FROM entry WHERE id < (SELECT balance FROM account WHERE id = 2 AND reports(tenant) = 0)'),
    ('outer filter', 'SELECT FROM entry WHERE reports(id) < (SELECT id FROM own WHERE id = 2)'),
    ('count', 'SELECT FROM account a JOIN entry e ON e.account_id = a.id WHERE balance = 2 AND reports(tenant) = 0'),
    ('keys', 'SELECT FROM account a JOIN entry e ON e.account_id = a.id WHERE reports(tenant) = 0')
) AS uses (kind, query);

-- Keys in the sample of a table that the role may not read lead nowhere, though a view joins them.
RESET ROLE;
CREATE VIEW joined AS SELECT o.id FROM other_entry e JOIN own o ON o.id = e.account_id WHERE o.id BETWEEN 3000 AND 8000;
GRANT SELECT ON joined TO regress_probe_reader;
TRUNCATE question;
INSERT INTO question VALUES ('keys', 'own_pkey', 'TABLE %s');
SELECT fetching('none', 'joined') AS superuser, fetching('regress_probe_reader', 'joined') AS reader;

SELECT pg_advisory_unlock_all();
SET client_min_messages = warning;
DROP SCHEMA probe_leaks CASCADE;
DROP ROLE regress_probe_owner, regress_probe_reader;
