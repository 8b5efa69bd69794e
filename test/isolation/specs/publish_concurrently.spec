# A publication of all tables waits for no transaction that has written statsx's tables, or that
# restores settings, and holds up no DDL.

setup
{
    CREATE TABLE kept AS SELECT generate_series(1, 100) AS a;
    CREATE TABLE other AS TABLE kept;
    DO $$ BEGIN PERFORM statsx.analyze_full('kept'), statsx.analyze_full('other'); END $$;
}
teardown
{
    DROP PUBLICATION everything;
    DROP TABLE kept, other;
}

session s1
setup { BEGIN; }
step truncate1 { TRUNCATE kept; }
step restore1 { INSERT INTO statsx.dumped_setting VALUES ('public.kept', 'window', jsonb_build_object('microseconds', 1)); }
step commit1 { COMMIT; }

session s2
setup { SET client_min_messages = error; BEGIN; }
step publish2 { CREATE PUBLICATION everything FOR ALL TABLES; }
step commit2 { COMMIT; }

session s3
step truncate3 { TRUNCATE other; }
step count3 { SELECT count(*) FROM statsx.table_window; }

permutation truncate1 publish2 truncate3 commit1 commit2
permutation restore1 publish2 commit1 commit2 count3
