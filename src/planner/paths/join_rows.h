/*
 * join_rows.h
 *    Gives the planner the row counts of joins.
 */
#ifndef STATSX_PLANNER_PATHS_JOIN_ROWS_H
#define STATSX_PLANNER_PATHS_JOIN_ROWS_H

#include "planner/paths/rebuild.h"

/* Without this call, the level's joins keep core's sizes. */
extern void statsx_begin_join_search(PlannerInfo *root, const List *inputs);

/* Returns whether the paths were built again, which has called set_join_pathlist_hook again. */
extern bool statsx_correct_join_rows(const StatsxJoinPair *pair);

/* Did samples size the join of these relations? */
extern bool statsx_join_was_sampled(const StatsxQueryRows *query, Relids relids);

#endif
