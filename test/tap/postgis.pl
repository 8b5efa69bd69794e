#!/usr/bin/perl
# PostGIS's own estimator keeps its work, on statistics that are exported with the others.
use strict;
use warnings;

use StatsxTest qw(start_node query has_extension);
use Test::More;

plan skip_all => 'PostGIS is not installed' unless has_extension('postgis');

my $node = start_node('postgis');
query($node, <<'SQL');
CREATE SCHEMA gis;
CREATE EXTENSION postgis SCHEMA gis;
ALTER DATABASE postgres SET search_path = public, gis;
SET search_path = public, gis;

-- Each district is a strip of the map.
CREATE TABLE place AS
SELECT i % 20 AS district, spot::geometry AS flat, spot::geography AS round
FROM generate_series(1, 10000) i, ST_Point(i % 20 * 2 - 20 + sin(i) ^ 2, 20 * cos(i), 4326) spot;
CREATE TABLE copy (LIKE place);
CREATE TABLE refused (LIKE place);
SELECT statsx.analyze_full('place');
SELECT statsx.import_stats('copy', statsx.export_stats('place', row_sample => false));
SQL

my $box = 'ST_MakeEnvelope(-10.5, -20, -6.5, 20, 4326)';
for my $filter ("flat && $box", "$box && flat", "flat &&& $box", "round && ${box}::geography")
{
	my $scan = "'SELECT * FROM place WHERE $filter'";

	cmp_ok(query($node, "SELECT stock_q_error($scan)"), '>', 100, "$filter: stock has no statistics");
	cmp_ok(query($node, "SELECT q_error($scan)"), '<', 2, "$filter: statsx has");
	is(query($node, "SELECT method FROM statsx.explain_estimates($scan)"),
		'column statistics', "$filter: the sample is not read");
	is( query($node, "SELECT estimate('SELECT * FROM copy WHERE $filter')"),
		query($node, "SELECT estimate($scan)"),
		"$filter: an import gives the same estimate");
}

query($node, 'SET statsx.enabled = off; ANALYZE place');
my $correlated = "'SELECT * FROM place WHERE district = 5 AND flat && $box'";
cmp_ok(query($node, "SELECT stock_q_error($correlated)"), '>', 5, 'stock misses a correlated filter');
cmp_ok(query($node, "SELECT q_error($correlated)"), '<', 1.5, 'the sample finds it');

# Changes one member of the export, at a path below "columns".
sub import_error
{
	my ($path, $value) = @_;
	my (undef, undef, $error) = $node->psql('postgres', <<"SQL");
SELECT statsx.import_stats('refused', jsonb_set(document, '{columns, $path}', $value))
FROM statsx.export_stats('place', row_sample => false) document;
SQL
	return $error;
}

my %damage = (
	'five dimensions' => [ 0, 5 ],
	'half a dimension' => [ 0, 2.5 ],
	'more cells than numbers' => [ 1, 100000 ],
	'a negative size' => [ 2, -1 ],
	'an extent that is inside out' => [ 5, 1000 ],
	'no shapes' => [ 16, 0 ],
	'a negative count' => [ 19, -1 ]);
for my $name (sort keys %damage)
{
	my ($position, $number) = @{ $damage{$name} };

	like(import_error("1, statistics, slots, 0, numbers, $position", "'$number'"),
		qr/is not a grid of PostGIS/, "$name is refused");
}
like(import_error('1, statistics, slots, 0, numbers', q{'[2]'}), qr/is not a grid/, 'so is a short one');
like(
	import_error('0, statistics, slots', q{document #> '{columns, 1, statistics, slots}'}),
	qr/names no slot of type integer/,
	'and a grid for another type');

done_testing();
