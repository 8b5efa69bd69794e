# shellcheck shell=bash
#
# The planning time of joins of twelve filtered tables against stock's, in three shapes: a star
# around one fact table, a chain, and all tables on one key.

rows=$(scaled 200000)
columns='' star='' chain='' one_key=''
for n in $(seq 1 11); do
	sql -o /dev/null <<-SQL
		CREATE TABLE t$n AS
		SELECT i AS id, 1 + (hashint4(i + $n) & 2147483647) % $((rows / 20 + 1)) AS next_id,
		       i % 10 AS a, i % 20 AS b
		FROM generate_series(1, $((rows / 20 + 1))) i;
		ALTER TABLE t$n ADD PRIMARY KEY (id);
	SQL
	columns+=", 1 + ($((rows / 20)) * random() ^ 3)::int AS k$n"
	filter="t$n.a < 8 AND t$n.b < 15"
	previous=$([[ $n == 1 ]] && echo f.k1 || echo "t$((n - 1)).next_id")
	star+=" JOIN t$n ON t$n.id = f.k$n AND $filter"
	chain+=" JOIN t$n ON t$n.id = $previous AND $filter"
	one_key+=" JOIN t$n ON t$n.id = f.k1 AND $filter"
done
sql -o /dev/null <<-SQL
	SELECT setseed(0.5);
	CREATE TABLE f AS SELECT i AS id $columns FROM generate_series(1, $rows) i;
	ANALYZE;
	SELECT statsx.analyze_full(relid) FROM pg_stat_user_tables WHERE schemaname = 'public';
SQL

# With the default limit the planner searches eight tables at a time; with twelve, GEQO does.
for limit in 8 12; do
	for shape in star chain one_key; do
		explain="EXPLAIN SELECT f.id FROM f ${!shape}"
		race 7 - "SET join_collapse_limit = $limit; SET statsx.enabled = off" stock "$explain" \
			- "SET statsx.enabled = on" statsx "$explain"
		report "planning 12 tables, ${shape/_/ }, join_collapse_limit $limit (stock ${MS[stock]} ms)" \
			"${MS[statsx]} / ${MS[stock]}" x "<= 4"
	done
done
