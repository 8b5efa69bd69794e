# shellcheck shell=bash
#
# Bringing a partitioned table up to date after one partition has changed, against ANALYZE.

# sales_rows DAY ROWS: a query for that day's rows.
sales_rows() {
	echo "SELECT $1, floor(1000000 * random() ^ 2), floor(5000 * random()),
		round(100000 * random()) / 100, 'shop ' || floor(300 * random() ^ 3) FROM generate_series(1, $2)"
}

# measure PARTITIONS ROWS_IN_EACH TARGET
measure() {
	local table=sales_$1 label="$1 partitions" collect change column errors=()
	collect="SELECT statsx.analyze_full('$table')"
	change="INSERT INTO $table $(sales_rows 1 100); SELECT pg_stat_force_next_flush()"

	sql <<-SQL
		SET seed = 0.5;
		CREATE TABLE $table (day int, buyer int, product int, amount float8, shop text)
		    PARTITION BY LIST (day);
		SELECT format('CREATE TABLE ${table}_%s PARTITION OF $table FOR VALUES IN (%1\$s)', day),
		       format(\$\$INSERT INTO $table $(sales_rows %s "$2")\$\$, day)
		FROM generate_series(1, $1) AS day \gexec
		VACUUM (FREEZE);
	SQL
	# First, while there is no version that ANALYZE would refresh too.
	race 3 analyze "ANALYZE $table"
	race 1 first "$collect"
	race 5 - 'CALL wait_for_tasks()' - "$change" again "$collect"

	report "$label: stock ANALYZE" "${MS[analyze]}" ms
	report "$label: first full collection" "${MS[first]}" ms
	report "$label: full collection after one has changed" "${MS[again]}" ms
	report "$label: speed-up over ANALYZE" "${MS[analyze]} / ${MS[again]}" x "$3"
	report "$label: rows read, to those of the changed one" "$(sql <<-SQL
		CALL wait_for_tasks();
		$change \g /dev/null
		$collect AS task \gset
		SELECT rows_scanned::float8 / (SELECT count(*) FROM ${table}_1)
		FROM statsx.analyze_status WHERE id = :task;
	SQL
	)" x "== 1"

	for column in day buyer product amount shop; do
		errors+=("(SELECT abs(ndv::float8 / (SELECT count(DISTINCT $column) FROM $table) - 1)
			FROM statsx.column_statistics WHERE tablename = '$table' AND attname = '$column'),")
	done
	report "$label: worst merged distinct count is off by" \
		"100 * $(sql -c "SELECT greatest(${errors[*]} NULL)")" % "<= 2"
}

measure 200 "$(scaled 10000)" ">= 10"
measure 2000 "$(scaled 1000)" ">= 10"
