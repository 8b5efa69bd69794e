/*
 * index_selectivity.h
 *    The selectivities of an index scan's clauses that the corrected row counts imply.
 */
#ifndef STATSX_PLANNER_PATHS_INDEX_SELECTIVITY_H
#define STATSX_PLANNER_PATHS_INDEX_SELECTIVITY_H

#include "planner/paths/rows.h"

/* One for each of path->indexclauses, negative to leave core's.  NULL to leave all. */
extern Selectivity *statsx_index_selectivities(const StatsxQueryRows *query, const IndexPath *path);

#endif
