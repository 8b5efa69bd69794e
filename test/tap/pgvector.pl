#!/usr/bin/perl
# With pgvector's approximate indexes, a query returns the same rows with statsx on and off.
use strict;
use warnings;

use StatsxTest qw(start_node query has_extension);
use Test::More;

plan skip_all => 'pgvector is not installed' unless has_extension('vector');

my $node = start_node('pgvector');
query($node, <<'SQL');
CREATE EXTENSION vector;

-- The shop decides the country, so stock expects 2 of a shop's 80 items and sorts them.
CREATE TABLE item AS
SELECT i AS id, i % 100 AS shop, i % 50 AS country, ARRAY[sin(i), cos(i * 3), sin(i * 7)]::vector(3) AS look
FROM generate_series(1, 8000) i;
CREATE INDEX ON item (shop);
CREATE TABLE shop AS SELECT i AS shop FROM generate_series(0, 99) i;
CREATE TABLE part (LIKE item INCLUDING INDEXES) PARTITION BY HASH (id);
CREATE TABLE part_0 PARTITION OF part FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE part_1 PARTITION OF part FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO part SELECT * FROM item;
VACUUM ANALYZE;
SELECT statsx.analyze_full(t) FROM unnest('{item, shop, part}'::regclass[]) t;
CREATE FUNCTION similar_to(wanted vector) RETURNS SETOF int LANGUAGE sql STABLE AS
    'SELECT id FROM item WHERE shop = 7 AND country = 7 ORDER BY look <-> wanted LIMIT 3';
SQL

my $filter = 'shop = 7 AND country = 7';
my $nearest = q{ORDER BY look <-> '[0,0,1]' LIMIT 3};
my %queries = (
	plain => "SELECT id FROM item WHERE $filter $nearest",
	join => "SELECT id FROM shop JOIN item USING (shop) WHERE $filter $nearest",
	CTE => "WITH n AS MATERIALIZED (SELECT id FROM item WHERE $filter $nearest) TABLE n",
	partitions => "SELECT id FROM part WHERE $filter $nearest",
	function => q{SELECT * FROM similar_to('[0,0,1]')},
	prepared => "PREPARE p (int) AS SELECT id FROM item WHERE shop = \$1 AND country = \$1 $nearest;"
	  . 'EXECUTE p (7);' x 7);

for my $index ('hnsw (look vector_l2_ops) WITH (m = 4, ef_construction = 8)',
	'ivfflat (look vector_l2_ops) WITH (lists = 200)')
{
	my ($method) = split ' ', $index;
	my $settings = 'SET hnsw.ef_search = 4; SET random_page_cost = 1.1;';

	query($node, "CREATE INDEX near_$_ ON $_ USING $index") for qw(item part);
	for my $name (sort keys %queries)
	{
		is( query($node, "$settings $queries{$name}"),
			query($node, "$settings SET statsx.enabled = off; $queries{$name}"),
			"$method, $name: the same rows");
	}
	like(query($node, "$settings $queries{plain}"), qr/^\d+\n\d+\n\d+$/, "$method: all three");
	is( query($node, "$settings SELECT top_node(\$\$SELECT id FROM item $nearest\$\$) #>> '{Plans, 0, Index Name}'"),
		'near_item', "$method: the index is used where stock uses it");
	is(query($node, "SELECT estimate('SELECT * FROM item WHERE $filter')"),
		80, "$method: other queries keep their estimates");
	for my $recipe (qw(current custom_plan))
	{
		cmp_ok(query($node, <<"SQL"), '>', 0, "$method: statements are pinned to $recipe");
SELECT count(statsx.pin_statement(queryid, '$recipe')) FROM statsx.plan_history WHERE query ~ '<->'
SQL
		is( query($node, "$settings $queries{$_}"),
			query($node, "$settings SET statsx.enabled = off; $queries{$_}"),
			"$method, $_: the same rows under that pin") for qw(plain prepared);
	}
	query($node, 'DROP INDEX near_item, near_part');
}

done_testing();
