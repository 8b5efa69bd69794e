# Plain ANALYZE waits for nothing that it would not wait for without statsx.

setup
{
    CREATE TABLE kept AS SELECT g AS a FROM generate_series(1, 100) g;
    DO $$ BEGIN PERFORM statsx.analyze_full('kept'); END $$;
    INSERT INTO kept TABLE kept;
}

teardown { DROP TABLE kept; }

session s1
setup { BEGIN; }
step reindex1 { REINDEX TABLE statsx.stored_version; }
step reindex_parts1 { REINDEX TABLE statsx.stored_part; }
step drop1 { DO $$ BEGIN PERFORM statsx.drop_stats('kept'); END $$; }
step share1 { LOCK kept IN SHARE MODE; }
step rollback1 { ROLLBACK; }

session s2
step analyze2 { ANALYZE kept; }
step skip2 { ANALYZE (SKIP_LOCKED) kept; }
step rows2 { SELECT reltuples FROM pg_class WHERE relname = 'kept'; }
step versions2 { SELECT count(*) FROM statsx.versions WHERE tablename = 'kept'; }

permutation reindex1 analyze2 rollback1 rows2
permutation reindex_parts1 analyze2 rollback1 rows2
permutation drop1 analyze2 rollback1 rows2

# What it skips is not collected either.
permutation share1 skip2 rollback1 versions2
