# shellcheck shell=bash
#
# Page costs: a table that is ten times the server's memory must lose nothing against stock.
#
# From 16 on, direct I/O leaves the server only its shared buffers.  Before that, the kernel is
# told to drop the server's files ahead of each statement.

rows=$(scaled 1500000)
(($(sql -c 'SHOW server_version_num') < 160000)) || direct_io="debug_io_direct = data"
cluster_stop main
bench_cluster small "shared_buffers = $(calc "int($rows / 100) + 1024")kB"
load_helpers
sql <<-SQL
	CREATE TABLE account AS SELECT g AS id, g % 1000 AS branch FROM generate_series(1, 20000) g;
	CREATE TABLE entry AS
	    SELECT g AS id, 1 + abs(hashint4(g)) % 20000 AS account, g % 97 AS amount, repeat('x', 60) AS note
	    FROM generate_series(1, $rows) g;
	ALTER TABLE account ADD PRIMARY KEY (id);
	CREATE INDEX ON entry (account);
	VACUUM (FREEZE, ANALYZE);
SQL
cluster_stop small
echo "${direct_io:-}" >>"$SANDBOX/small/data/postgresql.conf"
cluster_start small
report "The table, in times the server's memory" "$(sql -c "SELECT pg_total_relation_size('entry')
	/ pg_size_bytes(current_setting('shared_buffers'))::float8")" x

# Only pages that have been written out can be dropped.
drop_files() {
	find "$SANDBOX/small/data/base" -type f -size +1000k \
		-exec dd of={} oflag=nocache conv=notrunc,fdatasync count=0 status=none \;
}

# cold_time ENABLED QUERY
cold_time() {
	drop_files
	race 1 - "SET statsx.enabled = $1" - "EXPLAIN $2" run "$2"
	echo "${MS[run]}"
}

# The second collection finds what the first has read, as a nightly one would.
drop_files
sql -o /dev/null -c "SELECT statsx.analyze_full('account'), statsx.analyze_full('entry')" \
	-c "SELECT statsx.analyze_full('entry')"

# pages_read ENABLED QUERY: those that were not in shared buffers, which start empty.
pages_read() {
	cluster_stop small
	cluster_start small
	sql -c "SET statsx.enabled = $1" \
		-c "SELECT top_node('$2', 'ANALYZE, TIMING OFF, BUFFERS,') -> 'Shared Read Blocks'"
}

for branches in 1 5 100; do
	label="A join for $branches in 1000 rows"
	query="SELECT sum(amount) FROM account JOIN entry ON account = account.id WHERE branch < $branches"
	report "$label: scans of it priced as cached" "$(sql -c "
		SELECT count(*) FROM statsx.explain_estimates('$query'), unnest(corrections) AS correction
		WHERE relations::text ~ 'entry' AND correction ~ '^cached data'")" "" "== 0"
	report "$label: pages read against stock" "$(pages_read on "$query") / $(pages_read off "$query")" x "<= 1.05"
	ratios=()
	for ((round = 0; round < ${ROUNDS:-5}; round++)); do
		ratios+=("$(calc "$(cold_time on "$query") / $(cold_time off "$query")")")
	done
	report "$label: time against stock" "$(median "${ratios[@]}")" x "<= 1.1"
done
