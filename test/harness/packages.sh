# shellcheck shell=bash
#
# The Debian packages that the scripts need, and their installation.  In a name, @ stands for
# the server's major version.

BUILD_PACKAGES=(gcc libc6-dev libxxhash-dev postgresql-@ postgresql-server-dev-@)
# shellcheck disable=SC2034 # used by the scripts that source this file
TEST_PACKAGES=(libcmocka-dev libipc-run-perl postgresql-@-cron postgresql-@-repack)

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Its log is long, and is shown only if it fails.
apt_get() {
	local log
	log=$(as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@" 2>&1) ||
		die "apt-get $1 failed:"$'\n'"$log"
}

is_installed() {
	[[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

# The major version that Debian packages should be for: that of the server in use if it is
# Debian's, else the distribution's own.
debian_major() {
	local version
	if [[ $("$PG_CONFIG" --bindir 2>/dev/null) =~ ^/usr/lib/postgresql/([0-9]+)/ ]]; then
		echo "${BASH_REMATCH[1]}"
		return
	fi
	[[ -n $(apt-cache policy postgresql) ]] || apt_get update
	version=$(apt-cache show --no-all-versions postgresql | sed -n 's/^Version: //p')
	echo "${version%%[!0-9]*}"
}

# Installs what the build needs, and the packages named, where they are missing.
need_packages() {
	local wanted=("${BUILD_PACKAGES[@]}" "$@") missing=() major package
	if ! command -v apt-get >/dev/null; then
		echo "This needs your system's equivalents of Debian's ${wanted[*]//@/N}." >&2
		return
	fi
	major=$(debian_major)
	for package in "${wanted[@]//@/$major}"; do
		is_installed "$package" || missing+=("$package")
	done
	((${#missing[@]})) || return 0

	((EUID == 0)) || command -v sudo >/dev/null ||
		die "run this as root first: apt-get install ${missing[*]}"
	echo "Installing ${missing[*]}" >&2
	apt_get update
	apt_get install --no-install-recommends --no-upgrade "${missing[@]}"
}
