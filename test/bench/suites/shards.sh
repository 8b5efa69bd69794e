# shellcheck shell=bash
#
# A table over two postgres_fdw shards: collected by the shards, and read through the wrapper.

sql -c 'CREATE EXTENSION postgres_fdw' -c 'CREATE TABLE sharded (id bigint, customer int,
	product int, quantity int, created timestamp, amount float8, status text, email text)
	PARTITION BY HASH (id)'

for shard in 0 1; do
	bench_cluster "shard$shard"
	cluster_use "shard$shard"
	sql -c 'CREATE EXTENSION statsx'
	mixed_table part "$(scaled 1000000)"
	cluster_use main
	sql <<-SQL
		CREATE SERVER shard$shard FOREIGN DATA WRAPPER postgres_fdw
			OPTIONS (host '$SANDBOX/shard$shard', dbname 'postgres', fetch_size '10000');
		CREATE USER MAPPING FOR CURRENT_USER SERVER shard$shard;
		CREATE FOREIGN TABLE part$shard PARTITION OF sharded
			FOR VALUES WITH (MODULUS 2, REMAINDER $shard) SERVER shard$shard OPTIONS (table_name 'part');
	SQL
done

race 3 summaries "SELECT statsx.analyze_full('sharded')"
for shard in 0 1; do
	cluster_use "shard$shard"
	sql -c 'DROP EXTENSION statsx'
done
cluster_use main
race 3 rows "SELECT statsx.analyze_full('sharded')"

report "collected by the shards" "${MS[summaries]}" ms
report "read through the wrapper" "${MS[rows]}" ms
report "speed-up" "${MS[rows]} / ${MS[summaries]}" x
