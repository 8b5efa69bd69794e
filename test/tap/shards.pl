#!/usr/bin/perl
#
# A table sharded over three clusters: those with statsx collect their own rows.
use strict;
use warnings;
use PostgreSQL::Test::Utils qw(slurp_file);
use StatsxTest qw(start_node query wait_until wait_for_tasks);
use Test::More;

my $logged = "log_statement = all\n";
my $hub = start_node('hub');
my @shards = (start_node('east', conf => $logged), start_node('west', conf => $logged));

query($hub,
	'CREATE EXTENSION postgres_fdw; CREATE TABLE sale (shard int, buyer int, kind text) PARTITION BY LIST (shard)');

# Both shards have mostly the same buyers.  Their columns have another order, and one another name.
for my $n (0, 1)
{
	my ($host, $port) = ($shards[$n]->host, $shards[$n]->port);
	query(
		$shards[$n], <<"SQL");
CREATE TABLE "it's here" AS
SELECT 'k' || g % 3 AS sort, g + 10000 * $n AS buyer, $n AS shard, 'private' AS extra FROM generate_series(1, 50000) g;
SQL
	query(
		$hub, <<"SQL");
CREATE SERVER s$n FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '$host', port '$port', dbname 'postgres');
CREATE USER MAPPING FOR CURRENT_USER SERVER s$n;
CREATE FOREIGN TABLE sale_$n PARTITION OF sale FOR VALUES IN ($n) SERVER s$n OPTIONS (table_name 'it''s here');
ALTER FOREIGN TABLE sale_$n ALTER kind OPTIONS (column_name 'sort');
SQL
}

# Runs a call on the hub, and returns which shards sent their rows for it.
sub scanned_shards
{
	my ($call) = @_;
	my @offsets = map { -s $_->logfile } @shards;
	query($hub, "SET client_min_messages = warning; SELECT statsx.$call");
	return join ',', grep { slurp_file($shards[$_]->logfile, $offsets[$_]) =~ /SELECT[ ]shard,[ ]buyer/x } 0, 1;
}

sub merged
{
	return query(
		$hub, <<'SQL');
SELECT row_count, q_error(ndv, 60000) < 1.02, min, max FROM statsx.column_statistics
WHERE tablename = 'sale' AND attname = 'buyer'
SQL
}

my $everything = '100000|t|1|60000';

query($hub, q{BEGIN; SELECT statsx.analyze_full('sale'); ROLLBACK});
is(query($shards[0], 'SELECT count(*) FROM statsx.versions'), 0, 'a rollback reaches the shards');

is(scanned_shards(q{analyze_full('sale')}), '', 'no rows cross the wire');
is(merged(), $everything, 'the summaries merge, with shared values counted once');
is(query($shards[1], 'SELECT type FROM statsx.versions'), 'FULL', 'the shard has the version too');
is(query($hub, q{SELECT estimate($$SELECT * FROM sale_0 WHERE kind = 'k0'$$)}), 16_666, 'the planner uses it');

# Were they to take turns, only one would come to wait for its lock.
my @blockers = map { $_->background_psql('postgres') } @shards;
$_->query_safe(q{BEGIN; LOCK "it's here"}) for @blockers;
my $blocked = query($hub, q{SELECT statsx.analyze_full('sale', async => true)});
wait_until($_, 'SELECT count(*) = 1 FROM pg_locks WHERE NOT granted') for @shards;
query($hub, "SELECT statsx.kill_analyze($blocked)");
wait_until($_, 'SELECT count(*) = 0 FROM pg_locks WHERE NOT granted') for @shards;
$_->quit for @blockers;
wait_for_tasks($hub);
is(query($hub, "SELECT status FROM statsx.analyze_status WHERE id = $blocked"),
	'FAILED', 'shards work at the same time, and a kill stops them all');

is(scanned_shards(q{analyze_group('sale', '{shard, kind}')}), '', 'a group is collected there too');
is(query($hub, q{SELECT ndv FROM statsx.group_statistics WHERE tablename = 'sale'}), 6, 'and merged');
query($hub, q{SELECT statsx.analyze_histogram('sale', '{kind}')});
my $declared = 'SELECT (SELECT count(*) FROM statsx.group_statistics), (SELECT count(*) FROM statsx.histogram_meta)';
is(query($shards[1], $declared), '1|1', 'a shard has the declarations');
query($shards[0], q{SELECT statsx.drop_group('"it''s here"', '{shard, sort}')});
my (undef, undef, $warnings) =
  $hub->psql('postgres', q{SELECT statsx.drop_group('sale', '{shard, kind}'), statsx.drop_histogram('sale', '{kind}')});
is(join(' ', map { query($_, $declared) } @shards), '0|0 0|0', 'until they are dropped from the parent');
is($warnings, '', 'even if one shard has lost its own');
is(scanned_shards(q{analyze_sample('sale', rows => 2000)}), '', 'and so is a sample');
is(query($shards[0], q{SELECT type FROM statsx.versions WHERE state = 'STABLE'}), 'SAMPLE', 'of the same kind');

query($shards[0], q{SELECT statsx.lock_stats('"it''s here"')});
is(scanned_shards(q{analyze_full('sale')}), '0', 'a shard that refuses is read through the wrapper');
query($shards[0], 'DROP EXTENSION statsx');
is(scanned_shards(q{analyze_full('sale')}), '0', 'and so is one without statsx');
is(merged(), $everything, 'with the same result');

$shards[1]->stop('immediate');
my $task = query($hub, q{SELECT statsx.analyze_full('sale', async => true)});
wait_for_tasks($hub);
like(
	query($hub, "SELECT status, reason FROM statsx.analyze_status WHERE id = $task"),
	qr/^FAILED[|].*could[ ]not[ ]connect[ ]to[ ]server[ ]"s1"/x,
	'a shard that is down fails the task');
is(merged(), $everything, 'and the statistics stay');

done_testing();
