#!/usr/bin/env bash
#
# Usage: server.sh start | stop | psql [ARGUMENT...] | run COMMAND...
#
# A scratch server for this checkout.  "start" builds statsx and starts the server, or restarts
# it with the new library and its data kept; "stop" removes it.  "run" gives any client, such
# as pgbench, the settings to reach it.  build/server leads to its socket, log and data.

# shellcheck source=test/harness/lib.sh
source "$(dirname "$0")/lib.sh"

LINK=build/server

attach() {
	[[ -d $LINK ]] || die 'there is no scratch server: run "make server"'
	SANDBOX=$(dirname "$(readlink "$LINK")")
	use_programs "$SANDBOX/install"
	cluster_use server
}

create() {
	need_packages
	sandbox_with_statsx
	cluster_create server "shared_buffers = 512MB"
	cluster_start server
	ln -sfn "$SANDBOX/server" "$LINK"
	trap - EXIT
	load_helpers
}

restart() {
	attach
	install_statsx "$SANDBOX/install"
	cluster_stop server || true
	cluster_start server
}

case ${1:-} in
start)
	if [[ -d $LINK ]]; then restart; else create; fi
	echo "The scratch server is running: \"make psql\" connects, and its log is $LINK/log."
	;;
stop)
	attach
	sandbox_remove
	rm "$LINK"
	;;
psql)
	attach
	exec psql -X "${@:2}"
	;;
run)
	attach
	exec "${@:2}"
	;;
*) die "usage: server.sh start | stop | psql [ARGUMENT...] | run COMMAND..." ;;
esac
