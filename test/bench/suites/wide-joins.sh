# shellcheck shell=bash
#
# The planning time of joins of twelve and of thirty filtered tables against stock's, in three
# shapes: a star around one fact table, a chain, and all tables on one key.

rows=$(scaled 200000)
declare -A joins
columns='' star='' chain='' one_key=''
for n in $(seq 1 29); do
	sql -o /dev/null <<-SQL
		CREATE TABLE t$n AS
		SELECT i AS id, 1 + (hashint4(i + $n) & 2147483647) % $((rows / 20 + 1)) AS next_id,
		       i % 10 AS a, i % 20 AS b
		FROM generate_series(1, $((rows / 20 + 1))) i;
		ALTER TABLE t$n ADD PRIMARY KEY (id);
	SQL
	columns+=", 1 + ($((rows / 20)) * random() ^ 3)::int AS k$n"
	filter="t$n.a < 9 AND t$n.b < 19"
	previous=$([[ $n == 1 ]] && echo f.k1 || echo "t$((n - 1)).next_id")
	star+=" JOIN t$n ON t$n.id = f.k$n AND $filter"
	chain+=" JOIN t$n ON t$n.id = $previous AND $filter"
	one_key+=" JOIN t$n ON t$n.id = f.k1 AND $filter"
	joins+=([star $((n + 1))]=$star [chain $((n + 1))]=$chain [one key $((n + 1))]=$one_key)
done
sql -o /dev/null <<-SQL
	SELECT setseed(0.5);
	CREATE TABLE f AS SELECT i AS id $columns FROM generate_series(1, $rows) i;
	ANALYZE;
	SELECT statsx.analyze_full(relid) FROM pg_stat_user_tables WHERE schemaname = 'public';
SQL

# planning LABEL QUERY: it may take 1.5 times stock's time, or add 2% to the query's own.
planning() {
	race 15 - "SET statsx.enabled = off" stock "EXPLAIN $2" - "SET statsx.enabled = on" statsx "EXPLAIN $2"
	race 3 run "$2"
	report "$1 (stock ${MS[stock]} ms, run ${MS[run]} ms)" "${MS[statsx]} / ${MS[stock]}" x \
		"<= $(calc "(${MS[run]} > 25 * ${MS[stock]}) ? 1 + int(2 * ${MS[run]} / ${MS[stock]}) / 100 : 1.5")"
}

# With the default limit the planner searches eight tables at a time; with thirty, GEQO does.
for limit in 8 30; do
	export PGOPTIONS="-c join_collapse_limit=$limit -c jit=off -c max_parallel_workers_per_gather=0"
	for shape in {star,chain,"one key"}\ {12,30}; do
		planning "$shape, collapse limit $limit" "SELECT count(*) FROM f ${joins[$shape]}"
	done
done
explain="EXPLAIN SELECT count(*) FROM f ${joins[star 30]}"
report "memory for star 30: stock" "$(PGOPTIONS+=' -c statsx.enabled=off' peak_memory "$explain")" MB
report "memory for star 30: statsx" "$(peak_memory "$explain")" MB
planning "GROUP BY of three columns" "SELECT count(*) FROM f WHERE k4 < 100 GROUP BY k1, k2, k3"
