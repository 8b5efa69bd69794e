#!/usr/bin/perl
# Hypertables, with compressed chunks, in either load order.
use strict;
use warnings;

use StatsxTest qw(start_node query has_extension wait_for_tasks);
use Test::More;

plan skip_all => 'TimescaleDB is not installed' unless has_extension('timescaledb');

my $node = start_node('timescaledb',
	conf => "shared_preload_libraries = 'timescaledb, statsx'\ntimescaledb.telemetry_level = off\n");

sub change
{
	my ($sql) = @_;
	return query($node, "$sql; SELECT pg_stat_force_next_flush()");
}

# 2,000 rows a day.  The metric decides the unit.
sub add_days
{
	my ($from, $to) = @_;
	return change(<<"SQL");
INSERT INTO reading
SELECT timestamptz '2024-01-01' + i * interval '43.2 s', i % 7 * (i % 5), i % 50, i % 50 / 2
FROM generate_series($from * 2000, $to * 2000 - 1) i
SQL
}

sub rows_read
{
	my $task = query($node, q{SELECT statsx.analyze_full('reading')});
	return query($node, "SELECT rows_scanned FROM statsx.analyze_status WHERE id = $task");
}

sub rows_of
{
	my ($table) = @_;
	return query($node, "SELECT row_count FROM statsx.show_stats('$table') WHERE row_count IS NOT NULL");
}

sub compress
{
	my ($before) = @_;
	return change("SELECT compress_chunk(c, true) FROM show_chunks('reading', older_than => timestamptz '$before') c");
}

query($node, <<'SQL');
CREATE EXTENSION timescaledb;
CREATE TABLE device AS SELECT i AS id, i % 4 AS site, i % 2 AS kind FROM generate_series(0, 24) i;
CREATE TABLE reading (at timestamptz NOT NULL, device int, metric int, unit int);
SELECT create_hypertable('reading', 'at', chunk_time_interval => interval '1 day');
CREATE INDEX ON reading (device, at);
ALTER TABLE reading SET (timescaledb.compress, timescaledb.compress_segmentby = 'device');
SQL
add_days(0, 20);
compress('2024-01-11');
query($node, q{VACUUM ANALYZE; SELECT statsx.analyze_full('device')});
is(rows_read(), 40000, 'compressed chunks are read');
is(rows_of('reading'), 40000, 'and counted');
compress('2024-01-18');
add_days(20, 21);
is(rows_read(), 2000, 'a new chunk is all that is read, also after others were compressed');

my %missed_by_stock = (
	'a filter' => 'SELECT * FROM reading WHERE metric = 8 AND unit = 4',
	'a filter on one chunk' => q{SELECT * FROM reading WHERE metric = 8 AND unit = 4 AND at < ''2024-01-02''},
	'a filter on the segment too' => 'SELECT * FROM reading WHERE device = 6 AND unit < 5',
	'time buckets' => q{SELECT time_bucket(''1 hour'', at) FROM reading GROUP BY 1},
	'a join' => 'SELECT * FROM device d JOIN reading r ON r.device = d.id WHERE site = 2 AND metric = 8 AND unit = 4');
my %kept_in_plan = (
	'ordered append' => [ 'SELECT * FROM reading ORDER BY at DESC LIMIT 5', qr/ChunkAppend.*Order:/sx ],
	'skip scan' => [ q{SELECT DISTINCT device FROM reading WHERE at >= '2024-01-18'}, qr/SkipScan/x ],
	'chunk exclusion' => [ q{SELECT * FROM reading WHERE at > now()::date}, qr/excluded[ ]during[ ]startup:[ ]21|One-Time/x ]);

for my $libraries ('timescaledb, statsx', 'statsx, timescaledb')
{
	$node->append_conf('postgresql.conf', "shared_preload_libraries = '$libraries'");
	$node->restart;
	for my $name (sort keys %missed_by_stock)
	{
		cmp_ok(query($node, "SELECT stock_q_error('$missed_by_stock{$name}')"), '>', 2, "$libraries: stock misses $name");
		cmp_ok(query($node, "SELECT q_error('$missed_by_stock{$name}')"), '<', 2, "$libraries: statsx does not");
	}
	like(query($node, "EXPLAIN $kept_in_plan{$_}[0]"), $kept_in_plan{$_}[1], "$libraries: $_ stays")
	  for sort keys %kept_in_plan;
}

change(q{DELETE FROM reading WHERE device = 0 AND at < '2024-01-02'});
cmp_ok(rows_read(), '<', 2000, 'deleting whole batches has that chunk read again');
is(rows_of('reading'), query($node, 'SELECT count(*) FROM reading'), 'and the rows are gone');

query($node, q{SELECT drop_chunks('reading', older_than => timestamptz '2024-01-06')});
wait_for_tasks($node);
is(rows_of('reading'), 32000, 'dropped chunks leave the parent');

change(<<'SQL');
CREATE MATERIALIZED VIEW hourly WITH (timescaledb.continuous) AS
SELECT time_bucket('1 hour', at) AS hour, metric, unit, count(*) FROM reading GROUP BY 1, 2, 3;
ANALYZE;
SELECT statsx.analyze_full(format('%I.%I', materialization_hypertable_schema, materialization_hypertable_name))
FROM timescaledb_information.continuous_aggregates
SQL
my $hourly = q{'SELECT * FROM hourly WHERE metric = 8 AND unit = 4'};
cmp_ok(query($node, "SELECT stock_q_error($hourly)"), '>', 10, 'stock misses a filter on a continuous aggregate');
cmp_ok(query($node, "SELECT q_error($hourly)"), '<', 1.5, 'statsx does not');

done_testing();
