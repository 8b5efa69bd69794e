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
pgbench_compare "read-write pgbench" ">= 97"
PAIRS=${PAIRS:-9} DURATION=${DURATION:-5} pgbench_compare "50 connections on one changing table" ">= 95" \
	--client=50 --file="$SANDBOX/busy.sql"
