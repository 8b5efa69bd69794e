# shellcheck shell=bash
#
# What statsx costs an application that gains nothing from it: the backend's CPU time for the small
# statements of a forum, against a server that does not load statsx.

members=$(scaled 50000) threads=$((4 * $(scaled 50000)))

load_forum() {
	sql <<-SQL
		SET seed = 0.5;
		CREATE FUNCTION pick(n int) RETURNS int RETURN 1 + floor(n * random() ^ 2);
		CREATE TABLE boards AS SELECT g AS id, 'board ' || g AS name FROM generate_series(1, 300) g;
		CREATE TABLE members AS
		SELECT g AS id, 'm' || left(md5(g::text), 12) AS handle, g % 20 = 0 AS banned
		FROM generate_series(1, $members) g;
		CREATE TABLE threads AS
		SELECT g AS id, pick(300) AS board_id, pick($members) AS member_id, md5(g::text) AS title,
		       g % 7 = 0 AS locked, ARRAY[pick($members), pick($members)] AS tags, 0 AS views
		FROM generate_series(1, $threads) g;
		CREATE TABLE posts AS
		SELECT g AS id, pick($threads) AS thread_id, pick($members) AS member_id,
		       repeat(md5(g::text), 2) AS body, timestamp '2025-01-01' + g * interval '1 min' AS posted
		FROM generate_series(1, 2 * $threads) g;
		ALTER TABLE boards ADD PRIMARY KEY (id);
		ALTER TABLE members ADD PRIMARY KEY (id);
		ALTER TABLE threads ADD PRIMARY KEY (id);
		ALTER TABLE posts ADD PRIMARY KEY (id);
		ALTER TABLE posts ALTER id ADD GENERATED ALWAYS AS IDENTITY (START $((2 * threads + 1)));
		CREATE UNIQUE INDEX ON members (handle text_pattern_ops);
		CREATE INDEX ON threads (board_id, id);
		CREATE INDEX ON threads (member_id);
		CREATE INDEX ON threads USING gin (tags);
		CREATE INDEX ON posts (thread_id, posted);
		CREATE INDEX ON posts (member_id);
		VACUUM ANALYZE;
	SQL
}

# Each has one parameter, a number from 1 to that of the members.
# shellcheck disable=SC2016
reads=(
	'SELECT * FROM threads WHERE id = $1'
	"SELECT * FROM members WHERE handle = 'm' || left(md5(\$1::text), 12) AND NOT banned"
	"SELECT id FROM members WHERE handle LIKE 'm' || \$1 || '%' AND NOT banned LIMIT 10"
	'SELECT * FROM posts WHERE thread_id = $1 ORDER BY posted LIMIT 25'
	'SELECT * FROM threads WHERE member_id = $1 AND NOT locked'
	'SELECT * FROM threads WHERE board_id = 1 + $1 % 300 AND NOT locked ORDER BY id DESC LIMIT 20'
	'SELECT id, title FROM threads WHERE tags @> ARRAY[$1]'
	'SELECT thread_id, count(*) FROM posts WHERE thread_id IN ($1, $1 + 1, $1 + 2) GROUP BY 1'
	'SELECT p.body, m.handle FROM posts p JOIN members m ON m.id = p.member_id WHERE thread_id = $1'
	'SELECT t.title, (SELECT max(posted) FROM posts WHERE thread_id = t.id) FROM threads t
	 WHERE member_id = $1'
	'SELECT p.body, t.title, b.name FROM posts p JOIN threads t ON t.id = p.thread_id
	 JOIN boards b ON b.id = t.board_id WHERE p.member_id = $1 ORDER BY posted DESC LIMIT 10'
)
# shellcheck disable=SC2016
writes=(
	"INSERT INTO posts (thread_id, member_id, body, posted) VALUES (\$1, \$1, 'Thanks', now())"
	'UPDATE threads SET views = views + 1 WHERE id = $1'
)

# session plain|prepared TURNS STATEMENT...: prints a script that runs the statements in turn, and
# then the CPU time of all turns but the first twenty.
session() {
	local protocol=$1 turns=$2 statements=("${@:3}") turn n value
	local cpu="split_part(pg_read_file('/proc/self/schedstat'), ' ', 1)::float8"
	echo '\o /dev/null'
	for n in "${!statements[@]}"; do
		echo "PREPARE s$n(int) AS ${statements[n]};"
	done
	for ((turn = -20; turn < turns; turn++)); do
		((turn != 0)) || echo "SELECT $cpu AS before \gset"
		for n in "${!statements[@]}"; do
			value=$((1 + (RANDOM * 32768 + RANDOM) % members))
			[[ $protocol == plain ]] && echo "${statements[n]//\$1/$value};" || echo "EXECUTE s$n($value);"
		done
	done
	echo "SELECT $cpu - :before \g /dev/stdout"
}

# compare LABEL TARGET PROTOCOL STATEMENT...: the servers run at once, and so on the same machine speed.
compare() {
	local round name order=(stock main control) ours=() control=()
	local -A cpu
	RANDOM=1
	for ((round = 0; round < ${PAIRS:-30}; round++)); do
		session "$3" 200 "${@:4}" >"$SANDBOX/session"
		for name in "${order[@]}"; do
			sql -h "$SANDBOX/$name" -f "$SANDBOX/session" >"$SANDBOX/$name.cpu" &
		done
		wait
		for name in "${order[@]}"; do
			cpu[$name]=$(<"$SANDBOX/$name.cpu")
		done
		order=("${order[@]:1}" "${order[0]}")
		ours+=("$(calc "${cpu[main]} / ${cpu[stock]}")")
		control+=("$(calc "${cpu[control]} / ${cpu[stock]}")")
	done
	report "$1: CPU with statsx, to stock's" "$(median "${ours[@]}")" x "<= $2"
	report "$1: stock's, to stock's" "$(median "${control[@]}")" x
}

pgbench_servers load_forum
sql -o /dev/null -c "SELECT statsx.analyze_full(relid) FROM pg_stat_user_tables
	WHERE schemaname = 'public'"
compare reads 1.10 plain "${reads[@]}"
compare "prepared reads" 1.05 prepared "${reads[@]}"
compare "with writes" 1.15 plain "${reads[@]}" "${writes[@]}"
