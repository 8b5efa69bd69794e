# shellcheck shell=bash
#
# An application that prepares its statements over the wire, directly and through PgBouncer in
# transaction mode.  One connection serves every clinic in turn, under row-level security.

need_packages pgbouncer

sql <<-SQL
	SET seed = 0.3;
	CREATE TABLE clinics AS SELECT g AS id, 'clinic-' || g AS slug FROM generate_series(1, 1000) g;
	CREATE TABLE patients AS
	SELECT g AS id, CASE WHEN random() < 0.4 THEN 1 ELSE 2 + g % 999 END AS clinic_id,
	       random() < 0.1 AS insured, md5(g::text) AS name
	FROM generate_series(1, $(scaled 100000)) g;
	CREATE TABLE visits AS
	SELECT row_number() OVER () AS id, *
	FROM (SELECT clinic_id, id AS patient_id, (2 + 4 * random())::int AS room,
	             date '2020-01-01' + (2000 * random())::int AS day
	      FROM patients, generate_series(1, 5) ORDER BY day) v;
	ALTER TABLE clinics ADD PRIMARY KEY (id), ADD UNIQUE (slug);
	ALTER TABLE patients ADD PRIMARY KEY (id), ENABLE ROW LEVEL SECURITY;
	ALTER TABLE visits ADD PRIMARY KEY (id), ENABLE ROW LEVEL SECURITY;
	CREATE INDEX ON patients (clinic_id);
	CREATE INDEX ON visits (clinic_id);
	CREATE INDEX ON visits (patient_id);
	CREATE INDEX ON visits (day);
	CREATE POLICY own ON patients USING (clinic_id = current_setting('app.clinic')::int);
	CREATE POLICY own ON visits USING (clinic_id = current_setting('app.clinic')::int);
	CREATE ROLE with_statsx LOGIN;
	CREATE ROLE with_stock LOGIN;
	ALTER ROLE with_stock SET statsx.enabled = off;
	GRANT SELECT ON clinics, patients, visits TO with_statsx, with_stock;
	VACUUM ANALYZE clinics, patients, visits;
	SELECT statsx.analyze_full(t) FROM unnest('{clinics, patients, visits}'::regclass[]) t \g /dev/null
SQL

# The first transactions are small clinics', and then every tenth is the large one's.
cat >"$SANDBOX/clinic.sql" <<-'SQL'
	\set turn :turn + 1
	\set clinic CASE WHEN :turn % 10 = 0 THEN 1 ELSE random(2, 1000) END
	BEGIN;
	SELECT set_config('app.clinic', CAST(:clinic AS text), true);
	SELECT id FROM visits ORDER BY day DESC LIMIT 20;
	SELECT id FROM visits WHERE clinic_id = :clinic AND room = 3 ORDER BY id LIMIT 20;
	SELECT v.id, p.name FROM visits v JOIN patients p ON p.id = v.patient_id
	WHERE p.insured ORDER BY v.day DESC LIMIT 20;
	SELECT max(v.day) FROM visits v JOIN clinics c ON c.id = v.clinic_id
	WHERE c.slug = 'clinic-' || :clinic AND v.room = 4;
	COMMIT;
SQL

# clinic_ms HOST ROLE PROTOCOL: the mean time of a transaction.
clinic_ms() {
	pgbench -h "$1" -U "$2" -M "$3" -n -t 300 -D turn=0 --random-seed=1 -f "$SANDBOX/clinic.sql" |
		awk '/^latency average/ { print $4 }'
}

# Before 1.21, PgBouncer does not track prepared statements.  They work all the same for a single
# client on a new server connection, so each run has a PgBouncer of its own.
pooled_clinic_ms() {
	local home=$SANDBOX/pooler-$1-$2 pooler
	owned_folder "$home"
	echo "\"$1\" \"\"" >"$home/users"
	cat >"$home/pgbouncer.ini" <<-INI
		[databases]
		postgres = host=$PGHOST port=$PGPORT
		[pgbouncer]
		unix_socket_dir = $home
		listen_port = $PGPORT
		auth_type = trust
		auth_file = $home/users
		pool_mode = transaction
		default_pool_size = 1
		pidfile = $home/pid
		logfile = $home/log
	INI
	as_owner env PATH="$PATH:/usr/sbin" pgbouncer -q -d "$home/pgbouncer.ini"
	for _ in {1..100}; do
		[[ -s $home/pid ]] && pg_isready -q -h "$home" -U "$1" && break
		sleep 0.1
	done
	pooler=$(<"$home/pid")
	clinic_ms "$home" "$@" || true
	kill "$pooler"
}

# compare_protocols LABEL COMMAND...
# Stock is not run prepared: with the plans that it caches, a run takes many minutes.
compare_protocols() {
	local ad_hoc stock statsx
	ad_hoc=$("${@:2}" with_statsx simple)
	stock=$("${@:2}" with_stock simple)
	statsx=$("${@:2}" with_statsx prepared)
	report "$1: statsx, not prepared" "$ad_hoc" ms
	report "$1: stock, not prepared" "$stock" ms
	report "$1: statsx, prepared" "$statsx" ms
	report "$1: statsx, prepared against not prepared" "$statsx / $ad_hoc" x "<= 1.2"
}

compare_protocols "libpq" clinic_ms "$PGHOST"
compare_protocols "PgBouncer" pooled_clinic_ms
