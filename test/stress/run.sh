#!/usr/bin/env bash
#
# Usage: run.sh [concurrent | limits]...
#
# "concurrent" runs readers, writers, DDL, collections, canary changes and kills at once, for
# DURATION seconds.  Many statements are refused, rightly.  What must not happen is a crash, a
# deadlock, an internal error, a wrong result, a task that never ends, or growing memory.
# "limits" runs limits.sql, in which nothing may fail.
# The server's log is left in build/stress.

# shellcheck source=test/harness/lib.sh
source "$(dirname "$0")/../harness/lib.sh"

ACTORS=(reader reader writer ddl collector collector operator)
DURATION=${DURATION:-120}
# What a process may grow by in the second half of the run, when its caches have long been full.
GROWTH_LIMIT_KB=4096
# Makes glibc give freed blocks back.  It would keep megabytes of them, which looks like a leak.
export MALLOC_MMAP_THRESHOLD_=16384

# act ACTOR NUMBER: one session, which runs random statements until the file "stop" appears.
act() {
	{
		echo "SET seed = 0.${SEED:-1}$2; SET client_min_messages = error;"
		echo "PREPARE lookup(int) AS SELECT count(*) FROM tree WHERE b = \$1 AND a > \$1;"
		yes "SELECT (pg_stat_file('$SANDBOX/stop', true)).size IS NOT NULL AS stopped \\gset
			\\if :stopped
				\\quit
			\\endif
			SELECT next_statement('$1') FROM pg_sleep(pause('$1')) \\gexec
			\\if :ERROR
				ROLLBACK;
			\\endif" || true
	} | PGAPPNAME=$1 psql -Xq -o /dev/null 2>/dev/null
}

# Prints "second name kB" for every process that lasts: its private memory, once a second.
watch_memory() {
	local pid name
	for ((SECONDS = 0; SECONDS < DURATION; )); do
		sleep 1
		sql -F ' ' -c "SELECT pid, replace(coalesce(nullif(application_name, ''), backend_type), ' ', '-')
			FROM pg_stat_activity WHERE application_name IN (SELECT actor FROM statements)
			AND backend_type = 'client backend' OR backend_type LIKE 'statsx%' AND datid IS NULL" |
			while read -r pid name; do
				awk -v prefix="$SECONDS $name/$pid" '/^RssAnon/ { print prefix, $2 }' "/proc/$pid/status"
			done || return
	done
}

# Compares each process's least memory in the second quarter of the run and in the last.
judge_memory() {
	awk -v duration="$DURATION" -v limit="$GROWTH_LIMIT_KB" '
		function lower(least) { if (!($2 in least) || $3 < least[$2]) least[$2] = $3 }
		$1 >= duration / 4 && $1 < duration / 2 { lower(early) }
		$1 >= duration * 3 / 4 { lower(late) }
		END {
			for (name in early) {
				printf "%-28s %7d kB, later %7d kB\n", name, early[name], late[name]
				grown += late[name] - early[name] > limit
			}
			exit grown > 0
		}' "$SANDBOX/memory"
}

stress_concurrent() {
	local i pids=() log=$SANDBOX/concurrent/log status=0
	cluster_create concurrent "log_line_prefix = '%m %p %e %a '" "statsx.auto_collect = on" \
		"statsx.check_interval = 1s" "statsx.min_collect_interval = 0" "statsx.first_canary_window = 1s" \
		"statsx.canary_fraction = 0.5" "statsx.feedback_rate = 0.5" "statsx.cache_size = 1MB" \
		"statsx.shared_cache_size = 1MB" "statsx.history_versions = 3" "autovacuum = on" "autovacuum_naptime = 2s" \
		"min_parallel_table_scan_size = 256kB" "statement_timeout = 60s" "jit = off" \
		"temp_buffers = 800kB" # allocated bit by bit, which would look like a leak
	cluster_start concurrent
	load_helpers
	# Were a table collected while still empty, the operator might import that and lock it in.
	sql --single-transaction -f test/stress/workload.sql

	for i in "${!ACTORS[@]}"; do
		act "${ACTORS[i]}" "$i" &
		pids+=($!)
	done
	watch_memory >"$SANDBOX/memory" || status=1
	touch "$SANDBOX/stop"
	check_log "$log" >/dev/null || return
	for i in "${!ACTORS[@]}"; do
		wait "${pids[i]}" || { echo "The ${ACTORS[i]} lost its connection." && status=1; }
	done
	sql -o /dev/null -c 'ALTER SYSTEM SET statsx.auto_collect = off' -c 'SELECT pg_reload_conf()' \
		-c 'SELECT statsx.drop_analyze_job(id) FROM statsx.analyze_jobs' -c 'CALL wait_for_tasks()' || status=1
	psql -X -P footer=off -c 'SELECT cause, status, count(*) AS tasks FROM statsx.analyze_status GROUP BY 1, 2 ORDER BY 1, 2'

	echo "Errors, by SQLSTATE and message:"
	sed -nE 's/^(\S+ ){4}(.{5}) .*(ERROR|FATAL): +/\2 /p' "$log" | sed -E 's/"[^"]*"/"_"/g; s/ [0-9]+/ _/g' |
		sort | uniq -c | sort -rn
	judge_memory || { echo "Memory has grown." && status=1; }
	# Deadlocks, internal errors, wrong results, misspelt statements and timeouts.
	! grep -E -m 10 -A 6 ' (40P01|XX...|P0004|42601|42883|42P01) .*ERROR:|statement timeout' "$log" || status=1
	return $status
}

stress_limits() {
	cluster_create limits "statement_timeout = ${TIMEOUT:-10min}"
	cluster_start limits
	psql -Xq -o /dev/null -f test/stress/limits.sql && ! grep -q ERROR: "$SANDBOX/limits/log"
}

(($#)) || set -- concurrent limits
need_packages
sandbox_with_statsx
mkdir -p build/stress

failed=()
for name; do
	echo "== $name"
	status=0
	"stress_$name" || status=1
	check_log "$SANDBOX/$name/log" && ((status == 0)) || failed+=("$name")
	cp "$SANDBOX/$name/log" "build/stress/$name.log"
	cluster_stop "$name" || true
done
((${#failed[@]} == 0)) || die "failed: ${failed[*]}"
echo "The stress test passed."
