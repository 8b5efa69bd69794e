-- Hidden rows reach no code that a role can observe, and show in no estimate.
CREATE SCHEMA hidden;
SET search_path = hidden, public;
CREATE ROLE regress_hidden_owner;
CREATE ROLE regress_hidden_tenant;
GRANT ALL ON SCHEMA hidden TO regress_hidden_owner, regress_hidden_tenant;
SET ROLE regress_hidden_owner;
ALTER DEFAULT PRIVILEGES IN SCHEMA hidden GRANT SELECT ON TABLES TO regress_hidden_tenant;

CREATE TABLE staff (id int, tenant int, grade int, pay int);
CREATE INDEX ON staff (grade, pay);
CREATE INDEX ON staff (id);
ALTER TABLE staff ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON staff USING (tenant = current_setting('regress.tenant')::int);
CREATE TABLE member AS SELECT 1 AS tenant;

-- What the role asks through: the table, a barrier of its own, and barriers that hide rows in
-- different ways.
CREATE TABLE route (rel text, definition text);
INSERT INTO route SELECT 'barrier_' || row_number() OVER (), definition FROM (VALUES
    ($$SELECT * FROM staff WHERE tenant::text = current_setting('regress.tenant')$$),
    ($$SELECT * FROM staff WHERE current_user = 'admin'$$),
    ($$SELECT * FROM staff WHERE tenant IN (TABLE member)$$),
    ($$SELECT * FROM staff JOIN member USING (tenant)$$),
    ($$SELECT * FROM (SELECT * FROM staff OFFSET 0) t WHERE tenant::text = '1'$$),
    ($$SELECT * FROM staff LIMIT 0$$),
    ($$SELECT * FROM staff GROUP BY 1, 2, 3, 4 HAVING count(*) > 1$$),
    ($$SELECT DISTINCT ON (grade, pay) * FROM staff WHERE tenant = 1$$),
    ($$SELECT * FROM staff WHERE tenant = 1 UNION ALL SELECT * FROM staff WHERE tenant = 1$$)) v (definition);
DO $$
DECLARE
    r route;
BEGIN
    FOR r IN TABLE route LOOP
        EXECUTE format('CREATE VIEW %I WITH (security_barrier) AS %s', r.rel, r.definition);
    END LOOP;
END $$;
INSERT INTO route VALUES ('staff'), ('own_barrier');
SET ROLE regress_hidden_tenant;
CREATE VIEW own_barrier WITH (security_barrier) AS SELECT * FROM staff WHERE 1 / (grade - pay - 101) = 0;
CREATE TABLE guess AS SELECT 103 AS grade, 3 AS pay, i AS id FROM generate_series(1, 100) i;
GRANT SELECT ON guess TO regress_hidden_owner;
SELECT statsx.analyze_full('guess') \gset
RESET ROLE;

CREATE TABLE question (kind text, query text);
GRANT SELECT ON question TO PUBLIC;
INSERT INTO question VALUES
    ('constants', 'SELECT * FROM %s WHERE grade = 103 AND pay = 3'),
    ('another tenant', 'SELECT * FROM %s WHERE tenant = 2 AND grade = 103 AND pay = 3'),
    ('ranges', 'SELECT * FROM %s WHERE grade > 104 AND pay < 5'),
    ('OR', 'SELECT * FROM %s WHERE tenant = 1 OR (grade = 103 AND pay = 3)'),
    ('not leakproof', 'SELECT * FROM %s WHERE grade - pay = 100'),
    ('an error', 'SELECT * FROM %s WHERE 1 / (grade - pay - 101) > 0'),
    ('groups', 'SELECT 1 FROM %s GROUP BY grade, pay'),
    ('groups of an expression', 'SELECT DISTINCT grade - pay FROM %s'),
    ('join', 'SELECT * FROM %s JOIN guess USING (grade, pay)'),
    ('semi-join', 'SELECT * FROM %s t WHERE (grade, pay) IN (SELECT grade, pay FROM guess)'),
    ('anti-join', 'SELECT * FROM %s t WHERE NOT EXISTS (SELECT FROM guess g WHERE (g.grade, g.pay) = (t.grade, t.pay))'),
    ('early stop', 'SELECT * FROM %s WHERE pay = 3 AND grade IN (3, 103) ORDER BY id DESC LIMIT 1'),
    ('self-join', 'SELECT * FROM %1$s a JOIN %1$s b USING (grade, pay)'),
    ('CTE', 'WITH t AS MATERIALIZED (TABLE %s) SELECT * FROM t WHERE grade = 103 AND pay = 3'),
    ('CTE and expression', 'WITH t AS MATERIALIZED (TABLE %s) SELECT * FROM t WHERE grade - pay = 100'),
    ('groups of a CTE', 'WITH t AS MATERIALIZED (TABLE %s) SELECT DISTINCT grade, pay FROM t'),
    ('UNION', 'SELECT * FROM (SELECT grade, pay FROM %s UNION SELECT grade, pay FROM guess) u, generate_series(1, 2)'),
    ('HAVING', 'SELECT * FROM (SELECT 1 FROM %s GROUP BY grade, pay HAVING count(*) > 300 OFFSET 0) g'),
    ('window', 'SELECT * FROM (SELECT rank() OVER (PARTITION BY grade, pay ORDER BY id) n FROM %s) w WHERE n = 1'),
    ('first rows', 'SELECT * FROM (SELECT pay FROM %s ORDER BY grade DESC LIMIT 500) t JOIN guess USING (pay)'),
    ('VALUES', 'SELECT * FROM %s JOIN (VALUES (103, 3), (104, 4), (5, 5)) v (grade, pay) USING (grade, pay)'),
    ('elements', 'SELECT * FROM %s, jsonb_array_elements(CASE grade - pay WHEN 100 THEN jsonb ''[1, 2, 3, 4]'' ELSE ''[1]'' END)'),
    ('join on an expression', 'SELECT * FROM %s t JOIN guess g ON t.grade - t.pay = g.id'),
    ('join on a range', 'SELECT * FROM %1$s a JOIN %1$s b ON a.grade > b.grade AND a.pay < b.pay');

-- Rows are made so costly that an early stop is worth a look.
CREATE FUNCTION ask(role text, setting text, query text) RETURNS jsonb LANGUAGE plpgsql
SET role = none SET regress.tenant = 0 SET cpu_tuple_cost = 1 AS $$
BEGIN
    PERFORM set_config('role', role, true), set_config('regress.tenant', setting, true);
    RETURN top_node(query);
END $$;

-- Tenant 1 is the role's, and 7 has no rows.  Both fillings have the same rows for tenant 1, and
-- the same values in each column.  But only in one do the others' grade and pay go together.
CREATE TABLE answer (linked boolean, role text, setting text, rel text, kind text, plan jsonb);
CREATE PROCEDURE fill_and_ask(linked boolean) LANGUAGE plpgsql AS $$
BEGIN
    TRUNCATE staff;
    INSERT INTO staff
    SELECT i, i % 4, i / 4 % 10 + CASE WHEN i % 4 = 1 THEN 0 ELSE 100 END,
           CASE WHEN linked OR i % 4 = 1 THEN i / 4 % 10 ELSE i / 40 % 10 END
    FROM generate_series(0, 7999) i;
    PERFORM statsx.analyze_full('staff');
    INSERT INTO answer
    SELECT linked, role, setting, rel, kind, ask(role, setting, format(query, rel))
    FROM question, route, (VALUES ('regress_hidden_owner', '1'), ('regress_hidden_tenant', '1'),
                                  ('regress_hidden_tenant', '7')) v (role, setting)
    WHERE rel = 'staff' OR role = 'regress_hidden_tenant';
END $$;
CREATE VIEW telling AS
SELECT role, setting, rel, kind FROM answer GROUP BY 1, 2, 3, 4 HAVING count(DISTINCT plan) > 1;

-- Every question tells the two apart for the owner, and none does for the tenant.
CALL fill_and_ask(true);
CALL fill_and_ask(false);
SELECT kind FROM question EXCEPT SELECT kind FROM telling WHERE role = 'regress_hidden_owner';
SELECT * FROM telling WHERE role = 'regress_hidden_tenant';

-- Nor with a sample of few rows, where estimates lean on the statistics of the whole table.
TRUNCATE answer;
SET statsx.stored_sample_rows = 300;
CALL fill_and_ask(false);
CALL fill_and_ask(true);
RESET statsx.stored_sample_rows;
SELECT count(*) > 8 AS tell_the_owner FROM telling WHERE role = 'regress_hidden_owner';
SELECT * FROM telling WHERE role = 'regress_hidden_tenant';
SET regress.tenant = 1;

-- These operators report what they are given by advisory locks, which outlive any rollback.
CREATE FUNCTION reported() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    n bigint := (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND classid = 72);
BEGIN
    PERFORM pg_advisory_unlock_all();
    RETURN n;
END $$;
CREATE PROCEDURE make_operator(author text, name text) LANGUAGE plpgsql AS $p$
BEGIN
    PERFORM set_config('role', author, true);
    EXECUTE format($f$CREATE FUNCTION %I(a int, b int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE STRICT COST 1 AS $$
        BEGIN PERFORM pg_advisory_lock_shared(72, a %% 100); RAISE INFO 'given %%', a; RETURN a = b; END $$ $f$, name);
    EXECUTE format('CREATE OPERATOR %s (LEFTARG = int, RIGHTARG = int, FUNCTION = %1$I, RESTRICT = eqsel, JOIN = eqjoinsel)', name);
END $p$;
CALL make_operator('regress_hidden_tenant', '=@');
CALL make_operator('regress_hidden_owner', '=#');
CALL make_operator('none', '=%');
CREATE TABLE use (query text);
GRANT SELECT ON use TO PUBLIC;
INSERT INTO use VALUES
    ('SELECT * FROM %s WHERE grade %s 3'),
    ('SELECT * FROM %s WHERE pay = 3 AND (grade + 0) %s ANY (ARRAY[3, 4])'),
    ('SELECT 1 FROM %s GROUP BY (grade %s 3)::int, pay'),
    ('SELECT * FROM %s t JOIN guess g ON t.grade %s g.grade'),
    ('SELECT * FROM %s t JOIN guess g ON (t.grade %s 3)::int = g.id'),
    ('SELECT * FROM (SELECT grade, pay FROM %s OFFSET 0) t JOIN guess USING (pay) WHERE t.grade %s 3'),
    ('WITH t AS MATERIALIZED (TABLE %s) SELECT * FROM t WHERE grade %s 3'),
    ('WITH t AS MATERIALIZED (TABLE %s) SELECT * FROM t JOIN guess g ON (t.grade %s 3)::int = g.id'),
    ('SELECT * FROM (SELECT 1 FROM %s GROUP BY pay HAVING count(*) > 1 AND max(grade) %s 3 OFFSET 0) g'),
    ('SELECT * FROM (SELECT * FROM %s OFFSET 0) t, LATERAL (SELECT * FROM guess WHERE grade %s t.grade LIMIT 1) g'),
    ('SELECT * FROM %s WHERE grade %s 3 ORDER BY grade LIMIT 1');
CREATE FUNCTION values_given(rel text, OUT by_tenant bigint, OUT by_owner bigint, OUT by_superuser bigint)
LANGUAGE plpgsql SET role = regress_hidden_tenant AS $$
BEGIN
    PERFORM estimate(format(query, rel, '=@')) FROM use;
    by_tenant := reported();
    PERFORM estimate(format(query, rel, '=#')) FROM use;
    by_owner := reported();
    PERFORM estimate(format(query, rel, '=%')) FROM use;
    by_superuser := reported();
END $$;

-- They do report where no row is hidden.  Under a policy they are not even given the visible rows
-- of the sample, which may have been deleted or hidden since.
SET ROLE regress_hidden_owner;
SELECT estimate('SELECT * FROM staff WHERE (grade + 0) =# 3') > 0 AS planned, reported();
CREATE VIEW barrier WITH (security_barrier) AS SELECT * FROM staff WHERE tenant = 1;
DELETE FROM staff WHERE grade = 3;
UPDATE staff SET tenant = 2 WHERE grade = 4;
SELECT * FROM values_given('staff');
SELECT * FROM values_given('barrier');

-- Neither is an operator in the policy or view itself.
ALTER POLICY own ON staff USING ((tenant + 0) =# 1);
SELECT * FROM values_given('staff');
ALTER POLICY own ON staff USING (tenant = 1);
SET ROLE regress_hidden_tenant;
CREATE VIEW reporting WITH (security_barrier) AS SELECT * FROM staff WHERE (grade + 0) =@ 3;
SELECT * FROM values_given('reporting');

-- Nor a cast that a built-in function would call.
CREATE TYPE mood AS ENUM ('calm', 'cross');
CREATE FUNCTION mood_json(mood) RETURNS json LANGUAGE plpgsql IMMUTABLE
AS $$ BEGIN PERFORM pg_advisory_lock_shared(72, 1); RETURN '1'; END $$;
CREATE CAST (mood AS json) WITH FUNCTION mood_json;
CREATE OPERATOR @@@ (RIGHTARG = anyelement, FUNCTION = to_json);
SET ROLE regress_hidden_owner;
CREATE TABLE diary AS SELECT i % 2 AS tenant, (enum_range(NULL::mood))[1 + i % 2] AS mood FROM generate_series(1, 100) i;
SELECT statsx.analyze_full('diary') \gset
ALTER TABLE diary ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON diary USING (tenant = 1);
SET ROLE regress_hidden_tenant;
SELECT clause, estimate('SELECT * FROM diary WHERE ' || clause) > 0 AS planned, reported()
FROM (VALUES ('to_json(mood) IS NULL'), ('to_json(ROW(mood)) IS NULL'), ('(@@@ mood) IS NULL')) v (clause);

-- A column that the role may not read is not evaluated, though the policy may read it.
SET ROLE regress_hidden_owner;
REVOKE SELECT ON staff FROM regress_hidden_tenant;
GRANT SELECT (grade, pay) ON staff TO regress_hidden_tenant;
SET ROLE regress_hidden_tenant;
SELECT method FROM statsx.explain_estimates('SELECT grade FROM staff WHERE grade = 5 AND pay = 5');
\set VERBOSITY terse
SELECT method FROM statsx.explain_estimates('SELECT grade FROM staff WHERE grade = 3 AND id + 0 = 3');
\set VERBOSITY default

RESET ROLE;
SET client_min_messages = warning;
DROP SCHEMA hidden CASCADE;
DROP ROLE regress_hidden_owner, regress_hidden_tenant;
