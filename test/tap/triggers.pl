#!/usr/bin/perl
# Collection that queries and loads set off, with no periodic check to help.
use strict;
use warnings;

use StatsxTest qw(start_node query wait_until wait_for_tasks);
use StatsxWorkers qw(configure change make_table make_slow_table tasks_of wait_for_task);
use Test::More;

my $node = start_node('main', conf => <<'CONF');
statsx.auto_collect = on
statsx.check_interval = 1h
statsx.min_collect_interval = 0
statsx.first_canary_window = 0
statsx.after_load = off
statsx.max_running_tasks = 1
CONF

sub after
{
	my ($table, $sql, $what) = @_;
	query($node, $sql);
	wait_for_tasks($node);
	return tasks_of($node, $table, $what // 'cause');
}

make_table($node, $_, 1000) for qw(t q1 q2 q3 q4);
is(after('t', 'SET statsx.query_trigger = off; SELECT count(*) FROM t'),
	'', 'the trigger can be off');
is(after('t', 'BEGIN READ ONLY; EXPLAIN SELECT * FROM t, t u; ROLLBACK', 'cause, status'),
	'(QUERY,SUCCESS)', 'planning queues a table without statistics, once');
is(after('t', 'SELECT count(*) FROM t'), 'QUERY', 'and leaves a healthy one');
change($node, 'DELETE FROM t WHERE a > 500');
is(after('t', 'SELECT count(*) FROM t'), 'QUERY,QUERY', 'but not an unhealthy one');

is(after('steady', <<'SQL'), 'QUERY,QUERY', 'a cached table learns of an immaterial result');
CREATE TABLE steady WITH (fillfactor = 20) AS SELECT generate_series(1, 1000) a;
SELECT count(*) FROM steady;
CALL wait_for_tasks();
UPDATE steady SET a = a;
SELECT pg_sleep(1.1); -- a session looks at a table once a second
SELECT count(*) FROM steady;
CALL wait_until($$SELECT health = 1 FROM statsx.stats_meta WHERE tablename = 'steady'$$);
SET statsx.after_load = deferred;
INSERT INTO steady SELECT generate_series(1, 5);
SQL

make_table($node, 'governed', 1000);
query($node,
	"SELECT statsx.analyze_full('governed'), statsx.create_analyze_job('governed', collect_ratio => 0.3)"
);
change($node, 'SET statsx.query_trigger = off; DELETE FROM governed WHERE a > 500');
after('governed', 'SELECT count(*) FROM governed');
change($node, 'SET statsx.query_trigger = off; DELETE FROM governed');
is(after('governed', 'SELECT pg_sleep(1.1); SELECT count(*) FROM governed'),
	'MANUAL', 'queries do not keep proposing a table that its job has found healthy');

make_slow_table($node, 'slow');
configure($node, 'statsx.max_pending_tasks' => 2);
query($node, "INSERT INTO brake DEFAULT VALUES; SELECT statsx.analyze_full('slow', async => true)");
wait_for_task($node, 'slow', "status = 'RUNNING'");
query($node, "SELECT count(*) FROM q$_") for 1, 1, 2, 3, 4;
is( query(
		$node,
		"SELECT string_agg(tablename, ' ' ORDER BY tablename) FROM statsx.analyze_status
		 WHERE status = 'PENDING'"
	),
	'q1 q2',
	'the queue is bounded, and holds a table once');
query($node, 'SET statsx.query_trigger = off; DELETE FROM brake');
configure($node, 'statsx.max_pending_tasks' => 100);

my $csv = $node->basedir . '/rows.csv';
query($node, <<"SQL");
COPY (SELECT g, g % 7, g % 3 FROM generate_series(1, 500) g) TO '$csv' (FORMAT csv);
CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
CREATE FOREIGN TABLE far (a int, b int, c int) SERVER files OPTIONS (filename '$csv', format 'csv');
SQL
is(after('far', 'SELECT count(*) FROM far WHERE b = 1', 'columns'),
	'{b}', 'a foreign table gets the columns that a query uses');
is( query($node, "SELECT health IS NULL, row_count FROM statsx.stats_meta WHERE tablename = 'far'"),
	't|500',
	'and has no health');
is(after('far', 'SELECT c FROM far WHERE b = 1', 'columns'), '{b},{c}', 'then those that it lacks');
is(after('far', 'SELECT c, b FROM far', 'columns'), '{b},{c}', 'then nothing');
configure($node, 'statsx.foreign_small_table_interval' => 0);
is(after('far', 'SELECT c FROM far', 'columns'), '{b},{c},{b,c}', 'until its time is up');

configure($node, 'statsx.after_load' => 'deferred', 'statsx.query_trigger' => 'off');
query($node, "CREATE TABLE $_ (id serial, a int, b int, c int)")
	for qw(copied inserted single undone chained at_once);
is(after('copied', "COPY copied (a, b, c) FROM '$csv' (FORMAT csv)"), 'LOAD', 'COPY is a load');
is(query($node, 'INSERT INTO inserted (a) SELECT generate_series(1, 50); SELECT lastval()'),
	50, 'a load leaves lastval() alone');
is(after('inserted', 'SELECT'), 'LOAD', 'INSERT ... SELECT is a load');
is(after('inserted', 'INSERT INTO inserted (a) SELECT generate_series(1, 2)'),
	'LOAD', 'unless the table stays healthy');
is( after(
		'chained',
		'WITH moved AS (INSERT INTO chained (a) SELECT generate_series(1, 50) RETURNING 1)
		 SELECT count(*) FROM moved'
	),
	'LOAD',
	'so is one inside WITH');
is(after('single', 'INSERT INTO single (a) VALUES (1), (2)'), '', 'a few values are none');
is( after(
		'undone',
		'BEGIN; SAVEPOINT s; INSERT INTO undone (a) SELECT generate_series(1, 50);
		 ROLLBACK TO s; COMMIT'
	),
	'',
	'nor is one that is rolled back');
is(after('made', 'CREATE TABLE made AS SELECT generate_series(1, 50) a'),
	'LOAD', 'CREATE TABLE AS is one');
after('view', 'CREATE MATERIALIZED VIEW view AS TABLE made');
is(after('view', 'REFRESH MATERIALIZED VIEW view'), 'LOAD,LOAD', 'and REFRESH');
query($node,
	'CREATE TABLE tree (LIKE single) PARTITION BY LIST (a);
	 CREATE TABLE rest PARTITION OF tree DEFAULT'
);
is(after('single', 'ALTER TABLE tree ATTACH PARTITION single FOR VALUES IN (1, 2)'),
	'LOAD', 'and ATTACH PARTITION');
is(after('rest', 'INSERT INTO tree (id, a) SELECT g, g FROM generate_series(3, 50) g'),
	'LOAD', 'a load through a parent reaches its leaves');
is(query($node, "SELECT row_count FROM statsx.stats_meta WHERE tablename = 'tree'"),
	50, 'and the parent');

is(query($node, <<'SQL'), 50, 'an immediate collection is there for the next statement');
BEGIN; SET LOCAL statsx.after_load = immediate;
INSERT INTO at_once (a) SELECT generate_series(1, 50);
SELECT row_count FROM statsx.stats_meta WHERE tablename = 'at_once';
COMMIT;
SQL
is(after('at_once', 'SELECT', 'cause, status'), '(LOAD,SUCCESS)', 'and is listed');

configure($node, 'statsx.min_collect_interval' => '1h');
is(after('made', 'INSERT INTO made SELECT generate_series(1, 500)'),
	'LOAD', 'a load does not cut a rest short');
configure($node, 'statsx.min_collect_interval' => '1s');
query($node, 'INSERT INTO made SELECT generate_series(1, 500)');
wait_for_task($node, 'made', "status = 'SUCCESS'", 2);
query($node, 'INSERT INTO made SELECT generate_series(1, 500)');
wait_for_task($node, 'made', "status = 'SUCCESS'", 3);
is(query($node, "SELECT row_count FROM statsx.stats_meta WHERE tablename = 'made'"),
	1550, 'but is collected when the rest is over');

done_testing();
