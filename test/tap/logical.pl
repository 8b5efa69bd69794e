#!/usr/bin/perl
# A publication FOR ALL TABLES must neither halt its subscriber nor send it sampled rows, and
# costs neither a crash nor a standby what statsx has stored.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use StatsxTest qw(start_node query wait_until wait_for_tasks);
use Test::More;

my $table = 'CREATE TABLE people (id int PRIMARY KEY, name text);';
my $publisher = start_node('publisher', allows_streaming => 'logical');
my $subscriber = start_node('subscriber', bare => 1, conf => "shared_preload_libraries = ''\n");

# This version is from before the publication.
query($publisher, qq{$table
	INSERT INTO people SELECT i, 'name ' || i % 10 FROM generate_series(1, 1000) i;
	SELECT statsx.analyze_full('people')});
my (undef, undef, $warning) = $publisher->psql('postgres', 'CREATE PUBLICATION everything FOR ALL TABLES');
is($warning, '', 'the publication has nothing to warn of');

query($subscriber, $table);
query($subscriber,
	"CREATE SUBSCRIPTION copy CONNECTION '" . $publisher->connstr . " dbname=postgres' PUBLICATION everything");
$subscriber->wait_for_subscription_sync($publisher, 'copy');
is(query($subscriber, 'SELECT count(*) FROM people'), 1000, 'a subscriber without statsx starts');

query($publisher, q{
	INSERT INTO people SELECT i, 'late' FROM generate_series(1001, 1500) i;
	SELECT statsx.analyze_full('people', async => true)});
wait_for_tasks($publisher);
query($publisher, q{
	SELECT statsx.analyze_group('people', '{id,name}'), statsx.analyze_histogram('people', '{name}');
	SELECT statsx.set_canary_window('people', '1h'), statsx.lock_stats('people');
	SELECT statsx.drop_analyze_job(statsx.create_analyze_job('people'));
	INSERT INTO people VALUES (0, 'last')});
wait_until($subscriber, 'SELECT count(*) = 1501 FROM people');
unlike(PostgreSQL::Test::Utils::slurp_file($subscriber->logfile), qr/ERROR/, 'and keeps running');

is(query($publisher, q{SELECT row_count FROM statsx.stats_meta WHERE tablename = 'people'}),
	1500, 'the publisher still collects');
is(query($publisher, q{SELECT string_agg(tablename, ',') FROM pg_publication_tables}),
	'people', 'none of statsx\'s tables is published');

query($subscriber, 'DROP SUBSCRIPTION copy');
my $stored = q{
	SELECT row_count, locked, canary_window FROM statsx.stats_meta WHERE tablename = 'people';
	SELECT columns FROM statsx.group_statistics;
	SELECT count(*) FROM statsx.analyze_jobs};
my $expected = "1500|t|01:00:00\n{id,name}\n1";
query($publisher, q{SELECT statsx.create_analyze_job('people')});
$publisher->stop('immediate');
$publisher->start;
is(query($publisher, $stored), $expected, 'a crash loses nothing');

$publisher->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($publisher, 'base', has_streaming => 1);
$standby->start;
is(query($standby, $stored), $expected, 'a standby has it all');
$standby->promote;
is(query($standby, $stored), $expected, 'and keeps it after a failover');
$standby->stop;

my $published = q{SELECT string_agg(tablename, ',' ORDER BY tablename) FROM pg_publication_tables};
query($publisher, 'DROP PUBLICATION everything');
is(query($publisher, q{SELECT relpersistence FROM pg_class WHERE oid = 'statsx.dumped_setting'::regclass}),
	'p', 'without the publication, a standby can dump the settings');

# As pg_dump does.
my $dump = $publisher->background_psql('postgres');
$dump->query_safe('BEGIN; LOCK statsx.dumped_setting IN ACCESS SHARE MODE');
query($publisher, q{SET lock_timeout = '10s'; CREATE PUBLICATION everything FOR ALL TABLES});
$dump->quit;
$publisher->append_conf('postgresql.conf', "statsx.check_interval = '100ms'");
$publisher->restart;
wait_until($publisher, "SELECT ($published) = 'people'");
pass('a publication does not wait for a dump, and the worker catches up');
query($publisher, 'DROP PUBLICATION everything');

query($publisher, 'CREATE PUBLICATION by_schema FOR TABLES IN SCHEMA public');
$publisher->psql('postgres', 'ALTER PUBLICATION by_schema ADD TABLES IN SCHEMA statsx');
is(query($publisher, $published), 'people', 'nor does publishing its schema publish them');

$subscriber->append_conf('postgresql.conf', "shared_preload_libraries = 'statsx'");
$subscriber->restart;
query($subscriber, q{CREATE EXTENSION statsx; SELECT statsx.analyze_full('people')});
query($subscriber, 'CREATE SUBSCRIPTION copy CONNECTION \'' . $publisher->connstr
	  . q{ dbname=postgres' PUBLICATION by_schema WITH (copy_data = false)});
my $sampled = q{SELECT state, count(*) FILTER (WHERE kind = 'R') FROM statsx.versions LEFT JOIN statsx.stored_part
	USING (relid, version) GROUP BY state};
is(query($subscriber, $sampled), 'STABLE|2', 'a subscriber with statsx keeps rows');
query($publisher, 'TRUNCATE people');
wait_until($subscriber, 'SELECT count(*) = 0 FROM people');
is(query($subscriber, $sampled), 'RETIRED|0', 'and a replicated TRUNCATE erases them');

done_testing();
