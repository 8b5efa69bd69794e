#!/usr/bin/perl
# A table whose rows are not all in its heap is read by a query or left alone, and never looks
# smaller than it is.  test/modules/rows_elsewhere.c stands in for the extension that keeps them.
use strict;
use warnings;

use StatsxTest qw(start_node query wait_until wait_for_tasks);
use Test::More;

my $node = start_node('side_tables', conf => "shared_preload_libraries = 'statsx, rows_elsewhere'\n");

# Each call is a session, whose changes are reported as it ends; this waits for that.
sub change
{
	my ($sql) = @_;
	return query($node, "$sql; SELECT pg_stat_force_next_flush()");
}

sub rows_of
{
	my ($table) = @_;
	return query($node, "SELECT row_count FROM statsx.show_stats('$table') WHERE row_count IS NOT NULL");
}

sub rows_read
{
	my $task = query($node, q{SELECT statsx.analyze_full('log')});
	return query($node, "SELECT rows_scanned FROM statsx.analyze_status WHERE id = $task");
}

sub move_rows
{
	my ($table) = @_;
	return change(<<"SQL");
CREATE TABLE ${table}_side AS TABLE $table;
CREATE VIEW ${table}_rows AS TABLE ONLY $table UNION ALL TABLE ${table}_side;
CREATE TABLE ${table}_empty (LIKE $table);
-- A new, empty file without TRUNCATE, which would erase the statistics.
UPDATE pg_class c SET relfilenode = other.relfilenode FROM pg_class other
WHERE c.relname IN ('$table', '${table}_empty') AND other.relname IN ('$table', '${table}_empty')
      AND other.oid <> c.oid;
DROP TABLE ${table}_empty
SQL
}

change(<<'SQL');
CREATE TABLE log (k int);
SELECT format('CREATE TABLE log_%1$s () INHERITS (log);
               INSERT INTO log_%1$s SELECT i %% 10 FROM generate_series(1, 1000) i', n)
FROM generate_series(1, 3) n \gexec
SELECT
SQL
move_rows('log_1');
is(query($node, 'SELECT count(*) FROM ONLY log_1'), 0, 'the heap is empty');
is(rows_read(), 3000, 'all rows are read');
is(rows_of('log_1'), 1000, 'those in a side table too');
is(rows_of('log'), 3000, 'and the parent has them');
is(rows_read(), 0, 'nothing is read again');

move_rows('log_2');
is(rows_read(), 0, 'rows that have only moved are not read');
is(rows_of('log_2'), 1000, 'and keep their statistics');

change('DELETE FROM log_2_side WHERE k = 3');
is(rows_read(), 900, 'a write to a side table is noticed');
change('INSERT INTO log_1 VALUES (11)');
is(rows_read(), 1001, 'and one to the heap');

move_rows('log_3');
change('DELETE FROM log_3_side WHERE k = 3');
is(rows_read(), 900, 'and one between the move and the next collection');
is(rows_of('log'), 2801, 'the parent follows');

change(<<'SQL');
CREATE TABLE remote (k int);
CREATE VIEW remote_rows AS SELECT generate_series(1, 500) AS k
SQL
my (undef, undef, $error) = $node->psql('postgres', q{SELECT statsx.analyze_full('remote')});
like($error, qr/keeps[ ]no[ ]statistics.*Another[ ]extension/sx, 'rows in an unknown place are refused');
is(query($node, q{SELECT count(*) FROM statsx.stored_version WHERE relid = 'remote'::regclass}),
	0, 'and nothing is recorded');

change(<<'SQL');
CREATE TABLE event (k int);
CREATE TABLE event_old () INHERITS (event);
CREATE TABLE event_new () INHERITS (event);
INSERT INTO event_old SELECT generate_series(1, 700);
INSERT INTO event_new SELECT generate_series(1, 300);
CREATE TABLE own AS SELECT i % 10 AS a, i % 10 AS b FROM generate_series(1, 1000) i;
ALTER EXTENSION plpgsql ADD TABLE own
SQL
move_rows('event_old');
is(query($node, q{SELECT estimate('SELECT * FROM own WHERE a = 1') = stock_estimate('SELECT * FROM own WHERE a = 1')}),
	't', "an extension's table is not sampled");
query($node, <<'SQL');
ALTER SYSTEM SET statsx.auto_collect = on;
ALTER SYSTEM SET statsx.check_interval = '200ms';
ALTER SYSTEM SET statsx.min_collect_interval = 0;
SELECT pg_reload_conf();
SQL
wait_until($node, q{SELECT max(row_count) = 1000 FROM statsx.show_stats('event')});
is(rows_of('event_old'), 700, 'automatic collection finds a child whose heap is empty');
wait_for_tasks($node);
is(query($node, q{SELECT count(*) FROM statsx.stored_version WHERE relid = 'own'::regclass}),
	0, "and leaves an extension's table alone");
query($node, q{SELECT statsx.analyze_full('own')});
is(rows_of('own'), 1000, 'unless a user names it');

done_testing();
