# What goes through all tables passes over one that is dropped meanwhile.

setup
{
    CREATE TABLE kept AS SELECT g AS a FROM generate_series(1, 100) g;
    CREATE TABLE doomed AS TABLE kept;
    DO $$ BEGIN PERFORM statsx.analyze_full('kept'), statsx.analyze_full('doomed'); END $$;
}

teardown { DROP TABLE kept; }

session s1
setup { BEGIN; }
step drop1 { DROP TABLE doomed; }
step commit1 { COMMIT; }

session s2
step report2 { SELECT statsx.report() LIKE '%<h3>%kept%</h3>%' AS has_the_other; }

permutation drop1 report2 commit1
