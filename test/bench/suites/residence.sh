# shellcheck shell=bash
#
# Page costs: a table that is ten times the server's memory must lose nothing against stock.
#
# From 16 on, direct I/O leaves the server only its shared buffers.  Before that, the kernel is
# told to drop the server's files ahead of each statement.

rows=$(scaled 1500000)
settings=("shared_buffers = $(calc "int($rows / 100) + 1024")kB" "jit = off")
(($(sql -c 'SHOW server_version_num') < 160000)) || direct_io="debug_io_direct = data"
cluster_stop main
bench_cluster small "${settings[@]}"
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
	local file
	for file in "$SANDBOX/small/data/base/$(sql -c "SELECT oid FROM pg_database
		WHERE datname = current_database()")"/*; do
		[[ $(stat -c %s "$file") -lt 1000000 ]] ||
			dd of="$file" oflag=nocache conv=notrunc,fdatasync count=0 status=none
	done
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

for branches in 1 5 30 300; do
	query="SELECT sum(amount) FROM account JOIN entry ON account = account.id WHERE branch < $branches"
	ratios=()
	for _ in 1 2 3 4 5; do
		ratios+=("$(calc "$(cold_time on "$query") / $(cold_time off "$query")")")
	done
	report "A join for $branches in 1000 rows: time against stock" "$(median "${ratios[@]}")" x "<= 1.1"
	report "A join for $branches in 1000 rows: scans of it priced as cached" "$(sql -c "
		SELECT count(*) FROM statsx.explain_estimates('$query'), unnest(corrections) AS correction
		WHERE relations::text ~ 'entry' AND correction ~ '^cached data'")" "" "== 0"
done
