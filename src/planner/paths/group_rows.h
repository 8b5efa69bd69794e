/*
 * group_rows.h
 *    Gives the planner the number of groups for GROUP BY and DISTINCT.
 */
#ifndef STATSX_PLANNER_PATHS_GROUP_ROWS_H
#define STATSX_PLANNER_PATHS_GROUP_ROWS_H

#include "planner/paths/rows.h"

/* Called whenever core asks about a column.  If it is counting groups, ours are served from then on. */
extern void statsx_notice_grouping(PlannerInfo *root);

/* Called once an upper relation has its paths. */
extern void statsx_end_grouping(PlannerInfo *root, UpperRelationKind stage,
								const RelOptInfo *output);

/* What the count for UPPERREL_GROUP_AGG or UPPERREL_DISTINCT rested on. */
extern StatsxEstimateMethod statsx_grouping_method(const StatsxQueryRows *query,
												   UpperRelationKind stage);

#endif
