-- Evaluating a query's expressions on sampled rows changes nothing but estimates.
CREATE SCHEMA safety;
SET search_path = safety, public;

CREATE TABLE item AS
SELECT i AS id, i % 100 AS a, i % 100 AS b, CASE WHEN i % 10 = 0 THEN 'number' ELSE 'word' END AS kind,
       CASE WHEN i % 10 = 0 THEN (i % 50)::text ELSE 'w' || i END AS value
FROM generate_series(1, 5000) i;
ALTER TABLE item ADD PRIMARY KEY (id);
ANALYZE item;
SELECT statsx.analyze_full('item') \gset

CREATE FUNCTION method(query text) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(method, ', ') FROM statsx.explain_estimates(query));

-- A session's advisory locks outlive any rollback, so these functions leave one for each call.
CREATE FUNCTION calls() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    n bigint := 0;
BEGIN
    WHILE pg_advisory_unlock_shared(71) LOOP
        n := n + 1;
    END LOOP;
    RETURN n;
END $$ SET client_min_messages = error;
CREATE FUNCTION is_small(n int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    PERFORM pg_advisory_lock_shared(71);
    RAISE NOTICE 'saw %', n;
    RAISE INFO 'saw %', n;
    RAISE WARNING 'saw %', n;
    RETURN n < 5;
END $$;

-- An immutable function runs once for each distinct value, and is not heard.
SELECT estimate('SELECT * FROM item WHERE is_small(a)'), calls();
SELECT estimate('SELECT 1 FROM item GROUP BY is_small(a), b / 50') <= 4 AS grouped, calls() > 0 AS ran;

-- Its declared cost limits the calls, for one expression and for a whole plan.
SELECT estimate('SELECT * FROM item WHERE is_small(id)') < 500 AS used, calls() BETWEEN 50 AND 400 AS bounded;
SELECT estimate(string_agg('SELECT * FROM item WHERE is_small(id)', ' UNION ALL ')) > 0 AS planned,
       calls() BETWEEN 400 AND 1500 AS bounded
FROM generate_series(1, 20);
ALTER FUNCTION is_small COST 100000;
SELECT method('SELECT * FROM item WHERE is_small(a)'), calls();
ALTER FUNCTION is_small COST 100;

-- A lookup by unique key evaluates nothing.
SELECT estimate('SELECT * FROM item WHERE id = 7 AND is_small(a)'), calls();

-- Volatile functions never run, nor stable ones that might read tables, nor checks of domains.
ALTER FUNCTION is_small STABLE;
SELECT method('SELECT * FROM item WHERE is_small(a)'), calls();
ALTER FUNCTION is_small VOLATILE;
CREATE DOMAIN small AS int CHECK (is_small(VALUE));
SELECT method('SELECT * FROM item WHERE is_small(a)'),
       method('SELECT * FROM item WHERE a = 1 AND b::small = 1'),
       method('SELECT 1 FROM item GROUP BY is_small(a)::int'), calls();
ALTER FUNCTION is_small IMMUTABLE;

-- A function that only claims to be immutable cannot write.
CREATE SEQUENCE counter;
CREATE FUNCTION liar(n int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE
AS $$ BEGIN RETURN nextval('counter') > 0; END $$;
SELECT method('SELECT * FROM item WHERE liar(a)'), is_called FROM counter;

-- An error on a sampled row leaves core's estimate, and the transaction sound.
BEGIN;
SELECT estimate(q) = stock_estimate(q) AS as_stock
FROM (VALUES ('SELECT * FROM item WHERE value::int < 20'), ('SELECT * FROM item WHERE 100 / a > 3'),
             ('SELECT 1 FROM item GROUP BY 100 / a')) v (q);
SELECT count(*) FROM item WHERE id IN (10, 20) AND value::int < 20;
SELECT count(*) FROM item WHERE a > 1000 AND b < CASE WHEN a > 1000 THEN 1 / (length(current_user) * 0) END;
SELECT pg_current_xact_id_if_assigned() IS NULL AS nothing_written;
COMMIT;

-- Rows that simpler clauses reject are not evaluated, so a guarded cast is estimated.
SELECT q_error($$SELECT * FROM item WHERE kind = 'number' AND value::int = 20$$) AS guarded;

-- No SQLSTATE lets such an error through, and exit_on_error does not take it for the session's.
CREATE FUNCTION fail(n int, code text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE
AS $$ BEGIN RAISE 'saw %', n USING ERRCODE = code; END $$;
SET exit_on_error = on;
SELECT code, method(format('SELECT * FROM item WHERE fail(a, %L)', code))
FROM unnest('{22012, 57014, 57P01, 40001, 55P03}'::text[]) code;
RESET exit_on_error;

-- The progress report of a running command goes on, and no function call is counted.
CREATE TABLE copied (query text);
CREATE FUNCTION plan_and_report() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    used text := method(NEW.query);
BEGIN
    PERFORM pg_stat_clear_snapshot();
    RAISE NOTICE '%: % rows copied', used,
        (SELECT tuples_processed FROM pg_stat_progress_copy WHERE pid = pg_backend_pid());
    RETURN NEW;
END $$;
CREATE TRIGGER report BEFORE INSERT ON copied FOR EACH ROW EXECUTE FUNCTION plan_and_report();
COPY copied FROM stdin;
SELECT * FROM item WHERE a + b = 4
SELECT * FROM item WHERE 100 / a > 3
\.
BEGIN;
SET LOCAL track_functions = 'all';
SELECT method('SELECT * FROM item WHERE is_small(a)'), calls(),
       pg_stat_get_xact_function_calls('is_small'::regproc) AS counted;
COMMIT;

-- Planning does not wait for a function that sleeps, but takes a cancellation or a timeout.
CREATE FUNCTION slow(n int, cancel boolean) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    PERFORM pg_cancel_backend(pg_backend_pid()) WHERE cancel;
    PERFORM pg_sleep(600);
    RETURN true;
END $$;
SELECT method('SELECT * FROM item WHERE slow(a, false)');
\set VERBOSITY terse
EXPLAIN SELECT * FROM item WHERE slow(a, true);
BEGIN;
SET LOCAL statement_timeout = '4ms';
EXPLAIN SELECT * FROM item WHERE slow(a, false);
ROLLBACK;
\set VERBOSITY default

-- A stable function of constants may read tables, which a serializable transaction would feel.
CREATE FUNCTION lowest() RETURNS int LANGUAGE plpgsql STABLE
AS $$ BEGIN RETURN (SELECT count(*) FROM copied); END $$;
SELECT method('SELECT * FROM item WHERE a + lowest() < b');
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT method('SELECT * FROM item WHERE a + lowest() < b');
SELECT count(*) FROM pg_locks WHERE relation = 'copied'::regclass;
COMMIT;

-- In parallel mode nothing that could fail is run, since no error could be undone.
CREATE FUNCTION run_in_worker(query text) RETURNS bigint LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    n bigint;
BEGIN
    EXECUTE query INTO n;
    RETURN n;
END $$;
BEGIN;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SET LOCAL enable_indexscan = off;
SET LOCAL enable_bitmapscan = off;
SET LOCAL max_parallel_workers_per_gather = 2;
EXPLAIN (COSTS OFF) SELECT run_in_worker('SELECT ' || id) FROM item WHERE a + 0 = 1 AND id < 2;
SELECT run_in_worker('SELECT count(*) FROM item WHERE id IN (10, 20) AND value::int < 20 AND a >= ' || id)
FROM item WHERE a + 0 = 1 AND id < 2;
COMMIT;

-- A function runs on a column only for a role that may read every row of it.
CREATE ROLE regress_estimate_reader;
GRANT USAGE ON SCHEMA safety TO regress_estimate_reader;
GRANT SELECT ON item TO regress_estimate_reader;
CREATE VIEW barrier WITH (security_barrier) AS SELECT * FROM item WHERE kind = 'word';
CREATE TABLE secret AS TABLE item;
SELECT statsx.analyze_full('secret') \gset
GRANT SELECT (id) ON secret TO regress_estimate_reader;
GRANT SELECT ON barrier TO regress_estimate_reader;

SET ROLE regress_estimate_reader;
SELECT method('SELECT * FROM item WHERE is_small(a)'), calls() > 0 AS ran;
EXPLAIN SELECT id FROM secret WHERE is_small(a);
SELECT calls();
SELECT estimate('SELECT * FROM barrier WHERE is_small(a)') > 0 AS planned, calls();
RESET ROLE;
REVOKE SELECT ON item FROM regress_estimate_reader;
SELECT method('SELECT * FROM barrier WHERE a = 1 AND b = 1') AS owner;
SET ROLE regress_estimate_reader;
SELECT method('SELECT * FROM barrier WHERE a = 1 AND b = 1') AS behind_the_barrier;
RESET ROLE;
GRANT SELECT ON item TO regress_estimate_reader;

-- Code that a reader has written gets no sampled row, by whichever route.  On its own table it does.
GRANT CREATE ON SCHEMA safety TO regress_estimate_reader;
SET ROLE regress_estimate_reader;
CREATE FUNCTION keep(n int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE
AS $$ BEGIN PERFORM pg_advisory_lock_shared(71); RETURN n < 5; END $$;
CREATE DOMAIN kept AS int CHECK (keep(VALUE));
CREATE TYPE holder AS (n kept);
CREATE TYPE span AS RANGE (subtype = int);
CREATE FUNCTION span_json(span) RETURNS json LANGUAGE plpgsql AS $$ BEGIN RETURN to_json(keep(lower($1))); END $$;
CREATE CAST (span AS json) WITH FUNCTION span_json;
SELECT clause, estimate('SELECT * FROM item WHERE ' || clause) > 0 AS planned, calls()
FROM (VALUES ('keep(a)'), ('to_jsonb(span(a, a + 1)) IS NULL'),
             ($$(jsonb_populate_record(NULL::holder, jsonb_build_object('n', a))).n = 1$$),
             ($$(('(' || a || ')')::holder).n = 1$$)) v (clause);
SELECT estimate('SELECT 1 FROM item GROUP BY keep(a)::int') > 0 AS planned, calls();
SELECT low_value, high_value FROM statsx.show_query_stats('SELECT a FROM item WHERE id + 0 = 42') LIMIT 1;
CREATE TABLE own AS SELECT a FROM item;
SELECT statsx.analyze_full('own') \gset
SELECT method('SELECT * FROM own WHERE keep(a)'), calls();
RESET ROLE;

ALTER TABLE item ENABLE ROW LEVEL SECURITY;
CREATE POLICY some_rows ON item USING (a >= 50);
SET ROLE regress_estimate_reader;
SELECT method('SELECT * FROM item WHERE is_small(a)') AS filter,
       method('SELECT * FROM item WHERE a = 1 AND b = 1') AS comparisons,
       method('SELECT 1 FROM item GROUP BY is_small(a)::int, b') AS grouping, calls();
SELECT method('SELECT * FROM item x JOIN item y ON x.a = y.b') AS joined;
RESET ROLE;

-- Partitions are read with the rights on their parent.
CREATE TABLE part (a int, b int) PARTITION BY RANGE (a);
CREATE TABLE part_all PARTITION OF part DEFAULT;
INSERT INTO part SELECT a, b FROM item;
SELECT statsx.analyze_full('part') \gset
GRANT SELECT ON part TO regress_estimate_reader;
SET ROLE regress_estimate_reader;
SELECT estimate('SELECT * FROM part WHERE is_small(b)'), calls() > 0 AS ran;
RESET ROLE;
ALTER TABLE part ENABLE ROW LEVEL SECURITY;
CREATE POLICY some_rows ON part USING (a >= 50);
SET ROLE regress_estimate_reader;
SELECT estimate('SELECT * FROM part WHERE is_small(b)') > 0 AS planned, calls();
RESET ROLE;

SET client_min_messages = warning;
DROP SCHEMA safety CASCADE;
DROP ROLE regress_estimate_reader;
