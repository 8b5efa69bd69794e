/*
 * planner.c
 *    Wraps each call of the planner in a StatsxPlanning, by the statement's recipe.
 *
 * Stock is left a statement whose budget is nothing (one_row.c, routine.c), and one that
 * an approximate index could serve.  That may show only half-way, as may that a
 * routine has another plan.  The statement is then planned again.
 */
#include "postgres.h"

#include "tcop/pquery.h"
#include "tcop/tcopprot.h"

#include "common/settings.h"
#include "compat.h"
#include "observe/history/dry_run.h"
#include "observe/plans/plan_shape.h"
#include "observe/plans/query_id.h"
#include "planner/approximate.h"
#include "planner/arm.h"
#include "planner/correction.h"
#include "planner/hints.h"
#include "planner/levels.h"
#include "planner/one_row.h"
#include "planner/override.h"
#include "planner/planner.h"
#include "planner/routine.h"
#include "store/catalog/catalog.h"
#include "store/catalog/pins.h"

static PlannedStmt *
plan_with_statistics(StatsxPlanning *planning, planner_hook_type plan_next, STATSX_PLANNER_PARAMS)
{
	PlannedStmt *plan;

	statsx_hints_prepare();
	if (statsx_reads_one_row(parse))
	{
		planning->is_small_for_any_values = true;
		statsx_planning = NULL;
	}
	else if (statsx_may_have_approximate_index())
	{
		if (statsx_expects_approximate_scan(parse))
			statsx_leave_to_stock();
		else
			planning->unplanned = copyObjectImpl(parse);
	}
	plan = plan_next(STATSX_PLANNER_ARGS);

	if (!planning->left_to_stock)
		statsx_limit_jit(plan, planning->delays);
	else if (planning->unplanned != NULL)
	{
		statsx_forget_levels();
		parse = planning->unplanned;
		plan = plan_next(STATSX_PLANNER_ARGS);
	}
	return plan;
}

/* choice is NULL where statsx is not available. */
static PlannedStmt *
plan_as_chosen(const StatsxChoice *choice, planner_hook_type plan_next,
			   StatsxOtherHooks other_hooks, STATSX_PLANNER_PARAMS)
{
	StatsxPlanning planning = {.outer = statsx_planning,
							   .context = CurrentMemoryContext,
							   .other_hooks = other_hooks,
							   .query = parse,
							   .query_string = query_string,
							   .has_values = bound_params != NULL,
							   .may_be_routine = choice != NULL && choice->routine != NULL};
	const volatile double outer_scan = statsx_largest_scan;

	/* A hint that is yet to be read may turn the setting on. */
	const volatile bool takes_part =
		choice != NULL && (choice->remedy.recipe != STATSX_STOCK ||
						   (!statsx_settings.enabled && other_hooks.inner_join_search));
	PlannedStmt *volatile plan;
	StatsxPlannerSettings outer_settings;
	bool suspended;

	INSTR_TIME_SET_CURRENT(planning.started);
	if (choice != NULL)
		planning.arm = statsx_arm_begin(choice);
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
		if (choice != NULL && choice->routine != NULL)
			statsx_routine_note(choice->routine, choice->queryid,
								planning.is_small_for_any_values ? plan : NULL,
								statsx_arm_until(planning.arm));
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

/* The current recipe's plan, or NULL if that is still the one which a pin keeps away. */
static PlannedStmt *
plan_if_changed(const StatsxChoice *choice, planner_hook_type plan_next,
				StatsxOtherHooks other_hooks, STATSX_PLANNER_PARAMS)
{
	StatsxChoice current = *choice;
	PlannedStmt *plan;

	current.remedy.recipe = STATSX_CURRENT;
	current.unless_changed = false;
	parse = copyObjectImpl(parse);
	plan = plan_as_chosen(&current, plan_next, other_hooks, STATSX_PLANNER_ARGS);
	return statsx_plan_shape(plan) != choice->remedy.slow_planid ? plan : NULL;
}

static PlannedStmt *
plan_with_dry_run(const StatsxChoice *choice, planner_hook_type plan_next,
				  StatsxOtherHooks other_hooks, STATSX_PLANNER_PARAMS)
{
	const StatsxChoice beside = {.remedy = choice->dry_run, .until = DT_NOEND};
	Query *unplanned = copyObjectImpl(parse);
	PlannedStmt *plan = plan_as_chosen(choice, plan_next, other_hooks, STATSX_PLANNER_ARGS);
	double began_ms = statsx_clock_ms();
	const PlannedStmt *other;

	parse = unplanned;
	other = plan_as_chosen(&beside, plan_next, other_hooks, STATSX_PLANNER_ARGS);
	statsx_prepare_dry_run(other, statsx_clock_ms() - began_ms, plan, choice->dry_run_ms);
	return plan;
}

/* The planner leaves the names of a table's columns alone, and there may be hundreds. */
static Query *
copy_for_planning(Query *query)
{
	Query *copy = memcpy(palloc(sizeof(Query)), query, sizeof(Query));
	ListCell *cell;
	ListCell *copied;

	copy->rtable = NIL;
	foreach(cell, query->rtable)
	{
		RangeTblEntry *rte = memcpy(palloc(sizeof(*rte)), lfirst(cell), sizeof(*rte));

		rte->eref = NULL;
		copy->rtable = lappend(copy->rtable, rte);
	}
	copy = copyObjectImpl(copy);
	forboth(cell, query->rtable, copied, copy->rtable)
		lfirst_node(RangeTblEntry, copied)->eref = lfirst_node(RangeTblEntry, cell)->eref;
	return copy;
}

/* NULL if stock's plan is not the routine's.  *query is then replaced by a copy. */
static PlannedStmt *
plan_routinely(StatsxRoutine *routine, Query **query, planner_hook_type plan_next,
			   STATSX_PLANNER_PARAMS)
{
	PlannedStmt *plan;

	*query = copy_for_planning(parse);
	if (parse->queryId == 0)
		parse->queryId = statsx_routine_query_id(routine);
	plan = plan_next(STATSX_PLANNER_ARGS);
	return statsx_routine_accepts(routine, plan) ? plan : NULL;
}

/* A pin is never applied by a fingerprint alone. */
static void
identify(Query *query, const char *text, const StatsxChoice *choice)
{
	uint64 queryid = choice->fingerprint != 0 ? statsx_trusted_id(choice->fingerprint) : 0;
	StatsxPin pin;

	if (queryid != 0 && !statsx_pin_find(queryid, choice->signature, GetUserId(), &pin))
		query->queryId = queryid;
	else
		statsx_identify_query(query, text);
}

static StatsxChoice
begin_choice(const Query *query, const char *text, const ParamListInfoData *params,
			 StatsxOtherHooks other_hooks)
{
	StatsxChoice choice = {.is_clients =
							   ActivePortal == NULL && text != NULL && text == debug_query_string,
						   .plans_once = statsx_may_have_outer_hints(other_hooks),
						   .signature = statsx_query_signature(query),
						   .until = DT_NOEND};

	if (choice.is_clients)
		choice.fingerprint = statsx_fingerprint(query, text, params);
	return choice;
}

/* A function that shows estimates is asked about the statistics, not about a statement's recipe. */
static void
choose(Query *query, const char *text, StatsxChoice *choice)
{
	identify(query, text, choice);
	choice->queryid = statsx_query_id(query, text);
	if (!statsx_settings.enabled)
		choice->remedy.recipe = STATSX_STOCK;
	else if (statsx_level_watch == NULL)
		statsx_choose_recipe(query, choice);
}

PlannedStmt *
statsx_plan(planner_hook_type plan_next, planner_hook_type plan_routine,
			StatsxOtherHooks other_hooks, STATSX_PLANNER_PARAMS)
{
	PlannedStmt *plan = NULL;
	StatsxChoice choice;
	StatsxRoutine *routine;
	bool is_known = false;

	if (!statsx_available())
		return statsx_planning == NULL && statsx_level_watch == NULL ?
				   plan_next(STATSX_PLANNER_ARGS) :
				   plan_as_chosen(NULL, plan_next, other_hooks, STATSX_PLANNER_ARGS);
	choice = begin_choice(parse, query_string, bound_params, other_hooks);
	routine = statsx_routine(&choice, parse, bound_params != NULL, &is_known);
	if (is_known && (plan = plan_routinely(routine, &parse, plan_routine, STATSX_PLANNER_ARGS)))
		return plan;

	choose(parse, query_string, &choice);
	if (choice.unless_changed)
		plan = plan_if_changed(&choice, plan_next, other_hooks, STATSX_PLANNER_ARGS);
	else if (choice.dry_run_ms > 0)
		plan = plan_with_dry_run(&choice, plan_next, other_hooks, STATSX_PLANNER_ARGS);
	else if (!is_known && choice.remedy.recipe == STATSX_CURRENT && choice.pin == STATSX_NO_PIN &&
			 choice.round == 0)
		choice.routine = routine;
	return plan ? plan : plan_as_chosen(&choice, plan_next, other_hooks, STATSX_PLANNER_ARGS);
}
