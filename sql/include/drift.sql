-- Helpers of the tests of dynamic sampling and extrapolation.

-- Whether stock misses the bound, and whether statsx meets it with and without row estimates.
CREATE FUNCTION verdict(query text, bound float8, OUT stock_misses bool, OUT met bool,
                        OUT met_by_columns bool) LANGUAGE plpgsql AS $$
BEGIN
    stock_misses := stock_q_error(query) > bound;
    met := q_error(query) <= bound;
    SET LOCAL statsx.enable_row_estimates = off;
    met_by_columns := q_error(query) <= bound;
    SET LOCAL statsx.enable_row_estimates = on;
END $$;

-- The buffers of a table that planning the query touches.
CREATE FUNCTION pages_read(rel regclass, query text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    before bigint := pg_stat_get_xact_blocks_fetched(rel);
BEGIN
    PERFORM top_node(query);
    RETURN pg_stat_get_xact_blocks_fetched(rel) - before;
END $$;
