# shellcheck shell=bash
#
# The shared cache: thousands of tables in use, and the memory of a long session.

tables=$(scaled 5000)
statements=$(scaled 1000000)
sql -o /dev/null <<-SQL
	SELECT format('CREATE TABLE t%s AS SELECT g AS id, g %% 3 AS a, g %% 7 AS b FROM generate_series(1, 30) g', i),
	       format('SELECT statsx.analyze_full(%L)', 't' || i)
	FROM generate_series(1, $tables) AS i \gexec
	CREATE PROCEDURE read_all() LANGUAGE plpgsql AS \$\$ BEGIN
	    FOR i IN 1..$tables LOOP
	        EXECUTE format('SELECT * FROM t%s WHERE a = 1 AND b < 5', i);
	        COMMIT;
	    END LOOP;
	END \$\$;
	CALL read_all();
SQL
race 3 - 'SET statsx.enabled = off' stock 'CALL read_all()' - 'RESET ALL' statsx 'CALL read_all()'
report "$tables small tables in turn: time against stock" "${MS[statsx]} / ${MS[stock]}" x
report "$tables small tables: shared cache in use" \
	"$(sql -c 'SELECT used_bytes FROM statsx.shared_cache') / 2^20" MB "<= 128"

# A backend keeps the memory that taking its largest sample needed, so start with many changes.
sql -o /dev/null <<-'SQL'
	CREATE TABLE desk AS SELECT g AS id, g % 50 AS floor FROM generate_series(0, 9999) g;
	CREATE TABLE ticket AS SELECT g AS id, g % 10000 AS desk, 0 AS state FROM generate_series(0, 49999) g;
	ALTER TABLE desk ADD PRIMARY KEY (id);
	ALTER TABLE ticket ADD PRIMARY KEY (id);
	CREATE INDEX ON ticket (desk);
	ANALYZE desk, ticket;
	SELECT statsx.analyze_full('desk'), statsx.analyze_full('ticket');
	UPDATE ticket SET state = 1 WHERE id % 10 > 0;
	CREATE PROCEDURE work(statements int) LANGUAGE plpgsql AS $$ BEGIN
	    FOR i IN 1..statements / 4 LOOP
	        UPDATE ticket SET state = (state + 1) % 4 WHERE id = i % 50000;
	        PERFORM FROM ticket WHERE desk = i % 10000 AND state = 1;
	        EXECUTE format('SELECT count(*) FROM ticket WHERE desk = %s AND state = 1', i % 10000);
	        EXECUTE format('SELECT FROM ticket t JOIN desk d ON d.id = t.desk WHERE t.id = %s', i % 50000);
	        COMMIT;
	    END LOOP;
	END $$;
SQL
private="substring(pg_read_file('/proc/self/status') FROM 'RssAnon:\s*(\d+)')::float8 / 1024"
growth=$(
	sql <<-SQL
		CALL work($statements / 10);
		SELECT $private AS before \gset
		CALL work($statements);
		SELECT $private - :before;
	SQL
)
report "growth of a session over $statements statements" "$growth" MB "<= 1"
