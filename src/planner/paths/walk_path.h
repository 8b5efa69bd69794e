/*
 * walk_path.h
 *    Describes a path as a walk: in which order it reads which rows.
 */
#ifndef STATSX_PLANNER_PATHS_WALK_PATH_H
#define STATSX_PLANNER_PATHS_WALK_PATH_H

#include "estimate/walk/walk.h"

/*
 * Fills in the order, the bounds and the run cost of one of core's scans of a table;
 * false for any other path.  The run cost is zero if no row that it reads can fail.
 */
extern bool statsx_describe_scan(const Path *path, StatsxWalk *walk);

/* The scan or Append whose rows a join reads one by one, and their order; NULL if there is none. */
extern const Path *statsx_outermost_scan(const Path *path, StatsxScanOrder *order);

/* Such as "a backward scan of orders_pkey", for explain_estimates(). */
extern const char *statsx_name_scan(const PlannerInfo *root, const Path *path);

#endif
