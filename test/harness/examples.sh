# shellcheck shell=bash
#
# Runs the SQL examples of the documentation.
#
# A page's ```sql blocks run in order, in one session on a new database, and none may fail.
# The database has the extension, unless the page creates it, and a small copy of the demo's
# shop behind schema public in the search path.  The line "<!-- not run -->" before a block
# leaves it out.

# Blanks everything else, so that psql's line numbers are the page's.
examples_of() {
	awk '/^ *```/ { inside = /```sql$/ && previous !~ /<!-- not run/; print ""; next }
		{ print inside ? $0 : "" }
		NF { previous = $0 }' "$1"
}

run_page() {
	local script=$SANDBOX/${1##*/}
	examples_of "$1" >"$script" || return
	grep -q . "$script" || return 0
	sql -c 'CREATE DATABASE page TEMPLATE shop' -c 'ALTER DATABASE page SET search_path = public, shop'
	grep -qi 'CREATE EXTENSION statsx' "$script" || sql -d page -c 'CREATE EXTENSION statsx'
	PGOPTIONS='-c client_min_messages=warning' sql -d page -o /dev/null -f "$script" && echo "ok $1"
}

# run_examples PAGE...
run_examples() {
	local page status=0
	cluster_create examples
	cluster_start examples
	createdb shop
	sql -d shop -v orders=6000 -c 'CREATE SCHEMA shop' -c 'SET search_path = shop' \
		-f test/demo/shop-schema.sql -f test/demo/shop-data.sql -c ANALYZE || return
	for page; do
		run_page "$page" || status=1
		sql -o /dev/null -c 'SET client_min_messages = warning' -c 'DROP DATABASE IF EXISTS page WITH (FORCE)' \
			-c 'ALTER SYSTEM RESET ALL' -c 'SELECT pg_reload_conf()'
	done
	cluster_stop examples && return $status
}
