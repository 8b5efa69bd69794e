/*
 * memoize.h
 *    Prices Memoize by how often the outer side really repeats a key.
 */
#ifndef STATSX_PLANNER_COSTS_MEMOIZE_H
#define STATSX_PLANNER_COSTS_MEMOIZE_H

#include "planner/paths/rebuild.h"

/* Called once the join has its size, and core has added the pair's paths. */
extern void statsx_correct_memoize(const StatsxQueryRows *query, const StatsxJoinPair *pair);

#endif
