-- Whole sampled rows are for the table's owner.
CREATE SCHEMA collect_readers;
SET search_path = collect_readers, public;
CREATE ROLE regress_keeper;
CREATE ROLE regress_visitor;
GRANT ALL ON SCHEMA collect_readers TO PUBLIC;

SET ROLE regress_keeper;
CREATE TABLE person AS SELECT g % 3 / 2 AS team, greatest(g, 97) AS pin FROM generate_series(1, 100) g;
CREATE INDEX ON person ((-pin));
GRANT SELECT ON person TO regress_visitor;
SELECT FROM statsx.analyze_full('person');
SELECT max(version) AS earlier FROM statsx.versions WHERE relid = 'person'::regclass \gset
SELECT FROM statsx.analyze_group('person', '{team, pin}');

CREATE FUNCTION exported(version bigint DEFAULT NULL)
RETURNS TABLE (columns int, samples bigint, combinations jsonb, expressions bigint) LANGUAGE sql AS $$
    SELECT jsonb_array_length(d -> 'columns'),
           (SELECT count(*) FROM jsonb_path_query(d, '$.columns[*].sample')),
           d #> '{groups, 0, mcv_counts}',
           (SELECT count(*) FROM jsonb_path_query(d, '$.indexes[*].expressions[*].statistics'))
    FROM statsx.export_stats('person', version) AS d
$$;
SELECT * FROM exported();
SELECT * FROM exported(:earlier);

SET ROLE regress_visitor;
SELECT * FROM exported();
SELECT * FROM exported(:earlier);

-- What is left imports.
SET client_min_messages = error;
CREATE TABLE copy (LIKE person INCLUDING ALL);
SELECT FROM statsx.import_stats('copy', statsx.export_stats('person', :earlier));
SELECT FROM statsx.import_stats('copy', statsx.export_stats('person'));
SELECT estimate('SELECT * FROM copy WHERE pin = 97');

-- A parent's sample has the rows of a child with another owner.
SET ROLE regress_keeper;
CREATE TABLE guest () INHERITS (person);
INSERT INTO guest VALUES (0, 1);
SELECT FROM statsx.analyze_full('person');
SELECT samples FROM exported();
RESET ROLE;
ALTER TABLE guest OWNER TO regress_visitor;
SET ROLE regress_keeper;
SELECT samples FROM exported();

RESET ROLE;
DROP SCHEMA collect_readers CASCADE;
DROP ROLE regress_keeper, regress_visitor;
