#!/usr/bin/perl
#
# Random queries over random schemas return the same rows, and the same errors, with statsx on
# and off.  STATSX_SEED picks another series, STATSX_SCHEMAS a longer one, and STATSX_SCALE larger
# tables.  Those that got ten times slower are listed, but fail no test.  With STATSX_TABLES=hypertable,
# TimescaleDB divides the tables that would be partitioned, and compresses some chunks.  With
# STATSX_TABLES=distributed, Citus distributes those, and the others are reference tables.
use strict;
use warnings;

use StatsxCitus qw(start_citus);
use StatsxTest qw(start_node query);
use Test::More;

my $SEED = $ENV{STATSX_SEED} // 1;
my $SCHEMAS = $ENV{STATSX_SCHEMAS} // 4;
my $SCALE = $ENV{STATSX_SCALE} // 1;
my $KIND = $ENV{STATSX_TABLES} // 'partitioned';
my $TIMEOUT_MS = 2000;
my $NOTICEABLE_MS = 50;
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
	my $range = pick(30, 100, 400) * $SCALE;
	my $uniform = '(hashint4(i + ' . int(rand 1000) . ') & 32767)';
	return pick('i', "$uniform % $range", "$uniform % $range * ($uniform % 7) / 6",
		"i % $range", 'i / 3', "nullif($uniform % 3, 0) * (i % $range)");
}

sub partitions
{
	my ($table) = @_;
	my $count = pick(2, 3, 6);

	return "; SELECT create_hypertable('$table', 'id', chunk_time_interval => 300 * $SCALE / $count);"
	  if $KIND eq 'hypertable';
	return "; SELECT create_distributed_table('$table', 'id');" if $KIND eq 'distributed';
	return ' PARTITION BY HASH (a);' . join '', map {
		"CREATE TABLE ${table}_$_ PARTITION OF $table FOR VALUES WITH (MODULUS $count, REMAINDER $_);"
	} 0 .. $count - 1;
}

# What the role "app" may see of the table, and a barrier view of it for everyone.
sub policy_sql
{
	my ($table, $without_policy) = @_;
	my $tenant = "current_setting('app.tenant')::int";
	my @rules = ("a = $tenant", "b < 10 * $tenant", 'c % 5 = tenant() % 5', "f OR a = (SELECT $tenant)");
	my $sql = "CREATE VIEW ${table}_barrier WITH (security_barrier) AS SELECT * FROM $table WHERE " . pick(@rules) . ';';

	$sql .= "GRANT SELECT ON $table, ${table}_barrier TO app;";
	return $sql if chance(0.3) || $without_policy;
	pop @rules if $KIND eq 'distributed';    # Citus cannot pass on a policy with a subquery
	return "$sql ALTER TABLE $table ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON $table USING (" . pick(@rules) . ');';
}

sub table_sql
{
	my ($table) = @_;
	my $rows = pick(0, 40, 300, 300, 900) * $SCALE;
	my $partitioned = chance(0.4);
	my $compressed = $partitioned && $KIND eq 'hypertable' && chance(0.7);
	my $keys = join ', ', map { "$_ " . pick($SCALE > 20 ? 'int4' : 'int2', qw(int4 int4 int8)) } @KEYS;
	my $values = join ', ', map { key_values() } @KEYS;
	my $insert = "INSERT INTO $table SELECT i, $values, 'v' || " . key_values()
	  . ', i % 3 = 0, jsonb_build_object(\'k\', i % 7) FROM generate_series';
	my $sql = "CREATE TABLE $table (id int, $keys, t text, f boolean, j jsonb)";

	$sql .= $partitioned ? partitions($table) : ';';
	$sql .= "SELECT create_reference_table('$table');" if $KIND eq 'distributed' && !$partitioned;
	$sql .= "$insert(1, $rows) i;";
	$sql .= 'CREATE ' . ($partitioned ? '' : 'UNIQUE') . " INDEX ON $table (id);" if chance(0.7);
	$sql .= "CREATE INDEX ON $table " . pick('(a)', '(b, c)', '(a, b)', '(t)', '(c) WHERE f', '((a + b))') . ';'
	  for 1 .. 2;
	$sql .= "ALTER TABLE $table SET (timescaledb.compress, timescaledb.compress_segmentby = 'f');"
	  . "SELECT compress_chunk(c) FROM show_chunks('$table', older_than => 600 * $SCALE) c;" if $compressed;
	$sql .= "ANALYZE $table;" if chance(0.8);
	$sql .= 'SET statsx.stored_sample_rows = ' . pick(0, 20, 200, 30000, 30000) . ';';
	$sql .= "SELECT statsx.analyze_full('$table');" if chance(0.9);
	$sql .= "SELECT statsx.analyze_group('$table', '{a, b}');" if chance(0.3);
	$sql .= "$insert(1000 * $SCALE, 1200 * $SCALE) i;" if chance(0.25);
	$sql .= "DELETE FROM $table WHERE id % 3 = 1;" if chance(0.15);

	# A policy on a distributed table in an outer join crashes Citus 13.2, also without statsx.
	return $sql . policy_sql($table, $compressed || ($partitioned && $KIND eq 'distributed')) . "\n";
}

sub filter
{
	my ($alias) = @_;
	my ($x, $y) = map { "$alias." . pick(@KEYS) } 1 .. 2;
	my $n = chance(0.15) ? '$1' : int rand 60;
	my $table = 't' . int rand $TABLES;

	return '(' . filter($alias) . pick(' AND ', ' OR ') . filter($alias) . ')' if chance(0.3);
	return pick(
		"$x = $n", "$x < $n", "$x BETWEEN $n AND $n + 40", "$x IN (1, 2, 3, $n, NULL)",
		"$x NOT IN (0, $n)", "$x IS NULL", "$x > $y", "$x % 4 = 1", "$alias.id = $n", "$alias.f",
		"NOT $alias.f", "$alias.t LIKE 'v1%'", "$alias.j ->> 'k' = '3'", "$x IS DISTINCT FROM $n",
		"$x < (SELECT $n)", "CASE WHEN $x <> 0 THEN 100 / $x END > 5", "$x + $y < $n",
		"$x = (SELECT k.b FROM $table k WHERE k.id = $n)", "$x = ANY (ARRAY(SELECT k.a FROM $table k WHERE k.id < $n))");
}

sub condition
{
	my ($outer, $inner) = @_;
	my $equality = sub { "$outer." . pick(@KEYS, 'id') . " = $inner." . pick(@KEYS, 'id') };

	return pick(
		$equality->(), "$outer.a = $inner.a", "$outer.t = $inner.t AND " . $equality->(),
		"$outer.a = $inner.a AND $outer.b = $inner.b", $equality->() . " AND $outer.c <> $inner.c",
		$equality->() . ' AND ' . filter(pick($outer, $inner)),
		pick("$outer.a + 1 = $inner.id", "$inner.id BETWEEN $outer.b AND $outer.b + 2"));
}

sub relation
{
	my $table = 't' . int rand $TABLES;
	my $other = 't' . int rand $TABLES;

	return $table if chance(0.7);
	return pick(
		"(SELECT * FROM $table s WHERE " . filter('s') . ' OFFSET 0)',
		"(SELECT * FROM $table UNION ALL SELECT * FROM $other)",
		"(SELECT s.* FROM $table s JOIN $other o ON " . condition('s', 'o') . ' WHERE o.id < 50)',
		"(SELECT DISTINCT id, a, b, c, t, f, j FROM $table)",
		"${table}_barrier",
		"(WITH w AS MATERIALIZED (SELECT * FROM $table s WHERE " . filter('s') . ') TABLE w)',
		"(SELECT DISTINCT ON (a) * FROM $table ORDER BY a, id DESC)",
		"(SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY b ORDER BY id) n FROM $table) s WHERE n <= " . pick(1, 3) . ')',
		"(SELECT min(id) id, a, min(b) b, max(c) c, min(t) t, bool_or(f) f, '{}'::jsonb j FROM $table GROUP BY a HAVING count(*) > 1)",
		"(WITH RECURSIVE w AS (SELECT id FROM $table s WHERE " . filter('s')
		  . " UNION SELECT o.id FROM $other o JOIN w ON o.a = w.id) SELECT * FROM $table JOIN w USING (id))",
		"(SELECT * FROM (SELECT *, max(c) OVER (PARTITION BY b) m FROM $table) s WHERE c = m)",
		"(WITH RECURSIVE w (k, d) AS (SELECT " . int(rand 60) . "::int8, 0 UNION SELECT o.id, d + 1 FROM $other o JOIN w ON o.a = k WHERE d < 3)"
		  . " SELECT s.* FROM $table s JOIN w ON s.id = k)",
		"(SELECT s.* FROM " . pick('(VALUES (0), (7), (NULL)) v (k)', q{jsonb_to_recordset('[{"k": 1}, {}]') v (k int)})
		  . ", LATERAL (SELECT * FROM $table WHERE a = k + 1 ORDER BY id LIMIT 3) s)",
		"(SELECT s.* FROM $table s JOIN " . pick("unnest('{1, 2, 40}'::int[])", '(VALUES (0), (7))', 'generate_series(5, 20)')
		  . ' v (k) ON s.a = v.k)');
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

# Asks for a few rows.  The order covers both output columns, so that ties cannot matter.
sub early_stop
{
	my ($from, @aliases) = @_;
	my ($x, $y) = map { pick(@aliases) . '.' . pick(@KEYS, 'id', 'id', 'a', 't') } 1 .. 2;
	my $direction = pick('', '', ' DESC', ' DESC', ' NULLS FIRST');
	my $limit = 'LIMIT ' . pick(1, 1, 5, 20) . pick('', '', ' OFFSET 7');

	return pick(
		"SELECT $x, $x FROM $from ORDER BY 1$direction $limit",
		"SELECT $x, $y FROM $from ORDER BY 1$direction, 2$direction $limit",
		"SELECT $x, count(*) FROM $from GROUP BY 1 ORDER BY 1$direction $limit",
		"SELECT min($x), max($x) FROM $from",
		"SELECT EXISTS (SELECT FROM $from), 1");
}

# One table in the order of a column that mostly has an index.
sub walk
{
	my $key = pick('id', 'id', 'a');

	return "SELECT $key, $key FROM t" . int(rand $TABLES) . ' r0 WHERE ' . filter('r0')
	  . ' ORDER BY 1' . pick('', ' DESC') . ' LIMIT ' . pick(1, 5);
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

	return early_stop($from, @aliases) if chance(0.4);

	my $columns = join ', ', map { pick(@aliases) . '.' . pick(@KEYS, 't', 'f', 'a / 10', "j -> 'k'") } 1 .. 2;
	return pick(
		"SELECT $columns FROM $from", "SELECT DISTINCT $columns FROM $from",
		"SELECT $columns, count(*) FROM $from GROUP BY $columns",
		"SELECT $columns FROM $from GROUP BY ROLLUP ($columns)");
}

# Where rows are costly, even a small table's early stops are worth a look.
sub random_case
{
	my $query = chance(0.15) ? walk() : random_query();
	my $costs = $SCALE == 1 && $query =~ /LIMIT|max[(]/x && chance(0.8) ? 'SET LOCAL cpu_tuple_cost = 30;' : '';

	return [ $query, pick(@PLANNER_SETTINGS) . $costs . pick('', '', 'SET LOCAL ROLE app;') ];
}

my %SETUP = (
	partitioned => [ '', '' ],
	distributed => [ "citus.propagate_set_commands = local\n", '' ],
	hypertable => [ "shared_preload_libraries = 'timescaledb, statsx'\ntimescaledb.telemetry_level = off\n",
		'CREATE EXTENSION timescaledb' ]);
my ($conf, $setup) = @{ $SETUP{$KIND} // BAIL_OUT("STATSX_TABLES must be one of: @{[ sort keys %SETUP ]}") };
my ($node) = $KIND eq 'distributed' ? start_citus("jit = off\n$conf") : start_node('main', conf => "jit = off\n$conf");
query($node, $setup);
query(
	$node, <<'SQL');
CREATE ROLE app LOGIN;
CREATE FUNCTION tenant() RETURNS int LANGUAGE plpgsql STABLE
AS $$ BEGIN RETURN current_setting('app.tenant'); END $$;

-- A digest of the rows in any order, or the error.  A query with a parameter runs often enough
-- to be offered a generic plan, for changing values and tenants.
CREATE FUNCTION outcome(query text, settings text, enabled boolean,
                        OUT digest text, OUT plan_hash text, OUT ms numeric, OUT delayed int)
LANGUAGE plpgsql SET statsx.enabled = on AS $$
DECLARE
    began timestamptz := clock_timestamp();
    setting text;
BEGIN
    -- Citus passes a SET on to its workers only if it stands alone.
    FOREACH setting IN ARRAY string_to_array(settings || 'SET LOCAL app.tenant = 1; DEALLOCATE ALL;'
                                             'SET LOCAL statsx.enabled = ' || enabled, ';') LOOP
        EXECUTE setting;
    END LOOP;
    EXECUTE format('PREPARE p (int) AS SELECT count(*) || '' '' ||
                    coalesce(sum(hashtext(q::text)), 0) AS digest FROM (%s) q (x, y)', query);
    EXECUTE 'EXPLAIN (COSTS OFF, FORMAT JSON) EXECUTE p (0)' INTO plan_hash;
    plan_hash := md5(regexp_replace(plan_hash, '\m\d+_\d+', '', 'g')); -- Citus numbers its subplans
    FOR run IN 1..CASE WHEN query LIKE '%$1%' THEN 7 ELSE 1 END LOOP
        EXECUTE 'SET LOCAL app.tenant = ' || run / 2;
        -- Only a statement that is run to its end can use a parallel plan.
        EXECUTE format('CREATE TEMP TABLE result AS EXECUTE p (%s)', run * run);
        SELECT concat(r.digest, ' ', outcome.digest) INTO digest FROM result r;
        DROP TABLE result;
    END LOOP;
    ms := round(1000 * extract(epoch FROM clock_timestamp() - began));
    IF enabled THEN
        SELECT count(*) INTO delayed FROM statsx.explain_estimates(replace(query, '$1', '3'))
        WHERE corrections::text ~ '(late|few) matches';
    END IF;
    RAISE SQLSTATE 'U0000';
EXCEPTION
    WHEN SQLSTATE 'U0000' THEN NULL;
    WHEN OTHERS THEN
        digest := 'error: ' || split_part(SQLERRM, E'\n', 1);
        ms := 0;
END $$;
SQL

# Returns two outcomes for each case: with statsx, and without.
sub run_cases
{
	my ($prefix, @cases) = @_;
	my $script = "${prefix}SET statement_timeout = $TIMEOUT_MS;\n";
	my @outcomes;

	for my $case (@cases)
	{
		for my $enabled (qw(true false))
		{
			$script .= 'SELECT ' . @outcomes . ", * FROM outcome(\$q\$$case->[0]\$q\$, \$q\$$case->[1]\$q\$, $enabled);\n";
			push @outcomes, { digest => 'timeout', plan => '', ms => $TIMEOUT_MS };
		}
	}
	my (undef, $lines, $errors) = $node->psql('postgres', $script, on_error_stop => 0);

	BAIL_OUT($errors) if grep { /ERROR|FATAL|connection/x && !/statement[ ]timeout/x } split /\n/x, $errors;
	for my $line (split /\n/x, $lines)
	{
		my ($i, $digest, $plan, $ms, $delayed) = split /[|]/x, $line;

		$outcomes[$i] = { digest => $digest, plan => $plan, ms => $ms, delayed => $delayed };
	}
	return @outcomes;
}

sub is_much_slower
{
	my ($one, $other) = @_;
	return $one->{plan} ne $other->{plan} && $one->{ms} >= $NOTICEABLE_MS && $one->{ms} >= 10 * $other->{ms};
}

note "seed $SEED";
srand $SEED;
my ($replanned, $with_rows, $failed, $slower, $faster, $delayed) = (0) x 6;
my %timeouts = (statsx => 0, stock => 0);
for my $schema (map { "s$_" } 1 .. $SCHEMAS)
{
	my $prefix = "SET search_path = $schema, public;\n";
	my @cases = map { random_case() } 1 .. $QUERIES;
	my $tables = "CREATE SCHEMA $schema; GRANT USAGE ON SCHEMA $schema TO app; $prefix" . join '', map { table_sql("t$_") } 0 .. $TABLES - 1;
	my @differing;

	query($node, $tables);
	note $tables;
	my @outcomes = run_cases($prefix, @cases);

	for my $case (@cases)
	{
		my ($ours, $stock) = splice @outcomes, 0, 2;
		my ($we_timed_out, $stock_timed_out) = map { $_->{digest} eq 'timeout' } $ours, $stock;

		push @differing, "@$case: $ours->{digest}, but stock: $stock->{digest}"
		  if $ours->{digest} ne $stock->{digest} && !$we_timed_out && !$stock_timed_out;
		$timeouts{ $we_timed_out ? 'statsx' : 'stock' }++ if $we_timed_out xor $stock_timed_out;
		$replanned++ if $ours->{plan} ne $stock->{plan};
		$delayed++ if $ours->{delayed};
		$with_rows++ if $stock->{digest} =~ /^[1-9]/x;
		$failed++ if $stock->{digest} =~ /^(?:error|timeout)/x;
		$faster++ if is_much_slower($stock, $ours);
		next if !is_much_slower($ours, $stock) || !is_much_slower(run_cases($prefix, $case));
		$slower++;
		diag "$schema: $ours->{ms} ms, but stock $stock->{ms} ms: $case->[1] $case->[0]";
	}
	is(join("\n", @differing), '', "$schema: the same outcomes");
}
diag "$slower queries got ten times slower, and $faster ten times faster; $timeouts{statsx} timed out"
  . " only with statsx, and $timeouts{stock} only without" if $ENV{STATSX_SCHEMAS};

my $total = $SCHEMAS * $QUERIES;
note "of $total queries, $replanned changed plan, $with_rows returned rows and $failed failed alike";
cmp_ok($replanned, '>', $total / 10, 'statsx changed many plans');
cmp_ok($delayed, '>', $total / 100, "it costed early stops by where their matches lie: $delayed")
  if $KIND ne 'distributed';    # only a worker could tell
cmp_ok($with_rows, '>', $total / 4, 'many queries returned rows');

# Citus refuses many kinds of join.
cmp_ok($failed, '<', $total / ($KIND eq 'distributed' ? 2 : 20), 'few queries failed on both sides');

done_testing();
