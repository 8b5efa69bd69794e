/*
 * generic_plan.h
 *    Runs a cached plan only with values that it suits.
 */
#ifndef STATSX_PLANNER_CACHED_GENERIC_PLAN_H
#define STATSX_PLANNER_CACHED_GENERIC_PLAN_H

#include "executor/execdesc.h"

#include "planner/planning.h"

/* While a plan is made: for each relation, and then for the plan. */
extern void statsx_note_unknown_values(PlannerInfo *root, const RelOptInfo *rel);
extern void statsx_keep_unknown_values(const StatsxPlanning *planning, PlannedStmt *plan);

/* In place of those, for a plan that is left to stock. */
extern void statsx_overrule_plan_cache(const char *query_string);

/* Before the executor starts.  It may put a plan for this execution in the query's. */
extern void statsx_check_generic_plan(QueryDesc *query, int flags);

/* After the executor has ended: undoes that. */
extern void statsx_restore_generic_plan(QueryDesc *query);

#endif
