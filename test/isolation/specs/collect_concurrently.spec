# Collections never wait for each other, and none loses another's result.

setup
{
    CREATE TABLE whole (a int, b int) PARTITION BY LIST (a);
    CREATE TABLE one PARTITION OF whole FOR VALUES IN (1);
    CREATE TABLE two PARTITION OF whole FOR VALUES IN (2);
    INSERT INTO whole SELECT 1 + g % 2, g FROM generate_series(1, 100) g;
    CREATE TABLE t AS SELECT g % 4 AS a, g AS b FROM generate_series(1, 100) g;
    CREATE FUNCTION planned_rows(query text) RETURNS int LANGUAGE plpgsql AS $$
    DECLARE
        plan json;
    BEGIN
        EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
        RETURN plan -> 0 -> 'Plan' ->> 'Plan Rows';
    END $$;
}
teardown
{
    DROP TABLE whole, t;
    DROP FUNCTION IF EXISTS planned_rows, gate;
}

session s1
setup { SET statsx.enable_dynamic_sampling = off; }
step begin1 { BEGIN; }
step all1 { DO $$ BEGIN PERFORM statsx.analyze_full('t'); END $$; }
step grow1 { INSERT INTO t VALUES (500, 500); }
step a1 { DO $$ BEGIN PERFORM statsx.analyze_full('t', ARRAY['a']); END $$; }
step leaves1 { DO $$ BEGIN PERFORM statsx.analyze_full('one'), statsx.analyze_full('two'); END $$; }
step parent1 { DO $$ BEGIN PERFORM statsx.analyze_full('whole'); END $$; }
step lock_store1 { REFRESH MATERIALIZED VIEW statsx.stored_version; }
step lock_key1 { REINDEX INDEX statsx.stored_part_pkey; }
step lock_toast1
{
    DO $$ BEGIN
        EXECUTE 'REINDEX TABLE ' || reltoastrelid::regclass FROM pg_class
        WHERE oid = 'statsx.stored_part'::regclass;
    END $$;
}
step read1 { SELECT count(*) FROM t; }
step truncate1 { TRUNCATE t; }
step group1 { DO $$ BEGIN PERFORM statsx.analyze_group('t', ARRAY['a', 'b']); END $$; }
step ungroup1 { SELECT statsx.drop_group('t', ARRAY['a', 'b']); }
step gate1
{
    CREATE FUNCTION gate(int) RETURNS int IMMUTABLE LANGUAGE sql AS
        'SELECT $1 FROM pg_advisory_xact_lock_shared(1)';
    CREATE INDEX ON t (gate(a));
}
step close1 { SELECT pg_advisory_lock(1); }
step open1 { SELECT pg_advisory_unlock(1); }
step histogram1 { DO $$ BEGIN PERFORM statsx.analyze_histogram('t', ARRAY['b']); END $$; }
step lock_leaf1 { LOCK one; }
step commit1 { COMMIT; }

session s2
setup { SET statsx.enable_dynamic_sampling = off; }
step begin2 { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step b2 { DO $$ BEGIN PERFORM statsx.analyze_full('t', ARRAY['b']); END $$; }
step leaves2 { DO $$ BEGIN PERFORM statsx.analyze_full('two'), statsx.analyze_full('one'); END $$; }
step parent2 { DO $$ BEGIN PERFORM statsx.analyze_full('whole'); END $$; }
step all2 { DO $$ BEGIN PERFORM statsx.analyze_full('t'); END $$; }
step skip2 { ANALYZE (FULL, SKIP_LOCKED) whole; }
step declared2
{
    SELECT (SELECT count(*) FROM statsx.group_statistics) AS groups,
           (SELECT count(*) FROM statsx.histogram_meta) AS histograms;
}
step rewrite2 { VACUUM FULL statsx.declaration; }
step truncate2 { TRUNCATE t; }
step commit2 { COMMIT; }
step prepare2 { DEALLOCATE ALL; PREPARE q AS SELECT * FROM t WHERE a = 1; }
step plan2 { SELECT planned_rows('EXECUTE q') = 25 AS uses_version; }
step show2
{
    SELECT tablename, attname, row_count, max FROM statsx.column_statistics
    WHERE tablename IN ('t', 'whole') ORDER BY 1, 2;
}

# Different columns, committed in either order.
permutation all1 grow1 begin1 begin2 a1 b2 commit1 commit2 show2
permutation all1 grow1 begin1 begin2 a1 b2 commit2 commit1 show2

# Siblings in opposite orders, and then their parent.
permutation begin1 begin2 leaves1 leaves2 parent1 parent2 commit1 commit2 show2

# A version replans another backend's cached plan at commit.
permutation prepare2 plan2 begin1 all1 plan2 commit1 plan2

# Planning does not wait for a lock on the store, its index or that of its TOAST table.
permutation all1 begin1 lock_store1 prepare2 plan2 commit1 prepare2 plan2
permutation all1 begin1 lock_key1 prepare2 plan2 commit1 prepare2 plan2
permutation all1 begin1 lock_toast1 prepare2 plan2 commit1 prepare2 plan2

# A TRUNCATE that waits for its lock holds nothing in the store.
permutation all1 begin1 read1 truncate2 truncate1 commit1

# A group that is dropped during a collection stays dropped, whichever commits first.
permutation group1 begin2 all2 ungroup1 commit2 declared2
permutation group1 begin1 ungroup1 all2 commit1 declared2

# A collection that is held up in its scan keeps what was declared and dropped meanwhile.
permutation gate1 group1 close1 all2 ungroup1 histogram1 open1 declared2

# A table of ours is not rewritten under an uncommitted change.
permutation group1 begin1 ungroup1 rewrite2 commit1 declared2

# SKIP_LOCKED holds for a leaf too.
permutation begin1 lock_leaf1 skip2 commit1 show2
