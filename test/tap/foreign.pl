#!/usr/bin/perl
#
# Foreign tables through postgres_fdw and file_fdw: in full, by sample, and as partitions.
use strict;
use warnings;
use PostgreSQL::Test::Utils qw(append_to_file);
use StatsxTest qw(start_node query wait_for_tasks);
use Test::More;

my $remote = start_node('remote', bare => 1);
my $node = start_node('local');
my $file = $node->basedir . '/events.csv';
my ($host, $port) = ($remote->host, $remote->port);

query($remote,
	q{CREATE TABLE event AS SELECT 1 AS part, g AS id, 'k' || g % 4 AS "Kind" FROM generate_series(1, 20000) g});
append_to_file($file, join '', map { "2,$_,file\n" } 20_001 .. 25_000);
query(
	$node, <<"SQL");
CREATE EXTENSION postgres_fdw;
CREATE EXTENSION file_fdw;
CREATE SERVER remote FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '$host', port '$port', dbname 'postgres');
CREATE USER MAPPING FOR CURRENT_USER SERVER remote;
CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
CREATE TABLE event (part int, id int, "Kind" text) PARTITION BY LIST (part);
CREATE FOREIGN TABLE far PARTITION OF event FOR VALUES IN (1) SERVER remote OPTIONS (table_name 'event');
CREATE FOREIGN TABLE filed PARTITION OF event FOR VALUES IN (2) SERVER files OPTIONS (filename '$file', format 'csv');
SQL

sub column_of
{
	my ($table, $column, $fields) = @_;
	return query($node,
		"SELECT $fields FROM statsx.column_statistics WHERE tablename = '$table' AND attname = '$column'");
}

sub task_of
{
	my ($call, $fields) = @_;
	my $id = query($node, "SELECT statsx.$call");
	wait_for_tasks($node);
	return query($node, "SELECT $fields FROM statsx.analyze_status WHERE id = $id");
}

my $filter = q{$$SELECT * FROM far WHERE "Kind" = 'k1'$$};
cmp_ok(query($node, "SELECT stock_q_error($filter)"), '>', 100, 'stock knows nothing of a foreign table');

is(task_of(q{analyze_full('far', '{Kind}')}, 'type, rows_scanned'), 'FULL|20000', 'a full scan of one column');
is(column_of('far', 'id', 'ndv'), '', 'fetches no other');
is(query($node, "SELECT q_error($filter)"), 1, 'and the planner uses it');

is(task_of(q{analyze_sample('far', rows => 1000)}, 'type, rows_scanned'), 'SAMPLE|1000', "the wrapper's sampler");
is(column_of('far', 'id', 'row_count, ndv'), '20000|20000', 'is scaled to the table');
is(task_of(q{analyze_sample('filed')}, 'type, rows_scanned'), 'FULL|5000', 'a sample of everything is a full collection');

is(task_of(q{analyze_full('event')}, 'rows_scanned'), 25_000, 'foreign partitions are always read');
is(column_of('event', 'Kind', 'row_count, ndv, min, max'), '25000|5|file|k3', 'and merged');

query($node, "CREATE FOREIGN TABLE piped (n int) SERVER files OPTIONS (program 'seq 50000'); ANALYZE filed");
append_to_file($file, join '', map { "2,$_,file\n" } 25_001 .. 70_000);
cmp_ok(query($node, "SELECT stock_q_error('TABLE piped')"), '>', 10, "stock cannot size a program's output");
for my $call ('analyze_full', 'analyze_sample')
{
	query($node, "SELECT statsx.$call('$_')") for qw(filed piped);
	cmp_ok(query($node, "SELECT q_error('TABLE $_')"), '<', 1.01, "$call sizes $_") for qw(filed piped);
}

$remote->stop;
like(
	task_of(q{analyze_full('far', async => true)}, 'status, reason'),
	qr/^FAILED[|].*could[ ]not[ ]connect/x,
	'a dead server fails the task');
is(column_of('far', 'id', 'row_count, max'), '20000|20000', 'and the old version stays');

done_testing();
