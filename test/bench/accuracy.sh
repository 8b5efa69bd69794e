#!/usr/bin/env bash
#
# Usage: accuracy.sh [FOLDER...]
#
# Compares estimates and run times, stock's with statsx's and with those of the best plan that a
# planner switch reaches, on each data set.  The default is the generated shop.
# docs/development.md describes the folders and the variables RUN, ONLY, SET and TIMEOUT.

# shellcheck source=test/bench/lib.sh
source "$(dirname "$0")/lib.sh"

CHART=build/accuracy/run-time

load_data() {
	local file
	sql -f "$1/schema.sql"
	for file in "$1"/*.csv.gz; do
		zcat "$file" | sql -c "COPY $(basename "$file" .csv.gz) FROM STDIN (FORMAT csv, HEADER)"
	done
	sql -c 'VACUUM (FREEZE, ANALYZE)' -f test/bench/accuracy/measure.sql
	# No quoting: the quote character is one that SQL text does not contain.
	cut -f 1-4 "$1/queries.tsv" | sql -c "COPY accuracy.queries (id, kind, true_rows, query)
		FROM STDIN (FORMAT csv, HEADER, DELIMITER E'\t', QUOTE E'\b')"
}

measure() {
	local folder=$1 name output
	[[ -f $folder/queries.tsv ]] || die "$folder has no queries.tsv"
	name=$(basename "$folder")
	output=build/accuracy/$name.tsv
	mkdir -p build/accuracy

	heading "$name"
	createdb "$name"
	export PGDATABASE=$name
	load_helpers
	load_data "$folder"
	psql -Xq -v ON_ERROR_STOP=1 -P footer=off -v only="${ONLY:-}" -v run="${RUN:-1}" \
		-v timeout="${TIMEOUT:-60s}" -v output="$output" -v chart_data="| cat >>$CHART.tsv" \
		-f test/bench/accuracy/report.sql
	echo "Every query's figures are in $output."
}

need_packages
if (($# == 0)); then
	set -- "build/data/shop-$SCALE"
	[[ -f $1/queries.tsv ]] || test/bench/generate.sh "$1"
fi

IFS=, read -ra settings <<<"${SET:-}"
sandbox_with_statsx
bench_cluster accuracy "shared_buffers = 128MB" "${settings[@]}"
rm -f "$CHART".{tsv,svg}
for folder; do
	(measure "$folder")
done
if [[ -s $CHART.tsv ]]; then
	LC_ALL=C awk -f test/bench/accuracy/chart.awk "$CHART.tsv" >"$CHART.svg"
	echo "The chart of run times is $CHART.svg."
fi
