#!/usr/bin/perl
# Tasks that run while others look on: progress, kills, lanes, locks, dead workers and crashes.
use strict;
use warnings;

use StatsxTest qw(start_node query wait_until wait_for_tasks);
use StatsxWorkers qw(configure make_table make_slow_table tasks_of wait_for_task in_background);
use Test::More;

my $node = start_node('main', conf => "restart_after_crash = on\n");
make_slow_table($node, $_) for qw(sync async second third doomed crashed_sync crashed_async);
make_table($node, $_, 100) for qw(small leaf);
query($node,
	'CREATE TABLE locked (LIKE leaf) PARTITION BY LIST (a);
	 ALTER TABLE locked ATTACH PARTITION leaf DEFAULT'
);
make_table($node, 'large', 200_000);
query($node, 'INSERT INTO brake DEFAULT VALUES');

sub queue
{
	my ($table) = @_;
	return query($node, "SELECT statsx.analyze_full('$table', async => true)");
}

sub kill_task
{
	my ($table) = @_;
	return query($node,
		"SELECT statsx.kill_analyze(max(id)) FROM statsx.analyze_status WHERE tablename = '$table'"
	);
}

my $session = in_background($node, "SELECT statsx.analyze_full('sync')");
wait_for_task($node, 'sync', "status = 'RUNNING'");
is(kill_task('sync'), 't', 'a synchronous task can be killed');
like($session->(), qr/canceling statement/, 'which ends its statement');
is( tasks_of($node, 'sync', "status || ' ' || reason"),
	'FAILED killed by kill_analyze()',
	'and is listed');
is(kill_task('sync'), 'f', 'once');
my $id = tasks_of($node, 'sync', 'id');
ok($node->log_contains("statsx task $id on table \\d+ failed"), 'its id is in the log');

queue($_) for qw(async second third);
wait_for_task($node, 'second', "status = 'RUNNING'");
is(tasks_of($node, 'third', 'status'), 'PENDING', 'no more than max_running_tasks run');
is(kill_task($_), 't', "task on $_ is killed") for qw(third second async);
wait_for_tasks($node);
is(tasks_of($node, 'third', 'status, start_time'), '(FAILED,)', 'a pending task never starts');
is(tasks_of($node, 'async', 'reason'), 'killed by kill_analyze()', 'a running one stops');

queue('doomed');
wait_until($node, "SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
is($node->psql('postgres', "SET lock_timeout = '20s'; ALTER TABLE doomed ADD b int"),
	0, 'a task that is stuck gives way to DDL');
wait_until($node,
	"SELECT bool_or(pg_terminate_backend(pid)) FROM pg_stat_activity
	 WHERE query = 'statsx: FULL public.doomed'"
);
wait_for_tasks($node);
is(tasks_of($node, 'doomed', 'reason'), 'its worker was terminated',
	'a task fails with its worker');

# A page costs 100 ms, so that these two would take minutes.
configure(
	$node,
	autovacuum_vacuum_cost_delay => 100,
	autovacuum_vacuum_cost_limit => 1,
	'statsx.small_table_size' => '1MB');
queue('large') for 1 .. 2;
wait_for_task($node, 'large', 'progress > 0 AND progress < 1 AND rows_scanned > 0');
queue('small');
wait_for_task($node, 'small', "status = 'SUCCESS'");
is(tasks_of($node, 'large', 'status'),
	'RUNNING,PENDING', 'long tasks are throttled, and leave a lane free');
is( $node->psql('postgres', "SET lock_timeout = '20s'; VACUUM large; ALTER TABLE large ADD c int"),
	0,
	'vacuum and DDL get past a task');
query($node, "SELECT statsx.kill_analyze(id) FROM statsx.analyze_status WHERE tablename = 'large'");
configure($node, autovacuum_vacuum_cost_delay => 0);
wait_for_tasks($node);

$session = in_background($node, 'LOCK leaf; SELECT pg_advisory_xact_lock(1); SELECT hold(1)');
wait_until($node, "SELECT count(*) = 1 FROM pg_locks WHERE locktype = 'advisory'");
queue('locked');
wait_for_task($node, 'locked', "status = 'PENDING' AND start_time IS NOT NULL");
is( $node->psql(
		'postgres', "SET lock_timeout = 1; SELECT statsx.analyze_$_('leaf', '{a,b}', async => true)"),
	0,
	"analyze_$_ queues a locked table at once") for qw(full sample histogram group);
query($node, 'DELETE FROM brake');
$session->();
wait_for_tasks($node);
is(tasks_of($node, 'locked', "CASE WHEN type <> 'MERGE' THEN status END"),
	'SUCCESS', 'a task gives way to a lock, and tries again');
is(tasks_of($node, 'leaf', 'status'), 'SUCCESS,SUCCESS,SUCCESS,SUCCESS', 'whatever its type');

query($node, 'INSERT INTO brake DEFAULT VALUES');
queue('crashed_async');
$session = in_background($node, "SELECT statsx.analyze_full('crashed_sync')");
wait_until($node, 'SELECT count(*) = 2 FROM statsx.task_log WHERE provisional');
$node->stop('immediate');
$session->();
$node->start;
is( tasks_of($node, $_, "status || ' ' || reason"),
	'FAILED interrupted by a crash or restart of the server',
	"$_ has failed") for qw(crashed_sync crashed_async);
is(tasks_of($node, 'small', 'status'), 'SUCCESS', 'finished tasks are still listed');

# A task keeps a worker connected to each of these databases.
query($node, 'CREATE ROLE keeper LOGIN CREATEDB; CREATE DATABASE busy OWNER keeper');
query($node, 'CREATE EXTENSION statsx', 'busy');
make_slow_table($node, 'slow', 'busy');
query($node, "INSERT INTO brake DEFAULT VALUES; SELECT statsx.analyze_full('slow', async => true)",
	'busy');
for my $command (
	'CREATE DATABASE twin TEMPLATE busy',
	'ALTER DATABASE busy RENAME TO idle; ALTER DATABASE idle RENAME TO busy',
	'DROP DATABASE busy WITH (FORCE)')
{
	wait_until($node,
		"SELECT count(*) = 1 FROM pg_stat_activity WHERE query = 'statsx: FULL public.slow'");
	is($node->psql('postgres', "SET ROLE keeper; $command"),
		0, "a running task makes way for $command");
}

query($node,
	"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = 'statsx launcher'"
);
queue('small');
wait_for_tasks($node);
is(tasks_of($node, 'small', 'status'), 'SUCCESS,SUCCESS', 'the launcher comes back');

# The two launchers leave room for one worker.
$node->append_conf('postgresql.conf', 'max_worker_processes = 3');
$node->restart;
queue($_) for qw(async small);
wait_for_task($node, 'async', "status = 'RUNNING'");
is(tasks_of($node, 'small', 'status'), 'SUCCESS,SUCCESS,PENDING', 'a task waits for a worker slot');
query($node, 'DELETE FROM brake');
wait_for_task($node, 'small', "status = 'SUCCESS'", 3);

done_testing();
