/*
 * pruning.h
 *    Prices a partitioned table on the inner side of a loop by the partitions that it will read.
 */
#ifndef STATSX_PLANNER_COSTS_PRUNING_H
#define STATSX_PLANNER_COSTS_PRUNING_H

#include "nodes/pathnodes.h"

/* Called once core has built the relation's paths. */
extern void statsx_add_pruned_paths(PlannerInfo *root, RelOptInfo *rel);

#endif
