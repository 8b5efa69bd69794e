-- What a user has stored before an upgrade or a dump.  state.sql reads it back.
CREATE TABLE addresses (gone int, id int, zip int, city text COLLATE "C", tags int[], moved date);
ALTER TABLE addresses DROP COLUMN gone;
INSERT INTO addresses
SELECT i, i % 100, 'city ' || i % 100 / 2, ARRAY[i % 7, i % 11], date '2020-01-01' + i * i % 1009
FROM generate_series(1, 10000) AS i;

CREATE TABLE visits (day int, address int) PARTITION BY RANGE (day);
CREATE TABLE visits_early PARTITION OF visits FOR VALUES FROM (0) TO (5);
CREATE TABLE visits_late PARTITION OF visits FOR VALUES FROM (5) TO (10);
INSERT INTO visits SELECT i % 10, i % 3000 FROM generate_series(1, 9000) AS i;

SELECT statsx.analyze_full('addresses'), statsx.analyze_full('visits');
SELECT statsx.analyze_histogram('addresses', '{moved}', buckets => 17, mcv_size => 5);
SELECT statsx.analyze_group('addresses', '{zip,city}');
SELECT statsx.set_canary_window('addresses', '90 min');
SELECT statsx.run_analyze_job(
    statsx.create_analyze_job('addresses', '{zip,city}', method => 'full', collect_ratio => 0.25));
SELECT statsx.lock_stats('visits');
