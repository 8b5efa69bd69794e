#!/usr/bin/perl
# Trouble in one place loses no work, and holds up none elsewhere.
use strict;
use warnings;

use StatsxTest qw(start_node query wait_until);
use StatsxWorkers qw($BUSY_CHECKS make_table make_slow_table wait_for_task in_background);
use Test::More;

my $node = start_node('main', conf => $BUSY_CHECKS);
make_table($node, $_, 100) for qw(t leaf);
make_slow_table($node, 'slow');

# No process can connect to a database while the command that renames it is uncommitted.
query($node, 'CREATE DATABASE closed; INSERT INTO brake DEFAULT VALUES');
my $session = in_background($node,
	'BEGIN; ALTER DATABASE closed RENAME TO shut; SELECT hold(1); ROLLBACK');
wait_until($node, "SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
query($node, 'ALTER SYSTEM SET statsx.auto_sample_threshold = 0.4; SELECT pg_reload_conf()');
wait_until($node, "SELECT count(*) = 1 FROM pg_locks WHERE locktype = 'object' AND NOT granted");
query($node, "SELECT statsx.create_analyze_job('t')");
wait_for_task($node, 't', "status = 'SUCCESS'");
pass('a database that cannot be entered does not hold up the checks of others');
query($node, 'DELETE FROM brake');
is($session->(), '', 'and was closed all along');

query($node, <<'SQL');
CREATE TABLE tree (LIKE t) PARTITION BY LIST (a);
ALTER TABLE tree ATTACH PARTITION leaf DEFAULT;
SELECT statsx.analyze_full('tree');
CALL wait_for_tasks();
INSERT INTO leaf TABLE t;
INSERT INTO brake DEFAULT VALUES;
SQL
$session = in_background($node, 'LOCK ONLY tree; SELECT hold(1)');
wait_until($node, "SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
query($node, "SELECT statsx.analyze_full('leaf')");
wait_for_task($node, 'tree', "status = 'PENDING' AND start_time IS NOT NULL");
$node->restart;
$session->();
wait_until($node, "SELECT row_count = 200 FROM statsx.stats_meta WHERE tablename = 'tree'");
pass('a merge that was cut off is made up for');

make_table($node, $_, 100) for qw(broken whole);
my $file = query($node, "SELECT pg_relation_filepath('broken')");
$node->stop;
unlink $node->data_dir . "/$file" or die "cannot remove $file: $!";
$node->start;
query($node, 'SELECT statsx.create_analyze_job(whole_database => true)');
wait_for_task($node, 'whole', "status = 'SUCCESS'");
ok($node->log_contains('statsx could not check table \d+: could not open file'),
	'a table that has lost its file does not keep others from being checked');

done_testing();
