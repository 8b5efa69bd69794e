\echo '== Statistics that keep themselves healthy'
\echo 'Autovacuum never analyzes a partitioned table.  Here one is loaded, and nobody asks for anything.'
\echo
SET statsx.auto_collect = on;
CREATE TABLE archive (LIKE orders) PARTITION BY HASH (id);
CREATE TABLE archive_0 PARTITION OF archive FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE archive_1 PARTITION OF archive FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO archive SELECT * FROM orders;
CALL wait_for_tasks();

SELECT tablename, type, cause, status, rows_scanned
FROM statsx.analyze_status WHERE tablename LIKE 'archive%' ORDER BY id;

SET statsx.auto_collect = off;
SELECT * FROM compare('customers in the archive', $$SELECT DISTINCT customer_id FROM archive$$);

\echo 'Health falls as rows change.  Below 0.8, a table is collected again.'
DELETE FROM archive_0 WHERE id % 10 = 0;
SELECT tablename, round(health::numeric, 2) AS health, row_count, modified_rows
FROM statsx.stats_meta WHERE tablename LIKE 'archive%' ORDER BY 1;
