#!/usr/bin/env bash
#
# Usage: run.sh extension [COMMIT]
#        run.sh server OLD_PG_CONFIG
#
# Stores statistics, upgrades, and checks that they are still in force.  "extension" goes from
# an earlier commit (by default the latest tag, or HEAD while there is none) to this tree with
# ALTER EXTENSION UPDATE, and also compares the result with a fresh install.  "server" goes from
# an older PostgreSQL to that of PG_CONFIG with pg_upgrade.

# shellcheck source=test/harness/lib.sh
source "$(dirname "$0")/../harness/lib.sh"

store_statistics() {
	cluster_create old
	cluster_start old
	load_helpers -o /dev/null -f test/upgrade/before.sql -c 'CALL wait_for_tasks()'
	sql -f test/upgrade/state.sql >"$SANDBOX/before"
	cluster_stop old
}

compare_statistics() {
	local failures
	sql -f test/upgrade/state.sql | diff -u "$SANDBOX/before" - || die "the statistics have changed"
	sql -o /dev/null -c "SELECT statsx.analyze_full('addresses')" \
		-c "SELECT statsx.analyze_full('visits_late', async => true)" -c 'CALL wait_for_tasks()'
	failures=$(sql -c "SELECT reason FROM statsx.analyze_status WHERE status = 'FAILED'")
	[[ -z $failures ]] || die "collecting failed after the upgrade: $failures"
}

# The definitions of the extension's objects.  Only a dump for pg_upgrade spells them out.
definitions() {
	pg_dump -d "$1" --binary-upgrade --schema-only --extension=statsx --schema=statsx |
		grep -vE '^(--|\\(un)?restrict|SET relfrozenxid|WHERE oid = |$)|binary_upgrade_|setval'
	sql -d "$1" -c "SELECT config::regclass::text, condition
		FROM pg_extension, unnest(extconfig, extcondition) AS dumped (config, condition)
		WHERE extname = 'statsx' ORDER BY 1"
}

upgrade_extension() {
	local commit=${1:-$(git describe --tags --abbrev=0 --always)}
	mkdir "$SANDBOX/earlier"
	git archive "$commit" | tar -x -C "$SANDBOX/earlier"
	use_installation "$SANDBOX/install" "$SANDBOX/earlier"
	store_statistics

	install_statsx "$SANDBOX/install"
	cluster_start old
	sql -c 'ALTER EXTENSION statsx UPDATE' -c 'CREATE DATABASE fresh'
	sql -d fresh -c 'CREATE EXTENSION statsx'
	definitions fresh >"$SANDBOX/fresh"
	definitions postgres | diff -u "$SANDBOX/fresh" - ||
		die "the upgrade differs from a fresh install: sql/install/upgrade lacks a step"
	compare_statistics
	echo "The upgrade from $commit equals a fresh install and keeps the statistics."
}

upgrade_server() {
	local old_config=${1:?name the older server: OLD_PG_CONFIG=path}
	PG_CONFIG=$old_config use_installation "$SANDBOX/install-old"
	store_statistics

	use_installation "$SANDBOX/install"
	cluster_create new
	as_owner env --chdir="$SANDBOX/new" pg_upgrade --no-sync --old-datadir="$SANDBOX/old/data" \
		--old-bindir="$SANDBOX/install-old$("$old_config" --bindir)" --new-datadir=data >"$SANDBOX/output" ||
		die "pg_upgrade failed: $(cat "$SANDBOX/output")"
	cluster_start new
	compare_statistics
	echo "pg_upgrade from $("$old_config" --version) to $("$PG_CONFIG" --version) keeps the statistics."
}

[[ ${1:-} =~ ^(extension|server)$ ]] || die "usage: run.sh extension [COMMIT] | server OLD_PG_CONFIG"
need_packages
sandbox_create
"upgrade_$1" "${@:2}"
