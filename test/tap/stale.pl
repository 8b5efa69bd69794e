#!/usr/bin/perl
#
# Dynamic sampling and extrapolation between backends, on a standby, and on a damaged table.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use StatsxTest qw(start_node query session);
use Test::More;

my $primary = start_node('primary', allows_streaming => 1);

sub rows_of
{
	my ($table, $tenant) = @_;
	return "SELECT estimate('SELECT FROM $table WHERE tenant = $tenant')";
}

query(
	$primary, q{
	CREATE TABLE bare AS SELECT 1 AS tenant FROM generate_series(1, 500);
	CREATE TABLE known WITH (fillfactor = 50) AS
	    SELECT g AS id, g % 4 AS tenant FROM generate_series(1, 2000) g;
	SELECT statsx.analyze_full('known');
});
my $writer = session($primary);
my $reader = session($primary);

$writer->(
	'BEGIN; INSERT INTO bare SELECT 7 FROM generate_series(1, 900);
	 INSERT INTO known SELECT g, 7 FROM generate_series(2001, 2600) g');
is($writer->(rows_of('bare', 7)), 900, 'a sample holds the own uncommitted rows');
is($writer->(rows_of('known', 7)), 600, 'and so does an extrapolation');
is($reader->(rows_of('bare', 7)), 1, 'another backend samples none of them');
is($reader->(rows_of('known', 7)), 1, 'and extrapolates none');

# The open transaction that follows keeps the writer from reporting its counters.
$writer->('COMMIT AND CHAIN');
is($reader->(rows_of('bare', 7)), 900, 'it samples them as soon as they commit');
is($reader->(rows_of('known', 7)), 600, 'and extrapolates them');
$writer->('UPDATE known SET tenant = 8 WHERE id <= 2000 AND id % 8 = 1; COMMIT AND CHAIN');
is(query($primary, q{SELECT pg_stat_get_tuples_updated('known'::regclass)}),
	0, 'the counters lack an update that has committed');
is($reader->(rows_of('known', 8)), 250, 'a backend with an earlier survey sees it');
is(query($primary, rows_of('known', 8)), 250, 'and so does a new one');

# A load that is open while the table is collected is in no version, and on no new page.
$writer->('INSERT INTO known SELECT g, 9 FROM generate_series(3001, 3300) g');
query($primary, q{SELECT pg_current_xact_id(); SELECT statsx.analyze_full('known')});
$writer->('COMMIT');
is($reader->(rows_of('known', 9)), 300, 'rows that commit after the collection are new');
is($reader->(q{SELECT estimate('SELECT FROM known')}), 2900, 'and no row counts twice');

# A table that another backend changes all the time is resampled at a bounded pace.
my $fetched = q{SELECT pg_stat_get_xact_blocks_fetched('bare'::regclass)};
my ($surveys, $start) = (0, time);
query($primary, 'DELETE FROM bare; INSERT INTO bare SELECT 0 FROM generate_series(1, 20)');
$reader->('BEGIN');
for my $round (1 .. 150)
{
	my $before = $reader->($fetched);
	$writer->("UPDATE bare SET tenant = $round");
	$reader->(rows_of('bare', $round));
	$surveys++ if $reader->($fetched) > $before;
}
$reader->('COMMIT');
cmp_ok($surveys, '>', 10, 'a busy table is resampled');
cmp_ok($surveys, '<=', 30 + 5 * (time - $start + 1), 'but not for every plan');
$writer->();
$reader->();

$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->start;
my $remote = session($standby);
is($remote->(rows_of('bare', 150)), 20, 'a standby samples');
is($remote->(rows_of('known', 9)), 300, 'and extrapolates');

my $size = query($primary, q{SELECT pg_relation_size('known')});
query($primary, 'UPDATE known SET tenant = 10 WHERE id <= 2000 AND id % 8 = 2');
is(query($primary, q{SELECT pg_relation_size('known')}), $size, 'an update stays on its pages');
$primary->wait_for_catchup($standby);
is($remote->(rows_of('known', 10)), 250, 'the standby finds it without counters');
is($remote->(q{SELECT estimate('SELECT FROM known')}), 2900, 'and counts no row twice');
$remote->();
$standby->stop;

# A crash loses the counters.
query($primary, 'CHECKPOINT');
$primary->stop('immediate');
$primary->start;
is(query($primary, rows_of('known', 10)), 250, 'changes are found after a crash');

# A damaged page that the query itself does not read must not fail it.
my $file = $primary->data_dir . '/' . query(
	$primary, q{
	CREATE TABLE damaged AS SELECT generate_series(1, 1000) AS n;
	SELECT pg_relation_filepath('damaged')});
$primary->stop;
open my $heap, '+<:raw', $file or BAIL_OUT("cannot open $file: $!");
seek $heap, 3 * 8192, 0;
print {$heap} "\xff" x 64;
close $heap or BAIL_OUT("cannot write $file: $!");
$primary->start;
is(query($primary, 'SELECT n FROM damaged LIMIT 1'), 1, 'a damaged page fails no query');
like(
	slurp_file($primary->logfile),
	qr/could\ not\ sample\ the\ pages\ of\ table\ "damaged"/x,
	'and is logged');

done_testing();
