/*
 * rebuild.h
 *    Builds a table's paths again, unless another extension has had a hand in them.
 */
#ifndef STATSX_PLANNER_PATHS_REBUILD_H
#define STATSX_PLANNER_PATHS_REBUILD_H

#include "optimizer/paths.h"

/* Are the paths just those that core builds for a plain table of "rows" rows? */
extern bool statsx_has_core_paths(PlannerInfo *root, RelOptInfo *rel, double rows);

/* Replaces all paths by those that core builds for a plain table. */
extern void statsx_rebuild_scan_paths(PlannerInfo *root, RelOptInfo *rel);

/* For the paths of any relation that cannot be built again.  Their costs stay. */
extern void statsx_scale_path_rows(RelOptInfo *rel, double factor);

#endif
