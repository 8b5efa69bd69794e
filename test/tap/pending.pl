#!/usr/bin/perl
# What a transaction leaves to a worker is done after COMMIT PREPARED, and after a crash.
use strict;
use warnings;

use StatsxTest qw(start_node query wait_until wait_for_tasks);
use StatsxWorkers qw(make_table);
use Test::More;

my $node = start_node('main', conf => 'max_prepared_transactions = 4');

make_table($node, 't', 100);
query(
	$node,
	"SELECT statsx.analyze_full('t'); INSERT INTO t VALUES (500, 500);
	 BEGIN; SELECT statsx.analyze_full('t', '{a}'); PREPARE TRANSACTION 'a';
	 SELECT statsx.analyze_full('t', '{b}'); COMMIT PREPARED 'a'");
wait_until($node,
	"SELECT array_agg(max) = '{500,500}' FROM statsx.column_statistics WHERE tablename = 't'");
pass("a prepared collection is not undone by one that overtakes it");

query($node, <<'SQL');
CREATE TABLE tree (part text, name text) PARTITION BY LIST (part);
SELECT format('CREATE TABLE %s PARTITION OF tree FOR VALUES IN (%1$L)', part)
FROM unnest('{one, two, three, kept}'::text[]) AS part \gexec
INSERT INTO tree SELECT part, part || '-' || g
FROM unnest('{one, two, three, kept}'::text[]) AS part, generate_series(1, 100) g;
SELECT statsx.analyze_full('tree');
CREATE VIEW stored AS
    SELECT string_agg(DISTINCT found[1], ' ') AS parts
    FROM statsx.stored_part, regexp_matches(encode(data, 'escape'), '(one|two|three|kept)-', 'g') AS found
    WHERE relid = 'tree'::regclass;
SQL

# The merge that follows the collection of "kept" still sees the rows of "one".
query($node, "BEGIN; TRUNCATE one; PREPARE TRANSACTION 'one'");
query($node, "SELECT statsx.analyze_full('kept', force => true)");
wait_for_tasks($node);
is(query($node, "SELECT count(*) FROM statsx.versions WHERE tablename = 'tree'"),
	2, 'a parent is merged while the truncation of a leaf is prepared');
query($node, "COMMIT PREPARED 'one'");
wait_until($node, "SELECT parts = 'kept three two' FROM stored");
pass('and loses its values after COMMIT PREPARED');

# The first transaction holds the parent's version, so the second can only leave a note.
query($node, "BEGIN; TRUNCATE two; PREPARE TRANSACTION 'two'; TRUNCATE three");
$node->stop('immediate');
$node->start;
query($node, "ROLLBACK PREPARED 'two'");
wait_until($node, "SELECT parts = 'kept two' FROM stored");
pass('an erasure that had to be put off outlasts a crash');

my (undef, undef, $error) = $node->psql(
	'postgres',
	"CREATE TEMP TABLE scratch AS SELECT 1 AS a; SELECT statsx.analyze_full('scratch');
	 BEGIN; SELECT statsx.drop_stats('scratch'); PREPARE TRANSACTION 'scratch'");
like($error, qr/cannot PREPARE .* temporary objects/, "a temporary table's versions are not prepared");

done_testing();
