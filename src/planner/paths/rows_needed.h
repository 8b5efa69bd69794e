/*
 * rows_needed.h
 *    How many rows of a relation a query reads before it stops.
 */
#ifndef STATSX_PLANNER_PATHS_ROWS_NEEDED_H
#define STATSX_PLANNER_PATHS_ROWS_NEEDED_H

#include "planner/paths/rows.h"

/* Is there a LIMIT, EXISTS, min(), max() or cursor, and no aggregate that needs every row first? */
static inline bool
statsx_may_stop_early(const PlannerInfo *root)
{
	return root->tuple_fraction > 0 && (!root->parse->hasAggs || root->parse->groupClause != NIL);
}

/* Can the path's first rows be returned without a sort of all of them? */
extern bool statsx_path_streams(const PlannerInfo *root, const Path *path);

/* Is it the relation that all the query level's tables make up? */
extern bool statsx_is_top_rel(const PlannerInfo *root, const RelOptInfo *rel);

/*
 * The fraction of the relation's rows that core takes to be read; for a partition,
 * that of its table.  Below a join this is not known yet, and one row is assumed.
 */
extern double statsx_fraction_needed(const PlannerInfo *root, const RelOptInfo *rel);

/* The rows that are read of a path with this order; 0 if earlier partitions have enough. */
extern double statsx_rows_needed(const StatsxQueryRows *query, const RelOptInfo *rel,
								 List *pathkeys);

#endif
