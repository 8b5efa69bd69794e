# What the tests of tasks and automatic collection share.
package StatsxWorkers;

use strict;
use warnings;

use Exporter qw(import);
use IPC::Run ();
use PostgreSQL::Test::Utils;
use StatsxTest qw(query wait_until wait_for_tasks);

our @EXPORT_OK = qw($BUSY_CHECKS configure change make_table make_slow_table tasks_of
	wait_for_task wait_for_checks in_background);

# Checks ten times a second that say so in the log, with nothing to delay a collection.
our $BUSY_CHECKS = <<'CONF';
statsx.check_interval = 100ms
statsx.min_collect_interval = 0
statsx.first_canary_window = 0
log_min_messages = debug1
CONF

# Changes settings for the whole server.
sub configure
{
	my ($node, %settings) = @_;
	query($node, join '', map { "ALTER SYSTEM SET $_ = '$settings{$_}';" } keys %settings);
	my $loaded = query($node, 'SELECT pg_conf_load_time()');
	$node->reload;
	return wait_until($node, "SELECT pg_conf_load_time() > '$loaded'");
}

# Runs SQL as one transaction, and has its changes reported before the next statement.
sub change
{
	my ($node, $sql, $database) = @_;
	return query($node, "BEGIN; $sql; SELECT pg_stat_force_next_flush(); COMMIT; SELECT",
		$database);
}

sub make_table
{
	my ($node, $name, $rows, $database) = @_;
	return change($node,
		"CREATE TABLE $name AS SELECT g AS a, g % 10 AS b FROM generate_series(1, $rows) g",
		$database);
}

# A table whose collection calls hold(), which waits while public.brake has a row.
sub make_slow_table
{
	my ($node, $name, $database) = @_;
	return change($node, <<"SQL", $database);
CREATE TABLE IF NOT EXISTS brake (); GRANT SELECT ON brake TO PUBLIC;
CREATE OR REPLACE FUNCTION braked() RETURNS boolean VOLATILE LANGUAGE sql AS
	'SELECT pg_is_in_recovery() OR EXISTS (SELECT FROM public.brake)';
CREATE OR REPLACE FUNCTION hold(a int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
	'BEGIN WHILE public.braked() LOOP PERFORM pg_sleep(0.02); END LOOP; RETURN a; END';
CREATE TABLE $name AS SELECT g AS a FROM generate_series(1, 100) g;
CREATE INDEX ON $name (hold(a))
SQL
}

# An expression over each task of a table, in order, joined by commas.
sub tasks_of
{
	my ($node, $table, $expression, $database) = @_;
	return query(
		$node,
		"SELECT string_agg(($expression)::text, ',' ORDER BY id) FROM statsx.analyze_status
		 WHERE tablename = '$table'",
		$database);
}

# Waits until a table has so many tasks, by default one, that meet a condition.
sub wait_for_task
{
	my ($node, $table, $condition, $count, $database) = @_;
	$count //= 1;
	return wait_until(
		$node,
		"SELECT count(*) >= $count FROM statsx.analyze_status
		 WHERE tablename = '$table' AND $condition",
		$database);
}

# Waits until a whole check has run, and the tasks that it queued have.  Needs $BUSY_CHECKS.
sub wait_for_checks
{
	my ($node) = @_;
	my $offset = -s $node->logfile;
	$node->wait_for_log(qr/(?:statsx health check queued.*?){2}/s, $offset);
	return wait_for_tasks($node);
}

# Starts psql on a script.  Returns a function that waits for its end and returns its errors.
sub in_background
{
	my ($node, $sql) = @_;
	my ($out, $err) = ('', '');
	my $psql = IPC::Run::start([ 'psql', '-XAtq', '-d', $node->connstr('postgres'), '-c', $sql ],
		'>', \$out, '2>', \$err);
	return sub { $psql->finish; return $err; };
}

1;
