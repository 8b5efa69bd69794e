#!/usr/bin/perl
# Damaged versions, and an SQL script that is older than the library, cost estimates but never
# a query.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use StatsxTest qw(start_node query);
use Test::More;

my $node = start_node('main');
query($node, q{CREATE DATABASE intact TEMPLATE postgres}, 'template1');

# Stock's statistics date from when the value did not exist.
query($node, q{
	CREATE TABLE events WITH (fillfactor = 40) AS
	SELECT i AS id, 'kind ' || i % 5 AS kind FROM generate_series(1, 5000) i;
	ANALYZE events;
	UPDATE events SET kind = 'rare' WHERE id <= 100;
	SELECT pg_stat_force_next_flush()}, 'intact');
query($node, q{SELECT statsx.analyze_full('events')}, 'intact');

my $estimate = q{SET statsx.enable_dynamic_sampling = off;
	SELECT estimate($$SELECT FROM events WHERE kind = 'rare'$$)};
my $everyday_work = q{
	CREATE TABLE other AS SELECT * FROM events;
	SELECT count(*) FROM events JOIN other USING (id, kind) WHERE kind = 'rare' AND id > 50 GROUP BY kind;
	ANALYZE events, other;
	ALTER TABLE events DROP COLUMN id;
	TRUNCATE events;
	DROP TABLE events, other};
is(query($node, $estimate, 'intact'), 100, 'the intact version knows the rare value');

# Runs SQL on a new copy of the database, and returns what the server logs from then on.
sub damage
{
	my ($sql) = @_;
	my $offset = -s $node->logfile;

	query($node, 'DROP DATABASE IF EXISTS damaged; CREATE DATABASE damaged TEMPLATE intact');
	query($node, $sql =~ /^(UPDATE|DELETE)/ ? "CALL tamper(\$sql\$$sql\$sql\$)" : $sql, 'damaged');
	return sub { slurp_file($node->logfile, $offset) };
}

my %damaged_bytes = (
	'an empty part' => q{''},
	'half a frame' => 'substring(data FOR 9)',
	'a truncated part' => 'substring(data FOR length(data) - 1)',
	'a flipped bit' => 'set_bit(data, 4 * length(data) + 80, 1 - get_bit(data, 4 * length(data) + 80))',
	'a later format' => 'set_byte(set_byte(data, 2, 127), 3, 127)',
	'another kind\'s bytes' => '(SELECT data FROM statsx.stored_part o WHERE o.kind <> p.kind LIMIT 1)');
for my $what (sort keys %damaged_bytes)
{
	my $log = damage("UPDATE statsx.stored_part p SET data = $damaged_bytes{$what}");

	is(query($node, "$estimate; $estimate", 'damaged'), "1\n1", "$what: stock's estimate");
	is(scalar(() = $log->() =~ /LOG: +statsx ignores/g), 1, "$what: one log line");
	is(query($node, "SELECT FROM statsx.analyze_full('events'); $estimate", 'damaged'),
		100, "$what: a new collection mends it");
}

# SQL that puts another relation in the place of one of statsx's tables.
sub replace
{
	my ($table, $kind, $columns) = @_;
	return "ALTER TABLE statsx.$table RENAME TO gone;
		CREATE $kind statsx.$table AS SELECT $columns FROM statsx.gone;
		ALTER EXTENSION statsx ADD $kind statsx.$table";
}

my %damaged_tables = (
	'no parts' => 'DELETE FROM statsx.stored_part',
	'an unknown status' => q{UPDATE statsx.stored_version SET status = '?', method = '?'},
	'an older script without a column' => replace('stored_version', 'MATERIALIZED VIEW', 'relid, version'),
	'an older script with another type' =>
	  replace('stored_part', 'MATERIALIZED VIEW', 'relid, version, kind, key, collected_at, attnums, 0 AS data'),
	'an older script with plain tables' => replace('stored_version', 'TABLE', '*'),
	'an older script without a table' => 'ALTER TABLE statsx.stored_part RENAME TO gone');
for my $what (sort keys %damaged_tables)
{
	damage($damaged_tables{$what});
	is(query($node, $estimate, 'damaged'), 1, "$what: stock's estimate");
	if ($what =~ /older script/)
	{
		my (undef, undef, $error) = $node->psql('damaged', q{SELECT statsx.analyze_full('events')});
		like($error, qr/ALTER EXTENSION statsx UPDATE/, "$what: collecting names the remedy");
	}
	my (undef, $rows, $error) = $node->psql('damaged', $everyday_work);
	is("$rows$error", 50, "$what: queries and DDL work");
}

for my $rows ('NaN', 'Infinity', '-5')
{
	damage("UPDATE statsx.stored_version SET row_count = '$rows'");
	is(query($node, q{SELECT estimate('TABLE events')}, 'damaged'), 5000, "a row count of $rows is not believed");
}

# Whichever table a later release adds, the library must do without it until the update.
for my $table (split /\n/, query($node, q{SELECT matviewname FROM pg_matviews WHERE schemaname = 'statsx'}))
{
	damage("ALTER TABLE statsx.$table RENAME TO gone");
	my (undef, $rows, $error) = $node->psql('damaged', $everyday_work);
	is("$rows$error", 50, "without $table, queries and DDL work");
}

done_testing();
