# shellcheck shell=bash
#
# A plain ANALYZE of a table that has a version, against that of a twin that has none.

# measure ROWS CHANGED_PERCENT
measure() {
	local twin steps=()
	for twin in kept stock; do
		steps+=(- "UPDATE ${twin}_$1 SET quantity = quantity + 1 WHERE id % 100 < $2"
			- "VACUUM ${twin}_$1" - 'CALL wait_for_tasks()' "$twin" "ANALYZE ${twin}_$1"
			- 'SELECT pg_stat_force_next_flush()' - 'CALL wait_for_tasks()')
	done
	race 5 "${steps[@]}"
	report "$1 rows, $2% changed: to stock's ${MS[stock]} ms" "${MS[kept]} / ${MS[stock]}" x "<= 2"
}

for rows in 100 1000 10000 30000 "$(scaled 1000000)"; do
	mixed_table "kept_$rows" "$rows"
	mixed_table "stock_$rows" "$rows"
	sql -o /dev/null -c "SELECT statsx.analyze_full('kept_$rows')"
	measure "$rows" 1
	measure "$rows" 50
done
