/*
 * arm.h
 *    Chooses the versions that a plan uses, and notes them in the plan.
 */
#ifndef STATSX_PLANNER_ARM_H
#define STATSX_PLANNER_ARM_H

#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"
#include "portability/instr_time.h"

#include "observe/history/recipes.h"
#include "store/cache.h"

/* One planning's choice. */
typedef struct StatsxArmState StatsxArmState;

extern StatsxArmState *statsx_arm_begin(const StatsxChoice *choice);
extern StatsxRecipe statsx_arm_recipe(const StatsxArmState *state);

/* When the first window ends, of the canaries that the planning has met. */
extern TimestampTz statsx_arm_until(const StatsxArmState *state);

/* The version that this planning uses for the table; NULL for stock's statistics. */
extern StatsxVersion *statsx_arm_version(StatsxArmState *state, StatsxCachedTable *table);

/* OIDs of the tables to plan as if their pending version or canary had been promoted. */
extern const List *statsx_previewed_tables;

/* The plan will be stock's, whatever was chosen so far. */
extern void statsx_arm_leave_to_stock(StatsxArmState *state);

/* The most rows that a table's filter is expected to pass, in the planning under way. */
extern double statsx_largest_scan;

static inline void
statsx_note_scan(const RelOptInfo *rel)
{
	if (rel->rtekind == RTE_RELATION && rel->baserestrictinfo != NIL)
		statsx_largest_scan = Max(statsx_largest_scan, rel->rows);
}

/* Called with the finished plan. */
extern void statsx_arm_finish(StatsxArmState *state, PlannedStmt *plan, instr_time started);

/* False if it has no canary, and will have none until its entry is invalidated. */
extern bool statsx_may_have_canary(const StatsxCachedTable *table);

#endif
