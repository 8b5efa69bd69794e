#!/usr/bin/perl
#
# Every export imports: seeded tables of many types and shapes, changed between collections,
# go to a database with other OIDs.  SEED and ROUNDS in the environment try others.
use strict;
use warnings;
use StatsxTest qw(start_node query load_helpers);
use Test::More;

my $seed = $ENV{SEED} // 1;
my $rounds = $ENV{ROUNDS} // 12;
srand $seed;

my $node = start_node('round_trip');
query($node, 'CREATE DATABASE target');
load_helpers($node, 'target');

my $types = <<'SQL';
CREATE TYPE mood AS ENUM ('sad', 'ok', 'glad');
CREATE DOMAIN small AS int;
CREATE DOMAIN code AS varchar(4);
CREATE DOMAIN smalls AS small[];
CREATE TYPE pair AS (n int, s text);
CREATE TYPE guarded AS (n small, f regproc);
CREATE TYPE small_range AS RANGE (subtype = small);
SQL
query($node, "$types CREATE TABLE named0 (); CREATE TABLE named1 (); CREATE TABLE named2 ()");
query($node, "CREATE TABLE named2 (); CREATE TABLE named1 (); CREATE TABLE named0 (); $types", 'target');

# Each is made of an integer n.  Values of the last few may be left out, with a warning.
my @faithful = (
	[ 'int2', 'n % 30000' ],
	[ 'int8', 'n * 4000000000' ],
	[ 'numeric', q{(ARRAY[n / 7.0, 'NaN', 'Infinity', n * 1.00, 1e-200])[1 + n % 5]} ],
	[ 'numeric(9, 2)', 'n / 3.0' ],
	[ 'float4', q{(ARRAY[n / 7.0::float8, 'NaN', '-Infinity', '-0', 0, 1e-44])[1 + n % 6]} ],
	[ 'float8', q{(ARRAY[n / 7.0::float8, 'NaN', '-0', 0, 5e-324])[1 + n % 5]} ],
	[ 'money', 'n - 5' ],
	[ 'bool', 'n % 2 = 0' ],
	[ '"char"', 'n % 256 - 128' ],
	[ 'name', q{'N' || n} ],
	[ 'char(6)', 'n' ],
	[ 'text', q{(ARRAY['', ' ', 'NULL', '"\(', chr(200 + n % 999), repeat(md5(n::text), n % 400)])[1 + n % 6]} ],
	[ 'text COLLATE "C"', q{chr(65 + n % 58) || n} ],
	[ 'bytea', 'int4send(n)' ],
	[ 'varbit', 'n::bit(9)' ],
	[ 'date', q{CASE n % 9 WHEN 0 THEN 'infinity' ELSE date '0001-01-09' + (n - 20) * 5 END} ],
	[ 'timestamptz', q{timestamptz '1890-01-01' + n * interval '1.000001 day'} ],
	[ 'timetz', q{'10:00+' || n % 15} ],
	[ 'interval', q{make_interval(0, n % 3 - 1, 0, 30 * (n % 2), -n)} ],
	[ 'interval year to month', q{n || ' months'} ],
	[ 'uuid', 'md5(n::text)' ],
	[ 'inet', q{(ARRAY[inet '10.0.0.0/8', '::1'])[1 + n % 2] + n} ],
	[ 'json', 'json_build_array(n)' ],
	[ 'jsonb', q{(ARRAY[to_jsonb(n), '[]', 'null', jsonb_build_object('k', n::text)])[1 + n % 4]} ],
	[ 'jsonpath', q{'$.a ? (@ > ' || n || ')'} ],
	[ 'point', 'point(n, 0.1)' ],
	[ 'box', 'box(point(n, 0.1), point(0, 1))' ],
	[ 'tsvector', q{repeat('w' || n || ' ', n % 3)} ],
	[ 'tsquery', q{'a & (b' || n || ':* & !c)'} ],
	[ 'xid', 'n::text' ],
	[ 'tid', q{'(' || n || ',1)'} ],
	[ 'pg_lsn', q{'1/' || n} ],
	[ 'oidvector', q{n || ' 7'} ],
	[ 'int2vector', q{n % 99 || ' 7'} ],
	[ 'int[]', q{(ARRAY['{}', '{NULL}', '[3:4]={1,' || n || '}', '{{1},{' || n || '}}'])[1 + n % 4]} ],
	[ 'varchar(9)[]', q{ARRAY['a' || n, 'B']} ],
	[ 'point[]', 'ARRAY[point(n, n)]' ],
	[ 'int4range', 'int4range(nullif(n, 3), n + n % 3)' ],
	[ 'numrange', q{numrange(n, CASE n % 4 WHEN 0 THEN 'Infinity' WHEN 1 THEN 'NaN' ELSE n + 0.5 END)} ],
	[ 'daterange', q{daterange(CASE n % 4 WHEN 0 THEN date '-infinity' WHEN 1 THEN 'infinity' END, 'infinity', '[]')} ],
	[ 'int4multirange', 'int4multirange(int4range(n, n + n % 2), int4range(n + 5, n + 5 + n % 3))' ],
	[ 'mood', q{(enum_range(NULL::mood))[1 + n % 3]} ],
	[ 'pair', q{ROW(n, nullif(n % 3, 0)::text)} ],
	[ 'small', 'n' ],
	[ 'small[]', 'ARRAY[n, 9]' ],
	[ 'smalls', 'ARRAY[n, 9]' ],
	[ 'code', 'n % 999' ],
	[ 'regproc', q{(ARRAY['abs(int)', 'abs(bigint)', 'now()']::regprocedure[])[1 + n % 3]} ],
	[ 'regproc[]', q{ARRAY[(ARRAY['abs(int)', 'abs(bigint)']::regprocedure[])[1 + n % 2]]} ],
	[ 'regoper', q{(ARRAY['+(int,int)', '-(NONE,int)']::regoperator[])[1 + n % 2]} ],
	[ 'regtype', q{(ARRAY['int', 'bit', 'bpchar', '"char"', 'mood']::regtype[])[1 + n % 5]} ],
	[ 'regclass', q{'named' || n % 3} ],
	[ 'regclass[]', q{ARRAY['named' || n % 3]} ],
	[ 'aclitem', q{makeaclitem(0, 10, 'SELECT', false)} ]);
my @lossy = (
	[ 'guarded', q{ROW(n, 'abs(int)'::regprocedure)} ],
	[ 'small_range', 'small_range(n, n + 2)' ],
	[ 'regclass', q{(ARRAY['named1', 'only_here'])[1 + n % 2]} ]);

sub pick
{
	my @choices = @_;
	return $choices[ rand @choices ];
}

my %shapes = (
	plain => '',
	partitioned => ' PARTITION BY RANGE (k); CREATE TABLE t_low PARTITION OF t FOR VALUES FROM (0) TO (40);'
	  . ' CREATE TABLE t_rest PARTITION OF t DEFAULT',
	inherited => '; CREATE TABLE t_child (own int) INHERITS (t)');

sub create_table
{
	my ($shape, @columns) = @_;
	my $list = join ', ', map { "c$_ $columns[$_][0]" } 0 .. $#columns;
	return "SET client_min_messages = warning; DROP TABLE IF EXISTS t CASCADE;"
	  . " CREATE TABLE t (k int, j int, $list) $shapes{$shape}; CREATE INDEX ON t ((k + j)); CREATE INDEX ON t (k, j);";
}

sub load
{
	my ($table, @columns) = @_;
	my $values = join ', ', map { "CASE WHEN g % 11 > 0 THEN CAST($_->[1] AS " . ($_->[0] =~ s/[ ]COLLATE.*//rx) . ') END' } @columns;
	my $n = pick('g', 'g % 7', 'g % 200', '(999 * random() ^ 4)::int');
	return "INSERT INTO $table SELECT g % 100, g % 31, $values FROM (SELECT g, $n AS n FROM generate_series(1, "
	  . pick(1, 60, 900, 2500)
	  . ') g) AS s;';
}

sub collect
{
	return 'SELECT statsx.'
	  . pick(
		q{analyze_full('t')}, q{analyze_full('t', '{k}')},
		q{analyze_sample('t', rows => 150)}, q{analyze_sample('t', percent => 30)},
		q{analyze_group('t', '{k, j}')}, q{analyze_histogram('t', '{j}', buckets => 3, max_rows => 40)}) . ';';
}

# What the column statistics hold, in no order that depends on OIDs.
my $summary = <<'SQL';
SELECT attname, row_count, null_count, ndv,
       jsonb_path_query_first(statsx.export_stats('t', row_sample => false),
                              '$.columns[*] ? (@.name == $name).statistics.mcv', jsonb_build_object('name', attname))
FROM statsx.column_statistics WHERE tablename = 't' ORDER BY 1
SQL

# Returns the import's errors and warnings.
sub transfer
{
	my ($shape, @columns) = @_;
	my $document = query($node, q{SELECT statsx.export_stats('t')});
	my (undef, undef, $messages) = $node->psql('target',
		create_table($shape, @columns) . "SELECT statsx.import_stats('t', \$doc\$$document\$doc\$);"
		  . 'EXPLAIN SELECT DISTINCT k, j FROM t');
	return $messages;
}

sub round_trip
{
	my ($title, $shape, @columns) = @_;
	my $sql = create_table($shape, @columns) . "SELECT setseed(1.0 / $seed);" . load('t', @columns);
	$sql .= load('t_child', @columns) if $shape eq 'inherited';
	$sql .= pick(q{SELECT statsx.analyze_full('t');}, q{SELECT statsx.analyze_sample('t', rows => 300);});
	$sql .= "DO \$\$ BEGIN PERFORM statsx.analyze_group('t', '{j, c$_}'); EXCEPTION WHEN undefined_function THEN END \$\$;"
	  for pick(0 .. $#columns);
	$sql .= pick('DELETE FROM t WHERE j > 1;', 'DELETE FROM t WHERE k > 0;', load('t', @columns), '') . collect()
	  for 1 .. rand 3;
	query($node, $sql);

	is(transfer($shape, @columns), '', "$title, $shape: imports in silence") or return diag($sql);
	return is(query($node, $summary, 'target'), query($node, $summary), 'with the same counts and frequent values');
}

query($node, 'CREATE TABLE only_here ()');
query($node, 'ALTER DOMAIN small ADD CHECK (VALUE < 0) NOT VALID', 'target');
for my $round (0 .. $rounds - 1)
{
	my @columns = @faithful[ grep { $_ % 4 == $round % 4 } 0 .. $#faithful ];
	round_trip("round $round", (sort keys %shapes)[ $round % 3 ], @columns);
}

query($node, create_table('plain', @lossy) . load('t', @lossy) . q{SELECT statsx.analyze_group('t', '{j, c0}'), statsx.analyze_full('t')});
is(scalar(() = transfer('plain', @lossy) =~ /WARNING:[ ]+left[ ]out[ ]values/gx), 4, 'unreadable values bring warnings');
my $counts = q{SELECT attname, null_count, ndv FROM statsx.column_statistics WHERE tablename = 't' ORDER BY 1};
is(query($node, $counts, 'target'), query($node, $counts), 'and their counts arrive');

done_testing();
