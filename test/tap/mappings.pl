#!/usr/bin/perl
#
# A foreign table's values are for the roles that its server would show them to.
use strict;
use warnings;
use StatsxTest qw(start_node query);
use Test::More;

my $node = start_node('mappings');
my ($host, $port) = ($node->host, $node->port);

query(
	$node, <<"SQL");
CREATE EXTENSION postgres_fdw;
CREATE ROLE keeper LOGIN;
CREATE ROLE guest LOGIN;
CREATE TABLE letter AS SELECT 1 AS box, 'hidden' || g % 2 AS body FROM generate_series(1, 1000) g;
ALTER TABLE letter OWNER TO keeper, ENABLE ROW LEVEL SECURITY;
GRANT SELECT ON letter TO guest;
CREATE SERVER post FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '$host', port '$port', dbname 'postgres');
CREATE USER MAPPING FOR keeper SERVER post OPTIONS (user 'keeper', password_required 'false');
CREATE USER MAPPING FOR PUBLIC SERVER post OPTIONS (user 'guest', password_required 'false');
CREATE TABLE mail (box int, body text) PARTITION BY LIST (box);
CREATE FOREIGN TABLE far PARTITION OF mail FOR VALUES IN (1) SERVER post OPTIONS (table_name 'letter');
ALTER TABLE mail OWNER TO keeper;
ALTER TABLE far OWNER TO keeper;
GRANT SELECT ON mail, far TO guest;
CREATE FUNCTION tell(text, text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE
AS 'BEGIN RAISE WARNING ''%'', \$1; RETURN true; END';
CREATE OPERATOR === (function = tell, leftarg = text, rightarg = text, restrict = eqsel);
SELECT statsx.analyze_histogram('mail', '{body}'), statsx.analyze_group('mail', '{box, body}');
SQL

my %ways = (
	columns => q{SELECT max FROM statsx.column_statistics WHERE tablename = 'TABLE'},
	histogram => q{SELECT mcv FROM statsx.histogram_statistics WHERE tablename = 'TABLE'},
	group => q{SELECT mcv FROM statsx.group_statistics WHERE tablename = 'TABLE'},
	show => q{SELECT * FROM statsx.show_stats('TABLE')},
	query => q{SELECT * FROM statsx.show_query_stats('SELECT body FROM TABLE')},
	export => q{SELECT statsx.export_stats('TABLE')},
	operator => q{SET statsx.enable_row_estimates = off; EXPLAIN SELECT FROM TABLE WHERE body === ''},
	estimate => q{SELECT 'hidden' WHERE estimate($$SELECT FROM TABLE WHERE body = 'hidden1'$$) = 500},);
my $all = join ' ', sort keys %ways;

# The ways in which the role learns a value.
sub open_ways
{
	my ($role, $table) = @_;
	my @open;
	for my $way (sort keys %ways)
	{
		my (undef, $out, $err) = $node->psql('postgres', "SET ROLE $role; " . $ways{$way} =~ s/TABLE/$table/rx);
		push @open, $way if "$out $err" =~ /hidden/x;
	}
	return join ' ', @open;
}

for my $table (qw(far mail))
{
	is(open_ways('keeper', $table), $all, "the owner sees the values of $table");
	is(open_ways('guest', $table), '', 'a role with another mapping sees none');
}

query($node, 'ALTER TABLE far OWNER TO guest');
is(open_ways('guest', 'far'), '', 'nor as the new owner');
query($node, q{SELECT statsx.analyze_full('far', '{box}')});
is(open_ways('guest', 'far'), '', 'whose collection carries none forward');

query(
	$node, <<'SQL');
ALTER TABLE far OWNER TO keeper;
GRANT SELECT ON far TO guest;
SELECT statsx.analyze_full('mail');
DROP USER MAPPING FOR keeper SERVER post;
ALTER TABLE letter DISABLE ROW LEVEL SECURITY;
ALTER TABLE letter OWNER TO guest;
SQL
is(open_ways('guest', 'mail'), '', 'nor when the owner comes to share its mapping');
query($node, q{SELECT statsx.analyze_full('mail')});
is(open_ways('guest', 'mail'), $all, 'until the table is collected through that');
query($node, q{ALTER USER MAPPING FOR PUBLIC SERVER post OPTIONS (SET user 'keeper')});
is(open_ways('guest', 'mail'), '', 'and only while it leads to the same remote user');

done_testing();
