# shellcheck shell=bash
#
# A full collection of 10 million cached rows against its peers, and how it grows with the table.

# full TABLE WORKERS: the SQL of a full collection with that many workers beside the leader.
full() {
	echo "SET max_parallel_maintenance_workers = $2; SELECT statsx.analyze_full('$1', force => true)"
}

mixed_table mixed "$(scaled 10000000)"
mixed_table tenth "$(scaled 1000000)"
sql -c 'CREATE EXTENSION hll' -c 'ALTER DATABASE postgres SET max_parallel_workers_per_gather = 0'

# 2^14 registers give hll about the accuracy of statsx's own sketch.
sketches="SELECT hll_add_agg(hll_hash_bigint(id), 14), hll_add_agg(hll_hash_integer(customer), 14),
	hll_add_agg(hll_hash_integer(product), 14), hll_add_agg(hll_hash_integer(quantity), 14),
	hll_add_agg(hll_hash_any(created), 14), hll_add_agg(hll_hash_any(amount), 14),
	hll_add_agg(hll_hash_text(status), 14), hll_add_agg(hll_hash_text(email), 14) FROM mixed"

race 5 count 'SELECT count(*) FROM mixed' one "$(full mixed 0)" two "$(full mixed 1)" \
	tenth "$(full tenth 0)" hll "$sketches"
# Without a version, ANALYZE does only its own work.
race 3 - "SELECT statsx.drop_stats('mixed')" \
	analyze 'SET LOCAL default_statistics_target = 10000; ANALYZE mixed' - "$(full mixed 0)"

report "serial count(*)" "${MS[count]}" ms
report "full collection, one process" "${MS[one]}" ms
report "full collection, two processes" "${MS[two]}" ms
report "postgresql-hll aggregates" "${MS[hll]}" ms
report "ANALYZE at target 10000" "${MS[analyze]}" ms
report "one process against count(*)" "${MS[one]} / ${MS[count]}" x "<= 2"
report "two processes against count(*)" "${MS[two]} / ${MS[count]}" x "<= 1.2"
report "speed-up of one process over postgresql-hll" "${MS[hll]} / ${MS[one]}" x ">= 2"
report "speed-up of one process over ANALYZE at target 10000" "${MS[analyze]} / ${MS[one]}" x ">= 10"

small=$(peak_memory "$(full tenth 0)")
large=$(peak_memory "$(full mixed 0)")
report "ten times the rows: time" "${MS[one]} / ${MS[tenth]}" x "<= 11"
report "peak memory on a tenth of the rows" "$small" MB
report "peak memory on all rows" "$large" MB
report "ten times the rows: memory" "$large / $small" x "<= 1.1"
