# shellcheck shell=bash
#
# Missing and stale statistics: what sampling while planning gains, and what it costs.

# Only the first run of each side sets hint bits and takes a sample.
speed_up() {
	local off='SET statsx.enabled = off' on='SET statsx.enabled = on'
	race 3 - "$off" stock "$2" - "$on" statsx "$2"
	report "$1: stock" "${MS[stock]}" ms
	report "$1: speed-up, planning included" "${MS[stock]} / ${MS[statsx]}" x ">= 20"
}

# planning_cost LABEL QUERY TARGET: in new backends, which have loaded the version before.
# The first of them takes the sample, and the others find it in the shared cache.
planning_cost() {
	local label=$1 explain="EXPLAIN $2" first=() later=()
	local off='SET statsx.enable_extrapolation = off; SET statsx.enable_dynamic_sampling = off'
	for _ in 1 2 3 4 5; do
		race 1 - "$off" - "$explain" plain "$explain" - 'RESET ALL' first "$explain" - "$explain" \
			later "$explain"
		first+=("$(calc "${MS[first]} - ${MS[plain]}")")
		later+=("$(calc "${MS[later]} - ${MS[plain]}")")
	done
	report "$label: planning without samples" "${MS[plain]}" ms
	report "$label: the first plan adds" "${first[0]}" ms "${3:-}"
	report "$label: another backend's first plan adds" "$(median "${first[@]:1}")" ms
	report "$label: later plans add" "$(median "${later[@]}")" ms
}

tenants=$(scaled 300000)
sql -o /dev/null <<-SQL
	CREATE TABLE person AS SELECT g % 20 AS tenant, g AS id FROM generate_series(1, $tenants) g;
	CREATE TABLE remark AS SELECT tenant, id AS person FROM person;
	CREATE TABLE task AS SELECT g AS id, abs(hashint4(g)) % 500 AS owner, 'done' AS state
	    FROM generate_series(1, $(scaled 200000)) g;
	CREATE TABLE inbox AS SELECT g AS id, g AS parent FROM generate_series(1, 20000) g;
	DELETE FROM inbox;
	CREATE INDEX ON person (tenant);
	CREATE INDEX ON remark (tenant);
	CREATE INDEX ON task (state);
	ANALYZE person, remark, task, inbox;
	SELECT statsx.analyze_full(rel) FROM unnest('{person, remark, task, inbox}'::regclass[]) rel;
	INSERT INTO person SELECT 77, $tenants + g FROM generate_series(1, 3000) g;
	INSERT INTO remark SELECT 77, $tenants + g FROM generate_series(1, 3000) g;
	UPDATE task SET state = CASE id % 2 WHEN 0 THEN 'queued' ELSE 'running' END WHERE id % 200 < 4;
	INSERT INTO inbox SELECT g, g / 2 FROM generate_series(1, 3000) g;
SQL
speed_up "new tenant" "SELECT p.id FROM person p
	JOIN remark r ON r.tenant = p.tenant AND r.person = p.id WHERE p.tenant = 77"
speed_up "burst in a queue" "SELECT q.id FROM task q WHERE q.state = 'queued' AND NOT EXISTS
	(SELECT FROM task r WHERE r.state = 'running' AND r.owner = q.owner AND r.id < q.id)"
speed_up "analyzed while empty" "SELECT c.id FROM inbox c JOIN inbox p ON p.id = c.parent"

for rows in "$(scaled 100000)" "$(scaled 5000000)"; do
	query="SELECT * FROM t$rows WHERE status = 'new' AND created > '2020-02-01' AND customer < 100"
	mixed_table "t$rows" "$rows"
	planning_cost "$rows rows, no statistics" "$query" "<= 10"
	sql -o /dev/null <<-SQL
		SELECT statsx.analyze_full('t$rows');
		UPDATE t$rows SET status = 'new', created = created + interval '10 years' WHERE id % 20 = 0;
	SQL
	planning_cost "$rows rows, 5% updated" "$query" "<= 10"
	sql -c "DROP TABLE t$rows"
done

partitions=$(scaled 2000)
sql <<-SQL
	CREATE TABLE visit (day int, page int, kind text) PARTITION BY LIST (day);
	SELECT format('CREATE TABLE visit_%s PARTITION OF visit FOR VALUES IN (%1\$s)', day),
	       format('INSERT INTO visit_%s SELECT %1\$s, g, g %% 5 FROM generate_series(1, 500) g', day)
	FROM generate_series(1, $partitions) AS day \gexec
SQL
query="SELECT * FROM visit WHERE kind = '1' AND page < 100"
planning_cost "$partitions unanalyzed partitions" "$query"
race 9 - 'SET statsx.enabled = off' stock "EXPLAIN $query" - 'RESET ALL' statsx "EXPLAIN $query"
report "$partitions unanalyzed partitions: planning against stock" "${MS[statsx]} / ${MS[stock]}" x
sql -c 'DROP TABLE visit'

loop="DO \$\$ BEGIN FOR i IN 1..$(scaled 500) LOOP
	CREATE TEMP TABLE scratch (id int, kind text);
	INSERT INTO scratch SELECT g, g % 5 FROM generate_series(1, 100) g;
	PERFORM count(*) FROM scratch WHERE kind = '1' AND id > 10;
	DROP TABLE scratch; COMMIT; END LOOP; END \$\$"
race 7 - 'SET statsx.enabled = off' stock "$loop" - 'RESET ALL' statsx "$loop"
report "small temporary tables: stock, for each" "${MS[stock]} / $(scaled 500)" ms
report "small temporary tables: time against stock" "${MS[statsx]} / ${MS[stock]}" x
