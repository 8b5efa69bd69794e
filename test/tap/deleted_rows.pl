#!/usr/bin/perl
# Deleted and overwritten rows leave every stored sample, and the versions keep one.
use strict;
use warnings;

use StatsxTest qw(start_node query wait_until);
use StatsxWorkers qw($BUSY_CHECKS configure change tasks_of wait_for_checks);
use Test::More;

my $node = start_node('main', conf => $BUSY_CHECKS);

query($node, <<'SQL');
CREATE FUNCTION sampled(rel regclass, pattern text) RETURNS bigint LANGUAGE sql AS $$
    SELECT count(DISTINCT found[1])
    FROM statsx.stored_part, regexp_matches(encode(data, 'escape'), pattern, 'g') AS found
    WHERE relid = rel AND kind IN ('R', 'P')
$$;
CREATE FUNCTION people(n int) RETURNS TABLE (a int, b int, name text) LANGUAGE sql AS
    $$ SELECT g, g % 100, to_char(g, 'FM"name-"000000') FROM generate_series(1, n) g $$;
SQL

sub collect
{
	my @tables = @_;
	return query($node, join '',
		map { "SELECT statsx.analyze_full('$_', force => true);" } @tables);
}

# Waits until the table's samples lack that value, and so many of its versions have one.
sub renewed
{
	my ($table, $value, $versions, $name) = @_;
	wait_until($node,
		"SELECT sampled('$table', '$value') = 0 AND count(*) = $versions
		 FROM statsx.stored_version WHERE relid = '$table'::regclass AND sample_rows > 0"
	);
	return pass($name);
}

my @small = qw(still overwritten replaced on_trial with_job pinned held reset imported);
change($node, "CREATE TABLE $_ AS SELECT * FROM people(2000)") for @small;
change(
	$node,
	'CREATE TABLE big AS SELECT * FROM people(100000);
	 CREATE TABLE tree (LIKE big) PARTITION BY RANGE (a);
	 CREATE TABLE low PARTITION OF tree FOR VALUES FROM (0) TO (2000);
	 CREATE TABLE high PARTITION OF tree DEFAULT;
	 INSERT INTO tree SELECT * FROM people(4000)');
collect(@small, qw(big tree tree));
query(
	$node,
	"ALTER TABLE on_trial SET (sql_stats_canary_window = '1h');
	 SELECT statsx.create_analyze_job('with_job', collect_interval => '30 days');
	 SELECT statsx.lock_stats('pinned');
	 SELECT statsx.import_stats('imported', statsx.export_stats('imported'), lock => false)");
collect('on_trial');

my $victim = query($node,
	"SELECT substring(encode(data, 'escape') FROM 'name-\\d{6}') FROM statsx.stored_part
	 WHERE relid = 'big'::regclass AND kind = 'R' AND key = 3"
);
change($node, "DELETE FROM big WHERE name = '$victim'");
change($node, "INSERT INTO big SELECT a + 100000, 100, 'later' FROM people(10000)");
change($node, "DELETE FROM $_ WHERE a = 7") for qw(replaced on_trial with_job pinned held reset tree);
change($node, "UPDATE overwritten SET name = 'nobody'");
collect('replaced');
query($node, "SELECT pg_stat_reset_single_table_counters('reset'::regclass)");
wait_for_checks($node);
is(query($node, "SELECT sampled('big', '$victim'), sampled('tree', 'name-000007')"),
	'1|1', 'a young sample is left alone');

my $versions = "SELECT version, state, type, row_count FROM statsx.versions WHERE tablename = 'big'";
my $before = query($node, $versions);
my $holder = $node->background_psql('postgres');
$holder->query_safe('BEGIN; LOCK held');

# The daily window is half a day away.
my $night = query($node, "SELECT date_trunc('second', now() + '12h')::time");
configure(
	$node,
	'statsx.sample_retention' => '2s',
	'statsx.auto_start_time' => $night,
	'statsx.auto_end_time' => $night);

renewed('big', $victim, 1, 'a single deleted row leaves the sample of a healthy table');
is(query($node, $versions), $before, 'whose version stays');
cmp_ok(
	query(
		$node,
		"SELECT max(rows_scanned) FROM statsx.analyze_status
		 WHERE tablename = 'big' AND type = 'SAMPLE'"),
	'<', 35000,
	'and which is not read in full');
is(query($node, "SELECT sampled('big', 'later')"), 0, 'the sample takes no row that came later');
cmp_ok(query($node, "SELECT q_error('SELECT FROM big WHERE b < 10 AND a % 100 < 10')"),
	'<', 1.2, 'and still serves estimates');

renewed('overwritten', 'name-', 1, 'overwritten values go, even if no row is left as it was');
renewed('replaced', 'name-000007', 2, 'an earlier version loses the row');
renewed('on_trial', 'name-000007', 2, 'and so do a canary and its stable version');
renewed('with_job', 'name-000007', 1, 'a table with a job');
renewed('reset', 'name-000007', 1, 'a table whose counters were reset');
renewed('tree', 'name-000007', 2, "and every sample of a leaf's parent");
wait_until($node,
	"SELECT sample_rows = 0 FROM statsx.stored_version
	 WHERE relid = 'imported'::regclass AND method = 'i'");
pass('an imported sample goes, for its rows cannot be checked');

renewed('held', 'name-', 0, 'a sample that cannot be renewed in time goes');
$holder->quit;
renewed('held', 'name-000007', 1, 'and comes back');

is(query($node, "SELECT sampled('pinned', 'name-000007')"), 1, 'a locked version keeps its sample');
is(tasks_of($node, 'still', 'type'), 'FULL', 'an unchanged table is not read');
wait_for_checks($node);
my $tasks = query($node, 'SELECT max(id) FROM statsx.analyze_status');
wait_until($node, "SELECT now() > max(end_time) + '2s' FROM statsx.analyze_status");
is(query($node, 'SELECT max(id) FROM statsx.analyze_status'), $tasks, 'nor is any read twice');

my $session = $node->background_psql('postgres');
my $has_row = "SELECT statsx.export_stats('scratch')::text ~ 'name-000007'";
$session->query_safe(
	"BEGIN; CREATE TEMP TABLE scratch AS SELECT * FROM people(2000);
	 SELECT statsx.analyze_full('scratch'); DELETE FROM scratch WHERE a = 7");
is($session->query_safe($has_row), 't', "a temporary table's sample has a deleted row");
$session->query_safe('COMMIT');
my $deleted_at = query($node, 'SELECT now()');
wait_until($node, "SELECT now() - '$deleted_at' > '2s'");
$session->query_safe('SELECT 1');
is($session->query_safe($has_row), 'f', 'until its session checks it');
$session->quit;

# The crash loses the count of this row.
configure($node, 'statsx.sample_retention' => '1d');
wait_for_checks($node);
query($node, 'DELETE FROM still WHERE a = 7');
$node->stop('immediate');
$node->start;
configure($node, 'statsx.sample_retention' => '2s');
renewed('still', 'name-000007', 1, 'a row that was deleted just before a crash goes too');

# A table whose distribution stays the same gets no new version, but its extremes are rows too.
change($node, 'CREATE TABLE steady WITH (fillfactor = 40) AS SELECT name FROM people(5000)');
collect('steady');
wait_until($node,
	"SELECT now() > max(collected_at) + '2s' FROM statsx.versions WHERE tablename = 'steady'");
change($node, "DELETE FROM steady WHERE name = 'name-005000'; UPDATE steady SET name = name");
query($node, "SELECT statsx.create_analyze_job('steady', method => 'full')");
configure($node, 'statsx.auto_start_time' => '00:00:00', 'statsx.auto_end_time' => '23:59:59');
wait_until($node,
	"SELECT health = 1 AND row_count = 4999 FROM statsx.stats_meta WHERE tablename = 'steady'");
is(query($node, "SELECT max FROM statsx.column_statistics WHERE tablename = 'steady'"),
	'name-004999', 'a deleted maximum goes with the next automatic collection');

done_testing();
