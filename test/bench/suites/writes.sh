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

# compare_in_turns LABEL TARGET ARGUMENT...
#
# As pgbench_compare, but each server's clients stay connected and run for a tenth of a second in
# turn, DURATION seconds in all.  The machine's speed changes more slowly than that.
compare_in_turns() {
	local label=$1 target=$2 name turn began order=(stock main control)
	local -A clients first micros tps
	shift 2
	for name in "${order[@]}"; do
		first[$name]=$(sql -h "$SANDBOX/$name" -c 'SELECT txid_current()')
		pgbench -h "$SANDBOX/$name" -n -c 2 -j 2 -T 3600 "$@" >/dev/null &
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
		order=("${order[@]:1}" "${order[0]}")
	done
	for name in "${order[@]}"; do
		tps[$name]=$(calc "($(sql -h "$SANDBOX/$name" -c 'SELECT txid_current()') - ${first[$name]}) * 1e6 / ${micros[$name]}")
		kill "${clients[$name]}"
		kill -CONT "${clients[$name]}"
	done
	report "$label: stock" "${tps[stock]}" tps
	report "$label: statsx against stock" "100 * ${tps[main]} / ${tps[stock]}" % "$target"
	report "$label: stock against stock" "100 * ${tps[control]} / ${tps[stock]}" %
}

compare_in_turns "read-write pgbench" ">= 97"
compare_in_turns "50 connections on one changing table" ">= 95" --client=50 --file="$SANDBOX/busy.sql"
