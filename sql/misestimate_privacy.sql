-- A row count may betray what a statement's functions have read.
CREATE SCHEMA misestimate_privacy;
SET search_path = misestimate_privacy, public;
SET statsx.feedback_rate = 0;
CREATE ROLE regress_onlooker;
CREATE ROLE regress_asker;
GRANT USAGE ON SCHEMA misestimate_privacy TO regress_onlooker, regress_asker;

CREATE TABLE secret AS SELECT 900 AS salary;
CREATE TABLE numbers AS SELECT g AS n FROM generate_series(1, 1000) g;
ANALYZE numbers;
GRANT SELECT ON numbers TO regress_onlooker, regress_asker;
GRANT SELECT ON secret TO regress_asker;
CREATE FUNCTION salary() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN salary FROM secret; END';
CREATE FUNCTION below(n int) RETURNS boolean IMMUTABLE LANGUAGE plpgsql
    AS 'BEGIN RETURN n <= salary FROM secret; END';
CREATE FUNCTION small(n int) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN n <= 900; END';

CREATE FUNCTION seen_by(who name) RETURNS bigint LANGUAGE plpgsql SET role = none AS $$
BEGIN
    PERFORM set_config('role', who, true);
    RETURN count(*) FROM statsx.misestimates WHERE relid = 'numbers'::regclass;
END $$;
CREATE FUNCTION audience(filter text, OUT superuser bigint, OUT asker bigint, OUT onlooker bigint)
LANGUAGE plpgsql SET statsx.feedback_rate = 1 SET statsx.enable_row_estimates = off AS $$
BEGIN
    PERFORM statsx.reset_observations();
    SET LOCAL ROLE regress_asker;
    EXECUTE 'SELECT count(*) FROM numbers WHERE ' || filter;
    RESET ROLE;
    SELECT seen_by('none'), seen_by('regress_asker'), seen_by('regress_onlooker') INTO superuser, asker, onlooker;
END $$;

SELECT filter, audience.*
FROM unnest(ARRAY['n + 0 <= 900', 'small(n)', 'n <= salary()', 'below(n)',
                  'n + 0 <= (SELECT * FROM salary())']) AS filter, audience(filter);

SET client_min_messages = warning;
DROP SCHEMA misestimate_privacy CASCADE;
DROP ROLE regress_onlooker, regress_asker;
