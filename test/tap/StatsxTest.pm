# What the TAP tests share: nodes with statsx and the helpers of sql/setup.sql, and polling.
package StatsxTest;

use strict;
use warnings;

use Carp qw(croak);
use Exporter qw(import);
use IPC::Run ();
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;

our @EXPORT_OK =
  qw(start_node load_helpers query session wait_until wait_for_tasks has_extension pgbench pgbench_command);

# Starts a node with the settings of test/harness/postgresql.conf, and with the extension and
# the helpers in database "postgres".  "conf" adds settings, "bare" leaves the database empty,
# and other options go to PostgreSQL::Test::Cluster::init.
sub start_node
{
	my ($name, %options) = @_;
	my $conf = delete $options{conf} // '';
	my $bare = delete $options{bare};
	my $node = PostgreSQL::Test::Cluster->new($name);

	$node->init(extra => [ '--encoding=UTF8', '--locale=C.UTF-8' ], %options);
	$node->append_conf('postgresql.conf', slurp_file('test/harness/postgresql.conf'));

	# Replication nodes would otherwise get too little of both for parallel work.
	$node->append_conf('postgresql.conf', "shared_buffers = 64MB\nmax_connections = 40\n$conf");
	$node->start;
	load_helpers($node) unless $bare;
	return $node;
}

sub load_helpers
{
	my ($node, $database) = @_;
	return query($node, slurp_file('sql/setup.sql'), $database);
}

# Runs SQL and returns its output; an error ends the test.
sub query
{
	my ($node, $sql, $database) = @_;
	return $node->safe_psql($database // 'postgres', $sql);
}

# A connection that stays open.  Returns a function that runs SQL in it, or with none closes it.
sub session
{
	my ($node) = @_;
	my ($in, $out) = ('', '');
	my $psql = IPC::Run::start(
		[ 'psql', '-XAtq', '-v', 'ON_ERROR_STOP=1', '-d', $node->connstr('postgres') ],
		\$in, \$out, IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));

	return sub {
		my ($sql) = @_;
		return $psql->finish unless defined $sql;
		$out = '';
		$in .= "$sql;\n\\echo DONE\n";
		$psql->pump until $out =~ /DONE\n/x;
		return $out =~ s/\n?DONE\n//rx;
	};
}

# Polls until the query returns true; a timeout ends the test.
sub wait_until
{
	my ($node, $sql, $database) = @_;
	$node->poll_query_until($database // 'postgres', $sql) or croak "timed out waiting for: $sql";
	return;
}

sub wait_for_tasks
{
	my ($node, $database) = @_;
	return query($node, 'CALL public.wait_for_tasks()', $database);
}

# The arguments of IPC::Run for pgbench with a script.
sub pgbench_command
{
	my ($server, $script, @options) = @_;
	my $file = PostgreSQL::Test::Utils::tempdir() . '/script.sql';

	append_to_file($file, $script);
	return ([ 'pgbench', '-n', '-f', $file, @options, $server->connstr('postgres') ], '>', \my $output);
}

sub pgbench
{
	my @arguments = @_;
	IPC::Run::run(pgbench_command(@arguments)) or croak 'pgbench failed';
	return;
}

# Whether the server under test has the extension, such as pg_cron.
sub has_extension
{
	my ($name) = @_;
	my ($sharedir) = run_command([ 'pg_config', '--sharedir' ]);
	return -f "$sharedir/extension/$name.control";
}

1;
