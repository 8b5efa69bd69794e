#!/usr/bin/perl
#
# The cache in shared memory: what backends share, what they must not, and a cache that is full.
use strict;
use warnings;

use IPC::Run ();
use StatsxTest qw(start_node query session wait_until);
use Test::More;

my $node = start_node('main', conf => 'statsx.shared_cache_size = 0');

sub usage
{
	my ($expression) = @_;
	return query($node, "SELECT $expression FROM statsx.shared_cache");
}

sub restart_with
{
	my ($size) = @_;
	$node->append_conf('postgresql.conf', "statsx.shared_cache_size = $size");
	return $node->restart;
}

query(
	$node, q{
	DO $$ BEGIN
	    FOR i IN 0..7 LOOP
	        EXECUTE format('CREATE TABLE t%s AS SELECT g AS id, g %% (100 + %1$s) AS a,
	            g %% (100 + %1$s) / 2 AS b, md5((g %% 900)::text) AS c FROM generate_series(1, 6000) g', i);
	        PERFORM statsx.analyze_full(('t' || i)::regclass);
	    END LOOP;
	END $$;
	CREATE FUNCTION joined(i int) RETURNS text RETURN format(
	    'SELECT FROM t%s x JOIN t%s y ON x.id = y.a WHERE y.b = 4 AND y.a = 8 AND x.a = 8 AND x.c <> ''c''', i, (i + 1) % 8);
	CREATE TABLE gate (a int) PARTITION BY LIST (a);
	CREATE TABLE gate_1 PARTITION OF gate DEFAULT;
});
my $all = q{SELECT string_agg(estimate(joined(i % 8))::text, ' ') FROM generate_series(0, 23) i};
my $expected = query($node, $all);
is(usage('size_bytes + items'), 0, 'a size of zero turns the cache off');
is(query($node, 'SELECT q_error(joined(0)) < 1.5, stock_q_error(joined(0)) > 3'),
	't|t', 'and the estimates still come from the samples');

restart_with('32MB');
is(query($node, $all), $expected, 'the backend that fills the cache estimates the same');
my ($hits, $misses) = split /[|]/x, usage('hits, misses');
is(query($node, $all), $expected, 'and so does the next');
is(usage("hits > $hits, misses = $misses, evictions"), 't|t|0', 'which makes nothing itself');

# What a transaction has not committed stays in its backend.
my $writer = session($node);
my $reader = session($node);
my $sevens = q{SELECT estimate('SELECT FROM t0 WHERE a = 7')};
my $before = query($node, $sevens);
$writer->(q{BEGIN; UPDATE t0 SET a = 7; SELECT statsx.analyze_full('t0')});
my $items = usage('items');
is($writer->($sevens), 6000, 'a version counts in the transaction that collected it');
is(usage('items'), $items, 'and is not shared');
$writer->('ROLLBACK');
is(query($node, $sevens), $before, 'so nothing is left of it after a rollback');

$writer->(q{BEGIN; UPDATE t0 SET a = 7 WHERE id <= 1000; SELECT statsx.analyze_full('t0');
	UPDATE t0 SET a = id % 100; COMMIT});
my $as_collected = q{SET statsx.enable_extrapolation = off;
	SELECT round(6000 * estimate('SELECT FROM t0 WHERE a = 7') / estimate('TABLE t0'))};
is(query($node, $as_collected), 1050, 'a new backend has a version as soon as it is committed');
query($node, q{SELECT statsx.restore_stats('t0')});
is(query($node, $as_collected), $before, 'and the previous one as soon as that is restored');
query($node, q{SELECT statsx.unlock_stats('t0')});

# The estimate for a tenant, and the pages of the table that it took.
sub sample
{
	my ($session, $tenant) = @_;
	my $fetched = q{pg_stat_get_xact_blocks_fetched('hot'::regclass)};
	return $session->(
		"SELECT $fetched AS before \\gset
		 SELECT estimate('SELECT FROM hot WHERE tenant = $tenant'), $fetched > :before");
}

query(
	$node, q{
	CREATE TABLE hot AS SELECT g % 4 AS tenant FROM generate_series(1, 2000) g;
	SELECT statsx.analyze_full('hot');
	INSERT INTO hot SELECT 7 FROM generate_series(1, 600);
});
$_->('BEGIN') for $writer, $reader;
$writer->('INSERT INTO hot VALUES (8), (8), (8)');
is(sample($writer, 7), '600|t', 'one backend samples a table that has changed');
is(sample($reader, 7), '600|f', 'for all');
is(sample($reader, 8), '1|f', 'without the few rows that it has not committed');
$writer->('INSERT INTO hot SELECT 8 FROM generate_series(1, 297)');
is(sample($writer, 8), '300|t', 'many such rows get a sample of their own');
is(sample($reader, 8), '1|f', 'which is not shared');
$writer->('COMMIT AND CHAIN');
is(sample($reader, 8), '300|t', 'once they are committed, the shared sample is replaced');
my @used;
for my $tenant (9 .. 13)
{
	$writer->("UPDATE hot SET tenant = $tenant WHERE tenant > 7; COMMIT AND CHAIN");
	is(sample($writer, $tenant), '300|t', 'and so it is after a bulk write of the backend\'s own');
	push @used, usage('used_bytes');
}
is($used[-1], $used[1], 'which frees the earlier samples, with their columns');

# Each round adds at most a tenth to the changed rows.
my $rounds = 0;
$writer->('INSERT INTO hot SELECT 20 FROM generate_series(1, 100); COMMIT AND CHAIN');
while (sample($reader, 20) =~ /t$/x && ++$rounds < 20)
{
	$writer->('INSERT INTO hot SELECT 20 FROM generate_series(1, 100); COMMIT AND CHAIN');
}
cmp_ok($rounds, '<', 20, 'plans stop sampling the minor changes of a hot table');
my $rows = 100 * ($rounds + 1);
my ($seen, $deadline) = ('', time + $PostgreSQL::Test::Utils::timeout_default);
$seen = sample($reader, 20) while $seen !~ /^$rows|t$/x && time < $deadline;
is($seen, "$rows|f", 'and a worker does it for them');
$_->() for $writer, $reader;

query($node, 'VACUUM t0');
query($node, q{SELECT statsx.analyze_full('t0')});
restart_with('1MB');
is(query($node, $all), $expected, 'a cache that is too small changes no estimate');
is(usage('evictions > 0, used_bytes <= size_bytes'), 't|t', 'and stays within its size');

# Starts a planning that uses three joins' samples, and then waits for a lock on gate_1.
sub start_blocked_planning
{
	my ($out) = @_;
	my $joins = join ', ', map { 'ARRAY(' . query($node, "SELECT joined($_)") =~ s/SELECT/SELECT 1/rx . ')' } 0, 2, 4;
	my $psql = IPC::Run::start(
		[ 'psql', '-XAtq', '-d', $node->connstr('postgres'), '-c', "EXPLAIN SELECT $joins FROM gate" ],
		'>', $out, '2>&1');
	return $psql;
}

my $waiting = q{FROM pg_stat_activity WHERE wait_event = 'relation'};
my ($plan, $blocked_plan);
start_blocked_planning(\$plan)->finish;
my $gatekeeper = session($node);
$gatekeeper->('BEGIN; LOCK gate_1');
my $psql = start_blocked_planning(\$blocked_plan);
wait_until($node, "SELECT count(*) = 1 $waiting");
my $overflows = usage('overflows');
is(query($node, $all), $expected, 'nor does a cache that another backend has pinned');
ok(usage('overflows') > $overflows, 'and in which no room can be made');
$gatekeeper->('COMMIT');
$psql->finish;
is($blocked_plan, $plan, 'whose plan is the same');

$gatekeeper->('BEGIN; LOCK gate_1');
$psql = start_blocked_planning(\$blocked_plan);
wait_until($node, "SELECT count(*) = 1 $waiting");
query($node, "SELECT pg_terminate_backend(pid, 60000) $waiting");
$psql->finish;

# Idle sessions take its place among the backends, for one that planned would clear its pins.
my @idle = map { session($node) } 1 .. 3;
$_->('SELECT 1') for @idle;
query($node, 'SELECT count(estimate(joined(6))) FROM generate_series(1, 9)');
$misses = usage('misses');
query($node, 'SELECT estimate(joined(6))');
is(usage('misses'), $misses, 'a backend that is killed leaves nothing pinned');
$_->() for $gatekeeper, @idle;

done_testing();
