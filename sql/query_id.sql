-- Statements get a query id only where statsx has a use for one.
CREATE SCHEMA query_id;
SET search_path = query_id, public;
CREATE FUNCTION id_of(query text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (VERBOSE, FORMAT JSON) ' || query INTO plan;
    RETURN plan #>> '{0,Query Identifier}';
END $$;

CREATE TABLE t AS SELECT g AS id, 1 AS one FROM generate_series(1, 50000) g;
ALTER TABLE t ADD PRIMARY KEY (id);
SELECT FROM statsx.analyze_full('t');

-- The id is the server's own, which ignores constants.
SET compute_query_id = on;
SELECT id_of('SELECT FROM t WHERE one = 1') AS servers \gset
SET compute_query_id = auto;
SELECT id_of('SELECT FROM t WHERE one = 2') = :servers AS same;

-- A kind of fetch by key that is known to need no statistics goes without, until a canary starts.
SELECT id_of('SELECT FROM t WHERE id = ' || g) IS NOT NULL AS has_id FROM generate_series(1, 2) g;
SELECT FROM statsx.set_canary_window('t', '1 hour');
SELECT FROM statsx.analyze_full('t');
SELECT id_of('SELECT FROM t WHERE id = ' || g) IS NOT NULL AS has_id FROM generate_series(1, 2) g;

SET compute_query_id = off;
SELECT id_of('SELECT FROM t WHERE one = 1') IS NULL AS none;
SET compute_query_id = auto;

BEGIN;
SET LOCAL client_min_messages = warning;
DROP EXTENSION statsx CASCADE;
SELECT id_of('SELECT FROM t WHERE one = 1') IS NULL AS none;
ROLLBACK;

SET client_min_messages = warning;
DROP SCHEMA query_id CASCADE;
