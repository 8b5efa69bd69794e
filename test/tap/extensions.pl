#!/usr/bin/perl
# statsx beside extensions that add relations, replace paths or take hints, in either load order.
# The libraries of test/modules stand in for them.
use strict;
use warnings;

use StatsxTest qw(start_node query);
use Test::More;

my $node = start_node('extensions');
query($node, <<'SQL');
CREATE TABLE site AS SELECT i AS id, i % 4 AS region FROM generate_series(0, 19) i;
CREATE TABLE sensor AS
SELECT i AS id, i % 20 AS site, i % 20 AS model, i % 10 AS make FROM generate_series(1, 20000) i;
CREATE INDEX ON sensor (site, model);
CREATE INDEX ON sensor (id);
CREATE TABLE alarm AS SELECT 20 * (i % 500) + 23 AS sensor FROM generate_series(1, 4000) i;

-- The parent has a few rows of its own, which are unlike its children's.
CREATE TABLE measure AS SELECT 3 AS sensor, 0 AS kind FROM generate_series(1, 5);
CREATE INDEX ON measure (sensor);
SELECT format('CREATE TABLE measure_%1$s () INHERITS (measure);
               INSERT INTO measure_%1$s SELECT i, i %% 50 FROM generate_series(1, 400) i;
               CREATE INDEX ON measure_%1$s (sensor)', i)
FROM generate_series(1, 70) i \gexec

-- Most owners are far rarer than the average one.
CREATE TABLE task AS SELECT i AS id, CASE WHEN i > 1000 THEN 0 ELSE i END AS owner FROM generate_series(1, 10000) i;
CREATE INDEX ON task (owner);
ANALYZE;
SELECT statsx.analyze_full(t) FROM unnest('{site, sensor, alarm, measure, task}'::regclass[]) t;
SQL

sub with
{
	my ($settings, $sql) = @_;
	return query($node, "$settings; SELECT $sql");
}

sub priced_out
{
	my ($name) = @_;
	my $runs = 'PREPARE p (int) AS SELECT FROM task WHERE owner = $1 AND id < 0;' . 'EXECUTE p (7);' x 10;
	my $generic = 'generic_plans > 0 FROM pg_prepared_statements';

	is(with($runs, $generic), 't', "$name: a small statement gets its generic plan");
	is(with("SET row_hint.needs_values = on; $runs", $generic), 'f', "$name: unless an extension has priced that out");
	return;
}

sub late_expansion
{
	my ($name, $settings) = @_;
	my $filter = 'm.sensor = s.id AND s.site = t.id AND s.site < 4 AND s.model < 4';

	for my $from ('site t, sensor s, measure m', 'measure m, sensor s, site t')
	{
		my $join = "FROM $from WHERE $filter";
		is(with($settings, "count(*) $join"), 70 * 80 + 5, "$name: all rows from $from");
		cmp_ok(with($settings, "q_error('SELECT 1 $join')"), '<', 10, "$name: and their estimate");
		is( with(
				$settings,
				"estimated_rows FROM statsx.explain_estimates('SELECT 1 $join') WHERE relations = '{sensor}'"
			),
			4000,
			"$name: other tables keep theirs");
	}
	my $correlated = q{'SELECT 1 FROM site t, measure m WHERE t.id = 1 AND m.kind < 10 AND m.sensor % 50 < 10'};

	cmp_ok(with($settings, "stock_q_error($correlated)"), '>', 1.5, "$name: stock misses a filter on late children");
	cmp_ok(with($settings, "q_error($correlated)"), '<', 1.2, "$name: statsx does not");
	cmp_ok(with($settings, "q_error('SELECT 1 FROM measure GROUP BY kind')"),
		'<', 1.5, "$name: groups are not counted in the parent's own rows");
	return;
}

sub replaced_paths
{
	my ($order) = @_;
	my $scan = q{'SELECT * FROM sensor WHERE id < 100 AND site < 10 AND model < 10'};
	my $filtered = 'SET path_filter.enabled = on';

	like(with('', "top_node($scan) ->> 'Node Type'"), qr/Index|Bitmap/, "$order: core's paths");
	is(with($filtered, "top_node($scan) ->> 'Node Type'"), 'Seq Scan', "$order: replaced paths stay");
	cmp_ok(with($filtered, "stock_q_error($scan)"), '>', 1.8, "$order: stock misses their rows");
	cmp_ok(with($filtered, "q_error($scan)"), '<', 1.2, "$order: statsx does not");

	is( with(
			'SET enable_bitmapscan = off',
			q{top_node('SELECT * FROM sensor WHERE site = 3 AND model = 3') ->> 'Total Cost'}),
		query($node, 'SELECT cost FROM alone'),
		"$order: paths that nobody touched are built again");

	my $join = q{'SELECT * FROM sensor s JOIN alarm a ON a.sensor = s.id WHERE s.site = 3'};
	my $added = 'SET path_filter.joins = on';

	is(with($added, "top_node($join) ->> 'Node Type'"), 'Materialize', "$order: a join's added path stays");
	cmp_ok(with($added, "q_error($join)"), '<', 1.2, "$order: with the corrected rows");
	return;
}

# Until the session ends, and rolls it back.
my $unknown_index = <<'SQL';
BEGIN;
CREATE FUNCTION handler(internal) RETURNS index_am_handler LANGUAGE internal AS 'bthandler';
CREATE ACCESS METHOD unknown TYPE INDEX HANDLER handler;
UPDATE pg_class SET relam = (SELECT oid FROM pg_am WHERE amname = 'unknown')
WHERE relname = 'sensor_id_idx'
SQL

sub hints
{
	my ($order) = @_;
	my $join = q{'SELECT * FROM sensor s JOIN alarm a ON a.sensor = s.id WHERE s.site = 3'};
	my $stock = with('', "stock_estimate($join)");

	cmp_ok($stock, '<', 400, "$order: stock misses the join's 4,000 rows");
	cmp_ok(with('', "q_error($join)"), '<', 1.2, "$order: without a hint, statsx finds them");
	is(with('SET row_hint.rows = 5', "estimate($join)"), 5, "$order: a hint wins");
	is(with("SET row_hint.rows = $stock", "estimate($join)"),
		$stock, "$order: also one that repeats core's estimate");
	is(with('SET row_hint.rows = 5; SET row_hint.nests_settings = off', "estimate($join)"),
		5, "$order: and one that leaves no other trace");
	is(with("$unknown_index; SET row_hint.rows = 5", "estimate($join)"),
		5, "$order: also beside an index that may be approximate");
	is(with('SET row_hint.statsx = off', "estimate($join)"), $stock, "$order: a hint turns statsx off");
	is( with(
			'SET row_hint.statsx = "on"',
			q{stock_estimate('SELECT * FROM sensor WHERE site = 3 AND make = 3')}),
		1000,
		"$order: or on");
	is( with(
			'SET row_hint.index_scans = on; SELECT FROM sensor WHERE id < 5000 AND site < 0',
			q{current_setting('enable_hashjoin'), current_setting('random_page_cost')}),
		'on|4',
		"$order: a hint's settings end with its statement");
	return;
}

query($node, <<'SQL');
SET enable_bitmapscan = off;
CREATE TABLE alone AS
SELECT top_node('SELECT * FROM sensor WHERE site = 3 AND model = 3') ->> 'Total Cost' AS cost;
SQL

my $modules = 'late_expansion, path_filter, row_hint';
for my $order ('statsx first', 'statsx last')
{
	my $libraries = $order eq 'statsx first' ? "statsx, $modules" : "$modules, statsx";

	$node->append_conf('postgresql.conf', "shared_preload_libraries = '$libraries'");
	$node->restart;
	late_expansion($order, '');
	late_expansion("$order, sized one by one", 'SET late_expansion.size_first = off');
	replaced_paths($order);
	hints($order);
	priced_out($order);
}

done_testing();
