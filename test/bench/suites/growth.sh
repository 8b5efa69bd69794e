# shellcheck shell=bash
#
# How collections and DDL grow with a table's columns, the width of its values, and other jobs.

sql -c 'ALTER DATABASE postgres SET max_parallel_maintenance_workers = 0'

sql <<-SQL
	SELECT format('CREATE TABLE wide_%s AS SELECT %s FROM generate_series(1, $(scaled 10000)) g',
	              n, string_agg(format('g * %s %% 1009 AS c%1\$s', i), ','))
	FROM unnest('{150,1500}'::int[]) n, generate_series(1, n) i GROUP BY n \gexec
SQL
race 3 few "SELECT statsx.analyze_full('wide_150')" many "SELECT statsx.analyze_full('wide_1500')"
report "150 columns" "${MS[few]}" ms
report "1,500 columns" "${MS[many]}" ms
report "ten times the columns: time" "${MS[many]} / ${MS[few]}" x "<= 12"

sql <<-SQL
	CREATE TABLE huge (plain text, document jsonb);
	ALTER TABLE huge ALTER plain SET STORAGE EXTERNAL;
	INSERT INTO huge SELECT v, to_jsonb(v) FROM generate_series(1, 5) g, repeat(md5(g::text), 655360) v;
SQL
report "20 MB values: peak memory, to maintenance_work_mem" \
	"$(peak_memory "SELECT statsx.analyze_full('huge')") / 64" x "<= 1"

# create_jobs FIRST LAST: the SQL that gives each of those tables a job.
create_jobs() {
	echo "SELECT count(statsx.create_analyze_job(('t' || i)::regclass)) FROM generate_series($1, $2) i"
}

tenth=$(scaled 500)
sql <<-SQL
	SELECT format('CREATE TABLE t%s (a int)', i) FROM generate_series(1, 10 * $tenth) i \gexec
	CREATE PROCEDURE ddl() LANGUAGE plpgsql AS \$\$ BEGIN FOR i IN 1..500 LOOP
	    CREATE TABLE other (a int); ALTER TABLE other RENAME a TO b; DROP TABLE other; COMMIT;
	END LOOP; END \$\$;
SQL
race 3 alone 'CALL ddl()'
race 1 first "$(create_jobs 1 "$tenth")"
for ((i = 1; i < 10; i++)); do
	race 1 last "$(create_jobs $((i * tenth + 1)) $(((i + 1) * tenth)))"
done
race 3 beside 'CALL ddl()'
report "DDL beside $((10 * tenth)) jobs, to none" "${MS[beside]} / ${MS[alone]}" x "<= 1.2"
report "creating the last tenth of those jobs, to the first" "${MS[last]} / ${MS[first]}" x "<= 1.5"
