#!/usr/bin/perl
# A hot standby plans with the primary's versions, follows their changes, and takes over.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use StatsxTest qw(start_node query wait_for_tasks);
use Test::More;

my $rare = q{SELECT estimate($$SELECT FROM events WHERE kind = 'rare'$$)};

# Stock's statistics date from when the value did not exist.  Updates fit their pages, so
# the table keeps its size and the estimates are exact.
my $primary = start_node('primary', allows_streaming => 1,
	conf => "statsx.enable_extrapolation = off\n");
query($primary, q{
	CREATE TABLE events WITH (fillfactor = 40) AS
	SELECT i AS id, 'kind ' || i % 5 AS kind FROM generate_series(1, 10000) i;
	ANALYZE events});
$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->start;

# One session throughout, with a cached plan: only invalidation can tell it of a change.
my $session = $standby->background_psql('postgres');
$session->query_safe(q{PREPARE rare AS SELECT FROM events WHERE kind = 'rare'});

sub standby_estimate
{
	$primary->wait_for_catchup($standby);
	return $session->query_safe(q{SELECT estimate('EXECUTE rare')});
}

sub collect_with_rare_rows
{
	my ($node, $rows) = @_;
	return query($node, qq{
		UPDATE events SET kind = 'rare' WHERE id <= $rows;
		SELECT statsx.analyze_full('events')});
}

is(standby_estimate(), 1, 'without a version, the standby has stock\'s estimate');
collect_with_rare_rows($primary, 100);
is(standby_estimate(), 100, 'a new version replans on the standby');

query($primary, q{SELECT statsx.set_canary_window('events', '1h')});
$session->query_safe('SET statsx.canary_mode = force_stable');
collect_with_rare_rows($primary, 200);
is(standby_estimate(), 100, 'the stable arm keeps the old version');
is(query($standby, "SET statsx.canary_mode = force_canary; $rare"), 200, 'the canary arm has the new one');
query($primary, q{SELECT statsx.promote_canary('events')});
is(standby_estimate(), 200, 'the standby follows a promotion');

$session->query_safe('SET statsx.canary_mode = force_canary');
collect_with_rare_rows($primary, 300);
is(standby_estimate(), 300, 'the next canary arrives');
query($primary, q{SELECT statsx.reject_canary('events')});
is(standby_estimate(), 200, 'the standby follows a rejection');

query($primary, q{
	CREATE TABLE readings AS SELECT i AS id, repeat('x', 150) AS note FROM generate_series(1, 40000) i;
	CREATE TABLE marks (id int PRIMARY KEY, seen int) WITH (fillfactor = 10);
	INSERT INTO marks SELECT i, 0 FROM generate_series(1, 1000) i;
	ANALYZE readings, marks;
	UPDATE marks SET seen = 39900 WHERE id = 1});
$primary->wait_for_catchup($standby);
cmp_ok(query($standby, q{SELECT estimate('SELECT FROM readings WHERE id > (SELECT seen FROM marks WHERE id = 1)')}),
	'<', 1000, 'the standby probes an index for the value of a subquery');

my $views = query($standby, q{SELECT string_agg(format('SELECT count(*) FROM statsx.%I;', viewname), '')
	FROM pg_views WHERE schemaname = 'statsx'});
is($standby->psql('postgres', $views), 0, 'every view can be read on the standby');

for my $call (q{analyze_full('events')}, q{analyze_full('events', async => true)},
	q{drop_stats('events')}, q{lock_stats('events')})
{
	my (undef, undef, $error) = $standby->psql('postgres', "SELECT statsx.$call");
	like($error, qr/read-only transaction|during recovery/, "$call is refused on the standby");
}

query($primary, q{SELECT statsx.set_canary_window('events', NULL)});
query($primary, q{SELECT statsx.analyze_full('events', pending => true)});
$primary->stop('immediate');
$primary->start;
is(query($primary, "$rare; SET statsx.canary_mode = force_canary; $rare"),
	"200\n300", 'a pending version still waits after a crash');
is(standby_estimate(), 300, 'the standby can plan with it');
$session->query_safe('RESET statsx.canary_mode');
is(standby_estimate(), 200, 'but only if it is asked to');
query($standby, q{SELECT id FROM events WHERE kind = 'rare'});
is(query($standby, q{SELECT count(*) FROM statsx.preview_stats('events')}), 0, 'and previews it');
$primary->stop('immediate');
$standby->promote;
is($session->query_safe(q{SELECT estimate('EXECUTE rare')}), 200, 'the version outlives a failover');

query($standby, q{SELECT statsx.analyze_full('events', async => true)});
wait_for_tasks($standby);
is($session->query_safe(q{SELECT estimate('EXECUTE rare')}), 300, 'the new primary collects in the background');

$session->quit;
done_testing();
