# shellcheck shell=bash
#
# What the benchmarks share: clusters sized for measuring, timing, and the report's lines.
# Every figure is a ratio to a peer that was measured in the same run.

# shellcheck source=test/harness/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../harness/lib.sh"

export LC_NUMERIC=C
SCALE=${SCALE:-1}

# Prints the value of an arithmetic expression.
calc() {
	awk "BEGIN { printf \"%.10g\\n\", $1 }"
}

# Prints a row count multiplied by SCALE.
scaled() {
	calc "int($1 * $SCALE + 0.999)"
}

median() {
	printf '%s\n' "$@" | sort -g |
		awk '{ value[NR] = $1 } END { print (value[int((NR + 1) / 2)] + value[int(NR / 2) + 1]) / 2 }'
}

heading() {
	printf '\n== %s\n' "$*"
}

# report LABEL EXPRESSION UNIT [TARGET]: one line of results; a target reads like "<= 3".
report() {
	local value verdict=
	value=$(calc "$2")
	if [[ -n ${4:-} ]]; then
		verdict="target $4: met"
		(($(calc "($value $4)"))) || verdict="target $4: MISSED"
	fi
	printf '%-66s %10.2f %-4s %s\n' "$1" "$value" "$3" "$verdict"
}

# bench_cluster NAME [SETTING...]: starts a cluster in which the data stays cached.
bench_cluster() {
	cluster_create "$1" "shared_buffers = 2GB" "max_wal_size = 8GB" "checkpoint_timeout = 1h" \
		"wal_level = minimal" "max_wal_senders = 0" "${@:2}"
	cluster_start "$1"
}

# race ROUNDS LABEL SQL [LABEL SQL]...
#
# Runs the statements in turn, ROUNDS times in one session, and leaves the median milliseconds
# of each in MS[LABEL].  Those labelled "-" prepare for the next one and are not timed.
declare -A MS
race() {
	local rounds=$1 round i label ms arguments=() entries=("${@:2}")
	local -A times=()
	for ((round = 0; round < rounds; round++)); do
		for ((i = 0; i < ${#entries[@]}; i += 2)); do
			arguments+=(-c "\\echo ${entries[i]}" -c "${entries[i + 1]}")
		done
	done
	LC_ALL=C sql -o /dev/null -c '\timing on' "${arguments[@]}" >"$SANDBOX/race"
	while read -r label && read -r _ ms _; do
		times[$label]+=" $ms"
	done <"$SANDBOX/race"
	for label in "${!times[@]}"; do
		# shellcheck disable=SC2034,SC2086 # the suites read MS; the times are a list
		MS[$label]=$(median ${times[$label]})
	done
}

# Prints by how many MB a new backend's address space grows at its peak while it runs the SQL.
peak_memory() {
	local status="pg_read_file('/proc/self/status')"
	sql <<-SQL
		SELECT substring($status FROM 'VmSize:\s*(\d+)') AS before \gset
		$1 \g /dev/null
		SELECT (substring($status FROM 'VmPeak:\s*(\d+)')::float8 - :before) / 1024;
	SQL
}

# pgbench_servers COMMAND...: starts two clusters without statsx, "stock" and "control", and
# runs the command that loads the data on each of them and on "main", which stays current
# and gets automatic correction, as by default.
pgbench_servers() {
	local name
	for name in stock control main; do
		[[ -d $SANDBOX/$name ]] || bench_cluster "$name" "shared_preload_libraries = ''"
		cluster_use "$name"
		"$@"
		sql -c CHECKPOINT
	done
	sql -o /dev/null -c 'ALTER SYSTEM SET statsx.auto_correct = on' -c 'SELECT pg_reload_conf()'
}

# pgbench_tps CLUSTER ARGUMENT...
pgbench_tps() {
	pgbench -h "$SANDBOX/$1" -n -c 2 -j 2 -T "${DURATION:-2}" "${@:2}" | awk '/^tps = / { print $3 }'
}

# pgbench_compare LABEL TARGET ARGUMENT...
#
# Reports statsx's throughput as a percentage of stock's, the median of PAIRS interleaved
# pairs, beside the same figure for a second stock server, which shows the noise.
pgbench_compare() {
	local label=$1 target=$2 round name order=(stock main control) ours=() control=() stock=()
	local -A tps
	shift 2
	for name in "${order[@]}"; do
		DURATION=1 pgbench_tps "$name" "$@" >/dev/null
	done
	for ((round = 0; round < ${PAIRS:-30}; round++)); do
		for name in "${order[@]}"; do
			tps[$name]=$(pgbench_tps "$name" "$@")
		done
		order=("${order[@]:1}" "${order[0]}")
		stock+=("${tps[stock]}")
		ours+=("$(calc "100 * ${tps[main]} / ${tps[stock]}")")
		control+=("$(calc "100 * ${tps[control]} / ${tps[stock]}")")
	done
	report "$label: stock" "$(median "${stock[@]}")" tps
	report "$label: statsx against stock" "$(median "${ours[@]}")" % "$target"
	report "$label: stock against stock" "$(median "${control[@]}")" %
}

# mixed_table NAME ROWS: eight columns, unique, skewed and few-valued, frozen and cached.
mixed_table() {
	sql <<-SQL
		SET seed = 0.5;
		CREATE TABLE $1 AS
		SELECT g::bigint AS id,
		       floor(1000000 * random() ^ 4)::int AS customer,
		       floor(50000 * random())::int AS product,
		       floor(20 * random() ^ 2)::int AS quantity,
		       timestamp '2020-01-01' + (g + random()) * interval '10 s' AS created,
		       round(100000 * random() ^ 2) / 100 AS amount,
		       (ARRAY['delivered', 'shipped', 'paid', 'new', 'returned'])[1 + floor(5 * random() ^ 3)] AS status,
		       'user' || floor(5000000 * random() ^ 2) || '@example.com' AS email
		FROM generate_series(1, $2) AS g;
		VACUUM (FREEZE) $1;
		SET client_min_messages = warning;
		CREATE EXTENSION IF NOT EXISTS pg_prewarm;
		SELECT pg_prewarm('$1') \g /dev/null
		CHECKPOINT;
	SQL
}
