/*
 * index_selectivity.h
 *    Makes index scans cost what the corrected row counts imply.
 */
#ifndef STATSX_PLANNER_PATHS_INDEX_SELECTIVITY_H
#define STATSX_PLANNER_PATHS_INDEX_SELECTIVITY_H

#include "planner/paths/rows.h"

/* Takes effect for the paths that are built from now on. */
extern void statsx_correct_index_costs(StatsxQueryRows *query, RelOptInfo *rel);

#endif
