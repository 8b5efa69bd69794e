/*
 * scan_rows.h
 *    Gives the planner the row counts of filtered tables.
 */
#ifndef STATSX_PLANNER_PATHS_SCAN_ROWS_H
#define STATSX_PLANNER_PATHS_SCAN_ROWS_H

#include "planner/paths/rows.h"

/* Called once core has built the relation's paths. */
extern void statsx_correct_scan_rows(PlannerInfo *root, RelOptInfo *rel);

/* Estimates an inheritance parent and its children anew, from their present sizes. */
extern void statsx_size_parent_again(StatsxQueryRows *query, RelOptInfo *rel);

#endif
