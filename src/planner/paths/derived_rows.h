/*
 * derived_rows.h
 *    Gives the planner the row counts of subqueries, CTEs and functions, and of joins on ranges.
 */
#ifndef STATSX_PLANNER_PATHS_DERIVED_ROWS_H
#define STATSX_PLANNER_PATHS_DERIVED_ROWS_H

#include "planner/paths/rows.h"

/* For a relation that is neither a table nor a UNION ALL.  The paths that it has follow. */
extern void statsx_size_derived_relation(StatsxQueryRows *query, RelOptInfo *rel);

/* Once the level's relations are sized: for the join clauses that the join graph does not cover. */
extern void statsx_preset_other_joins(StatsxQueryRows *query);

/*
 * Does this base or join relation hold a subquery, CTE or function whose row
 * count rests on one of core's defaults?  Tables are not looked at.
 */
extern bool statsx_rows_are_guessed(const StatsxQueryRows *query, const RelOptInfo *rel);

#endif
