-- What sampled executions have shown, and the advisor.  Each function returns only what the
-- calling role may see.

CREATE FUNCTION statsx.usage_rows()
RETURNS TABLE (relid oid, columns text[], usage text, calls bigint, last_used timestamptz)
LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME', 'statsx_usage_rows';

CREATE VIEW statsx.column_usage AS
    SELECT * FROM statsx.collectable_tables JOIN statsx.usage_rows() USING (relid);
COMMENT ON VIEW statsx.column_usage IS 'the columns that sampled executions filtered, joined or grouped together';

CREATE FUNCTION statsx.misestimate_rows()
RETURNS TABLE (relid oid, columns text[], queryid bigint, estimated_rows float8, actual_rows float8,
    q_error float8, calls bigint, last_seen timestamptz, usage text, generic_plan boolean)
LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME', 'statsx_misestimate_rows';

CREATE VIEW statsx.misestimates AS
    SELECT * FROM statsx.collectable_tables JOIN statsx.misestimate_rows() USING (relid);
COMMENT ON VIEW statsx.misestimates IS 'scans, joins and groupings whose estimate was off by more than twice';

GRANT SELECT ON statsx.column_usage, statsx.misestimates TO PUBLIC;

CREATE FUNCTION statsx.reset_observations()
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'statsx_reset_observations';
COMMENT ON FUNCTION statsx.reset_observations IS 'empties column_usage, misestimates, canary_statements and canary_plans';
REVOKE ALL ON FUNCTION statsx.reset_observations FROM PUBLIC;

CREATE FUNCTION statsx.advise()
RETURNS TABLE (relid oid, schemaname name, tablename name, columns text[], kind text, reason text,
    command text)
LANGUAGE c ROWS 20 AS 'MODULE_PATHNAME', 'statsx_advise';
COMMENT ON FUNCTION statsx.advise IS 'steps that would improve estimates, most useful first';
