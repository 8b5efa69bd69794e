#!/usr/bin/env bash
#
# Usage: run.sh [SCENE...]
#
# Loads a generated shop into a throw-away cluster and plays the scenes in test/demo/scenes, by
# default all.  Each starts from its own copy of the shop, analyzed by stock ANALYZE only.

# shellcheck source=test/harness/lib.sh
source "$(dirname "$0")/../harness/lib.sh"

scenes=()
(($#)) || set -- ""
for name; do scenes+=(test/demo/scenes/*"$name"*.sql); done
((${#scenes[@]})) || die "there is no scene $* in test/demo/scenes"

need_packages
echo "Building statsx and loading the shop."
sandbox_with_statsx
cluster_create demo "shared_buffers = 512MB" "max_parallel_workers_per_gather = 0" "jit = off"
cluster_start demo
createdb shop
sql -d shop -v orders=300000 -f test/demo/shop-schema.sql -f test/demo/shop-data.sql \
	-c 'VACUUM (FREEZE, ANALYZE)'

for scene in "${scenes[@]}"; do
	echo
	createdb --template=shop scene
	load_helpers -d scene -f test/demo/compare.sql
	psql -Xq -d scene -v ON_ERROR_STOP=1 -P footer=off -P pager=off -f "$scene"
	dropdb --force scene
done
