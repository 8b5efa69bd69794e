-- With the new library and the old tables, the database works.
SELECT count(*) FROM addresses JOIN parcels USING (id) WHERE zip = 8 AND city = 'city 4';
CREATE TABLE passing AS TABLE parcels;
ANALYZE passing;
TRUNCATE passing;
DROP TABLE passing;
