#!/usr/bin/perl
# What DBAs do to every table of a database loses nothing of statsx's, and shows nobody its rows.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use StatsxTest qw(start_node query wait_until has_extension);
use Test::More;

my $node = start_node('main', conf => "statsx.enable_dynamic_sampling = off\n");
query($node, q{
	CREATE EXTENSION amcheck;
	CREATE TABLE t (id int PRIMARY KEY, a int, b int, secret text);
	INSERT INTO t SELECT i, i % 100, i % 100, md5(i::text) FROM generate_series(1, 20000) i;
	SELECT statsx.set_canary_window('t', '0'), statsx.create_analyze_job('t')});
my $estimate = q{SELECT estimate('SELECT FROM t WHERE a = 7 AND b = 7')};

# Runs a command in a session of its own until it waits for an old snapshot, then $meanwhile.
sub during
{
	my ($command, $meanwhile) = @_;
	my $old = $node->background_psql('postgres');

	$old->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
	my $handle = IPC::Run::start([ @{$command}, '-d', $node->connstr('postgres') ]);
	wait_until($node, q{SELECT count(*) > 0 FROM pg_stat_progress_create_index
		WHERE phase = 'waiting for old snapshots'});
	query($node, $meanwhile);
	$old->quit;
	ok($handle->finish, "@{$command} succeeds");
	return;
}

my $check = q{SELECT count(bt_index_check(oid, true)) > 0 FROM pg_class
	WHERE relnamespace = 'statsx'::regnamespace AND relkind = 'i'};
for my $table ('stored_version', 'stored_part')
{
	during([ 'psql', '-Xqc', "REINDEX TABLE CONCURRENTLY statsx.$table" ],
		q{SELECT statsx.analyze_full('t', force => true)});
	is(query($node, "$check; $estimate"), "t\n200", "what was written while $table was reindexed is found");
}

query($node, q{CREATE INDEX ON statsx.stored_part (length(data)) WHERE kind = 'R';
	SELECT statsx.analyze_full('t', force => true)});
is(query($node, $check), 't', 'an index that somebody added is kept up too');

my $stored = "$estimate; SELECT count(*) FROM statsx.versions; SELECT count(*) FROM statsx.analyze_jobs";
for my $how ('', 'CONCURRENTLY')
{
	query($node, qq{SELECT 'REFRESH MATERIALIZED VIEW $how statsx.' || matviewname FROM pg_matviews \\gexec});
	is(query($node, $stored), "200\n3\n1", "refreshing every materialized view $how loses nothing");
}
query($node, 'VACUUM FULL; REINDEX DATABASE postgres');
is(query($node, $stored), "200\n3\n1", 'nor does rewriting every table');

SKIP:
{
	skip 'pg_repack is not installed', 3 unless has_extension('pg_repack');
	query($node, 'CREATE EXTENSION pg_repack');
	is(query($node, q{SELECT count(*) FROM repack.tables WHERE relname LIKE 'statsx.%' AND pkid IS NOT NULL}),
		0, 'pg_repack finds nothing of statsx\'s to copy');
	$node->command_ok([ 'pg_repack', '-d', 'postgres' ], 'it repacks the database');
	is(query($node, $stored), "200\n4\n1", 'and loses nothing; its ANALYZE adds a version');
}

{
	local $ENV{PGOPTIONS} = '-c ignore_system_indexes=on';
	my (undef, $rows, $warnings) = $node->psql('postgres', q{
		SELECT count(*) FROM t WHERE a = 7 AND secret > '';
		CREATE TABLE passing AS SELECT 1 AS a; ANALYZE passing; TRUNCATE passing; DROP TABLE passing});

	# Core warns of its own catalogs' indexes.
	$warnings =~ s/^.*"pg_(toast_\d{4}|event_trigger_evtname)_index".*\n?//gmx;
	is("$rows$warnings", 200, 'ignore_system_indexes brings no warnings');
}

query($node, q{
	CREATE ROLE auditor IN ROLE pg_read_all_data;
	ALTER TABLE t ENABLE ROW LEVEL SECURITY;
	ANALYZE statsx.stored_part, statsx.task_log});
my $toast = query($node, q{SELECT reltoastrelid::regclass FROM pg_class WHERE oid = 'statsx.stored_part'::regclass});
for my $table ('statsx.stored_part', $toast, 'statsx.task_log')
{
	my (undef, undef, $error) = $node->psql('postgres', "SET ROLE auditor; TABLE $table");
	like($error, qr/permission denied/, 'pg_read_all_data does not read past a policy');
}
is(query($node, q{SELECT count(*) FROM pg_stats WHERE schemaname = 'statsx' AND attname IN ('data', 'reason')}),
	0, 'nor does pg_stats show what they hold');

done_testing();
