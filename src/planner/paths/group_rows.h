/*
 * group_rows.h
 *    Gives the planner the number of groups for GROUP BY and DISTINCT.
 */
#ifndef STATSX_PLANNER_PATHS_GROUP_ROWS_H
#define STATSX_PLANNER_PATHS_GROUP_ROWS_H

#include "utils/selfuncs.h"

#include "planner/paths/rows.h"

/* While core counts groups, fills in data so that it arrives at our count; or returns false. */
extern bool statsx_serve_group_count(PlannerInfo *root, AttrNumber attnum, VariableStatData *data);

/* Called once an upper relation has its paths. */
extern void statsx_end_grouping(PlannerInfo *root, UpperRelationKind stage,
								const RelOptInfo *output);

/* What the count for UPPERREL_GROUP_AGG or UPPERREL_DISTINCT rested on. */
extern StatsxEstimateMethod statsx_grouping_method(const StatsxQueryRows *query,
												   UpperRelationKind stage);

#endif
