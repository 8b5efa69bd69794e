/*
 * early_stop.h
 *    Costs a path that stops early by the rows that it must pass before it has enough.
 */
#ifndef STATSX_PLANNER_PATHS_EARLY_STOP_H
#define STATSX_PLANNER_PATHS_EARLY_STOP_H

#include "nodes/pathnodes.h"

/* For a table whose paths are complete. */
extern void statsx_cost_early_scan_stops(PlannerInfo *root, RelOptInfo *rel);

/* For the result of a join search. */
extern void statsx_cost_early_join_stops(PlannerInfo *root, RelOptInfo *rel);

#endif
