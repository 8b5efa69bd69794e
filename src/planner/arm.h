/*
 * arm.h
 *    Puts each plan on one arm: all stable versions, or all canaries.
 */
#ifndef STATSX_PLANNER_ARM_H
#define STATSX_PLANNER_ARM_H

#include "nodes/plannodes.h"

#include "planner/planner.h"

extern void statsx_arm_init(void);

/* The version that this planning uses for the table; NULL for stock's statistics. */
extern StatsxVersion *statsx_arm_version(StatsxPlanning *planning, StatsxCachedTable *table);

/* Called with the finished plan. */
extern void statsx_arm_finish(StatsxPlanning *planning, PlannedStmt *plan);

/* False if it has no canary, and will have none until its entry is invalidated. */
extern bool statsx_may_have_canary(const StatsxCachedTable *table);

/* How many executions of the statement its trial is known to have recorded. */
extern uint64 statsx_arm_recorded(const StatsxPlanning *planning);

#endif
