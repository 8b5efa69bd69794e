/*
 * fallback.h
 *    Brings back the best path of a join after one that was too cheap has crowded it out.
 */
#ifndef STATSX_PLANNER_COSTS_FALLBACK_H
#define STATSX_PLANNER_COSTS_FALLBACK_H

#include "planner/paths/rows.h"

/* Building a pair's paths again takes a few percent of the time that this cost stands for. */
#define STATSX_MIN_COST_AT_STAKE 50

/* Is an error of that much worth building them again, given what the join costs? */
extern bool statsx_is_at_stake(const RelOptInfo *rel, Cost cost);

/* NULL if all of the relation's paths are parameterized. */
extern Path *statsx_cheapest_so_far(const RelOptInfo *rel);

/* After one pair of inputs is done with; and while the paths of a later one are corrected. */
extern void statsx_keep_fallback(StatsxQueryRows *query, const RelOptInfo *rel);
extern void statsx_restore_fallback(const StatsxQueryRows *query, RelOptInfo *rel);

#endif
