# DDL waits for no row or lock of the store, and what it passes over is erased afterwards.

setup
{
    CREATE TABLE parent AS SELECT 'parent-' || g AS name, 'other-' || g AS other
                           FROM generate_series(1, 100) g;
    CREATE TABLE child () INHERITS (parent);
    CREATE TABLE sibling () INHERITS (parent);
    INSERT INTO child SELECT 'child-' || g FROM generate_series(1, 100) g;
    INSERT INTO sibling SELECT 'sibling-' || g FROM generate_series(1, 100) g;
    DO $$ BEGIN PERFORM statsx.analyze_full('parent'); END $$;
    CREATE TABLE family AS SELECT relid FROM statsx.stats_meta
                           WHERE tablename IN ('parent', 'child', 'sibling');
    CREATE VIEW stored AS
        SELECT coalesce(string_agg(DISTINCT found[1], ' '), '') AS prefixes
        FROM statsx.stored_part JOIN family USING (relid),
             regexp_matches(encode(data, 'escape'), '(parent|child|sibling|other)-', 'g') AS found;
    CREATE PROCEDURE await_erasure(prefix text) LANGUAGE plpgsql AS $$
    BEGIN
        FOR attempt IN 1..3000 LOOP
            EXIT WHEN (SELECT prefixes !~ prefix FROM stored);
            COMMIT;
            PERFORM pg_sleep(0.01);
        END LOOP;
    END $$;
}
teardown
{
    DROP PROCEDURE await_erasure;
    DROP VIEW stored;
    DROP TABLE family, parent CASCADE;
}

session s1
step begin1 { BEGIN; }
step child1 { TRUNCATE child; }
step insert1 { INSERT INTO parent VALUES ('new'); }
step reindex1 { REINDEX TABLE statsx.stored_part; }
step reindex_all1
{
    REINDEX TABLE statsx.stored_version;
    REINDEX TABLE statsx.table_lock;
    REINDEX TABLE statsx.pending_change;
}
step merge1 { DO $$ BEGIN PERFORM statsx.analyze_full('child', force => true); END $$; }
step commit1 { COMMIT; }
step rollback1 { ROLLBACK; }

session s2
step begin2 { BEGIN; }
step only2 { TRUNCATE ONLY parent; }
step sibling2 { TRUNCATE sibling; }
step drop2 { DROP TABLE sibling; }
step retype2 { ALTER TABLE parent ALTER other TYPE text USING NULL; }
step temporary2 { CREATE TEMP TABLE scratch (a int); TRUNCATE scratch; DROP TABLE scratch; }
step commit2 { COMMIT; }

session s3
step no_child3 { CALL await_erasure('child'); }
step no_parent3 { CALL await_erasure('parent'); }
step no_sibling3 { CALL await_erasure('sibling'); }
step no_other3 { CALL await_erasure('other'); }
step show3 { TABLE stored; }

# Both truncations change the parent's merged version.
permutation begin1 child1 only2 insert1 commit1 no_child3 no_parent3 show3
permutation begin1 child1 sibling2 rollback1 no_sibling3 show3

# The later truncation commits first.
permutation begin2 sibling2 begin1 child1 commit1 commit2 no_child3 no_sibling3 show3

# Some of the store is locked, or so much that not even a note can be left.
permutation begin1 reindex1 sibling2 retype2 temporary2 commit1 no_sibling3 no_other3 show3
permutation begin1 reindex_all1 drop2 only2 temporary2 commit1 no_sibling3 no_parent3 show3

# A merge copies the truncated values before they are erased.
permutation begin1 reindex1 only2 merge1 commit1 no_parent3 show3
