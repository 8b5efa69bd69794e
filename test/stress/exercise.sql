CREATE FUNCTION expect(holds boolean, what text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    ASSERT holds, what;
END $$;

-- Puts a table through every kind of collection and everything that reads the result.
CREATE PROCEDURE exercise(rel regclass, first text, second text) LANGUAGE plpgsql AS $$
DECLARE
    distinct_values text := format('SELECT DISTINCT %I FROM %s', first, rel);
    filtered text;
BEGIN
    EXECUTE format('SELECT %I FROM %s ORDER BY pg_column_size(%1$I) LIMIT 1', first, rel) INTO filtered;
    filtered := format('SELECT * FROM %s WHERE %I = %L AND %I IS NOT NULL', rel, first, filtered, second);

    PERFORM statsx.analyze_sample(rel, rows => 500);
    COMMIT;
    PERFORM statsx.analyze_histogram(rel, ARRAY[first, second]);
    COMMIT;
    PERFORM statsx.analyze_group(rel, ARRAY[first, second]);
    COMMIT;
    PERFORM statsx.analyze_full(rel, async => true, force => true);
    COMMIT;
    CALL wait_for_tasks();
    PERFORM expect(status = 'SUCCESS', reason) FROM statsx.analyze_status WHERE relid = rel;
    PERFORM expect(q_error(distinct_values) < 1.1, distinct_values);
    PERFORM expect(q_error(filtered) < 3, filtered);

    PERFORM statsx.show_stats(rel);
    PERFORM statsx.show_query_stats(filtered);
    PERFORM statsx.explain_estimates(filtered);
    PERFORM statsx.diff_stats(rel);
    PERFORM statsx.report(rel);
    PERFORM h, g FROM statsx.histogram_statistics AS h JOIN statsx.group_statistics AS g USING (relid)
    WHERE relid = rel;
    PERFORM statsx.import_stats(rel, statsx.export_stats(rel), lock => false);
    PERFORM expect(q_error(distinct_values) < 1.1, 'after the import: ' || distinct_values);
END $$;
