#!/usr/bin/env bash
#
# Usage: generate.sh FOLDER
#
# Writes the demo's shop as a data set for the accuracy benchmark.  At SCALE=1 it has 3 million
# orders, a hundred times the stored row sample.

# shellcheck source=test/bench/lib.sh
source "$(dirname "$0")/lib.sh"

folder=${1:?usage: generate.sh FOLDER}
echo "Generating $folder"
mkdir -p "$folder"

sandbox_create
PATH=$("$PG_CONFIG" --bindir):$PATH
bench_cluster shop "shared_preload_libraries = ''" "synchronize_seqscans = off"
sql -v orders="$(scaled 3000000)" -f test/demo/shop-schema.sql -f test/demo/shop-data.sql \
	-c 'VACUUM (FREEZE, ANALYZE)'

cp test/demo/shop-schema.sql "$folder/schema.sql"
for table in $(sql -c "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"); do
	sql -c "COPY $table TO STDOUT (FORMAT csv, HEADER)" | gzip --fast >"$folder/$table.csv.gz"
done
# Last and at once, since its presence says that the folder is complete.
sql -f test/bench/accuracy/shop-queries.sql >"$SANDBOX/queries.tsv"
mv "$SANDBOX/queries.tsv" "$folder"
