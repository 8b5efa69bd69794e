#!/usr/bin/perl
# Feedback from end to end: a workload mends its own estimates, or the advice for it does.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use StatsxTest qw(start_node load_helpers query wait_until wait_for_tasks);
use StatsxWorkers qw(configure make_table make_slow_table wait_for_task);
use Test::More;

# Only feedback can set off a collection here: no check comes, and no query or load triggers one.
my $node = start_node(
	'main', conf => q{
statsx.auto_collect = on
statsx.check_interval = 1d
statsx.query_trigger = off
statsx.after_load = off
statsx.first_canary_window = 0
statsx.min_collect_interval = 0
statsx.feedback_rate = 0
max_parallel_workers_per_gather = 0
restart_after_crash = on
});
query($node, 'CREATE DATABASE manual; ALTER DATABASE manual SET statsx.auto_collect = off');
load_helpers($node, 'manual');

# Runs statements with every execution sampled.
sub run
{
	my ($times, $sql, $database) = @_;
	return query($node, 'SET statsx.feedback_rate = 1;' . "SELECT count(*) FROM ($sql) q;" x $times,
		$database);
}

sub tasks
{
	my ($table) = @_;
	return "SELECT count(*) FROM statsx.analyze_status
	        WHERE tablename = '$table' AND cause = 'FEEDBACK' AND status = 'SUCCESS'";
}

# The learnt groups of a table's version, which only an export shows.
sub groups
{
	my ($table) = @_;
	return query(
		$node, qq{
		SELECT string_agg(names, ' ' ORDER BY names)
		FROM jsonb_path_query(statsx.export_stats('$table'), '\$.groups[*]') g,
		     translate(jsonb_path_query_array(g, '\$.columns[*].name')::text, '[]" ', '{}') AS names});
}

sub groups_after_collection
{
	my ($table) = @_;
	query($node, "SELECT statsx.analyze_full('$table')");
	return groups($table);
}

# Runs a statement until feedback has had the table collected that many times.
sub run_until_collected
{
	my ($sql, $table, $times) = @_;
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;

	run(3, $sql) while query($node, tasks($table)) < $times && time < $deadline;
	return query($node, tasks($table));
}

# A composite join key with no index, and a column that has drifted since stock's ANALYZE.
my $schema = q{
	CREATE TABLE stock AS SELECT g % 50 AS site, g % 50 AS bin FROM generate_series(1, 500) g;
	CREATE TABLE moves AS
	    SELECT g AS id, g % 50 AS site, g % 50 AS bin, 'day ' || g % 5 AS day
	    FROM generate_series(1, 8000) g;
	ANALYZE stock, moves;
	UPDATE moves SET day = 'today' WHERE id % 7 = 0;
};
my @workload = ('SELECT FROM moves JOIN stock USING (site, bin)', q{SELECT FROM moves WHERE day = 'today'});

sub q_error
{
	my ($sql, $database) = @_;
	return query($node, "SELECT q_error(\$\$$sql\$\$)", $database);
}

for my $database (qw(postgres manual))
{
	query($node, $schema, $database);
	cmp_ok(q_error($_, $database), '>', 10, "$database: at first misestimated: $_") for @workload;
	run(2, $_, $database) for @workload;
}
is(query($node, q{SELECT count(*) FROM statsx.analyze_status WHERE cause = 'FEEDBACK'}),
	0, 'two misestimates queue nothing');

run(1, $_) for @workload;
wait_until($node, 'SELECT (' . tasks('moves') . ') > 0 AND (' . tasks('stock') . ') > 0');
cmp_ok(q_error($_), '<=', 2, "mended with no call: $_") for @workload;
is(groups('moves'), '{site,bin}', 'the join key was profiled');

run(1, $_, 'manual') for @workload;
is(query($node, q{SELECT string_agg(kind, ' ') FROM statsx.advise() WHERE tablename = 'moves'}, 'manual'),
	'MISSING GROUP', 'without automatic collection there is advice');
is(query($node, 'SELECT count(*) FROM statsx.analyze_status', 'manual'), 0, 'and no task');
query($node, 'SELECT command FROM statsx.advise() \gexec', 'manual');
cmp_ok(q_error($_, 'manual'), '<=', 2, "mended by the advice: $_") for @workload;
run(3, $_, 'manual') for @workload;
is(query($node, 'SELECT count(*) FROM statsx.advise()', 'manual'), 0, 'which then disappears');

# No collection cures this estimate, so it shows when feedback holds back.
my $incurable = 'SELECT FROM moves WHERE id + random() > 0 AND random() - id < 1';
query($node, q{SELECT statsx.analyze_full('moves'), statsx.reset_observations()});
my $before = query($node, tasks('moves'));
run(5, $incurable);
is(query($node, 'SELECT calls, q_error > 8 FROM statsx.misestimates'), '5|t', 'a misestimate repeats');
wait_for_tasks($node);
is(query($node, tasks('moves')), $before, 'an unchanged table is not queued');
query($node, q{UPDATE moves SET day = 'later' WHERE id <= 10; SELECT pg_stat_force_next_flush()});
cmp_ok(query($node, q{SELECT health FROM statsx.stats_meta WHERE tablename = 'moves'}),
	'>', 0.99, 'a few changes leave it healthy');
is(run_until_collected($incurable, 'moves', $before + 1), $before + 1, 'but get it collected');
query($node, q{UPDATE moves SET day = 'later' WHERE id <= 10; SELECT pg_stat_force_next_flush()});
{
	# This lengthens the cool-down, but not the rest that the worker would impose.
	local $ENV{PGOPTIONS} = '-c statsx.min_collect_interval=1h';
	my $until = time + 2;
	run(3, $incurable) while time <= $until;
}
is(query($node, q{SELECT count(*) FROM statsx.analyze_status WHERE tablename = 'moves' AND cause = 'FEEDBACK'}),
	$before + 1, 'only once within the cool-down');

# Of a partitioned table, the partition that misleads is collected.
query(
	$node, q{
	CREATE TABLE parted (part int, n int) PARTITION BY LIST (part);
	CREATE TABLE calm PARTITION OF parted FOR VALUES IN (0);
	CREATE TABLE moved PARTITION OF parted FOR VALUES IN (1);
	INSERT INTO parted SELECT g % 2, g FROM generate_series(1, 4000) g;
	ANALYZE parted;
	UPDATE moved SET n = 0 WHERE n < 400;
});
is(run_until_collected('SELECT FROM parted WHERE n = 0', 'moved', 1), 1, 'a partition is queued');
is(query($node, tasks('calm')), 0, 'and its sibling is not');

# Behind a task that holds the only lane: a table in use, and two that are off by a factor of four.
make_slow_table($node, 'slow');
make_table($node, $_, 1000) for qw(idle used waiting misled);
query($node, q{ANALYZE idle, used, waiting, misled; SELECT statsx.analyze_full('misled');
               UPDATE misled SET b = 1 WHERE a = 2; INSERT INTO brake DEFAULT VALUES});
configure($node, 'statsx.max_running_tasks' => 1);
query($node, q{SELECT statsx.analyze_full('slow', async => true)});
wait_for_task($node, 'slow', q{status = 'RUNNING'});
run(300, 'TABLE used');
for my $table (qw(idle used waiting))
{
	query($node, "SET statsx.query_trigger = on; SELECT FROM $table LIMIT 0");
	wait_for_task($node, $table, 'id IS NOT NULL');
}
run(3, "SELECT FROM $_ WHERE a + random() < 85") for qw(waiting misled);
wait_for_task($node, 'misled', 'id IS NOT NULL');
query($node, 'DELETE FROM brake; CALL wait_for_tasks()');
is( query(
		$node, q{SELECT string_agg(tablename, ' ' ORDER BY start_time) FROM statsx.analyze_status
		         WHERE cause <> 'MANUAL' AND tablename IN ('idle', 'used', 'waiting', 'misled')}),
	'misled waiting used idle',
	'the queue serves misestimates first, also of a table that waits already, and then use');

# Learnt groups are bounded, and go when they are unhelpful or unused.
query(
	$node, q{
	CREATE TABLE pairs AS
	    SELECT g % 7 AS a, g % 7 AS b, g % 7 AS c, g % 7 AS d, g % 11 AS free FROM generate_series(1, 2000) g;
	SELECT statsx.analyze_full('pairs')});
run(2, 'SELECT FROM pairs WHERE a = 1 AND b = 1');
run(2, 'SELECT FROM pairs WHERE a = 1 AND free = 1');
is(groups_after_collection('pairs'), '{a,b} {a,free}', 'groups in use are profiled');
is(groups_after_collection('pairs'), '{a,b}', 'one of independent columns is dropped');
is(groups_after_collection('pairs'), '{a,b}', 'and stays so');
run(3, "SELECT DISTINCT $_ FROM pairs") for ('a, c', 'a, d', 'b, c', 'b, d');
is(groups_after_collection('pairs'), '{a,c} {a,d} {b,c} {b,d}', 'only the four most used are kept');
query($node, 'SELECT statsx.reset_observations()');
is(groups_after_collection('pairs'), '', 'and none that is not in use');

# Restarts the server with its observations that many days older.  A record begins with its CRC-32C.
my $file = $node->data_dir . '/pg_stat/statsx.stat';

sub let_days_pass
{
	my ($days) = @_;
	my $day = 86_400_000_000;
	my $now = (time - 946_684_800) * 1_000_000;

	$node->stop;
	my $saved = slurp_file($file);
	my $size = index($saved, substr($saved, 4, 12), 16) - 4;
	unlink $file;
	for my $entry (unpack "(a$size)*", $saved)
	{
		my (undef, $format, @words) = unpack 'L L q*', $entry;
		my $aged = pack 'L q*', $format,
		  map { $_ > $now - 100 * $day && $_ < $now + $day ? $_ - $days * $day : $_ } @words;
		append_to_file($file, pack('L', crc32c($aged)) . $aged);
	}
	return $node->start;
}

sub crc32c
{
	my ($bytes) = @_;
	my $crc = 0xFFFFFFFF;
	for my $byte (unpack 'C*', $bytes)
	{
		$crc ^= $byte;
		$crc = $crc >> 1 ^ ($crc & 1) * 0x82F63B78 for 1 .. 8;
	}
	return $crc ^ 0xFFFFFFFF;
}

run(1, "SELECT FROM pairs WHERE a = 1 AND $_ = 1") for qw(b free);
groups_after_collection('pairs');
is(groups_after_collection('pairs'), '{a,b}', 'a group is dismissed');
let_days_pass(8);
is(groups_after_collection('pairs'), '{a,b} {a,free}', 'and gets another trial after a week');
run(1, 'SELECT FROM pairs WHERE c = 1 AND d = 1');
let_days_pass(28);
is(groups_after_collection('pairs'), '{c,d}', 'one that is not used for five weeks expires');

# Of a very wide table, only the used and the indexed columns are collected.
query($node,
	    'CREATE TABLE wide AS SELECT '
	  . join(', ', map { "g % 10 AS c$_" } 1 .. 150)
	  . ' FROM generate_series(1, 500) g; CREATE INDEX ON wide (c150); ANALYZE wide');
run(10, 'SELECT DISTINCT c7 FROM wide');
run_until_collected('SELECT FROM wide WHERE c1 = 1 AND c2 = 1', 'wide', 1);
is(query($node, q{SELECT columns FROM statsx.stats_meta WHERE tablename = 'wide'}),
	'{c1,c2,c7,c150}', 'a wide table is narrowed');

# A flood of distinct statements displaces neither usage nor a repeated misestimate.
query($node, 'CREATE TABLE flooded AS SELECT 1 AS n FROM generate_series(1, 30); ANALYZE flooded', 'manual');
run(3, 'SELECT FROM flooded WHERE n + 0 = 1', 'manual');
query(
	$node, q{
	SET statsx.feedback_rate = 1;
	SET compute_query_id = off;
	DO $$ BEGIN
	    FOR i IN 1..5000 LOOP EXECUTE format('SELECT %s FROM flooded WHERE n + 0 = 1', i); END LOOP;
	END $$}, 'manual');
is( query(
		$node, q{SELECT count(*) BETWEEN 1500 AND 2048, max(calls) FROM statsx.misestimates
		         WHERE tablename = 'flooded'}, 'manual'),
	't|3',
	'misestimates are bounded');
is(query($node, q{SELECT calls FROM statsx.column_usage WHERE tablename = 'flooded'}, 'manual'),
	5003, 'and usage is whole');

# A clean restart keeps everything, a damaged file its beginning, and a crash nothing.
my $digest = q{SELECT count(*), md5(string_agg(line, '' ORDER BY line))
               FROM (SELECT m::text FROM statsx.misestimates m
                     UNION ALL SELECT u::text FROM statsx.column_usage u) AS lines (line)};
my $kept = query($node, $digest, 'manual');
query($node, 'SELECT statsx.reset_observations()');
$node->restart;
is(query($node, $digest, 'manual'), $kept, 'a restart, and a reset in another database, lose nothing');

$node->stop;
truncate $file, (-s $file) / 2 + 1 or BAIL_OUT("cannot truncate $file: $!");
$node->start;
like(slurp_file($node->logfile), qr/ignoring\ invalid\ data\ in\ file/x, 'a damaged file is logged');
my $count = 'SELECT count(*) FROM statsx.misestimates';
cmp_ok(query($node, $count, 'manual'), '>', 500, 'and read up to the damage');

my $log_size = -s $node->logfile;
kill 'KILL', query($node, q{SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'});
$node->wait_for_log(qr/ready\ to\ accept\ connections/x, $log_size);
is(query($node, $count, 'manual'), 0, 'a crash forgets the observations');

done_testing();
