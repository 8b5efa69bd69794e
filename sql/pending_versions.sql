-- Versions that wait for a decision.
CREATE SCHEMA pending_versions;
SET search_path = pending_versions, public;

CREATE FUNCTION sevens(rel text, OUT usual float8, OUT forced float8) LANGUAGE plpgsql AS $$
BEGIN
    usual := estimate(format('SELECT FROM %s WHERE v = 7', rel));
    SET LOCAL statsx.canary_mode = force_canary;
    forced := estimate(format('SELECT FROM %s WHERE v = 7', rel));
    SET LOCAL statsx.canary_mode = auto;
END $$;
CREATE FUNCTION states(rel regclass) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(state, ' ' ORDER BY version) FROM statsx.versions WHERE relid = rel);

-- Only a forced session sees it, whatever the share of canaries, and no window ends it.
SET statsx.canary_fraction = 1;
CREATE TABLE t AS SELECT g AS id, g AS v FROM generate_series(1, 1000) g;
CREATE TABLE other AS SELECT id, 7 AS v FROM t;
SELECT FROM statsx.analyze_full('t') a, statsx.analyze_full('other') b;
SELECT statsx.export_stats('other') AS misleading \gset
SELECT FROM statsx.import_stats('t', :'misleading', pending => true);
SELECT FROM statsx.set_canary_window('t', '0');
SELECT *, states('t'), (SELECT locked FROM statsx.stats_meta WHERE relid = 't'::regclass) FROM sevens('t');
SELECT count(*) > 0 AS differs FROM statsx.diff_stats('t');

-- Other collections neither publish it nor prune it.
SET statsx.history_versions = 1;
SELECT count(statsx.analyze_sample('t')) FROM generate_series(1, 3);
ANALYZE t;
RESET statsx.history_versions;
SELECT *, states('t') FROM sevens('t');

SELECT FROM statsx.promote_canary('t');
SELECT *, states('t') FROM sevens('t');
SELECT FROM statsx.restore_stats('t', lock => false);
SELECT *, states('t') FROM sevens('t');

-- A newer one replaces it, and one that was never in force is not the past.
SELECT FROM statsx.drop_stats('t');
SELECT FROM statsx.analyze_full('t');
SELECT FROM statsx.import_stats('t', :'misleading', pending => true);
SELECT FROM statsx.analyze_sample('t', pending => true);
SELECT *, states('t') FROM sevens('t');
SELECT FROM statsx.restore_stats('t', as_of => now(), lock => false);
SELECT FROM statsx.reject_canary('t');
SELECT *, states('t') FROM sevens('t');
SELECT statsx.promote_canary('t');
SELECT statsx.analyze_full('t', pending => NULL);

-- A lock keeps it waiting.  Published, it takes the place of a canary.
SELECT FROM statsx.drop_stats('t');
SELECT FROM statsx.analyze_full('t');
SELECT FROM statsx.import_stats('t', :'misleading', pending => true);
SELECT FROM statsx.lock_stats('t');
SELECT statsx.promote_canary('t');
SELECT FROM statsx.unlock_stats('t') a, statsx.set_canary_window('t', '1h') b;
SELECT FROM statsx.analyze_full('t');
SELECT *, states('t') FROM sevens('t');
SELECT FROM statsx.promote_canary('t');
SELECT *, states('t') FROM sevens('t');

-- A first version waits too, also from a worker.  TRUNCATE erases it.
CREATE TABLE first AS TABLE other;
SELECT FROM statsx.analyze_full('first', async => true, pending => true);
CALL wait_for_tasks();
SELECT states('first');
TRUNCATE first;
SELECT states('first'), size_bytes FROM statsx.versions WHERE relid = 'first'::regclass;

-- A temporary table keeps the version in force.
CREATE TEMP TABLE temporary AS TABLE other;
SELECT FROM statsx.analyze_full('temporary');
SELECT count(statsx.analyze_full('temporary', pending => true)) FROM generate_series(1, 3);
SELECT states('temporary');

-- A tree waits, and is published or discarded, as a whole.
CREATE TABLE tree (id int, v int) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF tree FOR VALUES FROM (1) TO (501);
CREATE TABLE high PARTITION OF tree FOR VALUES FROM (501) TO (1001);
INSERT INTO tree TABLE t;
SELECT FROM statsx.analyze_full('tree');
UPDATE tree SET v = 7;
CREATE VIEW tree_states AS
    SELECT states('tree') AS tree, states('low') AS low, states('high') AS high,
           (SELECT ndv FROM statsx.column_statistics WHERE relid = 'tree'::regclass AND attname = 'v') < 10 AS merged,
           (SELECT ndv FROM statsx.column_statistics WHERE relid = 'low'::regclass AND attname = 'v') AS low_ndv;
SELECT FROM statsx.analyze_full('tree', pending => true);
CALL wait_for_tasks();
TABLE tree_states;
SELECT FROM statsx.promote_canary('tree');
CALL wait_for_tasks();
TABLE tree_states;
SELECT FROM statsx.restore_stats('tree', lock => false);
TABLE tree_states;
SELECT FROM statsx.analyze_full('tree', pending => true);
SELECT FROM statsx.reject_canary('low');
CALL wait_for_tasks();
TABLE tree_states;

SET client_min_messages = warning;
DROP SCHEMA pending_versions CASCADE;
