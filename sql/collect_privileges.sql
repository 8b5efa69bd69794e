-- A role learns nothing through statsx that pg_stats and the stock planner hide from it.
CREATE SCHEMA collect_privileges;
SET search_path = collect_privileges, public;
CREATE ROLE regress_owner;
CREATE ROLE regress_reader;
CREATE ROLE regress_monitor IN ROLE pg_monitor;
GRANT ALL ON SCHEMA collect_privileges TO PUBLIC;

-- The planner calls an operator on stored values, and this one tells them.
CREATE FUNCTION leak(text, text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE
AS $$ BEGIN RAISE NOTICE 'saw %', $1; RETURN $1 = $2; END $$;
CREATE OPERATOR === (function = leak, leftarg = text, rightarg = text, restrict = eqsel);
CREATE FUNCTION plan_with_leak(source text, col text DEFAULT 'secret') RETURNS boolean
LANGUAGE sql RETURN estimate(format('SELECT FROM %s WHERE %s === ''x''', source, col)) > 0;

SET ROLE regress_owner;
SET statsx.enable_row_estimates = off;
CREATE TABLE account AS SELECT 'open' AS open, 'secret' AS secret FROM generate_series(1, 10);
CREATE INDEX ON account (upper(secret));
CREATE VIEW barrier WITH (security_barrier) AS SELECT * FROM account WHERE open = 'no';
GRANT SELECT ON barrier TO regress_reader;
SELECT statsx.analyze_histogram('account', '{open, secret}') > 0, statsx.analyze_group('account', '{open, secret}') > 0 AS collected;
SELECT plan_with_leak('account') AS owner_may_see, plan_with_leak('account', 'upper(secret)') AS owner_may_see;
RESET statsx.enable_row_estimates;

CREATE VIEW shown WITH (security_invoker) AS
SELECT (SELECT array_agg(max) FROM statsx.column_statistics WHERE relid = t) AS columns,
       (SELECT array_agg(attname) FROM statsx.histogram_statistics WHERE relid = t) AS histograms,
       (SELECT count(*) FROM statsx.group_statistics WHERE relid = t) AS groups,
       (SELECT count(*) FROM statsx.versions WHERE relid = t) AS versions
FROM CAST('account' AS regclass) AS t;
GRANT SELECT ON shown TO PUBLIC;
TABLE shown;

-- No privilege
SET ROLE regress_reader;
TABLE shown;
SELECT * FROM statsx.show_stats('account');
SELECT statsx.analyze_full('account');
SELECT statsx.drop_stats('account');
SELECT statsx.drop_histogram('account', '{open}');
ANALYZE (FULL) account;
SELECT count(*) FROM statsx.stored_part;
SELECT plan_with_leak('barrier');
\set VERBOSITY terse
SELECT plan_with_leak('account');
SET ROLE regress_monitor;
TABLE shown;

-- One column
SET ROLE regress_owner;
GRANT SELECT (open) ON account TO regress_reader;
SET ROLE regress_reader;
TABLE shown;
SELECT column_name, high_value, row_count FROM statsx.show_stats('account');
SELECT plan_with_leak('account');
SELECT plan_with_leak('account', 'upper(secret)');

-- Row-level security, which does not hinder the owner's collection even when forced.
SET ROLE regress_owner;
GRANT SELECT ON account TO regress_reader;
ALTER TABLE account ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY none ON account USING (open = 'no');
SELECT statsx.analyze_full('account') > 0 AS collected;
SET ROLE regress_reader;
TABLE shown;
SELECT plan_with_leak('account'), plan_with_leak('account', 'upper(secret)');

-- An index expression runs as the table's owner, restricted, whoever collects.
SET ROLE regress_owner;
CREATE FUNCTION whose(int) RETURNS int LANGUAGE plpgsql IMMUTABLE
AS $$ BEGIN RAISE NOTICE 'as %, with path %', current_user, current_setting('search_path'); RETURN $1; END $$;
CREATE TABLE trap (a int);
CREATE INDEX ON trap (whose(a));
INSERT INTO trap VALUES (1);
RESET ROLE;
SELECT statsx.analyze_full('trap') > 0 AS collected, current_user = session_user AS restored;

-- Owning a parent gives no rights over another role's child.
CREATE TABLE adopted () INHERITS (trap);
SELECT statsx.analyze_full('adopted') > 0 AS collected;
SET ROLE regress_owner;
SELECT statsx.analyze_full('trap', force => true) > 0 AS collected, statsx.drop_stats('trap');
RESET ROLE;
SELECT count(*) FROM statsx.versions WHERE relid = 'adopted'::regclass;

SET client_min_messages = warning;
DROP SCHEMA collect_privileges CASCADE;
DROP ROLE regress_owner, regress_reader, regress_monitor;
