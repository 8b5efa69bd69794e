-- Canary windows, and what was measured during them.

CREATE FUNCTION statsx.set_canary_window(rel regclass, canary_window interval) RETURNS void
AS 'MODULE_PATHNAME', 'statsx_set_canary_window' LANGUAGE C;
COMMENT ON FUNCTION statsx.set_canary_window IS 'sets how long new statistics are tried; NULL returns to the default';

CREATE FUNCTION statsx.promote_canary(rel regclass) RETURNS void
AS 'MODULE_PATHNAME', 'statsx_promote_canary' LANGUAGE C;
COMMENT ON FUNCTION statsx.promote_canary IS 'makes the canary stable now';

CREATE FUNCTION statsx.reject_canary(rel regclass) RETURNS void
AS 'MODULE_PATHNAME', 'statsx_reject_canary' LANGUAGE C;
COMMENT ON FUNCTION statsx.reject_canary IS 'withdraws the canary for good';

CREATE FUNCTION statsx.preview_stats(rel regclass DEFAULT NULL)
RETURNS TABLE (queryid bigint, query text, calls bigint, old_plan text, new_plan text,
               old_cost float8, new_cost float8, userid oid)
AS 'MODULE_PATHNAME', 'statsx_preview_stats' LANGUAGE C ROWS 10;
COMMENT ON FUNCTION statsx.preview_stats IS 'the recorded statements whose plan a pending version or canary would change';

-- These three return a row for each set of canaries that a statement has run under.
CREATE FUNCTION statsx.canary_totals()
RETURNS TABLE (relid oid, queryid bigint, arm text, plans bigint, plan_time float8, calls bigint,
               exec_time float8, errors bigint, query text)
AS 'MODULE_PATHNAME', 'statsx_canary_totals' LANGUAGE C ROWS 100;

CREATE FUNCTION statsx.canary_shapes()
RETURNS TABLE (relid oid, queryid bigint, arm text, planid bigint, calls bigint, exec_time float8)
AS 'MODULE_PATHNAME', 'statsx_canary_shapes' LANGUAGE C ROWS 100;

CREATE FUNCTION statsx.canary_periods()
RETURNS TABLE (relid oid, queryid bigint, arm text, period_start timestamptz, plans bigint,
               plan_time float8, calls bigint, exec_time float8)
AS 'MODULE_PATHNAME', 'statsx_canary_periods' LANGUAGE C;

CREATE VIEW statsx.canary_statements AS
    SELECT relid, schemaname, tablename, queryid, arm,
           sum(calls)::bigint AS calls, sum(errors)::bigint AS errors,
           sum(plan_time) / nullif(sum(plans)::float8, 0) AS mean_plan_time,
           sum(exec_time) / sum(calls)::float8 AS mean_exec_time,
           sum(plans)::bigint AS plans, min(query) AS query
    FROM statsx.collectable_tables JOIN statsx.canary_totals() USING (relid)
    GROUP BY relid, schemaname, tablename, queryid, arm;
COMMENT ON VIEW statsx.canary_statements IS 'executions during canary windows, by statement and arm';

CREATE VIEW statsx.canary_plans AS
    SELECT relid, schemaname, tablename, queryid, arm, planid,
           sum(calls)::bigint AS calls, sum(exec_time) / sum(calls)::float8 AS mean_exec_time
    FROM statsx.collectable_tables JOIN statsx.canary_shapes() USING (relid)
    GROUP BY relid, schemaname, tablename, queryid, arm, planid;
COMMENT ON VIEW statsx.canary_plans IS 'executions during canary windows, by statement, arm and plan shape';

CREATE VIEW statsx.canary_timeline AS
    SELECT relid, schemaname, tablename, queryid, arm, period_start, calls,
           plan_time / nullif(plans, 0)::float8 AS mean_plan_time,
           exec_time / calls::float8 AS mean_exec_time
    FROM statsx.collectable_tables JOIN statsx.canary_periods() USING (relid);
COMMENT ON VIEW statsx.canary_timeline IS 'executions during canary windows, over time';

GRANT SELECT ON statsx.canary_statements, statsx.canary_plans, statsx.canary_timeline TO PUBLIC;
