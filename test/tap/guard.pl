#!/usr/bin/perl
# What reaches a session while it evaluates a filter on sampled rows has stock's effect.
use strict;
use warnings;

use Fcntl qw(O_NONBLOCK O_RDONLY);
use IPC::Run;
use POSIX qw(mkfifo);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use StatsxTest qw(start_node query wait_until);
use Test::More;

# Opening a pipe waits for its reader.  The first tells of the evaluation, the second holds it.
my ($entered, $released) = map { PostgreSQL::Test::Utils::tempdir() . '/pipe' } 1 .. 2;
mkfifo($_, oct 600) or BAIL_OUT("mkfifo: $!") for $entered, $released;

my $primary = start_node('primary', allows_streaming => 1, conf => q{
	max_standby_streaming_delay = 0
	log_recovery_conflict_waits = on
	deadlock_timeout = 10ms
});
query($primary, qq{
	CREATE TABLE item AS SELECT 1 AS a FROM generate_series(1, 100);
	CREATE TABLE churn AS SELECT generate_series(1, 100) AS a;
	CREATE FUNCTION open_pipes() RETURNS boolean LANGUAGE plpgsql AS \$\$
	BEGIN
		COPY (SELECT WHERE false) TO '$entered';
		COPY (SELECT WHERE false) TO '$released';
		RETURN true;
	END \$\$;
	CREATE FUNCTION held(n int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE
	AS 'BEGIN RETURN open_pipes(); END';
	CREATE FUNCTION looked_up(n int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE
	AS 'BEGIN RETURN EXISTS (SELECT FROM churn); END';
	SELECT statsx.analyze_full('item')});
$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->start;

# Calls $event while a session plans.  Returns all that the session prints.
sub during_evaluation
{
	my ($node, $event) = @_;
	my $output = '';
	my $psql = IPC::Run::start(
		[ 'psql', '-XAtq', '-d', $node->connstr('postgres') . ' application_name=held',
		  '-c', 'EXPLAIN SELECT FROM item WHERE held(a)', '-c', q{SELECT 'alive'} ],
		'>&', \$output, IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));

	slurp_file($entered);
	$event->();
	sysopen my $reader, $released, O_RDONLY | O_NONBLOCK or BAIL_OUT("open: $!");
	$psql->finish;
	close $reader or BAIL_OUT("close: $!");
	return $output;
}

sub conflict_over_lock
{
	query($primary, 'BEGIN; LOCK item; COMMIT');
	return wait_until($standby, 'SELECT count(*) > 0 FROM pg_locks WHERE NOT granted');
}

sub conflict_over_snapshot
{
	query($primary, 'DELETE FROM churn WHERE a > 1; VACUUM churn; SELECT pg_switch_wal()');
	return $standby->wait_for_log(qr/recovery still waiting.*snapshot/);
}

sub signal
{
	my ($function) = @_;
	return query($primary,
		"SELECT $function(pid) FROM pg_stat_activity WHERE application_name = 'held'");
}

my $canceled = qr/\AERROR:  canceling statement due to conflict with recovery.*alive/s;

$primary->wait_for_catchup($standby);
like(during_evaluation($standby, \&conflict_over_lock),
	$canceled, 'a conflict over a lock cancels only the statement');
$primary->wait_for_catchup($standby);
like(during_evaluation($standby, \&conflict_over_snapshot),
	$canceled, 'so does one over a snapshot');

like(during_evaluation($primary, sub { signal('pg_cancel_backend') }),
	qr/\AERROR:  canceling statement due to user request.*alive/s, 'a cancellation is not lost');
like(during_evaluation($primary, sub { signal('pg_terminate_backend') }),
	qr/\AFATAL:  terminating connection due to administrator command/, 'a session learns why it ends');

my $locker = $primary->background_psql('postgres');
$locker->query_safe('BEGIN; LOCK churn');
for my $timeout (0, 1)
{
	like(query($primary, "SET lock_timeout = $timeout; EXPLAIN SELECT FROM item WHERE looked_up(a)"),
		qr/Seq Scan/, "planning waits for no lock that a function wants, at lock_timeout $timeout");
}
$locker->quit;

done_testing();
