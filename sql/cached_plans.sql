-- A cached plan runs only with values that it suits.
CREATE SCHEMA cached_plans;
SET search_path = cached_plans, public;
SET max_parallel_workers_per_gather = 0;
SET statsx.correct_costs = off;
\pset format unaligned

-- How the statement reads the table, and whether its plan has parameters left.
CREATE FUNCTION scan(statement text, tbl text DEFAULT 'items') RETURNS text LANGUAGE sql
RETURN (SELECT replace(jsonb_path_query_first(plan, 'strict $.** ? (@."Relation Name" == $t)."Node Type"',
                                              jsonb_build_object('t', tbl)) #>> '{}', 'Bitmap Heap', 'Index')
               || CASE WHEN plan::text ~ '\$1' THEN ', generic' ELSE '' END
        FROM top_node(statement) AS plan);

-- Stock turns to the generic plan at the sixth execution, if at all.
CREATE PROCEDURE warm(statement text) LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..6 LOOP
        PERFORM top_node(statement);
    END LOOP;
END $$;

-- Tenant 1 has three quarters of the items.  Code 9 is rare, and comes last.
CREATE TABLE tenants AS SELECT g AS id, 'tenant ' || g AS name FROM generate_series(1, 2000) g;
ALTER TABLE tenants ADD PRIMARY KEY (id), ADD UNIQUE (name);
CREATE TABLE items AS
    SELECT g AS id, CASE WHEN g % 4 > 0 THEN 1 ELSE 1 + g / 4 % 2000 END AS tenant,
           CASE WHEN g > 39990 THEN 9 ELSE g % 3 END AS code, g % 4000 AS even, g * 7919 % 40000 AS score,
           repeat('x', 40) AS label
    FROM generate_series(1, 40000) g;
CREATE INDEX ON items (tenant);
CREATE INDEX ON items (code);
CREATE INDEX ON items (even);
CREATE INDEX ON items (score);
ANALYZE tenants, items;
SELECT FROM statsx.analyze_full('tenants') AS t, statsx.analyze_full('items') AS i;

-- A rare or absent value, where the average one is found at once.
SET statsx.enabled = off;
PREPARE any_item (int) AS SELECT label FROM items WHERE code = $1 LIMIT 1;
CALL warm('EXECUTE any_item(0)');
SELECT scan('EXECUTE any_item(9)') AS stock;
DEALLOCATE any_item;
RESET statsx.enabled;
PREPARE any_item (int) AS SELECT label FROM items WHERE code = $1 LIMIT 1;
CALL warm('EXECUTE any_item(0)');
SELECT scan('EXECUTE any_item(9)') AS rare, scan('EXECUTE any_item(7)') AS absent, scan('EXECUTE any_item(1)') AS common;
SELECT generic_plans, custom_plans FROM pg_prepared_statements WHERE name = 'any_item';
EXECUTE any_item(9);
EXECUTE any_item(NULL);

-- An explicit mode wins.
SET plan_cache_mode = force_generic_plan;
SELECT scan('EXECUTE any_item(9)') AS forced;
RESET plan_cache_mode;

-- A frequent value gets its own plan, and the others keep the generic one.
PREPARE by_tenant (bigint) AS SELECT max(label) FROM items WHERE tenant = $1;
CALL warm('EXECUTE by_tenant(5)');
SELECT scan('EXECUTE by_tenant(1)') AS huge, scan('EXECUTE by_tenant(6)') AS small;

-- The same for a list, an array, a range, a computed value, and a name in another table.
PREPARE by_list (int, int) AS SELECT max(label) FROM items WHERE tenant IN ($1, $2);
PREPARE by_array (int[]) AS SELECT max(label) FROM items WHERE tenant = ANY ($1);
PREPARE by_range (int, int) AS SELECT max(label) FROM items WHERE score BETWEEN $1 AND $2;
PREPARE by_text (text) AS SELECT max(label) FROM items WHERE tenant = $1::int;
PREPARE by_name (text) AS SELECT max(label) FROM items JOIN tenants t ON t.id = tenant WHERE name = $1;
CREATE VIEW calls (name, small, huge) AS VALUES
    ('by_list', '5, 6', '5, 1'), ('by_array', $$'{2,3,4,5,6,7,8,9,10,11}'$$, $$'{5,1}'$$),
    ('by_range', '100, 400', '100, 39000'), ('by_text', $$'5'$$, $$'1'$$),
    ('by_name', $$'tenant 5'$$, $$'tenant 1'$$);
SELECT format('CALL warm(%L)', format('EXECUTE %s(%s)', name, small)) FROM calls \gexec
SELECT name, scan(format('EXECUTE %s(%s)', name, huge)) AS huge, scan(format('EXECUTE %s(%s)', name, small)) AS small
FROM calls;

-- Where one plan serves all, it is kept.
PREPARE by_even (int, int) AS SELECT label FROM items WHERE even = $1 AND code = $2;
CALL warm('EXECUTE by_even(8, 0)');
SELECT scan('EXECUTE by_even(9, 1)') AS one, scan('EXECUTE by_even(12, 2)') AS another;

-- So it is if core would plan each time because the values are rarer than the average.
CREATE FUNCTION plans(statement text) RETURNS text LANGUAGE sql
RETURN (SELECT generic_plans || ' generic, ' || custom_plans || ' custom' FROM pg_prepared_statements WHERE name = $1);
CREATE TABLE tasks AS SELECT g AS id, CASE WHEN g > 1000 THEN 0 ELSE 1 + g % 1000 END AS owner, 'task ' || g AS title
    FROM generate_series(1, 10000) g;
CREATE INDEX ON tasks (owner, id);
CREATE INDEX ON tasks (title text_pattern_ops);
ANALYZE tasks;
SELECT FROM statsx.analyze_full('tasks');
PREPARE by_owner (int) AS SELECT max(title) FROM tasks WHERE owner = $1;
SET statsx.enabled = off;
SELECT count(top_node(format('EXECUTE by_owner(%s)', g))) FROM generate_series(1, 20) g;
SELECT plans('by_owner') AS stock;
RESET statsx.enabled;
DEALLOCATE by_owner;
PREPARE by_owner (int) AS SELECT max(title) FROM tasks WHERE owner = $1;
SELECT count(top_node(format('EXECUTE by_owner(%s)', g))) FROM generate_series(1, 20) g;
SELECT plans('by_owner'), scan('EXECUTE by_owner(0)', 'tasks') AS huge;

-- Not if a parameter is beyond the size classes.
PREPARE by_title (int, text) AS SELECT max(title) FROM tasks WHERE owner = $1 AND title LIKE $2;
SELECT count(top_node(format($$EXECUTE by_title(%s, 'task%%')$$, g))) FROM generate_series(1, 20) g;
SELECT plans('by_title');

-- A page of an index costs the same for any value, though a frequent one would be read otherwise.
ALTER TABLE tasks ADD PRIMARY KEY (id);
PREPARE page (int) AS SELECT title FROM tasks WHERE owner = $1 ORDER BY id DESC LIMIT 1;
CALL warm('EXECUTE page(5)');
SELECT top_node('SELECT title FROM tasks WHERE owner = 0 ORDER BY id DESC LIMIT 1')::text ~ 'tasks_pkey' AS other_plan,
       scan('EXECUTE page(0)', 'tasks') AS huge;

-- Stock's custom plans are cheap by mistake.  The true cost must not make a worse generic plan win.
CREATE TABLE notes AS SELECT g AS id, 'note ' || g % 2 AS body FROM generate_series(1, 40000) g;
CREATE INDEX ON items (id);
SELECT FROM statsx.analyze_full('notes');
PREPARE by_body (text) AS
    SELECT max(label) FROM notes JOIN items USING (id) WHERE lower(body) = $1 AND btrim(body) = $1;
CALL warm($$EXECUTE by_body('note 1')$$);
SELECT scan($$EXECUTE by_body('note 1')$$) AS automatic;
SET plan_cache_mode = force_generic_plan;
SELECT scan($$EXECUTE by_body('note 1')$$) AS forced;
RESET plan_cache_mode;

-- PL/pgSQL, by the scans that it starts.
CREATE FUNCTION label_of(wanted int) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT max(label) FROM items WHERE tenant = wanted);
END $$;
CREATE FUNCTION seq_scans_of(query text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    before bigint := pg_stat_get_xact_numscans('items'::regclass);
BEGIN
    EXECUTE query;
    RETURN pg_stat_get_xact_numscans('items'::regclass) - before;
END $$;
SELECT seq_scans_of('SELECT label_of(g) FROM generate_series(2, 20) g') AS small, seq_scans_of('SELECT label_of(1)') AS huge;

-- A cursor that can scroll goes on doing so, and a statement can write.
CREATE FUNCTION last_of(wanted int) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    rows CURSOR FOR SELECT id FROM items WHERE tenant = wanted;
    found_id int;
BEGIN
    OPEN rows;
    FETCH LAST FROM rows INTO found_id;
    CLOSE rows;
    RETURN found_id;
END $$;
SELECT count(last_of(g)) FROM generate_series(2, 10) g;
SELECT last_of(1) IS NOT NULL AS scrolled;
PREPARE touch (int) AS WITH done AS (UPDATE items SET label = label WHERE tenant = $1 AND even < 8 RETURNING id)
    SELECT count(*) FROM done;
CALL warm('EXECUTE touch(5)');
EXECUTE touch(1);

-- A plan without parameters was made for the setting's value, however that is read or changed.
CREATE FUNCTION current_tenant() RETURNS int STABLE COST 1 LANGUAGE plpgsql AS
    $$BEGIN RETURN current_setting('app.tenant'); END$$;
CREATE VIEW readers (name, condition) AS VALUES
    ('plain', $$tenant = current_setting('app.tenant')::int$$),
    ('optional', $$tenant = nullif(current_setting('app.tenant', true), '')::bigint$$),
    ('function', 'tenant = current_tenant()');
SELECT format('PREPARE %I AS SELECT max(label) FROM items WHERE %s', name, condition) FROM readers \gexec
SET app.tenant = 5;
SELECT name, scan('EXECUTE ' || name) FROM readers;
SET app.tenant = 1;
SELECT name, scan('EXECUTE ' || name) FROM readers;
SET plan_cache_mode = force_generic_plan;
SELECT scan('EXECUTE plain') AS forced;
RESET plan_cache_mode;
BEGIN;
SELECT FROM set_config('app.tenant', '6', true);
SELECT scan('EXECUTE plain') AS small;
COMMIT;
SELECT scan('EXECUTE plain') AS huge;

-- If the new value stays, the cached plan is made for it.
SELECT count(scan('EXECUTE plain')) FROM generate_series(1, 10);
SELECT custom_plans AS before FROM pg_prepared_statements WHERE name = 'plain' \gset
SELECT scan('EXECUTE plain'), custom_plans = :before AS cached FROM pg_prepared_statements WHERE name = 'plain';

-- A value that cannot be evaluated is an error only if the executor needs it.
SET app.tenant = 5;
PREPARE unneeded AS SELECT FROM items WHERE tenant = current_tenant() LIMIT 0;
EXECUTE unneeded;
SET app.tenant = 'none';
EXECUTE unneeded;
EXECUTE plain;

-- A function may drop the statement for which it is being evaluated.
CREATE FUNCTION deallocate() RETURNS void LANGUAGE plpgsql AS $$BEGIN DEALLOCATE ALL; END$$;
CREATE FUNCTION fickle() RETURNS int STABLE LANGUAGE plpgsql AS $$
BEGIN
    PERFORM deallocate() WHERE current_setting('app.tenant') = '1';
    RETURN current_setting('app.tenant');
END $$;
SET app.tenant = 5;
PREPARE dropped AS SELECT count(*) FROM items WHERE tenant = fickle();
EXECUTE dropped;
SET app.tenant = 1;
CREATE TABLE counted AS EXECUTE dropped;
TABLE counted;

-- A policy that reads the setting.
CREATE ROLE regress_cached_plans;
GRANT USAGE ON SCHEMA cached_plans TO regress_cached_plans;
GRANT SELECT ON items TO regress_cached_plans;
ALTER TABLE items ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON items USING (tenant = current_setting('app.tenant')::int);
SET ROLE regress_cached_plans;
PREPARE everything AS SELECT max(label) FROM items;
SET app.tenant = 5;
SELECT scan('EXECUTE everything') AS small;
SET app.tenant = 1;
SELECT scan('EXECUTE everything') AS huge;
RESET ROLE;

-- Being planned again does not tell a role which hidden values are frequent, unless EXPLAIN would.
CREATE TABLE secrets AS
    SELECT g AS id, (CASE WHEN g % 4 > 0 THEN 1 ELSE g END)::numeric AS amount FROM generate_series(1, 40000) g;
CREATE INDEX ON secrets (amount);
SELECT FROM statsx.analyze_full('secrets');
GRANT SELECT ON secrets TO regress_cached_plans;
ALTER TABLE secrets ENABLE ROW LEVEL SECURITY;
CREATE POLICY few ON secrets USING (id % 10000 = 0);
CREATE FUNCTION planned() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$BEGIN RAISE NOTICE 'planned'; RETURN 0; END$$;
PREPARE guess (numeric) AS SELECT id FROM secrets WHERE amount = $1 AND id > planned();
CREATE PROCEDURE settle() LANGUAGE sql SET client_min_messages = warning AS
    $$CALL warm('EXECUTE guess(8)'); CALL warm('EXECUTE guess(8)')$$;
CALL settle();
SELECT scan('EXECUTE guess(1)', 'secrets') AS owner;
DEALLOCATE guess;
SET ROLE regress_cached_plans;
PREPARE guess (numeric) AS SELECT id FROM secrets WHERE amount = $1 AND id > planned();
CALL settle();
SELECT scan('EXECUTE guess(1)', 'secrets') AS other;
RESET ROLE;

-- Equality on ranges claims to be hashable, also where their subtype is not.
CREATE TYPE bits AS RANGE (subtype = varbit);
CREATE TABLE spans AS SELECT bits('0', (1 + g % 3)::bit(2)) AS span FROM generate_series(1, 3000) g;
SELECT FROM statsx.analyze_full('spans');
PREPARE spanning (bits) AS SELECT count(*) FROM spans WHERE span = $1;
SET plan_cache_mode = force_generic_plan;
EXECUTE spanning('[0,01)');
RESET plan_cache_mode;

SET client_min_messages = warning;
DROP SCHEMA cached_plans CASCADE;
DROP ROLE regress_cached_plans;
