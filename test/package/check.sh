#!/usr/bin/env bash
#
# Usage: check.sh [deb | dist | clone]...
#
# Installs statsx in each way that users do, outside this checkout and into a private copy of
# PostgreSQL, and runs the README's example there.  "dist" and "clone" see only what is committed.

# shellcheck source=test/harness/lib.sh
source "$(dirname "$0")/../harness/lib.sh"
# shellcheck source=test/harness/examples.sh
source test/harness/examples.sh

install_deb() {
	local package
	package=$(test/package/build.sh deb)
	apt-get --simulate install "./$package" >/dev/null
	dpkg-deb --extract "$package" "$SANDBOX/install"
}

install_dist() {
	unzip -q -d "$SANDBOX" "$(test/package/build.sh dist)"
	install_statsx "$SANDBOX/install" "$SANDBOX"/statsx-*
}

install_clone() {
	git -c advice.detachedHead=false clone -q "file://$ROOT" "$SANDBOX/clone"
	install_statsx "$SANDBOX/install" "$SANDBOX/clone"
}

(($#)) || set -- deb dist clone
need_packages unzip git
for way; do
	(
		echo "== installed from $way"
		sandbox_create
		copy_postgres "$SANDBOX/install"
		"install_$way"
		use_programs "$SANDBOX/install"
		run_examples README.md
	)
done
