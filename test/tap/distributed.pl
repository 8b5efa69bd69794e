#!/usr/bin/perl
#
# The path of distributed tables, on a server without Citus.  The few catalogs and functions that
# common/citus.c uses are made here, over dblink to the same server.  citus.pl has the real thing.
use strict;
use warnings;

use StatsxTest qw(start_node query wait_for_tasks has_extension);
use Test::More;

plan skip_all => 'dblink is not installed' unless has_extension('dblink');

my $node = start_node('main', conf => "allow_system_table_mods = on\n");
my ($host, $port) = ($node->host, $node->port);

query($node, <<"SQL");
CREATE EXTENSION dblink;
CREATE TABLE pg_catalog.pg_dist_partition (logicalrelid regclass);
CREATE TABLE pg_catalog.pg_dist_shard (logicalrelid regclass, shardid bigint);
CREATE TABLE pg_catalog.pg_dist_placement (placementid bigserial, shardid bigint, groupid int, shardstate int DEFAULT 1);
CREATE TABLE pg_catalog.pg_dist_node AS
SELECT n AS nodeid, n AS groupid, '$host' AS nodename, $port AS nodeport, 'primary' AS noderole, true AS isactive
FROM generate_series(0, 1) n;
CREATE FUNCTION pg_catalog.shard_name(rel regclass, shard bigint) RETURNS text RETURN rel || '_' || shard;
SQL
query($node, <<'SQL');
CREATE FUNCTION pg_catalog.master_run_on_worker(hosts text[], ports int[], queries text[], parallel boolean)
RETURNS TABLE (success boolean, result text) LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..cardinality(hosts) LOOP
        BEGIN
            SELECT true, r INTO success, result
            FROM public.dblink(format('host=%s port=%s dbname=postgres user=%s', hosts[i], ports[i], user), queries[i]) AS t (r text);
        EXCEPTION WHEN OTHERS THEN
            SELECT false, SQLERRM INTO success, result;
        END;
        RETURN NEXT;
    END LOOP;
END $$;

-- More shards than are merged at once.  The last is empty, and the first has a second copy.
CREATE TABLE event (id int, k int, j int, buyer int);
INSERT INTO event VALUES (-1, -1, -1, -1);
INSERT INTO pg_dist_partition VALUES ('event');
INSERT INTO pg_dist_shard SELECT 'event', n FROM generate_series(0, 70) n;
INSERT INTO pg_dist_placement (shardid, groupid) SELECT shardid, shardid % 2 FROM pg_dist_shard UNION ALL VALUES (0, 1);
SELECT format('CREATE TABLE event_%s AS SELECT g AS id, g %% 100 AS k, nullif(g %% 10, 0) AS j, g %% 4999 AS buyer
               FROM generate_series(1, 14000) g WHERE g %% 70 = %1$s', shardid)
FROM pg_dist_shard \gexec
SQL

sub merged
{
	return query($node, <<'SQL');
SELECT row_count, q_error(ndv, 4999) < 1.02, min, max FROM statsx.column_rows('event'::regclass) WHERE attname = 'buyer'
SQL
}

sub error_of
{
	my ($sql) = @_;
	return ($node->psql('postgres', $sql))[2];
}

my $exact = '14000|t|0|4998';

query($node, q{SELECT statsx.analyze_full('event')});
is(merged(), $exact, 'each shard counts once, and the stale local row does not');
is(query($node, q{SELECT null_count FROM statsx.column_rows('event'::regclass) WHERE attname = 'j'}), 1400, 'nulls add up');
is(query($node, q{SELECT health IS NULL FROM statsx.meta_of('event'::regclass)}), 't', 'the local heap says nothing of its health');

# Three shards are enough for the rest.
query($node, q{DELETE FROM pg_dist_shard WHERE shardid > 2; SELECT statsx.analyze_group('event', '{k, j}')});
is(query($node, q{SELECT ndv FROM statsx.group_rows('event'::regclass)}), 30, 'groups merge');
query($node, q{SELECT statsx.drop_group('event', '{j, k}')});
is(query($node, 'SELECT count(*) FROM statsx.group_statistics'), 0, 'and are dropped everywhere');

my $shard = q{SELECT row_count, locked FROM statsx.meta_of('event_1'::regclass)};

query($node, q{DELETE FROM event_1 WHERE id > 7000; SELECT statsx.analyze_full('event', async => true)});
wait_for_tasks($node);
is(query($node, $shard), '100|f', 'a worker can collect them');
query($node, q{SELECT statsx.restore_stats('event')});
is(query($node, $shard), '200|t', 'a restore and its lock reach a shard');
query($node, q{SELECT statsx.unlock_stats('event')});

my $before = merged();

like(error_of(q{BEGIN; SELECT statsx.drop_stats('event')}), qr/inside[ ]a[ ]transaction[ ]block/x, 'what no rollback could undo is refused');
like(error_of(q{BEGIN; DELETE FROM event; SELECT statsx.analyze_full('event')}), qr/has[ ]changed[ ]the[ ]table/x, 'so is a collection that would miss changes');
query($node, 'UPDATE pg_dist_node SET isactive = false WHERE nodeid = 1');
like(error_of(q{SELECT statsx.analyze_full('event')}), qr/public[.]event_1[ ]is[ ]on[ ]no[ ]active[ ]node/x, 'no shard is left out');
query($node, q{UPDATE pg_dist_node SET isactive = true, nodename = nodename || '/gone' WHERE nodeid = 1});
like(error_of(q{SELECT statsx.drop_stats('event')}), qr/failed[ ]on[ ]shard[ ]public[.]event_\d[ ]of[ ]node/x, 'a node that is down is named');
is(merged() . query($node, q{SELECT count(*) > 0 FROM statsx.version_rows('event_2'::regclass)}), "${before}t", 'and nothing is lost');

done_testing();
