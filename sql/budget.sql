-- How hard a statement is looked at follows from what it could cost at worst.
-- One that a unique key bounds to a row is left to stock.  Widths show whose statistics a plan has:
-- ANALYZE has not run, so stock takes a text to have 32 bytes.
CREATE SCHEMA budget;
SET search_path = budget, public;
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
    ('large WHERE code = 3 + 4 AND note IS NOT NULL ORDER BY note LIMIT 1'),
    ('large WHERE code = 7.5'),
    ('paired WHERE id = 7'),
    ('paired WHERE line = 17 AND id = 7'),
    ('small WHERE id = 7')) AS q(rest);

-- Stock may prefer another index, for a value that it has never seen.
SELECT uses_version('SELECT note FROM large WHERE id = 7 AND note = ''new''');
CREATE INDEX note_index ON large (note);
SELECT uses_version('SELECT note FROM large WHERE id = 7 AND note = ''new''');
DROP INDEX note_index;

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

-- Counts bound other statements.  Account 0 has a fifth of the entries, and 1 to 1500 have twenty each.
CREATE TABLE account AS SELECT g AS id, 'name ' || g AS name FROM generate_series(0, 30000) g;
CREATE TABLE entry AS
SELECT g AS id, CASE WHEN g <= 30000 THEN 1 + g % 1500 WHEN g > 48000 THEN 0 ELSE g - 28000 END AS account_id,
       g % 10 AS kind, g % 10 AS same, 'code ' || g AS code, ARRAY[g] AS tags
FROM generate_series(1, 60000) g;
ALTER TABLE account ADD PRIMARY KEY (id), ADD UNIQUE (name);
ALTER TABLE entry ADD PRIMARY KEY (id);
CREATE INDEX ON entry (account_id);
CREATE INDEX ON entry (code text_pattern_ops);
CREATE INDEX ON entry USING gin (tags);
SELECT count(statsx.analyze_full(rel)) FROM unnest('{account, entry}'::regclass[]) rel;
CREATE FUNCTION uses_samples(query text) RETURNS boolean
LANGUAGE sql RETURN EXISTS (SELECT FROM statsx.explain_estimates(query) WHERE method LIKE '%sample%');

SELECT rest, uses_samples('SELECT FROM ' || rest)
FROM (VALUES
    ('entry WHERE account_id = 7 AND kind = 6'),
    ('entry WHERE account_id = 0 AND kind = 6'),
    ('entry WHERE account_id IN (5000, 5001) AND kind = 6'),
    ('entry WHERE account_id IN (7, 0) AND kind = 6'),
    ('entry WHERE account_id = (SELECT 7) AND kind = 6 AND same = 6'),
    ('entry WHERE same = 6 AND kind = 6'),
    ('entry WHERE code LIKE ''code 1234%'' AND kind = 6'),
    ('entry WHERE code LIKE ''%1234%'' AND kind = 6'),
    ('entry WHERE tags @> ''{7}'' AND kind = 7'),
    ('entry e JOIN account a ON a.id = account_id WHERE e.id IN (1, 2) AND kind = 1'),
    ('entry e JOIN account a ON a.id = account_id WHERE name = ''name 7'' AND kind = 6 AND same = 6'),
    ('entry e LEFT JOIN account a ON a.id = account_id AND a.id = 7 WHERE kind = 6 AND same = 6')
) AS q(rest);

-- A small statement still has exact counts, from a list of MCVs that core is spared.
SELECT filter, estimate('SELECT FROM entry WHERE ' || filter)
FROM (VALUES ('account_id = 1499'), ('1499 = account_id'), ('account_id = 1499::bigint'), ('account_id = 5000'),
             ('account_id = 0'), ('account_id IN (0, 7, 5000)'), ('account_id IN (7, NULL)'),
             ('account_id <> 0')) AS q(filter);

-- A cheap join of very many tables is sampled in pairs only, and an expensive one in full.
CREATE TABLE tag AS SELECT g % 100 AS id FROM generate_series(1, 100) g;
SELECT FROM statsx.analyze_full('tag');
CREATE FUNCTION widest_sampled(tables int) RETURNS int LANGUAGE sql RETURN (
    SELECT max(cardinality(relations)) FROM statsx.explain_estimates((
        SELECT 'SELECT FROM tag t0' || string_agg(', tag t' || n, '') || ' WHERE ' ||
               string_agg(format('t%s.id = t0.id', n), ' AND ')
        FROM generate_series(1, tables - 1) n))
    WHERE method LIKE '%sample%');
SELECT widest_sampled(5) AS five, widest_sampled(12) AS twelve;
SET cpu_tuple_cost = 1000;
SELECT widest_sampled(12) AS twelve;
RESET cpu_tuple_cost;

-- New rows count.
SELECT uses_samples('SELECT FROM entry WHERE account_id = 25000 AND kind = 6 AND same = 6');
INSERT INTO entry SELECT g, 25000, g % 10, g % 10 FROM generate_series(60001, 70000) g;
SELECT q_error('SELECT FROM entry WHERE account_id = 25000 AND kind = 6 AND same = 6') < 2 AS close;

-- So do new documents, once they could fill a bucket of the histogram.
CREATE TABLE event AS SELECT jsonb_build_object('n', g) AS body FROM generate_series(1, 20000) g;
CREATE INDEX ON event USING gin (body) WITH (fastupdate = off);
SELECT FROM statsx.analyze_full('event');
INSERT INTO event SELECT '{"n": 0}' FROM generate_series(1, 2000);
SELECT q_error($$SELECT FROM event WHERE body @> '{"n": 0}'$$) < 2 AS close;

SET client_min_messages = warning;
DROP SCHEMA budget CASCADE;
