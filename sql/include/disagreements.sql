-- The statistics that differ from SQL's.  Extremes are compared by the type's equality.
CREATE FUNCTION disagreements(rel regclass) RETURNS TABLE (attname name, statistic text)
LANGUAGE plpgsql AS $$
DECLARE
    s record;
    wrong boolean;
    test text;
BEGIN
    FOR s IN SELECT c.*, a.attname AS name, format_type(a.atttypid, a.atttypmod) AS type
             FROM pg_attribute a
                 LEFT JOIN statsx.column_statistics c ON (c.relid, c.attname) = (a.attrelid, a.attname)
             WHERE a.attrelid = rel AND a.attnum > 0 AND NOT a.attisdropped
    LOOP
        FOR statistic, test IN VALUES
            ('rows', 'SELECT count(*) IS DISTINCT FROM %3$L FROM %2$s'),
            ('nulls', 'SELECT count(*) - count(%1$I) IS DISTINCT FROM %4$L FROM %2$s'),
            ('ndv', 'SELECT abs(count(DISTINCT %1$I) - %5$L) > 0.02 * count(DISTINCT %1$I) FROM %2$s'),
            ('min', 'SELECT %1$I IS DISTINCT FROM %6$L::%8$s FROM %2$s ORDER BY %1$I LIMIT 1'),
            ('max', 'SELECT %1$I IS DISTINCT FROM %7$L::%8$s FROM %2$s ORDER BY %1$I DESC NULLS LAST LIMIT 1')
        LOOP
            EXECUTE format(test, s.name, rel, s.row_count, s.null_count, s.ndv, s.min, s.max, s.type)
            INTO wrong;
            attname := s.name;
            IF wrong IS NOT FALSE THEN RETURN NEXT; END IF;
        END LOOP;
    END LOOP;
END $$;
