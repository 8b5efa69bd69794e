/*
 * group_rows.h
 *    Gives the planner the number of groups for GROUP BY and DISTINCT.
 */
#ifndef STATSX_PLANNER_PATHS_GROUP_ROWS_H
#define STATSX_PLANNER_PATHS_GROUP_ROWS_H

#include "planner/paths/rows.h"

extern void statsx_group_rows_init(void);

/* What the count for UPPERREL_GROUP_AGG or UPPERREL_DISTINCT rested on. */
extern StatsxEstimateMethod statsx_grouping_method(const StatsxQueryRows *query,
												   UpperRelationKind stage);

#endif
