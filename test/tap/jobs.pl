#!/usr/bin/perl
# Standing jobs, with auto_collect off.
use strict;
use warnings;

use StatsxTest qw(start_node query);
use StatsxWorkers qw($BUSY_CHECKS change make_table tasks_of wait_for_task wait_for_checks);
use Test::More;

my $node = start_node('main', conf => $BUSY_CHECKS);

sub job
{
	my ($arguments, $database) = @_;
	return query($node, "SELECT statsx.create_analyze_job($arguments)", $database);
}

query($node, 'CREATE SCHEMA shop');
make_table($node, $_, 5000) for qw(shop.orders shop.tmp_load shop.tmp_kept shop.items elsewhere);
my $kept = job("'shop.tmp_kept', method => 'FULL', collect_ratio => 0.99, collect_interval => '0'");
my $first = job("'shop.items', '{a}', method => 'full'");
my $second = job("'shop.items', '{b}', method => 'full'");
my $schema = job(q{schema_name => 'SHOP', exclude_pattern => '\.tmp_', sample_rows => 300});
wait_for_checks($node);
is(tasks_of($node, 'orders', 'job_id, type, cause'),
	"($schema,SAMPLE,JOB)", 'a schema job collects its tables');
is(tasks_of($node, $_, 'id'), '', "but not $_") for qw(tmp_load elsewhere);
is(tasks_of($node, 'tmp_kept', 'job_id, type'), "($kept,FULL)", 'a narrower job overrides it');
is( query(
		$node,
		"SELECT status, last_work_time IS NOT NULL FROM statsx.analyze_jobs WHERE id = $kept"),
	'SUCCESS|t',
	'and shows its work');

change($node,
	'DELETE FROM shop.tmp_kept WHERE a <= 100; DELETE FROM shop.orders WHERE a <= 100;
	 DELETE FROM shop.items WHERE a <= 2000'
);
wait_for_task($node, 'items', "status = 'SUCCESS' AND job_id = $_", 2) for $first, $second;
wait_for_checks($node);
is( tasks_of($node, 'tmp_kept', 'type') . ' ' . tasks_of($node, 'orders', 'type'),
	'FULL,FULL SAMPLE',
	'each job has its own ratio');
is(query($node, "SELECT count(*) FROM statsx.analyze_status WHERE tablename = 'items'"),
	4, 'jobs on different columns each see every change');

query($node,
	'ALTER SCHEMA shop RENAME TO store; ALTER TABLE store.items RENAME a TO n;
	 ALTER TABLE store.items RENAME TO lines'
);
$node->restart;
my $listing =
	'SELECT id, schemaname, tablename, columns, type, properties
	 FROM statsx.analyze_jobs ORDER BY id';
like(
	query($node, $listing),
	qr/^$first\|store\|lines\|\{n\}.*^$schema\|store\|\|/ms,
	'jobs survive renames and a restart');
my $dump = $node->basedir . '/dump.sql';
query($node, 'CREATE DATABASE restored');
$node->command_ok([ 'pg_dump', '-f', $dump, 'postgres' ], 'dump');
$node->command_ok([ 'psql', '-Xq', '-v', 'ON_ERROR_STOP=1', '-f', $dump, 'restored' ], 'restore');
is(query($node, $listing, 'restored'), query($node, $listing), 'and a dump');
cmp_ok(job('whole_database => true', 'restored'), '>', $schema, 'after which ids go on');
wait_for_task($node, 'elsewhere', "status = 'SUCCESS'", 1, 'restored');
is(tasks_of($node, 'tmp_load', 'id', 'restored'),
	'', 'a wider job does not collect what a narrower one excludes');

query($node, <<'SQL');
CREATE TABLE unseen AS SELECT 1 AS a;
BEGIN;
SELECT statsx.run_analyze_job(statsx.create_analyze_job('unseen'));
SELECT pg_sleep(0.3); -- long enough for a worker to look for the job
COMMIT;
SQL
wait_for_task($node, 'unseen', "status = 'SUCCESS'", 1);
pass('a job that is run in the transaction that creates it starts at the commit');

done_testing();
