-- The tables of the stress test, and the statements that its actors draw from.
--
-- One actor writes rows and one changes tables, one tree at a time and from its top.  So they
-- cannot deadlock by themselves, and a deadlock can only be statsx's.
CREATE TABLE plain (id int NOT NULL, a int, b int, label text, tags int[], spare int);
CREATE INDEX ON plain (id);
CREATE INDEX ON plain (a, b);
CREATE INDEX ON plain (lower(label));
CREATE TABLE other (LIKE plain INCLUDING INDEXES);
CREATE TABLE tree (LIKE plain) PARTITION BY RANGE (a);
CREATE TABLE leaf_0 PARTITION OF tree FOR VALUES FROM (0) TO (30);
CREATE TABLE leaf_1 PARTITION OF tree FOR VALUES FROM (30) TO (60);
CREATE TABLE leaf_2 PARTITION OF tree FOR VALUES FROM (60) TO (100);

CREATE FUNCTION new_rows(count int) RETURNS TABLE (id int, a int, b int, label text, tags int[])
LANGUAGE sql AS $$
    SELECT (random() * 20000)::int, a, a / 2, 'Label ' || (random() ^ 3 * 500)::int, ARRAY[a, i % 7]
    FROM (SELECT i, floor(random() ^ 2 * 100)::int AS a FROM generate_series(1, count) AS i) AS drawn
$$;
INSERT INTO plain SELECT * FROM new_rows(40000);
INSERT INTO other SELECT * FROM new_rows(5000);
INSERT INTO tree SELECT * FROM new_rows(20000);

-- Being stable, it runs the query both times in its caller's snapshot.
CREATE FUNCTION same_rows(query text) RETURNS void LANGUAGE plpgsql STABLE AS $$
DECLARE
    digest text := format('SELECT (count(*), sum(hashtext(q::text)))::text FROM (%s) AS q', query);
    ours text;
    stock text;
BEGIN
    EXECUTE digest INTO ours;
    PERFORM set_config('statsx.enabled', 'off', true);
    EXECUTE digest INTO stock;
    IF ours <> stock THEN
        RAISE 'wrong result of %', query USING ERRCODE = 'assert_failure';
    END IF;
END $$;

-- In a statement, <t> stands for any table, <p> and <q> for one that is no partition, <c> for
-- one of statsx's own, and <n> for a number from 0 to 99.
CREATE TABLE statements (actor text, weight float8, statement text);
INSERT INTO statements VALUES
    ('reader', 3, $$SELECT same_rows('SELECT id FROM <t> WHERE a = <n> AND b = <n> / 2')$$),
    ('reader', 3, $$SELECT same_rows('SELECT a, b FROM <t> WHERE lower(label) = ''label <n>'' OR tags @> ''{<n>}'' GROUP BY a, b')$$),
    ('reader', 3, $$SELECT same_rows('SELECT x.id FROM <p> x JOIN <q> y USING (id, a) WHERE x.b < <n> AND y.label LIKE ''%<n>''')$$),
    ('reader', 2, $$SELECT same_rows('SELECT id FROM <p> x WHERE a > <n> AND NOT EXISTS (SELECT FROM <q> y WHERE y.id = x.id + 1)')$$),
    ('reader', 2, $$SELECT count(*) FROM <t> WHERE spare = '<n>' AND a < <n>$$),
    ('reader', 3, $$EXECUTE lookup(<n>)$$),
    ('reader', 1, $$EXPLAIN ANALYZE SELECT DISTINCT label FROM <t> WHERE id < <n>$$),
    ('reader', 1, $$BEGIN ISOLATION LEVEL SERIALIZABLE READ ONLY; SELECT max(id) FROM <t> WHERE b = <n>; COMMIT$$),
    ('reader', 1, $$SELECT statsx.explain_estimates('SELECT FROM <t> WHERE a = <n> AND b > 3')$$),
    ('reader', 1, $$SELECT statsx.show_stats('<t>'), statsx.show_query_stats('SELECT * FROM <t> WHERE a < <n>')$$),
    ('reader', 0.3, $$TABLE statsx.stats_meta; TABLE statsx.versions; TABLE statsx.column_statistics$$),
    ('reader', 0.3, $$TABLE statsx.misestimates; TABLE statsx.canary_statements; SELECT statsx.advise()$$),
    ('reader', 0.1, $$SELECT statsx.report()$$),
    ('writer', 5, $$INSERT INTO <p> SELECT * FROM new_rows(20 * <n>)$$),
    ('writer', 3, $$UPDATE <p> SET label = 'Label <n>', b = b + 1 WHERE id % 100 = <n>$$),
    ('writer', 3, $$DELETE FROM <p> WHERE id % 25 = <n> % 25$$),
    ('writer', 1, $$BEGIN; INSERT INTO <p> SELECT * FROM new_rows(3000); ROLLBACK$$),
    ('writer', 1, $$CREATE TEMP TABLE scratch AS SELECT * FROM new_rows(2000); SELECT FROM scratch WHERE a = <n>; SELECT statsx.analyze_full('scratch'); DROP TABLE scratch$$),
    ('ddl', 2, $$VACUUM <t>$$),
    ('ddl', 1, $$VACUUM FULL <t>$$),
    ('ddl', 0.5, $$TRUNCATE <p>; INSERT INTO <p> SELECT * FROM new_rows(10000)$$),
    ('ddl', 1, $$ALTER TABLE <p> DROP COLUMN spare, ADD COLUMN spare int DEFAULT <n>$$),
    ('ddl', 1, $$ALTER TABLE <p> ALTER spare TYPE text$$),
    ('ddl', 1, $$ALTER TABLE <p> ALTER spare TYPE numeric USING spare::numeric$$),
    ('ddl', 1, $$ALTER TABLE <t> ALTER label SET STATISTICS <n>$$),
    ('ddl', 1, $$ALTER TABLE tree DETACH PARTITION leaf_2; ALTER TABLE tree ATTACH PARTITION leaf_2 FOR VALUES FROM (60) TO (100)$$),
    ('ddl', 1, $$DROP TABLE IF EXISTS passing; CREATE TABLE passing AS SELECT * FROM new_rows(3000); SELECT statsx.analyze_full('passing', async => true)$$),
    ('ddl', 0.2, $$VACUUM FULL statsx.<c>$$),
    ('collector', 3, $$SELECT statsx.analyze_full('<t>')$$),
    ('collector', 3, $$SELECT statsx.analyze_full('<t>', async => true, force => true)$$),
    ('collector', 1, $$SELECT statsx.analyze_full('<t>', '{a,spare}')$$),
    ('collector', 2, $$SELECT statsx.analyze_sample('<t>', rows => 100 + 30 * <n>, async => <n> < 50)$$),
    ('collector', 1, $$SELECT statsx.analyze_histogram('<t>', '{label}', buckets => 2 + <n>)$$),
    ('collector', 1, $$SELECT statsx.analyze_group('<t>', '{a,b}')$$),
    ('collector', 1, $$BEGIN; SELECT statsx.analyze_full('<t>'); ROLLBACK$$),
    ('collector', 1, $$ANALYZE <t>$$),
    ('operator', 2, $$SELECT statsx.set_canary_window('<t>', <n> % 3 * interval '1 s')$$),
    ('operator', 1, $$SELECT statsx.promote_canary('<t>')$$),
    ('operator', 1, $$SELECT statsx.reject_canary('<t>')$$),
    ('operator', 1, $$SELECT statsx.restore_stats('<t>', lock => <n> < 20)$$),
    ('operator', 1, $$SELECT statsx.import_stats('<t>', statsx.export_stats('<t>'), lock => false)$$),
    ('operator', 1, $$SELECT statsx.diff_stats('<t>')$$),
    ('operator', 4, $$SELECT statsx.unlock_stats('<t>')$$),
    ('operator', 0.5, $$SELECT statsx.drop_stats('<t>')$$),
    ('operator', 0.5, $$SELECT statsx.drop_histogram('<t>', '{label}')$$),
    ('operator', 0.5, $$SELECT statsx.drop_group('<t>', '{a,b}')$$),
    ('operator', 0.5, $$SELECT statsx.create_analyze_job('<t>', method => 'full')$$),
    ('operator', 0.5, $$SELECT statsx.drop_analyze_job(min(id)) FROM statsx.analyze_jobs HAVING count(*) > 0$$),
    ('operator', 2, $$SELECT statsx.kill_analyze(id) FROM statsx.analyze_status WHERE status = 'RUNNING' LIMIT 1$$),
    ('operator', 0.5, $$SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type LIKE 'statsx%' AND datid IS NOT NULL LIMIT 1$$),
    ('operator', 0.2, $$SELECT statsx.reset_observations()$$);

CREATE FUNCTION any_of(choices text[]) RETURNS text
RETURN choices[1 + floor(random() * cardinality(choices))];

CREATE FUNCTION next_statement(who text) RETURNS text LANGUAGE sql AS $$
    SELECT replace(replace(replace(replace(replace(statement,
               '<t>', any_of('{plain,other,tree,leaf_0,leaf_2}')),
               '<p>', any_of('{plain,other,tree}')),
               '<q>', any_of('{plain,other,tree}')),
               '<c>', any_of(ARRAY(SELECT tablename::text FROM pg_tables WHERE schemaname = 'statsx'))),
               '<n>', floor(random() * 100)::text)
    FROM statements WHERE actor = who ORDER BY -ln(1 - random()) / weight LIMIT 1
$$;

-- Seconds between an actor's statements.  DDL locks everyone out, so it is the rarest.
CREATE FUNCTION pause(who text) RETURNS float8
RETURN CASE who WHEN 'reader' THEN 0 WHEN 'ddl' THEN 0.3 ELSE 0.05 END;
