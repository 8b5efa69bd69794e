/*
 * row_cost.h
 *    Charges hash and merge joins of cached tables for the work per row that core leaves out.
 */
#ifndef STATSX_PLANNER_COSTS_ROW_COST_H
#define STATSX_PLANNER_COSTS_ROW_COST_H

#include "planner/paths/rebuild.h"

/* For the paths that core has just built of this pair, under these settings. */
extern void statsx_correct_row_costs(const StatsxQueryRows *query, const StatsxJoinPair *pair,
									 StatsxPlannerSettings settings);

#endif
