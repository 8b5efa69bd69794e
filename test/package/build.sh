#!/usr/bin/env bash
#
# Usage: build.sh dist | deb
#
# Builds a package in build/ and prints its path: the committed source as PGXN takes it, or a
# Debian package for the server of PG_CONFIG.

# shellcheck source=test/harness/lib.sh
source "$(dirname "$0")/../harness/lib.sh"

meta() {
	perl -MJSON::PP -0777 -ne "print decode_json(\$_)->$1" META.json
}

dist() {
	git archive --prefix="statsx-$version/" --output="build/statsx-$version.zip" HEAD
	echo "build/statsx-$version.zip"
}

deb() {
	local server server_version architecture package tree
	[[ $("$PG_CONFIG" --bindir) == /usr/lib/postgresql/* ]] || die "PG_CONFIG is not Debian's"
	server=postgresql-$(quiet_make print-PG_MAJOR)
	server_version=$("$PG_CONFIG" --version | cut -d ' ' -f 2)
	architecture=$(dpkg --print-architecture)
	package=build/$server-statsx_${version}_$architecture.deb

	sandbox_create
	tree=$SANDBOX/package
	install_statsx "$tree" >&2
	strip --strip-unneeded "$tree$("$PG_CONFIG" --pkglibdir)/statsx.so"
	install -D -m 644 -t "$tree/usr/share/doc/$server-statsx" README.md CHANGELOG.md
	install -D -m 644 -t "$tree/usr/share/doc/$server-statsx/docs" docs/*
	mkdir "$tree/DEBIAN"
	# The library may use what the server's minor release added, so that one is the minimum.
	cat >"$tree/DEBIAN/control" <<-CONTROL
		Package: $server-statsx
		Version: $version
		Architecture: $architecture
		Maintainer: ${DEBEMAIL:-$(meta '{maintainer}')}
		Installed-Size: $(du -sk "$tree/usr" | cut -f 1)
		Depends: $server (>= $server_version), libc6 (>= $(getconf GNU_LIBC_VERSION | cut -d ' ' -f 2))
		Suggests: $server-cron
		Section: database
		Priority: optional
		Description: $(meta '{abstract}')
		$(meta '{description}' | fold -s -w 78 | sed 's/^/ /; s/ $//')
	CONTROL
	dpkg-deb --root-owner-group --build "$tree" "$package" >/dev/null
	echo "$package"
}

umask 022
need_packages
version=$(meta '{version}')
[[ $version == "$(quiet_make print-EXTVERSION)".* && $version == "$(meta '{provides}{statsx}{version}')" ]] ||
	die "the versions in META.json and statsx.control disagree"
mkdir -p build

case ${1:-} in
dist | deb) "$1" ;;
*) die "usage: build.sh dist | deb" ;;
esac
