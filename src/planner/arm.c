/*
 * arm.c
 *    Chooses a plan's arm.
 */
#include "postgres.h"

#include "access/xact.h"

#include "planner/arm.h"
#include "store/state.h"

void
statsx_arm_init(void)
{
}

StatsxVersion *
statsx_arm_version(StatsxPlanning *planning, StatsxCachedTable *table)
{
	StatsxInForce in_force =
		statsx_in_force(table->headers, &table->config, GetCurrentStatementStartTimestamp());

	return statsx_cache_version(table, in_force.stable);
}

void
statsx_arm_finish(StatsxPlanning *planning, PlannedStmt *plan)
{
}
