# Starts a Citus cluster whose nodes reach each other by their sockets.
package StatsxCitus;

use strict;
use warnings;

use Exporter qw(import);
use StatsxTest qw(start_node load_helpers query);

our @EXPORT_OK = qw(start_citus add_worker);

my $CONF = <<'CONF';
shared_preload_libraries = 'citus, statsx'
citus.enable_statistics_collection = off
citus.node_conninfo = 'sslmode=disable'
citus.shard_count = 4
max_prepared_transactions = 40
CONF

sub start_citus_node
{
	my ($name, $conf) = @_;
	my $node = start_node($name, bare => 1, conf => $CONF . ($conf // ''));

	# A node reaches itself under this name, which is "localhost" by default.
	$node->append_conf('postgresql.conf', sprintf q{citus.local_hostname = '%s'}, $node->host);
	$node->reload;
	query($node, 'CREATE EXTENSION citus');
	return $node;
}

# Citus brings statsx along, if the coordinator has it by then.
sub add_worker
{
	my ($coordinator, $name, $conf) = @_;
	my $worker = start_citus_node($name, $conf);

	query($coordinator, sprintf q{SELECT citus_add_node('%s', %d)}, $worker->host, $worker->port);
	return $worker;
}

# Returns the coordinator, which has statsx and the helpers, and two workers.
sub start_citus
{
	my ($conf) = @_;
	my $coordinator = start_citus_node('coordinator', $conf);

	query($coordinator, sprintf q{SELECT citus_set_coordinator_host('%s', %d)}, $coordinator->host, $coordinator->port);
	my $early = add_worker($coordinator, 'east', $conf);
	load_helpers($coordinator);
	return ($coordinator, $early, add_worker($coordinator, 'west', $conf));
}

1;
