#!/usr/bin/perl
#
# Random queries over random schemas return the same rows, and the same errors, with statsx on
# and off.  STATSX_SEED picks another series, and STATSX_SCHEMAS a longer one.
use strict;
use warnings;

use StatsxTest qw(start_node query);
use Test::More;

my $SEED = $ENV{STATSX_SEED} // 1;
my $SCHEMAS = $ENV{STATSX_SCHEMAS} // 4;
my $TABLES = 5;
my $QUERIES = 100;

my @KEYS = qw(a b c);
my @PLANNER_SETTINGS = (
	'',
	'SET LOCAL geqo_threshold = 2;',
	'SET LOCAL enable_partitionwise_join = on; SET LOCAL enable_partitionwise_aggregate = on;',
	'SET LOCAL parallel_setup_cost = 0; SET LOCAL parallel_tuple_cost = 0;'
	  . ' SET LOCAL min_parallel_table_scan_size = 0; SET LOCAL min_parallel_index_scan_size = 0;',
	'SET LOCAL enable_hashjoin = off; SET LOCAL enable_seqscan = off;',
	'SET LOCAL join_collapse_limit = 1;',
	'SET LOCAL statsx.cache_size = \'64kB\';');

sub pick
{
	my @choices = @_;
	return $choices[ rand @choices ];
}

sub chance
{
	my ($probability) = @_;
	return rand() < $probability;
}

# An integer for row i: unique, uniform, skewed, correlated with its neighbours, or often NULL.
sub key_values
{
	my $range = pick(30, 100, 400);
	my $uniform = '(hashint4(i + ' . int(rand 1000) . ') & 1023)';
	return pick('i', "$uniform % $range", "$uniform % $range * ($uniform % 7) / 6",
		"i % $range", 'i / 3', "nullif($uniform % 3, 0) * (i % $range)");
}

sub partitions
{
	my ($table) = @_;
	my $count = pick(2, 3, 6);
	return join '', map {
		"CREATE TABLE ${table}_$_ PARTITION OF $table FOR VALUES WITH (MODULUS $count, REMAINDER $_);"
	} 0 .. $count - 1;
}

sub table_sql
{
	my ($table) = @_;
	my $rows = pick(0, 40, 300, 300, 900);
	my $partitioned = chance(0.4);
	my $keys = join ', ', map { "$_ " . pick(qw(int2 int4 int4 int8)) } @KEYS;
	my $values = join ', ', map { key_values() } @KEYS;
	my $insert = "INSERT INTO $table SELECT i, $values, 'v' || " . key_values()
	  . ', i % 3 = 0, jsonb_build_object(\'k\', i % 7) FROM generate_series';
	my $sql = "CREATE TABLE $table (id int, $keys, t text, f boolean, j jsonb)";

	$sql .= $partitioned ? ' PARTITION BY HASH (a);' . partitions($table) : ';';
	$sql .= "$insert(1, $rows) i;";
	$sql .= "CREATE UNIQUE INDEX ON $table (id);" if !$partitioned && chance(0.7);
	$sql .= "CREATE INDEX ON $table " . pick('(a)', '(b, c)', '(a, b)', '(t)', '(c) WHERE f', '((a + b))') . ';'
	  for 1 .. 2;
	$sql .= "ANALYZE $table;" if chance(0.8);
	$sql .= 'SET statsx.stored_sample_rows = ' . pick(0, 20, 200, 30000, 30000) . ';';
	$sql .= "SELECT statsx.analyze_full('$table');" if chance(0.9);
	$sql .= "SELECT statsx.analyze_group('$table', '{a, b}');" if chance(0.3);
	$sql .= "$insert(1000, 1200) i;" if chance(0.25);
	$sql .= "DELETE FROM $table WHERE id % 3 = 1;" if chance(0.15);
	return "$sql\n";
}

sub filter
{
	my ($alias) = @_;
	my ($x, $y) = map { "$alias." . pick(@KEYS) } 1 .. 2;
	my $n = int rand 60;

	return '(' . filter($alias) . pick(' AND ', ' OR ') . filter($alias) . ')' if chance(0.3);
	return pick(
		"$x = $n", "$x < $n", "$x BETWEEN $n AND $n + 40", "$x IN (1, 2, 3, $n, NULL)",
		"$x NOT IN (0, $n)", "$x IS NULL", "$x > $y", "$x % 4 = 1", "$alias.id = $n", "$alias.f",
		"NOT $alias.f", "$alias.t LIKE 'v1%'", "$alias.j ->> 'k' = '3'", "$x IS DISTINCT FROM $n",
		"$x < (SELECT $n)", "CASE WHEN $x <> 0 THEN 100 / $x END > 5", "$x + $y < $n");
}

sub condition
{
	my ($outer, $inner) = @_;
	my $equality = sub { "$outer." . pick(@KEYS, 'id') . " = $inner." . pick(@KEYS, 'id') };

	return pick(
		$equality->(), "$outer.a = $inner.a", "$outer.t = $inner.t AND " . $equality->(),
		"$outer.a = $inner.a AND $outer.b = $inner.b", $equality->() . " AND $outer.c <> $inner.c",
		$equality->() . ' AND ' . filter(pick($outer, $inner)));
}

sub relation
{
	my $table = 't' . int rand $TABLES;
	my $other = 't' . int rand $TABLES;

	return $table if chance(0.8);
	return pick(
		"(SELECT * FROM $table s WHERE " . filter('s') . ' OFFSET 0)',
		"(SELECT * FROM $table UNION ALL SELECT * FROM $other)",
		"(SELECT s.* FROM $table s JOIN $other o ON " . condition('s', 'o') . ' WHERE o.id < 50)',
		"(SELECT DISTINCT id, a, b, c, t, f, j FROM $table)");
}

sub sublink
{
	my ($outer) = @_;
	my $from = 'FROM ' . relation() . ' e';

	return pick(
		"EXISTS (SELECT $from WHERE " . condition($outer, 'e') . ')',
		"NOT EXISTS (SELECT $from WHERE " . condition($outer, 'e') . ')',
		"$outer.a IN (SELECT e.b $from WHERE " . filter('e') . ')',
		"$outer.b NOT IN (SELECT e.c $from WHERE e.c > 20)");
}

sub random_query
{
	my @aliases = ('r0');
	my $from = relation() . ' r0';

	for my $alias (map { "r$_" } 1 .. pick(0, 1, 1, 2, 2, 3, 4))
	{
		my $on = condition(pick(@aliases), $alias);

		$from .= chance(0.1)
		  ? ' LEFT JOIN LATERAL (SELECT * FROM ' . relation() . " $alias WHERE $on) $alias ON true"
		  : pick(' JOIN ', ' JOIN ', ' JOIN ', ' LEFT JOIN ', ' RIGHT JOIN ', ' FULL JOIN ')
		  . relation() . " $alias ON $on";
		push @aliases, $alias;
	}

	my @where = map { filter($_) } grep { chance(0.6) } @aliases;
	push @where, sublink(pick(@aliases)) if chance(0.35);
	$from .= ' WHERE ' . join ' AND ', @where if @where;

	my $columns = join ', ', map { pick(@aliases) . '.' . pick(@KEYS, 't', 'f', 'a / 10', "j -> 'k'") } 1 .. 2;
	return pick(
		"SELECT $columns FROM $from", "SELECT DISTINCT $columns FROM $from",
		"SELECT $columns, count(*) FROM $from GROUP BY $columns",
		"SELECT $columns FROM $from GROUP BY ROLLUP ($columns)");
}

my $node = start_node('main', conf => "jit = off\n");
query(
	$node, <<'SQL');
-- A digest of the rows in any order, or the error.
CREATE FUNCTION outcome(query text, settings text, enabled boolean, OUT digest text, OUT plan jsonb)
LANGUAGE plpgsql SET statsx.enabled = on AS $$
BEGIN
    EXECUTE settings || 'SET LOCAL statsx.enabled = ' || enabled;
    EXECUTE 'EXPLAIN (COSTS OFF, FORMAT JSON) ' || query INTO plan;
    EXECUTE format('CREATE TEMP TABLE result AS SELECT count(*) || '' '' ||
                    coalesce(sum(hashtext(q::text)), 0) AS digest FROM (%s) q (x, y)', query);
    SELECT r.digest INTO digest FROM result r;
    IF enabled THEN
        PERFORM statsx.explain_estimates(query);
    END IF;
    RAISE SQLSTATE 'U0000';
EXCEPTION
    WHEN SQLSTATE 'U0000' THEN NULL;
    WHEN OTHERS THEN digest := 'error: ' || SQLERRM;
END $$;
SQL

note "seed $SEED";
srand $SEED;
my ($replanned, $with_rows, $failed) = (0, 0, 0);
for my $schema (map { "s$_" } 1 .. $SCHEMAS)
{
	my $prefix = "SET search_path = $schema, public;\n";
	my @cases = map { [ random_query(), pick(@PLANNER_SETTINGS) ] } 1 .. $QUERIES;
	my @differing;

	query($node, "CREATE SCHEMA $schema; $prefix" . join '', map { table_sql("t$_") } 0 .. $TABLES - 1);
	my $script = join '', map {
		"SELECT ours.digest, stock.digest, ours.plan <> stock.plan
		 FROM (VALUES (\$q\$$_->[0]\$q\$, \$q\$$_->[1]\$q\$)) v (q, s),
		      outcome(q, s, true) ours, outcome(q, s, false) stock;\n"
	} @cases;
	my @lines = split /\n/x, query($node, $prefix . $script);

	is(scalar @lines, $QUERIES, "$schema: every query was compared");
	for my $i (0 .. $#lines)
	{
		my ($ours, $stock, $other_plan) = split /[|]/x, $lines[$i];

		push @differing, "@{$cases[$i]}: $ours, but stock: $stock" if $ours ne $stock;
		$replanned++ if ($other_plan // '') eq 't';
		$with_rows++ if $stock =~ /^[1-9]/x;
		$failed++ if $stock =~ /^error/x;
	}
	is(join("\n", @differing), '', "$schema: the same outcomes");
}

my $total = $SCHEMAS * $QUERIES;
note "of $total queries, $replanned changed plan, $with_rows returned rows and $failed failed alike";
cmp_ok($replanned, '>', $total / 10, 'statsx changed many plans');
cmp_ok($with_rows, '>', $total / 4, 'many queries returned rows');
cmp_ok($failed, '<', $total / 20, 'few queries failed on both sides');

done_testing();
