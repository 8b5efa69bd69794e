-- The fetch of one row by primary key is left to stock.  Widths show whose statistics a plan has:
-- ANALYZE has not run, so stock takes a text to have 32 bytes.
CREATE SCHEMA key_fetch;
SET search_path = key_fetch, public;
CREATE FUNCTION uses_version(query text) RETURNS boolean
LANGUAGE sql RETURN (top_node(query) ->> 'Plan Width')::int <> 32;

CREATE TABLE large (id int PRIMARY KEY, code int UNIQUE, note text);
CREATE TABLE named (id varchar PRIMARY KEY, note text);
CREATE TABLE paired (id int, line int, note text, PRIMARY KEY (id, line));
CREATE TABLE small (LIKE large INCLUDING ALL);
INSERT INTO large SELECT g, g, repeat('x', 100) FROM generate_series(1, 10000) g;
INSERT INTO named SELECT id, note FROM large;
INSERT INTO paired SELECT id % 10, id, note FROM large;
INSERT INTO small SELECT * FROM large LIMIT 50;
SELECT count(statsx.analyze_full(rel)) FROM unnest('{large, named, paired, small}'::regclass[]) rel;

SELECT rest, uses_version('SELECT note FROM ' || rest), top_node('SELECT note FROM ' || rest) ->> 'Node Type' AS node
FROM (VALUES
    ('large WHERE id = 7'),
    ('named WHERE id = ''7'''),
    ('large WHERE id < 7'),
    ('large WHERE id = code'),
    ('large WHERE code = 7'),
    ('large WHERE id = 7 OR code = 8'),
    ('paired WHERE id = 7'),
    ('small WHERE id = 7')) AS q(rest);

PREPARE by_id AS SELECT note FROM large WHERE id = $1;
SET plan_cache_mode = force_generic_plan;
SELECT uses_version('EXECUTE by_id(7)');
RESET plan_cache_mode;

-- Asked outright, statsx still says what it knows.
SELECT source FROM statsx.explain_estimates('SELECT note FROM large WHERE id = 7');

-- In a small table, a stock ANALYZE could change the plan that a lock or a canary stands for.
SELECT FROM statsx.lock_stats('small');
SELECT uses_version('SELECT note FROM small WHERE id = 7');
SELECT FROM statsx.unlock_stats('small');
SELECT uses_version('SELECT note FROM small WHERE id = 7');
SELECT FROM statsx.set_canary_window('small', '1 hour');
SELECT FROM statsx.analyze_full('small', force => true);
SELECT uses_version('SELECT note FROM small WHERE id = 7');

-- A canary counts such statements too.
SELECT statsx.set_canary_window('large', '1 hour');
SELECT statsx.analyze_full('large') > 0 AS collected;
SELECT length(note) FROM large WHERE id = 7;
SELECT sum(calls) FROM statsx.canary_statements WHERE relid = 'large'::regclass;

-- Where both arms have one plan, only a sample is timed, and the rest is counted with it.
DO $$ BEGIN
    FOR i IN 1..20000 LOOP
        PERFORM note FROM large WHERE code = i;
    END LOOP;
END $$;
SELECT sum(calls) BETWEEN 19500 AND 20000 AS counted FROM statsx.canary_statements
WHERE relid = 'large'::regclass AND query LIKE '%code = i';

-- A key is not unique across inheritance.
CREATE TABLE heir () INHERITS (named);
SELECT uses_version('SELECT note FROM named WHERE id = ''7''');

SET client_min_messages = warning;
DROP SCHEMA key_fetch CASCADE;
