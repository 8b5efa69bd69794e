#!/usr/bin/perl
# Jobs that pg_cron starts, from its own database and from another.
use strict;
use warnings;

use StatsxTest qw(start_node query wait_until has_extension);
use StatsxWorkers qw($BUSY_CHECKS configure change make_table tasks_of wait_for_task);
use Test::More;

plan skip_all => 'pg_cron is not installed' unless has_extension('pg_cron');

my $node = start_node('main', conf => $BUSY_CHECKS . <<'CONF');
shared_preload_libraries = 'statsx, pg_cron'
cron.use_background_workers = on
CONF
my @databases = ('postgres', q{it's odd});
query($node, qq{CREATE DATABASE "$databases[1]"; CREATE ROLE keeper LOGIN});
query($node, 'CREATE EXTENSION statsx', $databases[1]);
my $entries = 'SELECT count(*) FROM cron.job';

sub error_of
{
	my ($sql, $database) = @_;
	return ($node->psql($database, $sql))[2];
}

for my $database (@databases)
{
	make_table($node, $_, 100, $database) for qw(t u);
	query($node, 'CREATE SCHEMA own', $database);
	make_table($node, 'own.kept', 100, $database);
	query($node, 'GRANT USAGE ON SCHEMA own TO keeper', $database);
	query($node, "ALTER TABLE $_ OWNER TO keeper", $database) for qw(t own.kept);
	like(
		error_of("SELECT statsx.create_analyze_job('t', cron => '* * * * *')", $database),
		qr/pg_cron is not installed in database "postgres"/,
		"$database: the extension is needed");
}
query($node, 'CREATE EXTENSION pg_cron');

my $yearly = "SET ROLE keeper; SELECT statsx.create_analyze_job('own.kept', cron => '0 0 1 1 *')";
for my $database (@databases)
{
	my (undef, $shown, $warning) = $node->psql($database,
		"BEGIN; $yearly; SELECT reason FROM statsx.analyze_jobs; COMMIT");
	like($warning, qr/WARNING:  permission denied for schema cron/, "$database: no USAGE is a warning");
	like($shown, qr/needs USAGE/, "$database: which the job shows at once");
}
is(query($node, $entries), 0, 'nothing is scheduled without USAGE');
query($node, 'GRANT USAGE ON SCHEMA cron TO keeper');
wait_until($node, "SELECT ($entries) = 2");
query($node, 'SELECT statsx.drop_analyze_job(id) FROM statsx.analyze_jobs', $_) for @databases;

# A job that cannot run says why, and is in no other's way.
for my $database (@databases)
{
	my $reason = "SELECT reason FROM statsx.analyze_jobs WHERE tablename = 'kept'";
	my $wait_for_reason = sub { wait_until($node, "SELECT ($reason) $_[0]", $database) };

	query($node, $yearly, $database);
	query($node, <<'SQL', $database);
CREATE TEMP TABLE dump AS SELECT * FROM statsx.settings_to_dump();
SELECT statsx.drop_analyze_job(id) FROM statsx.analyze_jobs;
INSERT INTO statsx.dumped_setting SELECT rel, kind, setting || '{"cron": "never"}' FROM dump;
SELECT statsx.create_analyze_job('u', cron => '0 0 2 2 *');
SQL
	$wait_for_reason->("LIKE 'invalid schedule%'");
	query($node, 'SELECT cron.unschedule(jobid) FROM cron.job');
	wait_until($node, "SELECT ($entries WHERE schedule = '0 0 2 2 *') = 1");
	pass("$database: a bad schedule from a dump stops only its own job");
	query($node, "SELECT statsx.create_analyze_job(schema_name => 'own')", $database);
	wait_until($node, "SELECT count(*) > 0 FROM statsx.versions WHERE tablename = 'kept'", $database);
	pass("$database: and leaves its table to a wider job");

	query($node, "SELECT statsx.drop_analyze_job(id) FROM statsx.analyze_jobs; $yearly", $database);
	query($node, 'REVOKE USAGE ON SCHEMA cron FROM keeper');
	$wait_for_reason->("LIKE 'permission denied for schema cron%'");
	is(query($node, $entries), 0, "$database: a job stops when its creator loses USAGE");
	query($node, 'GRANT USAGE ON SCHEMA cron TO keeper');
	$wait_for_reason->('IS NULL');
	is(query($node, $entries), 1, "$database: and goes on when that is back");

	query($node, 'SELECT cron.alter_job(jobid, active => false) FROM cron.job');
	$wait_for_reason->("LIKE '%not active'");
	query($node, 'SELECT statsx.drop_analyze_job(id) FROM statsx.analyze_jobs', $database);
}

my $open = $node->background_psql('postgres');
$open->query_safe("BEGIN; $yearly");
is( error_of(
		"SET lock_timeout = '10s'; SELECT statsx.create_analyze_job('u', cron => '0 0 2 2 *');
		 ALTER TABLE u RENAME a TO c; ALTER TABLE u RENAME c TO a;
		 SELECT statsx.drop_analyze_job(id) FROM statsx.analyze_jobs", 'postgres'),
	'',
	'an open transaction with a new job holds up no other');
$open->quit;
wait_until($node, "SELECT ($entries) = 0");

query($node, 'REVOKE EXECUTE ON FUNCTION statsx.run_analyze_job FROM PUBLIC');
query($node, "SET ROLE keeper; SELECT statsx.create_analyze_job('t', cron => '\@reboot')");
$node->restart;
wait_until($node,
	"SELECT reason LIKE 'pg_cron could not run it: %permission denied%' FROM statsx.analyze_jobs");
pass('a job shows the failure of its last start');
query($node, 'SELECT statsx.drop_analyze_job(id) FROM statsx.analyze_jobs');
query($node, 'GRANT EXECUTE ON FUNCTION statsx.run_analyze_job TO PUBLIC');

my %job;
for my $database (@databases)
{
	like(
		error_of(
			q{SELECT statsx.create_analyze_job('t', cron => 'now''); DROP TABLE t; --')}, $database
		),
		qr/invalid schedule/,
		"$database: a bad schedule is refused");
	query($node, "BEGIN; SELECT statsx.create_analyze_job('t', cron => '0 0 1 1 *'); ROLLBACK",
		$database);
	wait_until($node, "SELECT ($entries WHERE schedule = '0 0 1 1 *') = 0");
	query($node, "SELECT statsx.create_analyze_job('u', cron => '0 0 30 2 *')", $database);
	$job{$database} =
		query($node, "SET ROLE keeper; SELECT statsx.create_analyze_job('t', cron => '\@reboot')",
		$database);
}
is(query($node, "$entries WHERE username = 'keeper'"), 2, 'an entry runs as its creator');

# Any other schedule would keep the test waiting for the next minute.
$node->restart;
for my $database (@databases)
{
	wait_for_task($node, 't', "status = 'SUCCESS'", 1, $database);
	is(tasks_of($node, 't', 'job_id, cause', $database),
		"($job{$database},JOB)", "$database: pg_cron starts the job");
	is(tasks_of($node, 'u', 'id', $database), '', "$database: the periodic check does not");
	query($node, "SELECT statsx.drop_analyze_job($job{$database})", $database);
}
is(query($node, $entries), 2, 'dropping a job removes its entry');

query($node, 'CREATE ROLE team; CREATE DATABASE teams OWNER team');
query($node, 'CREATE EXTENSION statsx', 'teams');
my $as_team =
	q{SET ROLE team; SELECT statsx.create_analyze_job(whole_database => true, cron => '0 0 1 1 *')};
like(
	error_of($as_team, 'teams'),
	qr/pg_cron cannot log in as role "team"/,
	'no superuser stands in for a creator without LOGIN');
query($node, 'ALTER DATABASE teams OWNER TO keeper; GRANT keeper TO team');
query($node, $as_team, 'teams');
is(query($node, "SELECT username FROM cron.job WHERE database = 'teams'"),
	'keeper', "the database's owner does");
query($node, 'DROP DATABASE teams');
wait_until($node, "SELECT ($entries) = 2");

query($node, 'SELECT cron.unschedule(jobid) FROM cron.job');
wait_until($node, "SELECT ($entries) = 2");
pass('a missing entry is made again, as after a restore');
query($node, 'DROP TABLE u');
wait_until($node, "SELECT ($entries) = 1");
query($node, qq{DROP DATABASE "$databases[1]"});
wait_until($node, "SELECT ($entries) = 0");
pass('entries go with their table, and with their database');

configure($node, 'statsx.check_interval' => '1h');
make_table($node, 'daily', 100);
my $daily = query($node,
	"SELECT statsx.create_analyze_job('daily', collect_interval => '3s', cron => '0 0 30 2 *')");
for my $start (1, 2)
{
	change($node, 'INSERT INTO daily TABLE daily');
	query($node, "SELECT statsx.run_analyze_job($daily)");
	wait_for_task($node, 'daily', "status = 'SUCCESS'", $start);
}
is( query(
		$node, "SELECT max(end_time) - min(start_time) >= '3s' FROM statsx.analyze_status
		        WHERE tablename = 'daily'"),
	't',
	'a start just before the end of the interval waits for it');
query($node, "SELECT statsx.drop_analyze_job($daily)");
configure($node, 'statsx.check_interval' => '100ms');

# The queue holds 512 large tables.
configure($node, 'statsx.small_table_size' => 0);
query($node, <<'SQL');
CREATE SCHEMA many;
SELECT format('CREATE TABLE many.t%s AS SELECT 1 a', g) FROM generate_series(1, 550) g \gexec
SELECT statsx.create_analyze_job(schema_name => 'many', cron => '0 0 30 2 *') AS id \gset
SELECT statsx.run_analyze_job(:id);
SQL
wait_until($node, "SELECT count(*) = 550 FROM statsx.versions WHERE schemaname = 'many'");
pass('one start of a job serves more tables than the queue holds');

query($node, "ALTER SYSTEM SET shared_preload_libraries = statsx");
$node->restart;
like(query($node, "SELECT reason FROM statsx.analyze_jobs WHERE schemaname = 'many'"),
	qr/needs pg_cron/, 'a job that nothing can start says so');
query($node, 'INSERT INTO many.t1 SELECT generate_series(1, 100)');
configure($node, autovacuum => 'on', autovacuum_naptime => 1);
wait_until($node, "SELECT state = 'RETIRED' FROM statsx.versions WHERE tablename = 't1'");
pass('and keeps no stale version in force');
query($node, 'ALTER SYSTEM RESET ALL');
$node->restart;

for my $cron_database ('postgres', 'nowhere')
{
	query($node, 'CREATE EXTENSION IF NOT EXISTS pg_cron');
	query($node, "SELECT statsx.create_analyze_job('t', '{$_}', cron => '0 0 1 1 *')") for qw(a b);
	query($node, 'DROP EXTENSION pg_cron');
	$node->append_conf('postgresql.conf', "cron.database_name = $cron_database");
	$node->restart;
	is(error_of('SELECT statsx.drop_analyze_job(id) FROM statsx.analyze_jobs', 'postgres'),
		'', "jobs can be dropped when pg_cron is missing from $cron_database");
}

done_testing();
