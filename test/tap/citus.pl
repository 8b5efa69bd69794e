#!/usr/bin/perl
#
# A Citus coordinator with two workers.  distributed.pl has what can be shown without Citus.
use strict;
use warnings;

use List::Util qw(max);
use PostgreSQL::Test::Utils qw(slurp_file);
use StatsxCitus qw(start_citus);
use StatsxTest qw(query wait_until wait_for_tasks has_extension);
use Test::More;

plan skip_all => 'Citus is not installed' unless has_extension('citus');

my ($hub, $east, $west) = start_citus("log_statement = all\n");

sub call
{
	my ($function) = @_;
	return query($hub, "SET client_min_messages = warning; SELECT statsx.$function");
}

sub error_of
{
	my ($sql) = @_;
	return ($hub->psql('postgres', $sql))[2];
}

# The different values of an expression on all copies of a table's shards, which it calls "rel".
sub on_shards
{
	my ($table, $expression) = @_;
	return query($hub, <<"SQL");
SELECT string_agg(DISTINCT result, ',')
FROM run_command_on_placements('$table', \$q\$SELECT ($expression) FROM CAST(%L AS regclass) rel\$q\$)
SQL
}

sub rows_of
{
	my ($table) = @_;
	return query($hub, "SELECT max(row_count) FROM statsx.show_stats('$table')");
}

# The worst q-error of the tasks' top nodes.
sub task_error
{
	my ($sql, $enabled) = @_;
	my $plan = query($hub, <<"SQL");
SET citus.explain_all_tasks = on; SET citus.propagate_set_commands = local;
BEGIN; SET LOCAL statsx.enabled = $enabled; EXPLAIN (ANALYZE, TIMING OFF) $sql; COMMIT;
SQL
	my @errors;

	push @errors, max($1 / $2, $2 / $1) while $plan =~ /Node:.*\n.*?rows=(\d+).*actual[ ]rows=(\d+)/gx;
	note "statsx $enabled: @errors";
	return @errors == 4 ? max(@errors) : undef;
}

my $STABLE_ROWS = q{SELECT row_count FROM statsx.version_rows(rel) WHERE state = 'STABLE'};
my $LOCKED = 'SELECT locked FROM statsx.meta_of(rel)';

query($hub, <<'SQL');
CREATE ROLE keeper NOLOGIN;
GRANT CREATE ON SCHEMA public TO keeper;
CREATE TABLE event (id int, k int, j int, buyer int, note text);
CREATE TABLE detail (id int, x int, y int);
CREATE TABLE kind (k int, name text);
ALTER TABLE event OWNER TO keeper;
SELECT create_distributed_table('event', 'id'), create_distributed_table('detail', 'id'), create_reference_table('kind');
INSERT INTO event SELECT g, g % 100, g % 10, g % 23456, nullif(g % 7, 0) FROM generate_series(1, 80000) g;
INSERT INTO detail SELECT g, g % 20, g % 5 FROM generate_series(1, 80000) g;
INSERT INTO kind SELECT g, 'kind ' || g FROM generate_series(0, 99) g;
ANALYZE event, detail;
SQL

my $offset = -s $east->logfile;
call("analyze_full('$_')") for qw(event detail kind);
unlike(slurp_file($east->logfile, $offset), qr/FROM[ ]public[.]event_/x, 'no shard sends its rows');
is(query($hub, q{SELECT nulls_count, low_value, high_value FROM statsx.show_stats('event') WHERE column_name IS NOT NULL}),
	"0|1|80000\n0|0|99\n0|0|9\n0|0|23455\n11428|1|6", 'nulls and extremes are exact');
is(rows_of('event'), 80_000, 'so are the rows, although the owner cannot log in');
cmp_ok(query($hub, <<'SQL'), '<', 1.02, 'values that several shards have count once');
SELECT max(q_error(distinct_values_count, truth)) FROM statsx.show_stats('event')
JOIN (VALUES ('id', 80000), ('k', 100), ('j', 10), ('buyer', 23456), ('note', 6)) t (column_name, truth) USING (column_name)
SQL
is(rows_of('kind') . ' ' . on_shards('kind', $STABLE_ROWS), '100 100', 'every copy of a reference table is collected, and one counted');

my $join = 'SELECT * FROM event JOIN detail USING (id) WHERE k = 7 AND j = 7 AND x = 7 AND y = 2';
cmp_ok(task_error($join, 'off'), '>', 10, 'stock misjudges a co-located join');
cmp_ok(task_error($join, 'on') // 'inf', '<', 2, 'statsx does not');

is(query($hub, 'PREPARE p (int) AS SELECT min(id) FROM event WHERE k = $1;' . 'EXECUTE p (7);' x 8),
	join("\n", (7) x 8), 'a statement that Citus must plan each time is not made to use its generic plan');

is(query($hub, q{SELECT count(*) FROM statsx.advise() WHERE schemaname = 'pg_catalog'}), 0, "no advice is given on Citus's catalogs");

subtest 'locks and restores' => sub {
	my $before = on_shards('event', $STABLE_ROWS);

	query($hub, 'DELETE FROM event WHERE id > 40000');
	call(q{analyze_full('event')});
	isnt(on_shards('event', $STABLE_ROWS), $before, 'the shards have new versions');
	call(q{restore_stats('event')});
	is(rows_of('event') . on_shards('event', $STABLE_ROWS), "80000$before", 'a restore reaches them');
	is(on_shards('event', $LOCKED), 't', 'with its lock');
	call(q{unlock_stats('event')});
	is(on_shards('event', $LOCKED), 'f', 'so does unlocking');
	like(error_of(q{BEGIN; SELECT statsx.drop_stats('event')}), qr/inside[ ]a[ ]transaction[ ]block/x, 'what no rollback could undo is refused');
	like(error_of(q{BEGIN; TRUNCATE event; SELECT statsx.analyze_full('event')}), qr/has[ ]changed[ ]the[ ]table/x, 'so is a collection that would wait for its own lock');
	is(on_shards('event', $STABLE_ROWS), $before, 'neither changes a shard');
};

subtest 'windows' => sub {
	my $window = 'SELECT canary_window FROM statsx.meta_of(rel)';
	my $canaries = q{SELECT count(*) FROM statsx.version_rows(rel) WHERE state = 'CANARY'};

	query($hub, q{ALTER TABLE event SET (sql_stats_canary_window = '2 hours')});
	is(on_shards('event', $window), '02:00:00', 'the storage parameter reaches the shards');
	call(q{set_canary_window('event', '1 hour')});
	is(on_shards('event', $window), '01:00:00', 'so does the function');
	for my $verdict (qw(reject promote))
	{
		call(q{analyze_full('event')});
		is(on_shards('event', $canaries), 1, 'they have canaries');
		call("${verdict}_canary('event')");
		is(on_shards('event', $canaries), 0, "and $verdict them");
	}
	is(rows_of('event'), 40_000, 'as the coordinator does');
	call(q{set_canary_window('event', NULL)});
};

subtest 'groups, and shards that move' => sub {
	my $groups = 'SELECT count(*) FROM statsx.group_rows(rel) WHERE declared';
	my $first = q{(SELECT min(shardid) FROM pg_dist_shard WHERE logicalrelid = 'event'::regclass)};

	call(q{analyze_group('event', '{k, j}')});
	query($hub, <<"SQL");
ALTER ROLE keeper LOGIN; -- Citus moves a shard as its owner
SELECT citus_move_shard_placement(shardid, source.nodeid, target.nodeid, 'block_writes')
FROM pg_dist_placement JOIN pg_dist_node source USING (groupid), pg_dist_node target
WHERE shardid = $first AND target.groupid NOT IN (0, source.groupid);
SELECT citus_split_shard_by_split_points(shardid, ARRAY[(shardmaxvalue::int - 500000000)::text], ARRAY[2, 3], 'block_writes')
FROM pg_dist_shard WHERE shardid = $first + 1;
SQL
	is(on_shards('event', $groups), '0,1', 'moved and split shards start with nothing');
	call(q{analyze_full('event')});
	is(on_shards('event', $groups), 1, 'the next collection gives them the group');
	is(query($hub, q{SELECT ndv FROM statsx.group_rows('event'::regclass)}) . ' ' . rows_of('event'), '100 40000', 'which merges');
	call(q{drop_group('event', '{j, k}')});
	is(on_shards('event', $groups), 0, 'and can be dropped');
};

subtest 'a worker that is down' => sub {
	my $port = $west->port;

	$west->stop;
	like(error_of("SELECT statsx.$_('event')"), qr/shard[ ]public[.]event_\d+[ ]of[ ]node[ ].*:$port:[ ]failed[ ]to[ ]connect/x, "$_ names it")
	  for qw(analyze_full drop_stats);
	$west->start;
	is(rows_of('event'), 40_000, 'the coordinator has lost nothing');
	is(on_shards('event', "($STABLE_ROWS) > 0"), 't', 'nor has a shard');
	call(q{drop_stats('event')});
	is(on_shards('event', 'SELECT count(*) FROM statsx.version_rows(rel)'), 0, 'now the drop reaches them');
};

subtest 'a partitioned table' => sub {
	query($hub, <<'SQL');
CREATE SCHEMA "Odd one";
CREATE TABLE "Odd one"."Log" (id int, day int) PARTITION BY RANGE (day);
CREATE TABLE early PARTITION OF "Odd one"."Log" FOR VALUES FROM (0) TO (5);
CREATE TABLE late PARTITION OF "Odd one"."Log" FOR VALUES FROM (5) TO (10);
SELECT create_distributed_table('"Odd one"."Log"', 'id', colocate_with => 'none');
SQL
	my $log = '"Odd one"."Log"';

	for my $rows (1000, 2000, 3000)
	{
		query($hub, "INSERT INTO $log SELECT g, g % 10 FROM generate_series($rows - 999, $rows) g");
		call("analyze_full('$log')");
		is(rows_of($log), $rows, "it has $rows rows");
	}
	call("restore_stats('$log')") for 1, 2;
	is(query($hub, "SELECT sum(result::int) FROM run_command_on_shards('early', \$\$SELECT ($STABLE_ROWS) FROM CAST(%L AS regclass) rel\$\$)"),
		rows_of($log) / 2, 'restores reach the shards of its partitions');
	is(on_shards('late', $LOCKED), 't', 'and lock them');
};

subtest 'a plain role' => sub {
	my $collect = q{SET ROLE tenant; SELECT statsx.analyze_full('account'};

	query($hub, <<'SQL');
CREATE ROLE tenant LOGIN;
CREATE TABLE account (id int, k int);
ALTER TABLE account OWNER TO tenant;
SELECT create_distributed_table('account', 'id', colocate_with => 'none');
INSERT INTO account SELECT g, g % 10 FROM generate_series(1, 1000) g;
ALTER TABLE account ENABLE ROW LEVEL SECURITY;
ALTER TABLE account FORCE ROW LEVEL SECURITY;
SQL
	like(error_of("$collect)"), qr/NOTICE:.*did[ ]not[ ]merge/x, 'an owner whom a policy binds gets no merge');
	is(on_shards('account', "($STABLE_ROWS) > 0"), 't', 'but collects every shard');
	query($hub, "$collect, async => true)");
	wait_for_tasks($hub);
	is(rows_of('account'), 1000, 'and a task merges them');
};

subtest 'columnar storage' => sub {
	query($hub, <<'SQL');
CREATE EXTENSION IF NOT EXISTS citus_columnar;
CREATE TABLE archive (id int, k int) USING columnar;
INSERT INTO archive SELECT g, g % 10 FROM generate_series(1, 50000) g;
SQL
	for my $function ("analyze_full('archive')", "analyze_sample('archive', rows => 1000)", "analyze_sample('archive', percent => 1)")
	{
		call($function);
		is(rows_of('archive'), 50_000, "$function counts every row");
	}
	query($hub, 'INSERT INTO archive SELECT g, 0 FROM generate_series(1, 50000) g');
	cmp_ok(query($hub, q{SELECT q_error('SELECT * FROM archive')}), '<', 1.1, 'the planner sees it grow');
	query($hub, q{SELECT create_distributed_table('archive', 'id', colocate_with => 'none')});
	call(q{analyze_full('archive')});
	is(rows_of('archive'), 100_000, 'its shards count them too');
};

subtest 'automatic collection' => sub {
	my $collections = q{SELECT count(*) FROM statsx.analyze_status WHERE tablename = 'leftover'};

	# create_distributed_table() leaves a stale copy of the rows behind.
	query($hub, <<'SQL');
CREATE TABLE leftover AS SELECT g AS id FROM generate_series(1, 5000) g;
SELECT create_distributed_table('leftover', 'id', colocate_with => 'none');
DELETE FROM detail WHERE id > 20000;
SQL
	for my $node ($hub, $east, $west)
	{
		$node->append_conf('postgresql.conf', <<'CONF');
statsx.auto_collect = on
statsx.check_interval = 1s
statsx.min_collect_interval = 0
statsx.small_table_interval = 0
statsx.foreign_small_table_interval = 1s
CONF
		$node->reload;
	}
	wait_until($hub, <<"SQL") for qw(leftover event);
SELECT bool_and(result = 't') FROM run_command_on_shards('$_', 'SELECT count(*) > 0 FROM statsx.version_rows(%L::regclass)')
SQL
	pass('workers collect their hidden shards');
	wait_until($hub, q{SELECT max(row_count) = 20000 FROM statsx.show_stats('detail')});
	pass('the merge on the coordinator follows them');
	is(query($hub, $collections) . rows_of('leftover'), '0', 'the stale local rows are not collected');
	is(query($_, q{SELECT count(*) FROM statsx.analyze_status WHERE status = 'FAILED' AND tablename IN ('leftover', 'detail')}), 0, 'nothing fails')
	  for $hub, $east;
};

done_testing();
