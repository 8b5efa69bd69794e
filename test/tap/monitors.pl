#!/usr/bin/perl
# pg_stat_statements, auto_explain and pgaudit see the users' statements, and none of statsx's.
use strict;
use warnings;

use StatsxTest qw(start_node query has_extension);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $audited = has_extension('pgaudit');
my $monitors = 'pg_stat_statements, auto_explain' . ($audited ? ', pgaudit' : '');
my $node = start_node('monitors');
my ($host, $port) = ($node->host, $node->port);

query($node, <<"SQL");
CREATE EXTENSION pg_stat_statements;
CREATE EXTENSION postgres_fdw;
CREATE TABLE item AS SELECT i AS id, i % 100 AS shop FROM generate_series(1, 5000) i;
CREATE SERVER loopback FOREIGN DATA WRAPPER postgres_fdw
    OPTIONS (host '$host', port '$port', dbname 'postgres');
CREATE USER MAPPING FOR CURRENT_USER SERVER loopback;
CREATE TABLE sharded (LIKE item) PARTITION BY RANGE (id);
CREATE FOREIGN TABLE shard PARTITION OF sharded DEFAULT SERVER loopback OPTIONS (table_name 'item');
SQL
$node->append_conf('postgresql.conf', <<'CONF');
log_statement = none
pg_stat_statements.track = all
pg_stat_statements.track_planning = on
auto_explain.log_min_duration = 0
auto_explain.log_nested_statements = on
pgaudit.log = 'read, write'
CONF

sub collect_in_worker
{
	my ($table) = @_;
	my $id = query($node, "SELECT statsx.analyze_full('$table', async => true, force => true)");

	query($node, 'CALL wait_for_tasks()');
	return query($node, "SELECT status FROM statsx.analyze_status WHERE id = $id");
}

for my $libraries ("statsx, $monitors", "$monitors, statsx")
{
	$node->append_conf('postgresql.conf', "shared_preload_libraries = '$libraries'");
	$node->restart;
	query($node, 'SELECT pg_stat_statements_reset(), statsx.reset_plan_history()');
	my $offset = -s $node->logfile;

	query($node, q{SELECT statsx.analyze_full('item')});
	is(collect_in_worker('item'), 'SUCCESS', "$libraries: a worker collects");
	query($node, 'SELECT count(*) FROM item WHERE shop = 7 AND id % 100 = 7');
	is( query(
			$node, q{SELECT s.query, s.calls, s.plans, h.calls
			         FROM pg_stat_statements s LEFT JOIN statsx.plan_history h USING (queryid)
			         WHERE s.query ~ 'FROM (public.)?item'}),
		'SELECT count(*) FROM item WHERE shop = $1 AND id % $2 = $3|1|1|1',
		'pg_stat_statements has only the query, under the id of the history');

	my $log = slurp_file($node->logfile, $offset);
	is(scalar(() = $log =~ /Seq Scan on item/g), 1, 'auto_explain logs only its plan');
  SKIP:
	{
		skip 'pgaudit is not installed', 1 unless $audited;
		is(scalar(() = $log =~ /AUDIT: .* FROM (?:public\.)?item/g), 1, 'pgaudit logs only its read');
	}
	is(collect_in_worker('sharded'), 'SUCCESS', 'a worker collects a shard');
}

query($node, 'CREATE TABLE unchecked AS TABLE item');
query($node, 'SELECT pg_stat_statements_reset()');
$node->append_conf('postgresql.conf', <<'CONF');
statsx.auto_collect = on
statsx.check_interval = 100ms
CONF
$node->reload;
query($node, q{CALL wait_until($$SELECT count(*) > 0 FROM statsx.versions WHERE tablename = 'unchecked'$$)});
is(query($node, q{SELECT query FROM pg_stat_statements WHERE toplevel AND query !~ 'pg_stat_statements|^CALL'}),
	'', 'a health check runs no SQL');

done_testing();
