/*
 * planner.c
 *    Wraps each call of the planner in a StatsxPlanning.
 */
#include "postgres.h"

#include "common/settings.h"
#include "compat.h"
#include "observe/canary/query_id.h"
#include "planner/approximate.h"
#include "planner/arm.h"
#include "planner/hints.h"
#include "planner/key_fetch.h"
#include "planner/levels.h"
#include "planner/planner.h"
#include "store/catalog/catalog.h"

/* A canary's views have seen enough of a fetch by key after this many executions. */
#define FETCHES_TO_RECORD 50000

/*
 * Such a plan is the same in both arms, so no canary can harm it.  It still has an arm
 * at first, for the views; to go on measuring would cost it a tenth of its time.
 */
static bool
needs_no_statistics(const Query *query)
{
	uint64 discards = statsx_cache_discards;
	const StatsxRelStats *rel_stats =
		statsx_plan_rel_stats_by_oid(statsx_key_fetch_table(query), false);

	if (rel_stats == NULL || !statsx_key_fetch_suits_stock(rel_stats) || statsx_level_watch != NULL)
		return false;
	if (!statsx_may_have_canary(rel_stats->table) ||
		statsx_arm_recorded(statsx_planning->arm) >= FETCHES_TO_RECORD)
		statsx_key_fetch_remember(query, discards);
	return true;
}

static PlannedStmt *
plan_with_statistics(StatsxPlanning *planning, planner_hook_type plan_next, STATSX_PLANNER_PARAMS)
{
	PlannedStmt *plan;

	statsx_hints_prepare();
	if (needs_no_statistics(parse))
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
		statsx_arm_finish(planning->arm, plan, planning->started);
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
							   .query = parse};
	bool available = statsx_available();

	/* A hint that is yet to be read may turn the setting on. */
	bool takes_part = available && (statsx_settings.enabled || other_hooks.inner_join_search);
	PlannedStmt *volatile plan;

	if (available)
		statsx_identify_query(parse, query_string);
	if (!takes_part && statsx_planning == NULL && statsx_level_watch == NULL)
		return plan_next(STATSX_PLANNER_ARGS);
	INSTR_TIME_SET_CURRENT(planning.started);
	statsx_planning = takes_part ? &planning : NULL;
	statsx_cache_pin();
	statsx_levels_enter_planner();
	PG_TRY();
	{
		plan = takes_part ? plan_with_statistics(&planning, plan_next, STATSX_PLANNER_ARGS) :
							plan_next(STATSX_PLANNER_ARGS);
	}
	PG_FINALLY();
	{
		statsx_planning = planning.outer;
		statsx_levels_leave_planner();
		statsx_cache_unpin();
	}
	PG_END_TRY();
	return plan;
}
