# shellcheck shell=bash
#
# The planning time of queries on 500 partitions against stock's, at rest and under inserts.

load_readings() {
	sql <<-SQL
		SET seed = 0.5;
		CREATE TABLE reading (day int, sensor int, kind text, value float8) PARTITION BY RANGE (day);
		SELECT format('CREATE TABLE reading_%s PARTITION OF reading FOR VALUES FROM (%1\$s) TO (%s)', day, day + 1)
		FROM generate_series(1, 500) AS day \gexec
		INSERT INTO reading SELECT 1 + g % 500, floor(1000 * random() ^ 2), 'kind ' || floor(8 * random()), random()
		FROM generate_series(1, $(scaled 1000000)) g;
		CREATE INDEX ON reading (sensor);
		VACUUM (ANALYZE) reading;
	SQL
}

# planning_ms CLUSTER CONDITION TIMES: the mean, in a session that has planned it before.
planning_ms() {
	for ((i = 0; i <= $3; i++)); do
		echo "EXPLAIN (SUMMARY) SELECT avg(value) FROM reading
		      WHERE $2 AND kind = 'kind $((i % 8))' AND sensor < $((i * 379 % 1000));"
	done | sql -h "$SANDBOX/$1" |
		awk '/^Planning Time/ && n++ { sum += $3 } END { print sum / (n - 1) }'
}

# planning LABEL CONDITION TIMES
planning() {
	local stock ratios=()
	for _ in {1..15}; do
		stock=$(planning_ms stock "$2" "$3")
		ratios+=("$(calc "$(planning_ms main "$2" "$3") / $stock")")
	done
	report "$1 (stock $stock ms)" "$(median "${ratios[@]}")" x "<= 1.3"
}

plannings() {
	planning "$1, all partitions" 'day > 0' 10
	planning "$1, ten" 'day > 490' 300
	planning "$1, one" 'day = 500' 1000
}

# under_inserts LABEL FIRST_DAY: 200 a second, evenly into the partitions from that one on.
under_inserts() {
	local name writers=()
	printf '%s\n' "\\set day random($2, 500)" \
		"INSERT INTO reading VALUES (:day, floor(1000 * random() ^ 2), 'kind 3', random());" >"$SANDBOX/insert.sql"
	for name in stock main; do
		pgbench -h "$SANDBOX/$name" -n -R 200 -T 3600 -f "$SANDBOX/insert.sql" >/dev/null &
		writers+=($!)
	done
	plannings "$1"
	kill "${writers[@]}"
}

pgbench_servers load_readings
sql -o /dev/null -c "SELECT statsx.analyze_full('reading')"
plannings "at rest"
under_inserts "inserts into the last" 500
under_inserts "inserts into all" 1
