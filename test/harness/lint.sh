#!/usr/bin/env bash
#
# Usage: lint.sh [--fix] [FILE...]
#
# Checks the files, by default all: format, compiler warnings and clang-tidy for C, and the
# linters of shell and Perl.  With all files it checks the layout too.  --fix only reformats the C files.

# shellcheck source=test/harness/lib.sh
source "$(dirname "$0")/lib.sh"

# Runs a command with {} replaced by each line of standard input, on all cores.
for_each() {
	xargs -P "$(nproc)" -I{} "$@"
}

check_sources() {
	local cppflags cflags status=0
	read -ra cppflags < <(quiet_make print-CPPFLAGS)
	read -ra cflags < <(quiet_make print-CFLAGS)
	# With assertions, so that their expressions are checked too.
	cppflags+=(-DUSE_ASSERT_CHECKING)
	printf '%s\n' "$@" | for_each gcc "${cppflags[@]}" "${cflags[@]}" -g0 -Werror -Wlogical-op \
		-Wduplicated-cond -Wduplicated-branches -S -o /dev/null {} || status=1
	# Largest first, so that no core waits for a straggler.
	# shellcheck disable=SC2012
	ls -S "$@" | for_each clang-tidy --quiet {} -- "${cppflags[@]}" 2>&1 |
		sed -E '/^[0-9]+ warnings? generated\.$/d' || status=1
	return $status
}

fix=false
[[ ${1:-} != --fix ]] || { fix=true && shift; }
files=("$@")
(($#)) || mapfile -t files < <(find .ci src test -type f | sort)

c_files=() sources=() shell_files=() perl_files=()
for file in "${files[@]}"; do
	[[ -f $file ]] || die "there is no file $file"
	case $file in
	*.c) c_files+=("$file") sources+=("$file") ;;
	*.h) c_files+=("$file") ;;
	*.sh | .ci/run) shell_files+=("$file") ;;
	*.pl | *.pm) perl_files+=("$file") ;;
	esac
done

need_packages clang-format clang-tidy shellcheck libperl-critic-perl libcmocka-dev
if $fix; then
	((${#c_files[@]} == 0)) || clang-format -i "${c_files[@]}"
	exit
fi

failed=()
((${#c_files[@]} == 0)) || clang-format --dry-run --Werror "${c_files[@]}" || failed+=(format)
(($#)) || test/harness/layout.sh || failed+=(layout)
((${#shell_files[@]} == 0)) || shellcheck "${shell_files[@]}" || failed+=(shell)
((${#perl_files[@]} == 0)) || perlcritic --quiet --stern "${perl_files[@]}" || failed+=(Perl)
((${#sources[@]} == 0)) || check_sources "${sources[@]}" || failed+=(C)
((${#failed[@]} == 0)) || die "failed: ${failed[*]}"
echo "Lint passed on ${#files[@]} files."
