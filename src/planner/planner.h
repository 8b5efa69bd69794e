/*
 * planner.h
 *    Wraps each call of the planner in a StatsxPlanning.
 */
#ifndef STATSX_PLANNER_PLANNER_H
#define STATSX_PLANNER_PLANNER_H

#include "optimizer/planner.h"

#include "compat.h"
#include "planner/planning.h"

/*
 * Has plan_next() make the plan, with our statistics wherever they may be used;
 * or plan_routine(), without them.
 */
extern PlannedStmt *statsx_plan(planner_hook_type plan_next, planner_hook_type plan_routine,
								StatsxOtherHooks other_hooks, STATSX_PLANNER_PARAMS);

#endif
