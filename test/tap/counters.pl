#!/usr/bin/perl
# Only the loss of a table's own counters has it collected again.
use strict;
use warnings;

use StatsxTest qw(start_node query);
use StatsxWorkers qw($BUSY_CHECKS change make_table wait_for_checks);
use Test::More;

my $node = start_node('main', conf => "$BUSY_CHECKS\nstatsx.auto_collect = on");
my $seen = 0;

# The tables that have had a task since the last call.
sub collected
{
	wait_for_checks($node);
	my $tables = query($node,
		"SELECT string_agg(tablename, ' ' ORDER BY tablename) FROM statsx.analyze_status
		 WHERE id > $seen");
	$seen = query($node, 'SELECT max(id) FROM statsx.analyze_status');
	return $tables;
}

sub reset_others
{
	my ($when) = @_;
	query($node, <<'SQL');
SELECT pg_stat_reset_shared(target) FROM unnest('{archiver, bgwriter, wal}'::text[]) AS target;
SELECT pg_stat_reset_slru(NULL), pg_stat_reset_single_function_counters('estimate'::regproc);
SELECT pg_stat_reset_single_table_counters(rel) FROM unnest('{empty, a_a_idx}'::regclass[]) AS rel;
SQL
	query($node, 'SELECT pg_stat_reset()', 'template1');
	return is(collected(), '', "resetting other counters starts no collection $when");
}

make_table($node, $_, 1000) for qw(a b);
change($node, 'CREATE TABLE empty (a int); CREATE INDEX ON a (a)');
collected();
reset_others('after a load');

$node->restart;
is(collected(), '', 'nor does a restart');

query($node, "SELECT pg_stat_reset_single_table_counters('a'::regclass)");
is(collected(), 'a', "resetting a table's counters has that table collected");

query($node, 'SELECT pg_stat_reset()');
is(collected(), 'a b', "resetting the database's has all, even one that had counted nothing");
reset_others('when the tables have counted nothing');

$node->stop('immediate');
$node->start;
is(collected(), 'a b', 'and so has a crash');

done_testing();
