-- The plans that each statement has had.

CREATE FUNCTION statsx.recorded_plans()
RETURNS TABLE (queryid bigint, query text, planid bigint, plan text, recipe text,
               size_class integer, versions bigint[], first_seen timestamptz,
               last_seen timestamptz, calls bigint, mean_exec_time float8, mean_plan_time float8,
               timeouts bigint, userid oid)
AS 'MODULE_PATHNAME', 'statsx_recorded_plans' LANGUAGE C;

CREATE VIEW statsx.plan_history AS SELECT * FROM statsx.recorded_plans();
COMMENT ON VIEW statsx.plan_history IS 'the plans of each statement, when they were used, and how long they took';
GRANT SELECT ON statsx.plan_history TO PUBLIC;

CREATE FUNCTION statsx.reset_plan_history() RETURNS void
AS 'MODULE_PATHNAME', 'statsx_reset_plan_history' LANGUAGE C;
COMMENT ON FUNCTION statsx.reset_plan_history IS 'empties plan_history and statement_gains';
REVOKE ALL ON FUNCTION statsx.reset_plan_history FROM PUBLIC;
