#!/usr/bin/perl
#
# Canaries that are rejected with nobody watching, under pgbench, and on a standby.
use strict;
use warnings;

use IPC::Run;
use PostgreSQL::Test::Utils;
use StatsxTest qw(start_node query wait_until pgbench pgbench_command);
use Test::More;

my $node = start_node(
	'main',
	allows_streaming => 1,
	conf => "statsx.canary_fraction = 0.2\nmax_parallel_workers_per_gather = 0\nlog_statement = none\n"
	  . "statsx.correct_costs = off\n");

# Tenant 0 arrives after stock's ANALYZE, so the stable arm reads its few rows through the index
# on tenant.  The canary knows that they are many, walks the primary key to find the first, and
# meets none until the end.  Corrected costs would keep it from that, so they are off.
query(
	$node, q{
	CREATE TABLE events (id int PRIMARY KEY, tenant int) WITH (sql_stats_canary_window = '1h');
	CREATE INDEX ON events (tenant);
	INSERT INTO events SELECT g, g FROM generate_series(1, 60000) g;
	ANALYZE events;
	INSERT INTO events SELECT g, 0 FROM generate_series(60001, 60600) g;
	CREATE TABLE other WITH (sql_stats_canary_window = '1h') AS SELECT 1 AS one;
	ANALYZE other;
	CREATE FUNCTION stall(tenant int, seconds float8) RETURNS boolean LANGUAGE plpgsql COST 0.001
	AS 'BEGIN IF tenant <> 0 THEN PERFORM pg_sleep(seconds); END IF; RETURN true; END';
});
my $first_event = 'SELECT id FROM events WHERE tenant = 0 ORDER BY id LIMIT 1';
my $endless = 'SELECT id FROM events WHERE stall(tenant, 100) AND tenant = 0 ORDER BY id LIMIT 1';

# The restart also forgets what was measured so far.
sub new_canary
{
	$node->restart;
	query($node, 'SELECT statsx.analyze_full($$events$$)');
	return;
}

# A column of the newest version.
sub newest
{
	my ($column, $table) = @_;
	$table //= 'events';
	return "(SELECT $column FROM statsx.versions WHERE tablename = '$table' ORDER BY version DESC LIMIT 1)";
}

sub canary_calls
{
	my ($server) = @_;
	return query($server // $node,
		"SELECT sum(calls) FROM statsx.canary_statements WHERE arm = 'CANARY' AND tablename = 'events'");
}

sub wait_for_rejection
{
	wait_until($node, 'SELECT ' . newest('state') . " = 'REJECTED'");
	return query($node, 'SELECT ' . newest('reason'));
}

for my $mode (qw(simple prepared))
{
	new_canary();
	pgbench($node, $first_event, '-M', $mode, '-c', 2, '-t', 500);
	my $queryid = query($node, 'SELECT DISTINCT queryid FROM statsx.canary_statements');
	like(wait_for_rejection(), qr/^statement $queryid ran [\d.]+ times slower/, "$mode: rejected, with the cause");
	cmp_ok(canary_calls(), '<=', 30, "$mode: few executions were slow");
}
like(
	slurp_file($node->logfile),
	qr/rejected canary version \d+ of table "public.events": statement .*\n.*\Q$first_event\E/,
	'the log names the statement');
unlike(query($node, "SET statsx.canary_mode = force_canary; EXPLAIN $first_event"),
	qr/events_pkey/, 'the slow plan is gone');

new_canary();
query($node, 'SELECT statsx.analyze_full($$other$$)');
pgbench($node, "SELECT ($first_event) FROM other", '-t', 500);
wait_for_rejection();
is(query($node, 'SELECT ' . newest('state', 'other')), 'REJECTED', 'so is every canary of the slow plan');

new_canary();
$node->psql('postgres', "SET statement_timeout = '100ms';" . "$endless;" x 200, on_error_stop => 0);
like(wait_for_rejection(), qr/timed out in \d+ of \d+ canary executions/, 'a plan that only times out');
cmp_ok(canary_calls(), '<=', 30, 'few executions timed out');

new_canary();
my $stuck = IPC::Run::start(pgbench_command($node, $endless, '-c', 8, '-t', 1000), '2>', \my $errors);
like(wait_for_rejection(), qr/times slower/, 'a plan that never ends');
is(canary_calls(), '', 'before any of its executions has ended');
$stuck->kill_kill;
query($node, "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
cmp_ok(query($node, 'SELECT sum(errors) FROM statsx.canary_statements'), '>', 0, 'terminated ones are recorded');

# The same plan, but waiting for a lock while a worker looks at it twice.
query(
	$node, q{
	CREATE FUNCTION block(tenant int) RETURNS boolean LANGUAGE plpgsql COST 0.001
	AS 'BEGIN IF tenant <> 0 THEN PERFORM pg_advisory_xact_lock_shared(1); END IF; RETURN true; END';
});
new_canary();
my $holder = IPC::Run::start(pgbench_command($node, 'SELECT pg_advisory_lock(1), pg_sleep(100)'), '2>', \$errors);
wait_until($node, "SELECT count(*) = 1 FROM pg_locks WHERE locktype = 'advisory'");
my $blocked = $endless =~ s/stall\(tenant, 100\)/block(tenant)/r;
$stuck = IPC::Run::start(pgbench_command($node, $blocked, '-c', 8, '-t', 1000), '2>', \$errors);
wait_until($node,
	"SELECT count(*) = 8 FROM pg_stat_activity WHERE wait_event = 'advisory' AND query_start < now() - interval '4.5s'");
is(query($node, 'SELECT ' . newest('state')), 'CANARY', 'waiting for a lock is no fault of the plan');
$_->kill_kill for $stuck, $holder;
query($node, 'SELECT statsx.reject_canary($$events$$)');

# Executions that must not count.
new_canary();
for my $setting ('statsx.canary_auto_reject=off', 'statsx.canary_mode=force_stable', 'statsx.canary_mode=force_canary')
{
	local $ENV{PGOPTIONS} = "-c $setting";
	pgbench($node, $first_event, '-t', $setting =~ /reject/ ? 150 : 30);
}
cmp_ok(canary_calls(), '>=', 55, 'forced and exempt executions go on using the canary');

$node->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'base', has_streaming => 1);
$standby->start;
pgbench($standby, $first_event, '-M', 'prepared', '-t', 200);
cmp_ok(abs(canary_calls($standby) - 40), '<=', 10, 'a standby gives the canary its share');
is(query($node, 'SELECT ' . newest('state')), 'CANARY', 'none of that rejects it');

query($node, 'SELECT statsx.reject_canary($$events$$)');
$node->wait_for_catchup($standby);
like(query($standby, "SET statsx.canary_mode = force_canary; EXPLAIN $first_event"),
	qr/Statistics: stable/, 'the standby follows a rejection');

# A harmless canary, which changes a plan for the better, becomes stable.
query($node, "ALTER TABLE events SET (sql_stats_canary_window = '2s')");
new_canary();
pgbench($node, 'SELECT id FROM events WHERE tenant = 0 ORDER BY id DESC LIMIT 1', '-M', 'prepared', '-c', 4, '-T', 2);
is(query($node, 'SELECT count(DISTINCT planid) FROM statsx.canary_plans'), 2, 'the plans differ');
wait_until($node, 'SELECT ' . newest('state') . " <> 'CANARY'");
is(query($node, 'SELECT ' . newest('state')), 'STABLE', 'a harmless canary is promoted');

# An idle session cannot see the window end before it picks its cached plan, so it must be told.
query($node, "ALTER TABLE other SET (sql_stats_canary_window = '2s'); SELECT statsx.analyze_full('other')");
my $twice = join "\n", 'SELECT one FROM other;', '\if :first', '\sleep 4 s', '\set first false', '\endif';
pgbench($node, $twice, '-M', 'prepared', '-t', 2, '-D', 'first=true');
is(query($node, "SELECT sum(calls) FROM statsx.canary_statements WHERE tablename = 'other'"),
	1, 'no cached plan outlives its window');

done_testing();
