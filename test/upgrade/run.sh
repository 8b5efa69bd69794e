#!/usr/bin/env bash
#
# Usage: run.sh extension [COMMIT]
#        run.sh server OLD_PG_CONFIG
#
# Stores statistics, upgrades, and checks that they are still in force and that the earlier export
# documents import.  "extension" goes from an earlier commit, by default from each release, to this
# tree with ALTER EXTENSION UPDATE, and also compares the result with a fresh install.  "server"
# goes from an older PostgreSQL to that of PG_CONFIG with pg_upgrade.

# shellcheck source=test/harness/lib.sh
source "$(dirname "$0")/../harness/lib.sh"

# One commit for each stored format that was released.
RELEASES=(952679b)

# In the second database, a publication had release 1.0 make its tables unlogged.
DATABASES=(postgres published)

store_statistics() {
	local database
	# The job would collect again after the crash, and so change what is compared.
	cluster_create old "wal_level = logical" "statsx.min_collect_interval = '1h'"
	cluster_start old
	sql -c 'CREATE DATABASE published'
	sql -d published -c 'CREATE PUBLICATION everything FOR ALL TABLES'
	for database in "${DATABASES[@]}"; do
		PGOPTIONS='-c client_min_messages=error' load_helpers -d "$database" -o /dev/null \
			-f test/upgrade/before.sql -c 'CALL wait_for_tasks()' -f test/upgrade/history.sql
		sql -d "$database" -f test/upgrade/state.sql >"$SANDBOX/before-$database"
	done
	cluster_stop old
}

compare_statistics() {
	local database
	for database in "${DATABASES[@]}"; do
		sql -d "$database" -f test/upgrade/state.sql | diff -u "$SANDBOX/before-$database" - ||
			die "the statistics have changed in database $database"
		sql -d "$database" -o /dev/null -f test/upgrade/after.sql
	done
}

crash_and_start() {
	as_owner pg_ctl stop -s -m immediate -D "$SANDBOX/$1/data"
	cluster_start "$1"
}

# The definitions of the extension's objects.  Only a dump for pg_upgrade spells them out, in an
# order that depends on their OIDs.
definitions() {
	pg_dump -d "$1" --binary-upgrade --schema-only --extension=statsx --schema=statsx |
		perl -0777 -ne 'print sort split /^(?=-- Name: )/m' |
		grep -vE '^(--|\\(un)?restrict|SET relfrozenxid|WHERE oid = |$)|binary_upgrade_|setval'
	sql -d "$1" -c "SELECT config::regclass::text, condition
		FROM pg_extension, unnest(extconfig, extcondition) AS dumped (config, condition)
		WHERE extname = 'statsx' ORDER BY 1"
}

upgrade_from() {
	local commit=$1
	mkdir "$SANDBOX/earlier"
	git archive "$commit" | tar -x -C "$SANDBOX/earlier"
	use_installation "$SANDBOX/install" "$SANDBOX/earlier"
	store_statistics

	install_statsx "$SANDBOX/install"
	cluster_start old
	sql -o /dev/null -f test/upgrade/meanwhile.sql
	sql -c 'ALTER EXTENSION statsx UPDATE' -c 'CREATE DATABASE fresh'
	sql -d published -c 'ALTER EXTENSION statsx UPDATE'
	sql -d fresh -c 'CREATE EXTENSION statsx'
	definitions fresh >"$SANDBOX/fresh"
	definitions postgres | diff -u "$SANDBOX/fresh" - ||
		die "the upgrade differs from a fresh install: sql/install/upgrade lacks a step"
	crash_and_start old
	compare_statistics
	echo "The upgrade from $commit equals a fresh install and keeps the statistics."
}

upgrade_extension() {
	local commit
	(($#)) || set -- "${RELEASES[@]}"
	for commit; do
		(
			sandbox_create
			upgrade_from "$commit"
		)
	done
}

upgrade_server() {
	local old_config=${1:?name the older server: OLD_PG_CONFIG=path}
	sandbox_create
	PG_CONFIG=$old_config use_installation "$SANDBOX/install-old"
	store_statistics

	use_installation "$SANDBOX/install"
	cluster_create new "wal_level = logical"
	as_owner env --chdir="$SANDBOX/new" pg_upgrade --no-sync --old-datadir="$SANDBOX/old/data" \
		--old-bindir="$SANDBOX/install-old$("$old_config" --bindir)" --new-datadir=data >"$SANDBOX/output" ||
		die "pg_upgrade failed: $(cat "$SANDBOX/output")"
	cluster_start new
	compare_statistics
	echo "pg_upgrade from $("$old_config" --version) to $("$PG_CONFIG" --version) keeps the statistics."
}

[[ ${1:-} =~ ^(extension|server)$ ]] || die "usage: run.sh extension [COMMIT] | server OLD_PG_CONFIG"
need_packages git
"upgrade_$1" "${@:2}"
