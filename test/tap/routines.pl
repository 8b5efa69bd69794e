#!/usr/bin/perl
#
# A client's statement that is small for any values is left to stock, while that gives the same plan.
use strict;
use warnings;

use StatsxTest qw(start_node query pgbench);
use Test::More;

my $node = start_node('main');

# Stock has analyzed "entry" while all had one account and no note.  So its plans show a width of 32.
query(
	$node, q{
	CREATE TABLE entry AS SELECT g AS id, 7 AS account, 0 AS shop, NULL::text AS note FROM generate_series(1, 50) g;
	ANALYZE entry (account, shop);
	TRUNCATE entry;
	INSERT INTO entry SELECT g, g % 10000, greatest(g - 5000, 0), repeat('x', 99) FROM generate_series(1, 20000) g;
	ALTER TABLE entry ADD PRIMARY KEY (id);
	CREATE INDEX ON entry (account);
	CREATE INDEX ON entry (shop);
	CREATE TABLE account AS SELECT generate_series(0, 9999) AS id;
	ALTER TABLE account ADD PRIMARY KEY (id);
	VACUUM entry, account;
	SELECT statsx.analyze_full('entry'), statsx.analyze_full('account');
});

# Runs statements in a new session.  Returns the top node of each SELECT's plan.
sub top_nodes
{
	my @statements = @_;
	my (undef, undef, $notices) = $node->psql(
		'postgres',
		join(';',
			q{LOAD 'auto_explain'; SET auto_explain.log_min_duration = 0; SET auto_explain.log_level = notice},
			'SET statsx.track_plans = off', @statements),
		on_error_die => 1);
	return $notices =~ /^Query\ Text:\ SELECT.*\n(.*)/gmx;
}

sub planners
{
	my @statements = @_;
	return join ' ', map { /width=32/x ? 'stock' : 'statsx' } top_nodes(@statements);
}

sub for_values
{
	my ($statement, @values) = @_;
	return map { $statement =~ s/[?]/$_/rx } @values;
}

my $by_account = 'SELECT note FROM entry WHERE account = ?';
my $joined = 'SELECT note FROM account a JOIN entry e ON e.account = a.id WHERE a.id = ?';
my $learnt = 'statsx statsx statsx stock stock';
my $never = 'statsx statsx statsx statsx statsx';

is(planners(for_values($by_account, 201 .. 205)), $learnt, 'a lookup that counts bound becomes a routine');
is(planners(for_values($joined, 201 .. 205)), $learnt, 'and so does such a join');
is(planners('SET compute_query_id = on', for_values($joined, 201 .. 205)),
	$learnt, 'also with the server\'s query ids');
is(planners(for_values('SELECT note FROM entry WHERE shop = ?', 201 .. 205)),
	$never, 'but not where another value has many rows');
is(planners(for_values(q{SELECT note FROM entry WHERE account = ANY ('{1,?}')}, 201 .. 205)),
	$never, 'nor with a list, which could be of any length');
query($node, 'CREATE FUNCTION entries() RETURNS SETOF entry STABLE LANGUAGE sql AS $$TABLE entry$$');
is(planners(for_values('SELECT note FROM entries() WHERE account = ?', 201 .. 205)),
	$never, 'nor through an inlined function, whose tables\' writes it would not see');

like((top_nodes('SET statsx.enabled = off', for_values($by_account, 7)))[0],
	qr/^Seq\ Scan/x, 'stock takes account 7 for the whole table');
my $seventh = (top_nodes(for_values($by_account, 201 .. 205, 7)))[-1];
like($seventh, qr/^(Bitmap|Index).*rows=2\ width=100/x, 'so for that value the routine is planned again');

my $burst = q{INSERT INTO entry SELECT -g, -1, 0, 'new' FROM generate_series(1, 2000) g};
my $new_account = q{SELECT note FROM entry WHERE account = '?'};
for my $end ('ROLLBACK', 'COMMIT')
{
	my @nodes = top_nodes(
		for_values($new_account, 201 .. 205),
		'BEGIN', $burst,
		$end eq 'COMMIT' ? $end : (),
		for_values($new_account, -1));
	like($nodes[-2], qr/width=32/x, 'a routine');
	like($nodes[-1], qr/rows=(19|20)\d\d\ /x, "ends with a burst of rows that is to $end");
}

query($node, q{DELETE FROM entry WHERE id < 0; VACUUM entry; SELECT statsx.analyze_full('entry')});
pgbench($node, "\\set account random(100, 9999)\nSELECT note FROM entry WHERE account = :account;", '-t', 4000);
is( query(
		$node, q{SELECT sum(calls) BETWEEN 3800 AND 4000 FROM statsx.plan_history WHERE query ~ 'account = \d+'}),
	't',
	'the history counts its executions');

# The value is rarer than the average, so core alone would plan the statement for ever.
query(
	$node, q{
	CREATE TABLE line AS SELECT g AS id, g % 1000 AS basket FROM generate_series(1, 20000) g;
	ALTER TABLE line ALTER basket SET STATISTICS 1000;
	CREATE INDEX ON line (basket);
	ANALYZE line;
	SELECT statsx.analyze_full('line');
	CREATE TABLE tried (generic_plans bigint);
});
my $prepared = <<~'SCRIPT';
	\set basket -1
	SELECT id FROM line WHERE basket = :basket;
	INSERT INTO tried SELECT generic_plans FROM pg_prepared_statements WHERE statement ~ '^SELECT id';
	SCRIPT
for my $settings ([ 'off', 'off' ], [ 'on', 'off' ], [ 'on', 'on' ])
{
	my ($enabled, $query_ids) = @$settings;
	local $ENV{PGOPTIONS} =
	  "-c statsx.track_plans=off -c statsx.enabled=$enabled -c compute_query_id=" . ($query_ids eq 'on' ? 'on' : 'auto');

	query($node, 'TRUNCATE tried');
	pgbench($node, $prepared, '-M', 'prepared', '-t', 20);
	is( query($node, 'SELECT max(generic_plans) > 10 FROM tried'),
		$enabled eq 'on' ? 't' : 'f',
		"a prepared routine's generic plan, with statsx $enabled and the server's query ids $query_ids");
}

done_testing();
