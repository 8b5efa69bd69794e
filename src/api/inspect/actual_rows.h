/*
 * actual_rows.h
 *    Runs a plan, and tells how many rows each of the planner's relations had.
 */
#ifndef STATSX_API_INSPECT_ACTUAL_ROWS_H
#define STATSX_API_INSPECT_ACTUAL_ROWS_H

#include "api/query_text.h"

/* Runs it read-only, and undoes what it did.  Returns its scans, for the functions below. */
extern List *statsx_count_scans(PlannedStmt *plan, const StatsxQueryText *text);

/* Negative if the plan did not produce all rows of this scan or join. */
extern double statsx_actual_rows(const List *scans, const PlannerInfo *root,
								 const Bitmapset *relids);

/* The same for a grouping of the whole level, given its cheapest path. */
extern double statsx_actual_groups(const List *scans, const PlannerInfo *root, const Path *path);

#endif
