#!/usr/bin/perl
# The default policy, by the periodic check alone.
use strict;
use warnings;

use StatsxTest qw(start_node query);
use StatsxWorkers
	qw($BUSY_CHECKS configure change make_table tasks_of wait_for_task wait_for_checks);
use Test::More;

my $node = start_node('main', conf => $BUSY_CHECKS . <<'CONF');
statsx.auto_collect = on
statsx.query_trigger = off
statsx.after_load = off
autovacuum_naptime = 1s
CONF

sub meta
{
	my ($table, $what) = @_;
	return query($node, "SELECT $what FROM statsx.stats_meta WHERE tablename = '$table'");
}

sub versions
{
	my ($table) = @_;
	return query($node, "SELECT count(*) FROM statsx.versions WHERE tablename = '$table'");
}

sub after_check
{
	my ($table, $sql, $what) = @_;
	change($node, $sql);
	wait_for_checks($node);
	return tasks_of($node, $table, $what // 'type');
}

sub create
{
	my ($table, $rows, $fillfactor) = @_;
	return "CREATE TABLE $table WITH (fillfactor = @{[ $fillfactor // 100 ]})
		AS SELECT g AS a, g % 10 AS b FROM generate_series(1, $rows) g";
}

# Updated rows stay on their page, or the change of correlation would be material.
is( after_check('t', create('t', 1000, 15), 'type, schedule, cause, status'),
	'(FULL,SCHEDULE,HEALTH,SUCCESS)',
	'a new table is collected unasked');
is(after_check('t', 'UPDATE t SET b = 20 WHERE a <= 100'),
	'FULL', 'a change of 10% triggers nothing');
is(meta('t', 'health, modified_rows'), '0.9|100', 'but shows');
is(after_check('t', 'UPDATE t SET b = 20 WHERE a > 800'), 'FULL,FULL', 'one of 30% does');
is(after_check('t', 'UPDATE t SET b = b'), 'FULL,FULL,FULL', 'so does one that changes no value');
is(versions('t') . ' ' . meta('t', 'health'), '2 1', 'which resets health and makes no version');
after_check('t', 'UPDATE t SET b = CASE a WHEN 500 THEN 77 ELSE b END');
is(versions('t'), 3, 'one new value in a short list is material');

query($node, "SELECT statsx.lock_stats('t')");
is(after_check('t', 'DELETE FROM t WHERE a > 500'),
	'FULL,FULL,FULL,FULL', 'a locked table is left alone');

after_check('tried', create('tried', 1000));
query($node, "SELECT statsx.set_canary_window('tried', '1h')");
after_check('tried', 'DELETE FROM tried WHERE a > 500');
is(after_check('tried', 'DELETE FROM tried WHERE a > 200'),
	'FULL,FULL', 'a running canary is not replaced');
is(after_check('tried', "SELECT statsx.reject_canary('tried')"),
	'FULL,FULL', 'nor a rejected one at once');

my $closed = query($node, "SELECT (now() + interval '2h')::time(0)");
configure($node, 'statsx.auto_start_time' => $closed, 'statsx.auto_end_time' => $closed);
is(after_check('night', create('night', 100)), '', 'nothing runs outside the window');
configure($node, 'statsx.auto_end_time' => query($node, "SELECT (now() + interval '1h')::time(0)"));
is(after_check('night', 'SELECT'), 'FULL', 'the window may cross midnight');
for my $zone ('-5', "INTERVAL '+05:30' HOUR TO MINUTE")
{
	query($node, "ALTER DATABASE postgres SET TIME ZONE $zone");
	configure(
		$node,
		'statsx.auto_start_time' => query($node, "SELECT localtime(0) - interval '20min'"),
		'statsx.auto_end_time' => query($node, "SELECT localtime(0) + interval '20min'"));
	is(after_check('zoned', 'DROP TABLE IF EXISTS zoned;' . create('zoned', 100)),
		'FULL', "and is in the database's time zone, $zone");
}
configure(
	$node,
	'statsx.auto_start_time' => query($node, "SELECT to_char(now(), 'FMHH12am')"),
	'statsx.auto_end_time' => query($node, "SELECT to_char(now() + interval '2h', 'HH12 AM')"));
is(after_check('hourly', create('hourly', 100)), 'FULL', 'whole hours need no minutes');
configure($node, 'statsx.auto_start_time' => '00:00', 'statsx.auto_end_time' => '24:00');

configure(
	$node,
	'statsx.small_table_size' => '200kB',
	'statsx.large_table_interval' => 0,
	'statsx.sample_rows' => 500);
is(after_check('big', create('big', 10_000)), 'SAMPLE', 'a large table is sampled at first');
is(after_check('big', 'DELETE FROM big WHERE a <= 3000'),
	'SAMPLE,FULL', 'and scanned while fairly healthy');
configure($node, 'statsx.max_full_size' => '200kB');
is(after_check('big', 'DELETE FROM big WHERE a <= 5500'), 'SAMPLE,FULL,SAMPLE',
	'unless it is huge');
configure($node, 'statsx.large_table_interval' => '1h');
is(after_check('big', 'DELETE FROM big WHERE a <= 9000'),
	'SAMPLE,FULL,SAMPLE', 'it waits for its interval');

change($node, <<'SQL');
CREATE TABLE tree (a int) PARTITION BY RANGE (a);
CREATE TABLE leaf1 PARTITION OF tree FOR VALUES FROM (0) TO (4000);
CREATE TABLE leaf2 PARTITION OF tree FOR VALUES FROM (4000) TO (8000);
CREATE TABLE leaf3 PARTITION OF tree DEFAULT
SQL

# A check in the middle of the load would find only the first leaf filled.
configure($node, 'statsx.auto_collect' => 'off');
after_check('tree', 'INSERT INTO tree SELECT generate_series(0, 7999)');
configure($node, 'statsx.auto_collect' => 'on');
wait_for_checks($node);
is(tasks_of($node, $_, 'type'), 'SAMPLE', "$_ is small, but counts with its sibling")
	for qw(leaf1 leaf2);
is(after_check('leaf3', 'INSERT INTO tree SELECT generate_series(8000, 8999)'),
	'FULL', 'a leaf is judged on its own');
cmp_ok(abs(meta('tree', 'row_count') - 9000), '<', 500, 'and the parent follows');

change($node, <<'SQL');
CREATE TABLE fuse (lit boolean); CREATE TABLE broken AS SELECT 1 AS a;
CREATE FUNCTION burn(a int) RETURNS int IMMUTABLE LANGUAGE plpgsql
	AS 'BEGIN RETURN a / (SELECT 1 - count(*) FROM public.fuse); END';
CREATE INDEX ON broken (burn(a)); INSERT INTO fuse VALUES (true)
SQL
wait_for_task($node, 'broken', "status = 'FAILED'", 2);
is(tasks_of($node, 'fuse', 'status'), 'SUCCESS', 'a failing table starves no other');
is( query(
		$node,
		"SELECT max(start_time) - min(end_time) >= '2s' FROM statsx.analyze_status
		 WHERE tablename = 'broken'"
	),
	't',
	'and backs off');
query($node, 'DROP TABLE broken');

configure($node, 'statsx.min_collect_interval' => '1h');
is(after_check('night', 'DELETE FROM night WHERE a > 10'),
	'FULL', 'a table rests between collections');
configure($node, 'statsx.min_collect_interval' => 0);

after_check('steady', create('steady', 1000));
after_check('steady', 'DELETE FROM steady WHERE a <= 150');
configure($node, 'statsx.auto_collect' => 'off');
$node->stop('immediate');
$node->start;
is(meta('steady', 'health'), 0.85, 'health survives a crash');
configure($node, 'statsx.auto_collect' => 'on');
wait_for_task($node, 'steady', "status = 'SUCCESS'", 2);
is(meta('steady', 'health, row_count'), '1|850', 'after which a table is collected, to be sure');
wait_for_checks($node);
after_check('steady', 'DELETE FROM steady WHERE a <= 200');
is(after_check('steady', 'SELECT pg_stat_reset()'), 'FULL,FULL,FULL', 'as it is after a reset');

change($node,
	'ALTER TABLE steady SET (autovacuum_analyze_threshold = 1, autovacuum_analyze_scale_factor = 0);
	 DELETE FROM steady WHERE a <= 280'
);
configure($node, autovacuum => 'on');
wait_for_task($node, 'steady', "status = 'SUCCESS'", 4);
is(meta('steady', 'row_count'), 720, 'statsx keeps up with autovacuum');
is(after_check('fresh', create('fresh', 1000)), 'FULL', 'and works beside it');

query($node,
	"CREATE DATABASE other; CREATE DATABASE quiet;
	 ALTER DATABASE quiet SET statsx.auto_collect = off"
);
for my $database (qw(quiet other))
{
	query($node, 'CREATE EXTENSION statsx', $database);
	make_table($node, 't', 10, $database);
}
wait_for_task($node, 't', "status = 'SUCCESS'", 1, 'other');
is(tasks_of($node, 't', 'type', 'quiet'), '', 'each database is served by its own settings');

done_testing();
