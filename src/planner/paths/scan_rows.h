/*
 * scan_rows.h
 *    Gives the planner the row counts of filtered tables.
 */
#ifndef STATSX_PLANNER_PATHS_SCAN_ROWS_H
#define STATSX_PLANNER_PATHS_SCAN_ROWS_H

#include "nodes/pathnodes.h"

/* Called once core has built the relation's paths. */
extern void statsx_correct_scan_rows(PlannerInfo *root, RelOptInfo *rel);

#endif
