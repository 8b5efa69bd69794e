# An index probe sees what the statement's snapshot sees, waits for no row, and causes no conflict.

setup
{
    CREATE TABLE mark (id int PRIMARY KEY, seen int);
    INSERT INTO mark VALUES (1, 39900);
    CREATE TABLE entry AS SELECT g AS id, repeat('x', 150) AS note FROM generate_series(1, 40000) g;
    CREATE TABLE outcome (id int);
    ANALYZE entry;
    CREATE FUNCTION expects_few() RETURNS boolean LANGUAGE plpgsql AS $$
    DECLARE
        plan jsonb;
    BEGIN
        EXECUTE 'EXPLAIN (FORMAT JSON) SELECT FROM entry WHERE id > (SELECT seen FROM mark WHERE id = 1)' INTO plan;
        RETURN (plan -> 0 -> 'Plan' -> 'Plan Rows')::float8 < 1000;
    END $$;
}

teardown { DROP TABLE mark, entry, outcome; DROP FUNCTION expects_few; }

session s1
setup { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step read1 { SELECT count(*) FROM outcome; }
step update1 { UPDATE mark SET seen = 10; }
step commit1 { COMMIT; }

session s2
setup { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step plan2 { SELECT expects_few(); }
step write2 { INSERT INTO outcome VALUES (1); }
step commit2 { COMMIT; }

# Had the probe counted as a read, the two would form a cycle.
permutation read1 plan2 update1 plan2 write2 commit1 plan2 commit2 plan2
