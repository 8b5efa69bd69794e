#!/usr/bin/perl
#
# Without preloading, without the extension, after dropping it, with very many partitions, and in
# a prepared transaction.
use strict;
use warnings;
use StatsxTest qw(start_node query);
use Test::More;

my $node = start_node('main', conf => "max_locks_per_transaction = 10\nmax_connections = 10\nmax_prepared_transactions = 1\n");
my $table = 'CREATE TABLE t AS SELECT g % 2 AS a FROM generate_series(1, 1000) g';
my $filter = q{'SELECT * FROM t WHERE a = 1'};

query($node, "$table; SELECT statsx.analyze_full('t')");
is( query(
		$node, <<"SQL"),
SELECT estimate($filter);
DROP EXTENSION statsx;
SELECT estimate($filter) = stock_estimate($filter);
CREATE EXTENSION statsx;
SELECT count(*) FROM statsx.versions;
SQL
	"500\nt\n0",
	'DROP EXTENSION returns a session to stock statistics');

query($node, 'CREATE DATABASE other');
query($node, 'CREATE SCHEMA statsx; CREATE TABLE statsx.stored_version (relid oid PRIMARY KEY)', 'other');
is(query($node, "$table; ANALYZE t; TRUNCATE t; SELECT count(*) FROM t; DROP TABLE t", 'other'),
	0, 'a database without the extension is left alone, whatever its tables are called');

query($node, 'CREATE TABLE many (a int) PARTITION BY LIST (a)');
query($node, join '', map { "CREATE TABLE many_$_ PARTITION OF many FOR VALUES IN ($_); INSERT INTO many_$_ VALUES ($_);\n" } 1 .. 300);
is( query(
		$node, <<'SQL'),
BEGIN;
SELECT statsx.analyze_full('many') > 0;
SELECT count(*) < 30 FROM pg_locks WHERE pid = pg_backend_pid();
COMMIT;
SELECT row_count, ndv FROM statsx.column_statistics WHERE tablename = 'many';
SQL
	"t\nt\n300|300",
	'a large tree keeps no lock per partition');

my $collector = $node->background_psql('postgres');
$collector->query_safe(q{BEGIN; SELECT statsx.analyze_full('many', force => true)});
query($node, 'TRUNCATE many_1');
$collector->query_safe('COMMIT');
is(query($node, q{SELECT count(*) FROM statsx.stored_part WHERE relid = 'many_1'::regclass AND kind = 'R'}),
	0, 'yet keeps no rows of a partition that was truncated meanwhile');

query($node, 'CREATE TABLE pair AS SELECT 1 AS a, 2 AS b');
$collector->query_safe(q{BEGIN; SELECT statsx.analyze_full('pair', '{a}')});
query($node, q{SELECT statsx.analyze_full('pair', '{b}')});
$collector->query_safe(q{PREPARE TRANSACTION 'collection'});
$collector->quit;
is(query($node, q{SELECT count(*) FROM pg_locks WHERE pid IS NULL AND mode = 'ExclusiveLock' AND locktype = 'object'}),
	0, 'a prepared collection keeps no other from committing');
is(query($node, q{COMMIT PREPARED 'collection'; SELECT attname FROM statsx.column_statistics WHERE tablename = 'pair'}),
	"a\nb", 'and loses no column to one that overtook it');

query($node, 'DROP EXTENSION statsx');
$node->append_conf('postgresql.conf', "shared_preload_libraries = ''");
$node->restart;
my (undef, undef, $warning) = $node->psql('postgres', 'CREATE EXTENSION statsx');
like($warning, qr/WARNING.*not[ ]loaded[ ]at[ ]server[ ]start/x, 'without preloading, creating the extension warns');
for my $call (q{analyze_full('t')}, 'versions', 'analyze_status', 'stats_meta', 'canary_plans')
{
	my (undef, undef, $error) = $node->psql('postgres', "SELECT * FROM statsx.$call");
	like($error, qr/HINT:[ ]+Add[ ]statsx[ ]to[ ]shared_preload_libraries/x, "and $call fails with a hint");
}

done_testing();
