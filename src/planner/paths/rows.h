/*
 * rows.h
 *    Replaces the planner's row counts for scans, joins and groupings.
 *
 * scan_rows.c, index_selectivity.c, join_rows.c and group_rows.c share this state.
 */
#ifndef STATSX_PLANNER_PATHS_ROWS_H
#define STATSX_PLANNER_PATHS_ROWS_H

#include "estimate/join/join_graph.h"

/* What is kept for one level of a query, from its first path on. */
typedef struct StatsxQueryRows
{
	PlannerInfo *root;
	MemoryContext context; /* outlives GEQO's */
	double *budget;

	/* By range table index.  statsx_query_rows() extends them as relations are added. */
	int nrels;
	StatsxTableScan **scans; /* NULL for what is no table with statistics of ours */
	double *factors;		 /* by which core's row count was changed */

	StatsxJoinGraph *graph; /* NULL unless sampled tables are joined */
	bool may_size_joins;	/* see hints.c */

	/* Private to the files of these names. */
	List *index_cost;
	struct JoinIndex_hash *join_rows;
	const RelOptInfo *newest_join; /* join_rows.c */
	struct StatsxGroupRows *group_rows[2];
} StatsxQueryRows;

/* NULL before the level's first path, and if statsx has no part in this planning. */
extern StatsxQueryRows *statsx_query_rows(const PlannerInfo *root);
extern StatsxQueryRows *statsx_begin_query_rows(PlannerInfo *root);

extern StatsxTableScan *statsx_new_scan(const StatsxQueryRows *query, RelOptInfo *rel,
										StatsxRelStats *rel_stats);

/* Is the difference worth building paths again? */
extern bool statsx_rows_differ(double a, double b);

#endif
