/*
 * outgrown.h
 *    Drops a cached plan once a table has outgrown the sample that it was planned on.
 */
#ifndef STATSX_PLANNER_OUTGROWN_H
#define STATSX_PLANNER_OUTGROWN_H

#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"

/* Notes in the plan that it counts on a table of about that size. */
extern void statsx_plan_assumes_size(PlannerInfo *root, Oid relid, BlockNumber pages);

/* Called after each execution. */
extern void statsx_drop_plan_if_outgrown(const PlannedStmt *plan);

#endif
