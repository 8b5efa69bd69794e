-- What must work after an upgrade.
SET client_min_messages = warning;
CREATE SCHEMA empty;
CREATE TABLE empty.addresses (LIKE addresses INCLUDING ALL);
CREATE TABLE empty.parcels (LIKE parcels INCLUDING ALL);
CREATE TABLE empty.visits (LIKE visits) PARTITION BY RANGE (day);
CREATE TABLE empty.visits_early PARTITION OF empty.visits FOR VALUES FROM (0) TO (5);
CREATE TABLE empty.visits_late PARTITION OF empty.visits FOR VALUES FROM (5) TO (10);
SELECT statsx.import_stats(('empty.' || name)::regclass, document) FROM exported;

SELECT statsx.unlock_stats('visits');
SELECT statsx.analyze_full('addresses'), statsx.analyze_full('visits_late', async => true);
CALL wait_for_tasks();

DO $$
BEGIN
    ASSERT estimate($q$SELECT FROM empty.addresses WHERE zip = 8 AND city = 'city 4'$q$) = 100
        AND estimate($q$SELECT FROM empty.parcels WHERE size = '(1,1)'::extent$q$) = 500
        AND estimate('SELECT FROM empty.visits WHERE day = 7') = 900, 'an import has lost statistics';
    ASSERT NOT EXISTS (SELECT FROM statsx.analyze_status WHERE status = 'FAILED'), 'collecting failed';
    ASSERT NOT EXISTS (SELECT FROM pg_publication_tables WHERE schemaname = 'statsx'), 'statsx is published';
END $$;
