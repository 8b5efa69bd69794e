-- The estimate, the actual rows and the best of three run times, planning included.
CREATE FUNCTION measure(query text, statsx boolean, OUT estimated bigint, OUT actual bigint, OUT ms numeric)
LANGUAGE plpgsql SET statsx.enabled = on AS $$
DECLARE
    plan jsonb;
BEGIN
    PERFORM set_config('statsx.enabled', statsx::text, true);
    FOR run IN 1..3 LOOP
        EXECUTE 'EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) ' || query INTO plan;
        ms := least(ms, round((plan -> 0 -> 'Planning Time')::numeric + (plan -> 0 -> 'Execution Time')::numeric, 1));
        EXIT WHEN ms > 500;
    END LOOP;
    estimated := (plan -> 0 -> 'Plan' -> 'Plan Rows')::numeric;
    actual := (plan -> 0 -> 'Plan' -> 'Actual Rows')::numeric;
END $$;

-- For scenes: SELECT * FROM compare('what it asks', $$SELECT ...$$, 'and the next', $$...$$);
CREATE FUNCTION compare(VARIADIC labels_and_queries text[])
RETURNS TABLE (query text, "actual rows" bigint, "stock expects" bigint, "statsx expects" bigint,
               "stock ms" numeric, "statsx ms" numeric)
LANGUAGE sql AS $$
    SELECT $1[i], ours.actual, stock.estimated, ours.estimated, stock.ms, ours.ms
    FROM generate_series(1, cardinality($1), 2) AS i,
         measure($1[i + 1], false) AS stock, measure($1[i + 1], true) AS ours
    ORDER BY i
$$;
