# A table and its schema may be renamed at the same time, though both note its former name.

setup
{
    CREATE SCHEMA first;
    CREATE TABLE first.moved (a int) WITH (sql_stats_canary_window = '1h');
}

teardown { DROP SCHEMA second CASCADE; }

session s1
setup { BEGIN; }
step table1 { ALTER TABLE first.moved RENAME TO renamed; }
step commit1 { COMMIT; }

session s2
step schema2 { ALTER SCHEMA first RENAME TO second; }
step names2 { SELECT schema_name, table_name FROM statsx.former_name WHERE rel = 'second.renamed'::regclass; }

permutation table1 schema2 commit1 names2
