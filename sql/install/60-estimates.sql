-- Looking at the estimates for a query.

CREATE FUNCTION statsx.show_query_stats(query text)
RETURNS TABLE (column_name text, data_size bigint, distinct_values_count bigint,
               nulls_count bigint, row_count bigint, low_value text, high_value text)
LANGUAGE c ROWS 10 AS 'MODULE_PATHNAME', 'statsx_show_query_stats';
COMMENT ON FUNCTION statsx.show_query_stats(text) IS
    'statistics of the rows that a SELECT over one table is expected to return';

CREATE FUNCTION statsx.explain_estimates(query text, actual boolean DEFAULT false)
RETURNS TABLE (node text, relations text[], estimated_rows float8, stock_rows float8,
               source text, version bigint, collected_at timestamptz, method text,
               corrections text[], actual_rows float8)
LANGUAGE c ROWS 10 AS 'MODULE_PATHNAME', 'statsx_explain_estimates';
COMMENT ON FUNCTION statsx.explain_estimates(text, boolean) IS
    'each row count in a query''s plan, beside stock PostgreSQL''s, and where it came from';
