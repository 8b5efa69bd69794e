-- The statistics and settings that before.sql left, and the estimates that follow from them.
SELECT tablename, version, state, type, row_count FROM statsx.versions ORDER BY 1, 2;
SELECT tablename, attname, row_count, ndv, null_count, min, max FROM statsx.column_statistics ORDER BY 1, 2;
SELECT tablename, attname, buckets, mcv FROM statsx.histogram_statistics ORDER BY 1, 2;
SELECT tablename, columns, ndv, mcv FROM statsx.group_statistics ORDER BY 1, 2;
SELECT tablename, locked, canary_window FROM statsx.stats_meta ORDER BY 1;
SELECT id, tablename, columns, type FROM statsx.analyze_jobs ORDER BY 1;
SELECT tablename, count(*) FROM statsx.analyze_status WHERE job_id IS NULL GROUP BY 1 ORDER BY 1;
SELECT * FROM own_report;
-- No group has these columns, so this needs the row sample.
SELECT estimate($$SELECT FROM addresses WHERE zip % 10 = 3 AND id % 10 = 3$$),
       estimate($$SELECT FROM parcels WHERE size = '(1,1)'::extent$$);
SELECT estimate($$SELECT FROM addresses WHERE zip = 8 AND city = 'city 4'$$),
       estimate($$SELECT FROM addresses WHERE city < 'city 2'$$),
       estimate($$SELECT FROM addresses WHERE tags @> '{3}'$$),
       estimate($$SELECT FROM addresses WHERE moved < '2020-06-01'$$),
       estimate($$SELECT FROM addresses GROUP BY zip, city$$),
       estimate($$SELECT DISTINCT address FROM visits$$);
SELECT unnest(proacl)::text FROM pg_proc WHERE oid = 'statsx.import_stats'::regproc ORDER BY 1;
