#!/usr/bin/perl
#
# Statements that new statistics make slower are pinned with nobody watching, and stay so.
use strict;
use warnings;

use IPC::Run;
use PostgreSQL::Test::Utils;
use StatsxTest qw(start_node query wait_until pgbench pgbench_command);
use Test::More;

my $node = start_node(
	'main',
	allows_streaming => 1,
	conf => "statsx.auto_correct = on\nmax_parallel_workers_per_gather = 0\nlog_statement = none\n");

# 7 is rare in t, but the statistics of "sevens" have it everywhere, which calls for a scan of
# the whole table.  stall() makes such a scan endless.
query(
	$node, q{
	CREATE TABLE t AS SELECT g AS id, g AS v FROM generate_series(1, 100000) g;
	CREATE INDEX ON t (v);
	CREATE TABLE sevens AS SELECT id, 7 AS v FROM t;
	SELECT statsx.analyze_full('t'), statsx.analyze_full('sevens');
	CREATE FUNCTION stall(v int) RETURNS boolean LANGUAGE plpgsql COST 0.001
	AS 'BEGIN IF v <> 7 THEN PERFORM pg_sleep(100); END IF; RETURN true; END';
	CREATE FUNCTION inside() RETURNS bigint LANGUAGE plpgsql
	AS 'BEGIN RETURN (SELECT count(id) FROM t WHERE v = 7); END';
	CREATE FUNCTION explained(query text, OUT plan jsonb) LANGUAGE plpgsql
	AS $$ BEGIN EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan; plan := plan -> 0; END $$;
});

sub mislead { return query($node, q{SELECT statsx.import_stats('t', statsx.export_stats('sevens'), lock => false)}); }

sub pin_of
{
	my ($text, $columns) = @_;
	return "SELECT $columns FROM statsx.pinned_statements WHERE query LIKE '%$text%'";
}

sub slow_calls
{
	my ($text) = @_;
	return query($node,
		"SELECT coalesce(sum(calls), 0) FROM statsx.plan_history WHERE query LIKE '%$text%' AND plan ~ 'Seq Scan on t'");
}

# By a part of the recorded text: the script, and pgbench's options.
my %statements = (
	'min(id)' => ['SELECT min(id) FROM t WHERE v = 7'],
	'max(id)' => [ 'SELECT max(id) FROM t WHERE v = 7', '-M', 'prepared' ],
	'count(id)' => ['SELECT inside()'],
	'SET id = id' => ['UPDATE t SET id = id WHERE v = 7']);
my $timing_out = 'SELECT sum(id) FROM t WHERE stall(v) AND v = 7';
my $endless = 'SELECT avg(id) FROM t WHERE stall(v) AND v = 7';

sub run_all
{
	my ($times) = @_;
	pgbench($node, @{ $statements{$_} }, '-t', $times) for sort keys %statements;
	$node->psql('postgres', "SET statement_timeout = '300ms';" . "$timing_out;" x $times, on_error_stop => 0);
	return;
}

run_all(10);
pgbench($node, $endless, '-t', 10);
mislead();
run_all(100);

# It takes about eight slow executions of the hundred, and more where the machine's noise blurs the times.
for my $text (sort(keys %statements), 'sum(id)')
{
	wait_until($node, pin_of($text, q{recipe = 'previous' AND automatic}));
	ok(slow_calls($text) >= 2 && slow_calls($text) <= 20, "$text: pinned after " . slow_calls($text) . ' slow executions');
}
like(
	slurp_file($node->logfile),
	qr/pinned statement -?\d+ to recipe "previous": it took [\d.]+ ms before its plan changed.*\n.*SELECT min\(id\)/,
	'the log says why');
is(query($node, q{SELECT type FROM statsx.versions WHERE tablename = 't' AND state = 'STABLE'}),
	'IMPORT', 'the table keeps its new version');

my $stuck = IPC::Run::start(pgbench_command($node, $endless), '2>', \my $errors);
wait_until($node, "SELECT explained('$endless') ->> 'Recipe' = 'previous'");
is(slow_calls('avg(id)'), 0, 'a plan that never ends is given up before it has');
$stuck->kill_kill;

my %before = map { $_ => slow_calls($_) } keys %statements;
$node->stop('immediate');
$node->start;
is( query($node, q{SELECT count(DISTINCT planid) FROM statsx.plan_history WHERE query LIKE '%min(id)%'}),
	2, 'both plans are in the history after a crash');
run_all(5);
is(slow_calls($_), $before{$_}, "$_: still right") for sort keys %statements;

$node->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'base', has_streaming => 1);
$standby->start;
my $explain = "EXPLAIN $statements{'min(id)'}[0]";
like(query($standby, $explain), qr/Index Scan.*Recipe: previous/s, 'a standby follows an automatic pin');

# New statistics that give the slow plan again cost no execution, and good ones end the pin.
mislead();
run_all(30);
is(slow_calls($_), $before{$_}, "$_: the pin outlasts a version that is as bad") for sort keys %statements;
query($node, q{SELECT statsx.analyze_full('t', force => true)});
for my $text (sort keys %statements)
{
	# The budget may still be spent.
	pgbench($node, @{ $statements{$text} }, '-t', 100)
	  while query($node, pin_of($text, 'count(*)')) && ++$before{$text} < 100;
	is(query($node, pin_of($text, 'count(*)')), 0, "$text: the pin lapses with a good version");
}

# A user's pin reaches a plan that another session has cached, and is never overridden.
my $queryid = query($node, q{SELECT DISTINCT queryid FROM statsx.plan_history WHERE query LIKE '%max(id)%'});
my $session = IPC::Run::start(
	pgbench_command($standby, "$statements{'max(id)'}[0];\n\\sleep 10 ms", '-M', 'prepared', '-T', 180),
	'2>', \$errors);
wait_until($standby, q{SELECT count(*) > 0 FROM pg_stat_activity WHERE query LIKE 'SELECT max(id)%'});
query($node, "SELECT statsx.pin_statement($queryid, 'stock')");
wait_until($standby, "SELECT count(*) > 0 FROM statsx.plan_history WHERE queryid = $queryid AND recipe = 'stock'");
$session->kill_kill;
query($node, "SELECT statsx.pin_statement($queryid, 'current')");
mislead();
pgbench($node, @{ $statements{'max(id)'} }, '-t', 30);
is(slow_calls('max(id)') >= 30 && query($node, pin_of('max(id)', 'recipe')), 'current', "a user's pin stands");

query($node, q{CALL tamper('UPDATE statsx.statement_pin SET major_version = 14')});
$node->restart;
is(query($node, 'SELECT count(*) FROM statsx.pinned_statements'), 0, 'pins from another major version are void');

# Statements that differ only in their literals are known by their text between timed executions.
my @quick = map { "SELECT id, v FROM small WHERE id BETWEEN :id AND :id ORDER BY $_" } 1, 2;
query($node, 'CREATE TABLE small AS SELECT * FROM sevens LIMIT 100');
for my $mode (qw(simple extended prepared))
{
	query($node, 'SELECT statsx.reset_plan_history()');
	pgbench($node, join(";\n", "\\set id random(1, 100)\n$quick[0]", $quick[1]), '-M', $mode, '-t', 2500);
	is( query($node, q{SELECT count(*) FROM (SELECT FROM statsx.plan_history WHERE query ~ 'small'
		GROUP BY queryid HAVING sum(calls) BETWEEN 2100 AND 2500) s}), 2, "$mode: quick statements are counted, and kept apart");
}

# First plans that run far beyond their estimates.  The statistics of "spread" have no value
# twice, and so call for a nested loop.
query(
	$node, q{
	CREATE TABLE u AS SELECT g AS id, CASE WHEN g <= 600 THEN 0 ELSE g END AS a FROM generate_series(1, 3000) g;
	CREATE TABLE spread AS SELECT id, id AS a FROM u;
	ANALYZE u;
	SELECT statsx.analyze_full('spread');
	SELECT statsx.import_stats('u', statsx.export_stats('spread'));
	CREATE FUNCTION below(n bigint) RETURNS bigint LANGUAGE plpgsql STABLE
	AS 'BEGIN RETURN (SELECT count(*) FROM spread WHERE id < n); END';
});
my $join = 'FROM u x JOIN u y ON x.id = y.id WHERE x.a = 0 AND y.a = 0';
for my $text ("SELECT below(count(x.a)) $join", "SELECT count(random()) $join")
{
	pgbench($node, $text, '-t', 80);
	wait_until($node, pin_of($text, q{recipe = 'stock'}));
	like(query($node, pin_of($text, 'reason')), qr/far beyond its estimates/, "rescued: $text");
}
cmp_ok(query($node, q{SELECT time_saved FROM statsx.statement_gains WHERE query LIKE '%count(x.a)%'}),
	'<', 0, 'the loss is shown');
is(query($node, q{SELECT sum(calls) FROM statsx.plan_history WHERE query ~ 'FROM spread WHERE'}),
	80, "a function's statements do not count in a dry run");

# A session's advisory locks outlast a rollback, so they count the calls of a volatile function.
query(
	$node, q{
	CREATE FUNCTION take_lock() RETURNS int LANGUAGE sql AS 'SELECT 1 FROM pg_advisory_lock(1)';
	CREATE FUNCTION plus(n bigint, step int DEFAULT take_lock()) RETURNS bigint
	LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN n + step; END';
});
$node->append_conf('postgresql.conf', 'log_min_error_statement = panic');
$node->reload;
my $locking = "SELECT plus(count(*)) $join";
is( query($node, "$locking \\g /dev/null\n" x 80 .
		'SET client_min_messages = error; SELECT count(*) FROM generate_series(1, 200) WHERE pg_advisory_unlock(1)'),
	80, 'no dry run calls a volatile function that the statement does not name');
wait_until($node, pin_of($locking, q{recipe = 'stock'}));
unlike(slurp_file($node->logfile), qr/SELECT plus/, 'a log that is to have no statements gets none with a pin');

# The same, but so far that no execution ends.
query(
	$node, q{
	CREATE TABLE vast AS SELECT g AS id, CASE WHEN g <= 50000 THEN 0 ELSE g END AS a FROM generate_series(1, 100000) g;
	CREATE INDEX ON vast (a);
	CREATE TABLE vast_spread AS SELECT id, id AS a FROM vast;
	ANALYZE vast;
	SELECT statsx.analyze_full('vast_spread');
	SELECT statsx.import_stats('vast', statsx.export_stats('vast_spread'));
});
my $hanging = 'SELECT count(*) ' . $join =~ s/\bu\b/vast/gr;
my @stuck = IPC::Run::start(pgbench_command($node, $hanging), '2>', \$errors);
wait_until($node, "SELECT explained('$hanging') ->> 'Recipe' = 'current'");
push @stuck, IPC::Run::start(pgbench_command($node, $hanging), '2>', \$errors);
wait_until($node,
	"SELECT count(*) = 2 FROM pg_stat_activity WHERE query ^\@ '$hanging' AND query_start < now() - interval '1s'");
wait_until($node, "SELECT explained('$hanging') ->> 'Recipe' = 'stock'");
is(query($node, q{SELECT sum(calls) FROM statsx.plan_history WHERE query ~ 'JOIN vast'}), 0, 'rescued while it hangs');
$_->kill_kill for @stuck;
$node->restart;

# A statement that its data have made slower, and whose former plan would now take for ever.
query(
	$node, q{
	CREATE TABLE grown AS SELECT g AS id, g AS a FROM generate_series(0, 50000) g;
	CREATE INDEX ON grown (a);
	SELECT statsx.analyze_full('grown');
});
my $grown = 'SELECT count(*) FROM grown x JOIN grown y ON x.id = y.id WHERE x.a = 0 AND y.a = 0';
{
	local $ENV{PGOPTIONS} = '-c statsx.enable_extrapolation=off';
	pgbench($node, $grown, '-t', 5);
	query($node, q{UPDATE grown SET a = 0; SELECT statsx.analyze_full('grown'), pg_stat_reset()});
	pgbench($node, $grown, '-t', 15);
}
wait_until($node, q{SELECT idx_tup_fetch > 1000 FROM pg_stat_user_tables WHERE relname = 'grown'});
is( query($node, q{SELECT string_agg(DISTINCT recipe || ' ' || substring(plan FROM 'Nested|Hash|Merge'), ', ')
	FROM statsx.plan_history WHERE query ~ 'JOIN grown'}),
	'current Hash, current Nested',
	'a dry run keeps a far slower recipe from the clients');

# A first automatic version harms one statement, and stays on trial for the others.
query(
	$node, q{
	CREATE TABLE w AS SELECT g AS id, g AS v FROM generate_series(1, 20000) g;
	CREATE INDEX ON w (v);
	ANALYZE w;
	UPDATE w SET v = 7 WHERE id > 1;
	ALTER SYSTEM SET statsx.auto_collect = on;
	ALTER SYSTEM SET statsx.check_interval = '200ms';
	SELECT pg_reload_conf();
});
wait_until($node, q{SELECT state = 'CANARY' FROM statsx.versions WHERE tablename = 'w'});
$node->psql(
	'postgres',
	"SET statement_timeout = '100ms';" . 'SELECT id FROM w WHERE stall(v) AND v = 7 LIMIT 1;' x 200,
	on_error_stop => 0);
wait_until($node, pin_of('FROM w', q{recipe = 'previous' AND reason LIKE '%timed out%'}));
is(query($node, q{SELECT state FROM statsx.versions WHERE tablename = 'w'}), 'CANARY', 'the canary goes on');

done_testing();
