# shellcheck shell=bash
#
# Throw-away installations and clusters, for every script that needs a server.
#
# A run lives in one temporary folder, $SANDBOX: a private copy of the PostgreSQL installation
# with statsx added, and any number of clusters, each with its socket in a folder that only
# its owner may enter.  Nothing listens on TCP, and nothing of the system's is changed.

set -euo pipefail
shopt -s nullglob inherit_errexit

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cd "$ROOT"
export PG_CONFIG=${PG_CONFIG:-pg_config}

# The caller's connection settings must never lead a test to a real server.
for variable in $(compgen -e PG); do
	[[ $variable == PG_* ]] || unset "$variable"
done
export PGUSER=postgres PGDATABASE=postgres PGPORT=5432 PGCLIENTENCODING=UTF8

# The scripts choose their own parallelism.  An outer "make -j" names descriptors for its job
# server that may be closed here, and a make that reads whatever has taken their numbers hangs.
MAKEFLAGS=$(sed -E 's/(^| )(-j[0-9]*|--jobserver-[^ ]*)//g' <<<"${MAKEFLAGS:-}")

# shellcheck source=test/harness/packages.sh
source test/harness/packages.sh

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

quiet_make() {
	make --silent --no-print-directory PG_CONFIG="$PG_CONFIG" "$@"
}

# Runs a command as the owner of the clusters: the server refuses to run as root.
as_owner() {
	if ((EUID == 0)); then
		setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups \
			env --chdir="$SANDBOX" HOME="$SANDBOX" "$@"
	else
		env --chdir="$SANDBOX" "$@"
	fi
}

# Creates a folder that belongs to the owner of the clusters.
owned_folder() {
	mkdir -m 700 "$1"
	((EUID != 0)) || chown nobody "$1"
}

# Creates $SANDBOX, and removes it with its clusters when the script ends.
sandbox_create() {
	SANDBOX=$(mktemp -d "${TMPDIR:-/tmp}/statsx.XXXXXX")
	chmod 755 "$SANDBOX"
	ulimit -S -c hard
	trap sandbox_remove EXIT
	trap 'exit 130' INT TERM HUP
}

sandbox_remove() {
	local pidfile
	while read -r pidfile; do
		as_owner pg_ctl stop -s -m immediate -D "${pidfile%/*}" || true
	done < <(find "$SANDBOX" -name 'install*' -prune -o -name postmaster.pid -print)
	show_backtraces
	rm -rf "$SANDBOX"
}

# Of every server process that crashed, where core files are kept and gdb is installed.
show_backtraces() {
	local core
	for core in "$SANDBOX"/*/data/core* "$SANDBOX"/tap/tmp_check/*/pgdata/core*; do
		gdb --batch -ex 'backtrace 25' "$(command -v postgres)" "$core" 2>&1 | grep '^#' || true
	done
}

# Copies the installation of $PG_CONFIG below the folder $1.  PostgreSQL finds its files
# relative to its programs, so those are copied and everything else is linked.
copy_postgres() {
	local stage=$1 bindir folder
	bindir=$("$PG_CONFIG" --bindir)
	for folder in "$("$PG_CONFIG" --pkglibdir)" "$("$PG_CONFIG" --sharedir)" "$bindir"; do
		mkdir -p "$stage$folder"
		cp -RLsn "$folder/." "$stage$folder"
	done
	cp -L --remove-destination "$bindir"/{postgres,initdb,pg_ctl,pg_upgrade} "$stage$bindir"
	# A statsx that is installed for real must be neither tested nor overwritten.
	find "$stage" -type l -name 'statsx*' -delete

	# conda's server ignores where it lies and uses a prefix that the installer wrote into
	# it, padded with zero bytes.  Write the new one in the same way.
	if [[ -d $bindir/../conda-meta ]]; then
		OLD=${bindir%/bin} STAGE=$stage perl -0777 -pi -e \
			's{\Q$ENV{OLD}\E/[^\0]*\0{128,}}{pack "a" . length $&, $ENV{STAGE} . $&}ge' \
			"$stage$bindir/postgres"
	fi
	[[ -z ${SANITIZE:-} ]] || preload_sanitizer "$stage$bindir/postgres"
}

# AddressSanitizer must be the first library of a process, so the server gets a wrapper.  It runs
# under the wrapper's name, which "pg_ctl restart" reads back.  Leaks are not checked: PostgreSQL
# leaves its memory to the end of the process.
preload_sanitizer() {
	mv "$1" "$1.real"
	gcc -shared -fPIC -Wl,-z,initfirst -o "$1.so" test/harness/asan_first.c
	cat >"$1" <<-WRAPPER
		#!/bin/bash
		export LD_PRELOAD=$(quiet_make print-ASAN_LIBRARY):$1.so
		export ASAN_OPTIONS=detect_leaks=0:abort_on_error=1:detect_stack_use_after_return=0
		export UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1
		exec -a "$1" "$1.real" "\$@"
	WRAPPER
	chmod 755 "$1"
}

# Builds the source tree $2 (by default this one) and installs it into the copy below $1.
install_statsx() {
	quiet_make -C "${2:-.}" -j"$(nproc)" install DESTDIR="$1"
	chmod -R a+rX "$1"
}

# Puts the programs of the copy below $1 first in PATH.
use_programs() {
	PATH=$1$("$PG_CONFIG" --bindir):$PATH
}

# use_installation FOLDER [SOURCE_TREE]: the three steps above.
use_installation() {
	copy_postgres "$1"
	install_statsx "$@"
	use_programs "$1"
}

sandbox_with_statsx() {
	sandbox_create
	use_installation "$SANDBOX/install"
}

# cluster_create NAME [SETTING...]: settings are lines of postgresql.conf, and follow those of
# test/harness/postgresql.conf.
cluster_create() {
	local home=$SANDBOX/$1
	owned_folder "$home"
	as_owner initdb -D "$home/data" -U postgres -A trust -E UTF8 --locale=C.UTF-8 \
		--data-checksums --no-sync >/dev/null
	{
		cat test/harness/postgresql.conf
		printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$home'" "${@:2}"
	} >>"$home/data/postgresql.conf"
}

# Starts a cluster, and makes it the one that clients connect to.
cluster_start() {
	local home=$SANDBOX/$1
	as_owner pg_ctl start -s -D "$home/data" -l "$home/log" || {
		tail -n 20 "$home/log" >&2
		die "the server did not start"
	}
	cluster_use "$1"
}

cluster_use() {
	export PGHOST=$SANDBOX/$1
}

cluster_stop() {
	as_owner pg_ctl stop -s -m fast -D "$SANDBOX/$1/data"
}

# Fails, and shows why, if a server log tells of a crash or a leaked resource.  A background
# worker's would otherwise go unnoticed.
check_log() {
	! grep -E -m 10 -A 3 'terminated by signal|TRAP:|PANIC:|Sanitizer|runtime error:|WARNING:.*( leak|not closed|still active|problem in alloc)' "$1"
}

# psql for scripts: no decoration, and the first error ends it.
sql() {
	psql -XqAt -v ON_ERROR_STOP=1 "$@"
}

# Creates the extension and the helper functions of the tests in the current database.
load_helpers() {
	sql -f sql/setup.sql "$@"
}
