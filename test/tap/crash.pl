#!/usr/bin/perl
# kill -9 in the middle of a collection loses that collection and nothing else.
use strict;
use warnings;

use StatsxTest qw(start_node query wait_until wait_for_tasks);
use Test::More;

my $node = start_node('main', conf => "restart_after_crash = on\n");
query($node, q{
	CREATE TABLE events AS SELECT i AS id, i % 5 AS kind FROM generate_series(1, 100000) i;
	SELECT statsx.analyze_full('events');
	INSERT INTO events SELECT i, 5 FROM generate_series(1, 500) i;
	ALTER SYSTEM SET vacuum_cost_delay = '100ms';
	ALTER SYSTEM SET autovacuum_vacuum_cost_delay = '100ms';
	ALTER SYSTEM SET vacuum_cost_limit = 5});
$node->restart;

my $task = query($node, q{SELECT statsx.analyze_full('events', async => true)});
wait_until($node, "SELECT count(*) = 1 FROM statsx.analyze_status WHERE id = $task AND rows_scanned > 0");
my $log_offset = -s $node->logfile;
kill 'KILL', query($node, q{SELECT pid FROM pg_stat_progress_analyze WHERE relid = 'events'::regclass});
$node->wait_for_log(qr/ready to accept connections/, $log_offset);

is(query($node, q{SELECT state, row_count FROM statsx.versions}), 'STABLE|100000',
	'the old version is the only one, and in force');
is(query($node, "SELECT status FROM statsx.analyze_status WHERE id = $task"), 'FAILED', 'the task has failed');

query($node, q{ALTER SYSTEM RESET ALL; SELECT pg_reload_conf()});
cmp_ok(query($node, q{SELECT statsx.analyze_full('events', async => true)}), '>', $task,
	'the next task has a new id');
wait_for_tasks($node);
is(query($node, q{SELECT estimate('SELECT FROM events WHERE kind = 5')}), 500, 'and succeeds');

done_testing();
