/*
 * join_cost.h
 *    Corrects the costs of the paths that core has built for one pair of inputs.
 */
#ifndef STATSX_PLANNER_COSTS_JOIN_COST_H
#define STATSX_PLANNER_COSTS_JOIN_COST_H

#include "planner/paths/rebuild.h"

extern void statsx_correct_join_costs(const StatsxJoinPair *pair);

/* After other extensions, so that no path that they have removed comes back. */
extern void statsx_end_join_pair(const StatsxJoinPair *pair);

#endif
