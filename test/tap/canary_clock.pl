#!/usr/bin/perl
#
# A canary's clock runs only while the canary can be used, and a finished trial stays so.
use strict;
use warnings;

use StatsxTest qw(start_node query wait_until);
use StatsxWorkers qw(change make_table);
use Test::More;

my $node = start_node('main', allows_streaming => 1);
make_table($node, 't', 1000);
query($node, 'CREATE ROLE app LOGIN; GRANT SELECT ON t TO app');
query($node, "SELECT statsx.analyze_full('t'); SELECT statsx.set_canary_window('t', '2s')");

my $collect = "SELECT statsx.analyze_full('t', force => true)";
my $newest = "FROM statsx.versions WHERE tablename = 't' ORDER BY version DESC LIMIT 1";
my $state = "SELECT state $newest";
my $stopped = "SELECT canary_until = 'infinity' $newest";
my $stable = "SELECT state = 'STABLE' $newest";
my $overdue = "SELECT clock_timestamp() > collected_at + '2.5s' $newest";

my @obstacles = (
	[ 'DATABASE postgres', 'statsx.enabled = off' ],
	[ 'DATABASE postgres', 'statsx.canary_fraction = 0' ],
	[ 'DATABASE postgres', 'statsx.canary_mode = force_stable' ],
	[ 'ROLE app', 'statsx.enabled = off' ],
	[ 'ROLE app IN DATABASE postgres', 'statsx.canary_mode = FORCE_STABLE' ],
	[ 'SYSTEM', 'statsx.enabled = off' ],);

query($node, "ALTER DATABASE postgres SET statsx.enabled = off; $collect");
wait_until($node, $overdue);
is(query($node, $state), 'CANARY', 'a canary outlasts its window while statsx is off');
query($node, 'ALTER DATABASE postgres RESET ALL');
wait_until($node, $stable);
pass('and has its trial afterwards');

query($node, "SELECT statsx.set_canary_window('t', '1h'); $collect");
for my $obstacle (@obstacles)
{
	my ($scope, $setting) = @$obstacle;

	query($node, "ALTER $scope SET $setting");
	$node->reload if $scope eq 'SYSTEM';
	wait_until($node, $stopped);
	query($node, "ALTER $scope RESET ALL");
	$node->reload if $scope eq 'SYSTEM';
	wait_until($node, "SELECT canary_until < now() + '1h' $newest");
	pass("the clock stops for ALTER $scope SET $setting, and runs on");
}

# Where statsx is on for some sessions only, it is their use that counts.
query($node, 'ALTER DATABASE postgres SET statsx.enabled = off');
query($node, "SELECT statsx.promote_canary('t'); SELECT statsx.set_canary_window('t', '2s'); $collect");
wait_until($node, $stopped);
{
	local $ENV{PGOPTIONS} = '-c statsx.enabled=on';
	wait_until($node, "SELECT state = 'STABLE' AND EXISTS (SELECT FROM t) $newest");
}
pass('a canary that is in use has its trial although statsx is off for others');

# A canary that waits does not keep the statistics from being renewed, and is never promoted by that.
query($node, "SELECT statsx.set_canary_window('t', '1h'); $collect");
wait_until($node, $stopped);
my $waiting = query($node, "SELECT version $newest");
my $in_force = "SELECT version FROM statsx.versions WHERE tablename = 't' AND state = 'STABLE'";
my $before = query($node, $in_force);
change($node, 'INSERT INTO t TABLE t');
my $job = query($node, "SELECT statsx.create_analyze_job('t', collect_interval => '0')");
query($node, "SELECT statsx.run_analyze_job($job)");
wait_until($node, "SELECT version > $waiting $newest");
is(query($node, $in_force), $before, 'automatic collection replaces a waiting canary, untried');
query($node, "SELECT statsx.drop_analyze_job($job); ALTER DATABASE postgres RESET ALL");

# Nor does a collection by hand put a first version in force while statsx is off.
query($node, 'CREATE DATABASE rollout; ALTER DATABASE rollout SET statsx.enabled = off');
query($node, 'CREATE TABLE t AS SELECT 1 AS a; ANALYZE t; CREATE EXTENSION statsx', 'rollout');
query($node, "SELECT statsx.run_analyze_job(statsx.create_analyze_job('t'))", 'rollout');
wait_until($node, $stopped, 'rollout');
query($node, $collect, 'rollout');
is(query($node, "SELECT string_agg(state, ' ' ORDER BY version) FROM statsx.versions", 'rollout'),
	'RETIRED CANARY', 'a first trial passes to the version that replaces it');

# The default window.
my $old_session = $node->background_psql('postgres');
query($node, "SELECT statsx.set_canary_window('t', NULL)");
query($node, "ALTER DATABASE postgres SET statsx.canary_window = '1h'");
query($node, $collect);
is($old_session->query_safe($state), 'CANARY', 'a session from before the window sees the canary');
$old_session->quit;
query($node, 'ALTER DATABASE postgres SET statsx.canary_window = 0');
wait_until($node, $stable);
query($node, "ALTER DATABASE postgres SET statsx.canary_window = '1h'");
is(query($node, $state), 'STABLE', 'raising a zeroed window resumes nothing');
query($node, 'ALTER DATABASE postgres RESET ALL');

query($node, "SET statsx.canary_window = '1h'; $collect");
query($node, 'ALTER DATABASE postgres SET statsx.enabled = off');
wait_until($node, $stopped);
pass("one session's window holds for the version that it made");
query($node, "ALTER DATABASE postgres RESET ALL; SELECT statsx.set_canary_window('t', '0')");

query($node, "SELECT statsx.set_canary_window('t', '2s')");
query($node, "SET statsx.canary_fraction = 0; $collect");
is(query($node, $state), 'STABLE', 'a version made at a fraction of zero applies, and for good');

is(query($node, "BEGIN; SELECT FROM ($collect) c; SELECT FROM pg_sleep(2); COMMIT; $state") =~ s/^\s+//rx,
	'CANARY', 'a trial begins at commit');
wait_until($node, $stable);

# Downtime.
$node->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'base', has_streaming => 1);
$standby->start;
query($node, "SELECT statsx.set_canary_window('t', '4s'); $collect");
my $end = query($node, "SELECT canary_until $newest");
$node->wait_for_catchup($standby);
$node->stop('immediate');
wait_until($standby, "SELECT now() > '$end'");
is(query($standby, $state), 'CANARY', 'a standby waits for its primary to end a trial');
$node->start;
is(query($node, $state), 'CANARY', 'a trial does not run out while the server is down');
wait_until($standby, $stable);
$node->restart;
is(query($node, $state), 'STABLE', 'a restart resumes no finished trial');

done_testing();
