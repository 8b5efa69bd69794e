/*
 * cost_bound.h
 *    What a cached plan can cost with other values than it assumed.
 */
#ifndef STATSX_PLANNER_CACHED_COST_BOUND_H
#define STATSX_PLANNER_CACHED_COST_BOUND_H

#include "nodes/plannodes.h"

/* If its filters pass so many times the rows that it assumed, wherever those lie. */
extern Cost statsx_cost_bound(const PlannedStmt *plan, double growth);

#endif
