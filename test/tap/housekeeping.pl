#!/usr/bin/perl
# What workers tidy up with auto_collect off, and their start on a promoted standby.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use StatsxTest qw(start_node query wait_until);
use StatsxWorkers
	qw($BUSY_CHECKS configure change make_table wait_for_task wait_for_checks in_background);
use Test::More;

my $node = start_node('main', allows_streaming => 1, conf => $BUSY_CHECKS);

sub collect
{
	my @tables = @_;
	return query($node, join '',
		map { "SELECT statsx.analyze_full('$_', force => true);" } @tables);
}

# For each version, newest first, whether it has a row sample.
sub samples
{
	my ($table) = @_;
	wait_for_checks($node);
	return query($node,
		"SELECT string_agg(left((sample_rows > 0)::text, 1), '' ORDER BY rank DESC)
		 FROM statsx.stored_version WHERE relid = '$table'::regclass"
	);
}

# The leaf is skipped, since its change has been committed but not reported.
change($node,
	'CREATE TABLE tree (a int) PARTITION BY LIST (a);
	 CREATE TABLE leaf PARTITION OF tree DEFAULT; INSERT INTO tree SELECT generate_series(1, 100)'
);
collect('tree');
my $late = in_background($node,
	q{DO 'BEGIN DELETE FROM leaf WHERE a > 90; COMMIT;
	 PERFORM pg_advisory_lock(1), pg_sleep(600); END'}
);
wait_until($node, "SELECT count(*) = 1 FROM pg_locks WHERE locktype = 'advisory'");
query($node, "SELECT statsx.analyze_full('tree')");
query($node, "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'");
$late->();

make_table($node, $_, 1000) for qw(history still erased abandoned pinned);
collect(('history') x 5, qw(still erased abandoned pinned));
is(samples('history'), 'ttfff', 'only the last two versions keep their sample');
configure($node, 'statsx.history_versions' => 3);
is(samples('history'), 'ttf', 'history_versions bounds the history');

query($node, "SELECT statsx.lock_stats('erased'), statsx.lock_stats('pinned')");
change($node,
	'DELETE FROM erased WHERE a = 1; DELETE FROM abandoned WHERE a > 100;
	 DELETE FROM pinned WHERE a > 100'
);
my $state =
	"SELECT string_agg(state, ',' ORDER BY tablename) FROM statsx.versions
	 WHERE tablename IN ('abandoned', 'pinned')";
wait_for_checks($node);
is(query($node, $state), 'STABLE,STABLE', 'an unhealthy version stays while nothing is better');
configure($node, autovacuum => 'on', autovacuum_naptime => 1);
wait_until($node,
	"SELECT count(last_autoanalyze) = 2 FROM pg_stat_user_tables
	 WHERE relname IN ('abandoned', 'pinned')"
);
configure($node, autovacuum => 'off');
wait_for_checks($node);
is(query($node, $state),
	'RETIRED,STABLE', 'and is retired once stock statistics are newer, unless locked');

wait_until($node, "SELECT row_count = 90 FROM statsx.stats_meta WHERE tablename = 'tree'");
pass('a leaf that was wrongly skipped is collected later');

configure($node, 'statsx.history_retention' => '1s');
is(samples('history'), 't', 'replaced versions expire');
is(samples('erased') . samples('still'),
	'ft', 'and so does a sample that may hold a deleted row, even under a lock');

# Their history would be the oldest below.
wait_until($node, "SELECT count(*) = 2 FROM statsx.versions WHERE tablename IN ('tree', 'leaf')");
configure($node, 'statsx.history_retention' => '1d');
collect(('history') x 2);
my $size = 'SELECT sum(size_bytes) FROM statsx.stored_version';
configure($node, 'statsx.max_store_size' => int((query($node, $size) - 1) / 1024));
is(samples('history') . samples('still'), 'ttt', 'a full store loses its oldest history first');
configure($node, 'statsx.max_store_size' => 0);
is(samples('history') . samples('still'), 'ff', 'then its samples, but no version in force');

query($node,
	q{CALL tamper($$UPDATE statsx.stored_version SET relid = 1 WHERE relid = 'still'::regclass$$)});
configure($node, 'statsx.status_retention' => 0);
wait_for_checks($node);
is(query($node, 'SELECT count(*) FROM statsx.stored_version WHERE relid = 1'),
	0, 'orphans are removed');
is(query($node, 'SELECT count(*) FROM statsx.analyze_status'), 0, 'and old tasks');

make_table($node, 'later', 10);
$node->backup('backup');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'backup', has_streaming => 1);
$standby->append_conf('postgresql.auto.conf',
	"statsx.auto_collect = on\nstatsx.status_retention = '1h'");
$standby->start;
is(query($standby, 'SELECT count(*) FROM later; SELECT count(*) FROM statsx.analyze_status'),
	"10\n0", 'a standby queues nothing');
$standby->promote;
wait_for_task($standby, 'later', "status = 'SUCCESS'");
pass('until it is promoted');

done_testing();
