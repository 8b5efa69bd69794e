# shellcheck shell=bash
#
# What statsx costs where tables change all the time, with two connections and with fifty.

load_busy_tables() {
	pgbench --initialize --quiet --scale="$(scaled 10)" 2>/dev/null
	sql <<-SQL
		CREATE TABLE ticket AS SELECT g AS id, g % 5000 AS desk, 0 AS state FROM generate_series(1, 50000) g;
		ALTER TABLE ticket ADD PRIMARY KEY (id);
		CREATE INDEX ON ticket (desk);
		VACUUM (ANALYZE) ticket;
	SQL
}
cat >"$SANDBOX/busy.sql" <<-'SQL'
	\set id random(1, 50000)
	UPDATE ticket SET state = (state + 1) % 4 WHERE id = :id;
	SELECT count(*) FROM ticket WHERE desk = :id % 5000 AND state = 1;
SQL
pgbench_servers load_busy_tables
sql -o /dev/null -c "SELECT statsx.analyze_full(relid) FROM pg_stat_user_tables
	WHERE relname ~ '^(pgbench|ticket)'"

# share_in_turns CLUSTER ARGUMENT...: prints its throughput as a percentage of stock's.
#
# The clients of both stay connected and run for a tenth of a second in turn, DURATION seconds
# each.  The machine's speed changes more slowly than that.
share_in_turns() {
	local name turn began order=(stock "$1")
	local -A clients first micros tps
	for name in "${order[@]}"; do
		first[$name]=$(sql -h "$SANDBOX/$name" -c 'SELECT txid_current()')
		pgbench -h "$SANDBOX/$name" -n -c 2 -j 2 -T 3600 "${@:2}" >/dev/null &
		clients[$name]=$!
		kill -STOP $!
	done
	for ((turn = 0; turn < 10 * ${DURATION:-20}; turn++)); do
		for name in "${order[@]}"; do
			began=${EPOCHREALTIME/./}
			kill -CONT "${clients[$name]}"
			sleep 0.1
			kill -STOP "${clients[$name]}"
			micros[$name]=$((${micros[$name]:-0} + ${EPOCHREALTIME/./} - began))
			sleep 0.01
		done
		order=("${order[1]}" "${order[0]}")
	done
	for name in "${order[@]}"; do
		tps[$name]=$(calc "($(sql -h "$SANDBOX/$name" -c 'SELECT txid_current()') - ${first[$name]}) / ${micros[$name]}")
		kill "${clients[$name]}"
		kill -CONT "${clients[$name]}"
	done
	calc "100 * ${tps[$1]} / ${tps[stock]}"
}

# compare LABEL TARGET ARGUMENT...
compare() {
	report "$1: statsx against stock" "$(share_in_turns main "${@:3}")" % "$2"
	report "$1: stock against stock" "$(share_in_turns control "${@:3}")" %
}

compare "50 connections on one changing table" ">= 95" --client=50 --file="$SANDBOX/busy.sql"
DURATION=${DURATION:-10} compare "read-write pgbench" ">= 97"
