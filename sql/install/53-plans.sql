-- The plans that each statement has had, and the recipes that statements are pinned to.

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

CREATE FUNCTION statsx.measured_gains()
RETURNS TABLE (queryid bigint, query text, calls bigint, stock_mean_time float8, mean_time float8,
               time_saved float8, samples bigint, at_least boolean, userid oid)
AS 'MODULE_PATHNAME', 'statsx_measured_gains' LANGUAGE C;

CREATE VIEW statsx.statement_gains AS SELECT * FROM statsx.measured_gains();
COMMENT ON VIEW statsx.statement_gains IS 'the time of statements that were measured on stock and with statsx';

-- src/store/catalog/pins.h explains the columns.  They hold no values, and are not dumped.
CREATE MATERIALIZED VIEW statsx.statement_pin USING heap AS
SELECT * FROM statsx.present_rows('statement_pin') AS (
    queryid bigint,
    role oid,
    signature oid,
    major_version integer,
    automatic boolean,
    recipe integer,
    as_of timestamptz,
    slow_planid bigint,
    slow_ms float8,
    since timestamptz,
    expires timestamptz,
    tables oid[],
    reason text);
CREATE UNIQUE INDEX statement_pin_pkey ON statsx.statement_pin (queryid, role, signature);

CREATE FUNCTION statsx.pin_statement(queryid bigint, recipe text, expires interval DEFAULT NULL)
RETURNS void AS 'MODULE_PATHNAME', 'statsx_pin_statement' LANGUAGE C;
COMMENT ON FUNCTION statsx.pin_statement IS 'has a statement planned by a recipe: current, previous, stock or custom_plan';

CREATE FUNCTION statsx.unpin_statement(queryid bigint) RETURNS void
AS 'MODULE_PATHNAME', 'statsx_unpin_statement' LANGUAGE C;
COMMENT ON FUNCTION statsx.unpin_statement IS 'removes the pins of a statement, automatic or not';

CREATE FUNCTION statsx.statement_pins()
RETURNS TABLE (queryid bigint, query text, recipe text, automatic boolean, reason text,
               since timestamptz, expires timestamptz, userid oid)
AS 'MODULE_PATHNAME', 'statsx_statement_pins' LANGUAGE C ROWS 10;

CREATE VIEW statsx.pinned_statements AS SELECT * FROM statsx.statement_pins();
COMMENT ON VIEW statsx.pinned_statements IS 'statements that are planned by a recipe, and why';

GRANT SELECT ON statsx.statement_gains, statsx.pinned_statements TO PUBLIC;
