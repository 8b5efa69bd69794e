#!/usr/bin/env bash
#
# Checks that src/ is laid out as docs/architecture.md says.  A module is a .c file, a header, or
# a pair of one name.

# shellcheck source=test/harness/lib.sh
source "$(dirname "$0")/lib.sh"

MAX_MODULES=16

mapfile -t files < <(find src -name '*.[ch]' | sort)

# Prints "module included-module" for each include of one of our headers.
includes() {
	local file header
	while IFS=':"' read -r file _ header _; do
		file=${file#src/}
		[[ ! -f src/$header || $header == compat.h ]] || echo "${file%.?} ${header%.h}"
	done < <(grep '^#include "' "${files[@]}")
}

# The page's table of folders is the only list of them.
check_direction() {
	local -A rank=([.]=1000)
	local folder from to count=0
	while read -r folder; do
		rank[$folder]=$((++count))
	done < <(grep -oP '^\| .src/\K[a-z/]+(?=/. \|)' docs/architecture.md)
	for folder in $(dirname "${files[@]#src/}" | sort -u); do
		[[ -v rank[$folder] ]] || echo "src/$folder is not in the table in docs/architecture.md"
	done
	while read -r from to; do
		[[ $from == */* ]] || from=./$from
		[[ $to == */* ]] || to=./$to
		((${rank[${to%/*}]:-0} <= ${rank[${from%/*}]:-0})) ||
			echo "src/$from includes $to.h, from a later folder"
	done < <(includes)
}

check_circles() {
	{ includes | tsort >/dev/null; } 2>&1 | sed 's/^tsort: -: .*/These include each other:/; s/^tsort:/ /'
}

check_folder_sizes() {
	printf '%s\n' "${files[@]%.?}" | sort -u | xargs dirname | sort | uniq -c |
		awk -v most=$MAX_MODULES '$1 > most { print $2 " has " $1 " modules; split it" }'
}

# Two folders need no server, so that their tests need none.
check_pure_folders() {
	grep -rn '^#include "' src/sketch src/policy | grep -vE '^src/(\w+)/.*"(\1/\w+|xxhash)\.h"' |
		sed 's/$/: this folder includes only itself and libc/'
}

check_files_named() {
	local file
	while read -r file; do
		[[ -f src/${file#src/} ]] || echo "docs/architecture.md names $file, which does not exist"
	done < <(grep -oP '\b(\w+/)+\w+\.[ch]\b' docs/architecture.md)
}

check_hot_functions() {
	local name
	while read -r name; do
		grep -q "^$name(" "${files[@]}" || echo "src/hot.ld names $name(), which does not exist"
	done < <(grep -oP '\*\(.*\)' src/hot.ld | grep -oP '\.text\.\K\w+')
}

# Reports each line that matches $1 outside the file $2.
check_confined() {
	grep -nE "$1" "${files[@]}" | grep -v "^$2:" | sed "s|\$|: this belongs in $2|"
}

check_headers() {
	local file guard cppflags headers=()
	for file in "${files[@]}"; do
		[[ $file == *.h ]] || continue
		headers+=(-include "$file")
		guard=$(tr 'a-z/.' A-Z__ <<<"STATSX_${file#src/}")
		grep -qx "#ifndef $guard" "$file" || echo "$file: its guard must be $guard"
	done
	read -ra cppflags < <(quiet_make print-CPPFLAGS)
	gcc "${cppflags[@]}" -include postgres.h "${headers[@]}" -Wredundant-decls -fsyntax-only \
		-x c /dev/null 2>&1
}

# A check prints nothing but its findings.
set +e
findings=$(
	check_direction
	check_circles
	check_folder_sizes
	check_pure_folders
	check_confined PG_VERSION_NUM src/compat.h
	check_confined '(^|[^>])\b\w+_hook = ' src/hooks.c
	check_headers
	check_files_named
	check_hot_functions
)
[[ -z $findings ]] || die "the layout of src/ is wrong:"$'\n'"$findings"
