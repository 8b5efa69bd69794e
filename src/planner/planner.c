/*
 * planner.c
 *    Wraps each call of the planner in a StatsxPlanning.
 *
 * Two kinds of statement are left to stock: a fetch by primary key, and one that
 * an approximate index could serve.  The latter may show only half-way, and is
 * then planned again.
 */
#include "postgres.h"

#include "common/settings.h"
#include "compat.h"
#include "observe/plans/query_id.h"
#include "planner/approximate.h"
#include "planner/arm.h"
#include "planner/cached/generic_plan.h"
#include "planner/correction.h"
#include "planner/hints.h"
#include "planner/key_fetch.h"
#include "planner/levels.h"
#include "planner/override.h"
#include "planner/planner.h"
#include "store/catalog/catalog.h"

static PlannedStmt *
plan_with_statistics(StatsxPlanning *planning, planner_hook_type plan_next, STATSX_PLANNER_PARAMS)
{
	PlannedStmt *plan;

	statsx_hints_prepare();
	if (statsx_key_fetch_needs_no_statistics(parse))
		statsx_planning = NULL;
	else if (statsx_may_have_approximate_index())
	{
		if (statsx_expects_approximate_scan(parse))
			statsx_leave_to_stock();
		else
			planning->unplanned = copyObjectImpl(parse);
	}
	plan = plan_next(STATSX_PLANNER_ARGS);

	if (!planning->left_to_stock)
	{
		statsx_limit_jit(plan, planning->delays);
		statsx_keep_unknown_values(planning, plan);
	}
	else if (planning->unplanned != NULL)
	{
		statsx_forget_levels();
		parse = planning->unplanned;
		plan = plan_next(STATSX_PLANNER_ARGS);
	}
	return plan;
}

PlannedStmt *
statsx_plan(planner_hook_type plan_next, StatsxOtherHooks other_hooks, STATSX_PLANNER_PARAMS)
{
	StatsxPlanning planning = {.outer = statsx_planning,
							   .context = CurrentMemoryContext,
							   .other_hooks = other_hooks,
							   .query = parse,
							   .query_string = query_string};
	double outer_scan = statsx_largest_scan;
	bool available = statsx_available();

	/* A hint that is yet to be read may turn the setting on. */
	bool takes_part = available && (statsx_settings.enabled || other_hooks.inner_join_search);
	PlannedStmt *volatile plan;
	StatsxPlannerSettings outer_settings;
	bool suspended;

	if (!available && statsx_planning == NULL && statsx_level_watch == NULL)
		return plan_next(STATSX_PLANNER_ARGS);
	INSTR_TIME_SET_CURRENT(planning.started);
	if (available)
	{
		statsx_identify_query(parse, query_string);
		planning.arm = statsx_arm_begin(parse, query_string);
	}
	statsx_planning = takes_part ? &planning : NULL;
	suspended = statsx_suspend_override(&outer_settings);
	statsx_largest_scan = 0;
	statsx_cache_pin();
	statsx_levels_enter_planner();
	PG_TRY();
	{
		plan = takes_part ? plan_with_statistics(&planning, plan_next, STATSX_PLANNER_ARGS) :
							plan_next(STATSX_PLANNER_ARGS);
		if (planning.arm != NULL)
			statsx_arm_finish(planning.arm, plan, planning.started);
	}
	PG_FINALLY();
	{
		statsx_planning = planning.outer;
		statsx_restore_settings();
		statsx_largest_scan = outer_scan;
		statsx_levels_leave_planner();
		statsx_cache_unpin();
	}
	PG_END_TRY();
	if (suspended)
		statsx_override_settings(&outer_settings);
	return plan;
}
