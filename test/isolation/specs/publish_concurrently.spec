# A publication of all tables locks statsx's own, while a restore takes them in another order.

setup { CREATE TABLE restored (a int); }
teardown
{
    DROP PUBLICATION everything;
    DROP TABLE restored;
}

session s1
setup { BEGIN; }
step begin_copy1 { LOCK statsx.dumped_setting IN ROW EXCLUSIVE MODE; }
step copy1 { INSERT INTO statsx.dumped_setting VALUES ('public.restored', 'window', jsonb_build_object('microseconds', 1)); }
step commit1 { COMMIT; }

session s2
setup { SET client_min_messages = error; }
step publish2 { CREATE PUBLICATION everything FOR ALL TABLES; }
step count2 { SELECT count(*) FROM statsx.table_window; }

permutation begin_copy1 publish2 copy1 commit1 count2
