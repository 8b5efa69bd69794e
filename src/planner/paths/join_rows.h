/*
 * join_rows.h
 *    Gives the planner the row counts of joins.
 */
#ifndef STATSX_PLANNER_PATHS_JOIN_ROWS_H
#define STATSX_PLANNER_PATHS_JOIN_ROWS_H

#include "planner/paths/rows.h"

extern void statsx_join_rows_init(void);

/* Did samples size the join of these relations? */
extern bool statsx_join_was_sampled(const StatsxQueryRows *query, Relids relids);

#endif
