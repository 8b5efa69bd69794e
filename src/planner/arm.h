/*
 * arm.h
 *    Puts each plan on one arm: all stable versions, or all canaries.
 */
#ifndef STATSX_PLANNER_ARM_H
#define STATSX_PLANNER_ARM_H

#include "nodes/parsenodes.h"
#include "nodes/plannodes.h"
#include "portability/instr_time.h"

#include "store/cache.h"

/* NULL until a planning meets its first canary. */
typedef struct StatsxArmState StatsxArmState;

/* The version that this planning uses for the table; NULL for stock's statistics. */
extern StatsxVersion *statsx_arm_version(StatsxArmState **state, const Query *query,
										 StatsxCachedTable *table);

/* Called with the finished plan. */
extern void statsx_arm_finish(StatsxArmState *state, PlannedStmt *plan, instr_time started);

/* False if it has no canary, and will have none until its entry is invalidated. */
extern bool statsx_may_have_canary(const StatsxCachedTable *table);

/* How many executions of the statement its trial is known to have recorded. */
extern uint64 statsx_arm_recorded(const StatsxArmState *state);

#endif
