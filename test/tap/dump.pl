#!/usr/bin/perl
# pg_dump keeps what a user has set up: jobs, windows, locks, histogram sizes and groups.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use StatsxTest qw(start_node query);
use Test::More;

my $node = start_node('main', bare => 1);
query($node, 'CREATE ROLE owner LOGIN; CREATE ROLE stranger; CREATE DATABASE source OWNER owner');
query($node, 'CREATE EXTENSION statsx', 'source');
query($node, 'SET ROLE owner;' . slurp_file('test/upgrade/before.sql'), 'source');

# Neither a dropped table's settings nor another role's table may disturb the owner's dump.
query($node, q{
	CREATE TABLE dropped (a int, b int);
	SELECT statsx.analyze_group('dropped', '{a,b}'), statsx.create_analyze_job('dropped');
	DROP TABLE dropped;
	CREATE SCHEMA private AUTHORIZATION stranger CREATE TABLE secrets (a text, b int);
	INSERT INTO private.secrets SELECT 'classified', i % 3 FROM generate_series(1, 100) i;
	SELECT statsx.analyze_group('private.secrets', '{a,b}'), statsx.analyze_full('private.secrets');
	SELECT statsx.create_analyze_job('private.secrets'), statsx.create_analyze_job(schema_name => 'private')},
	'source');

# Statistics are not dumped; the next collection follows the restored settings.
my $settings = q{
	SELECT FROM statsx.analyze_full('addresses');
	SELECT id, columns, type, properties FROM statsx.analyze_jobs WHERE tablename = 'addresses';
	SELECT locked FROM statsx.stats_meta WHERE tablename = 'visits_late';
	SELECT canary_window FROM statsx.stats_meta WHERE tablename = 'addresses';
	SELECT attname, buckets, mcv FROM statsx.histogram_statistics WHERE tablename = 'addresses';
	SELECT columns, ndv FROM statsx.group_statistics WHERE tablename = 'addresses'};
my $expected = query($node, $settings, 'source');
like($expected, qr/\{zip,city\}\|FULL.*\nt\n01:30:00\nmoved\|.*\n\{zip,city\}\|100$/x, 'the source has all five');

sub dump_and_restore
{
	my ($target, $dump_options, $restore_options) = @_;
	my $file = $node->basedir . "/$target.dump";

	$node->command_ok([ 'pg_dump', '-Fc', '-f', $file, @{$dump_options}, 'source' ], "$target: dump");
	$node->command_ok([ 'pg_restore', '--exit-on-error', '-d', $target, @{$restore_options}, $file ],
		"$target: restore");
	is(query($node, $settings, $target), $expected, "$target: the settings are kept");
	return $file;
}

query($node, 'CREATE DATABASE by_superuser');
dump_and_restore('by_superuser', [], []);
is(query($node, q{SELECT statsx.create_analyze_job('visits') > max(id) FROM statsx.analyze_jobs}, 'by_superuser'),
	't', 'a new job does not reuse a restored id');

query($node, 'CREATE DATABASE in_parallel');
dump_and_restore('in_parallel', [], ['--jobs=3']);

my $creator = q{SELECT creator FROM statsx.job WHERE rel = 'addresses'::regclass};
is(query($node, $creator, 'in_parallel'), 'owner', 'a job keeps its creator');

query($node, 'CREATE DATABASE in_part');
dump_and_restore('in_part', [ '--exclude-table=private.secrets', '--inserts' ], ['--single-transaction']);
is(query($node, 'SELECT count(*) FROM statsx.analyze_jobs', 'in_part'), 2, 'but for those of a table left out');

# Only a superuser may create the extension.
query($node, 'CREATE DATABASE by_owner OWNER owner');
query($node, 'CREATE EXTENSION statsx', 'by_owner');
my $file = dump_and_restore('by_owner', [ '--username=owner', '--exclude-schema=private' ], ['--username=owner']);
my ($script) = run_command([ 'pg_restore', '-f', '-', $file ]);
unlike($script, qr/classified/, 'the owner\'s dump holds no values of another role\'s table');

# A dump gives its author no rights.
my (undef, undef, $warnings) = $node->psql('source', q{
	SET ROLE stranger;
	INSERT INTO statsx.dumped_setting VALUES ('public.visits', 'window', '{"microseconds": 1}');
	INSERT INTO statsx.dumped_setting SELECT NULL, kind, setting - 'schema_name'
	FROM statsx.settings_to_dump() WHERE setting ? 'schema_name';
	CREATE TABLE private.own (a int);
	INSERT INTO statsx.dumped_setting SELECT 'private.own', kind, setting || '{"creator": "owner", "id": 1}'
	FROM statsx.settings_to_dump() WHERE setting ? 'schema_name'});
like($warnings, qr/a[ ]window:[ ]permission[ ]denied.*a[ ]job:[ ]must[ ]be[ ]owner/sx, 'a stranger\'s settings are skipped');
is(query($node, q{SELECT creator, id > 1 FROM statsx.job WHERE rel = 'private.own'::regclass}, 'source'),
	'stranger|t', 'a job gets neither another role\'s name nor a used id');

query($node, 'CREATE DATABASE not_preloaded');
$node->append_conf('postgresql.conf', "shared_preload_libraries = ''");
$node->restart;
$node->command_ok([ 'pg_restore', '--exit-on-error', '-d', 'not_preloaded', $file ], 'a restore needs no preloading');
$node->append_conf('postgresql.conf', "shared_preload_libraries = 'statsx'");
$node->restart;
is(query($node, $settings, 'not_preloaded'), $expected, 'and keeps the settings');

done_testing();
