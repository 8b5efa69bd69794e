/*
 * rows.h
 *    What is known of the row counts of each query level, shared by the files of this folder.
 */
#ifndef STATSX_PLANNER_PATHS_ROWS_H
#define STATSX_PLANNER_PATHS_ROWS_H

#include "estimate/budget/budget.h"
#include "estimate/join/join_graph.h"

/* What is kept for one level of a query, from its first path on. */
typedef struct StatsxQueryRows
{
	PlannerInfo *root;
	MemoryContext context; /* outlives GEQO's */
	StatsxSampler *sampler;
	StatsxBudget budget;

	/* By range table index.  statsx_query_rows() extends them as relations are added. */
	int nrels;
	StatsxTableScan **scans;  /* NULL for what is no table with statistics of ours */
	double *factors;		  /* by which core's row count was changed */
	Bitmapset *sampled_sizes; /* what is no table, and was sized by samples alone */

	StatsxJoinGraph *graph; /* NULL unless sampled tables are joined */
	bool thin_search; /* the join search under way has more pairs than the budget allows for */
	bool genetic_search;
	bool may_size_joins; /* see hints.c */

	List *cost_functions;				   /* private to rebuild.c */
	struct JoinIndex_hash *join_rows;	   /* private to join_rows.c */
	const RelOptInfo *newest_join;		   /* likewise */
	struct Fallbacks_hash *fallbacks;	   /* private to fallback.c */
	List *child_filters;				   /* private to resized_children.c */
	struct StatsxGroupRows *group_rows[2]; /* private to group_rows.c */
} StatsxQueryRows;

/* NULL before the level's first path, and if statsx has no part in this planning. */
extern StatsxQueryRows *statsx_query_rows(const PlannerInfo *root);
extern StatsxQueryRows *statsx_begin_query_rows(PlannerInfo *root);

extern StatsxTableScan *statsx_new_scan(const StatsxQueryRows *query, RelOptInfo *rel,
										StatsxRelStats *rel_stats);

/*
 * NULL for what is no table with statistics of ours.  Another extension may have
 * put a RelOptInfo of its own in the place of the one that was estimated.
 */
static inline StatsxTableScan *
statsx_table_scan(const StatsxQueryRows *query, const RelOptInfo *rel)
{
	StatsxTableScan *scan = query->scans[rel->relid];

	return scan != NULL && scan->rel == rel ? scan : NULL;
}

/* Of a relation that has a scan: is its row count other than core's arithmetic? */
static inline bool
statsx_has_corrected_filter(const StatsxQueryRows *query, Index rti)
{
	return query->factors[rti] != 1 || query->scans[rti]->method != STATSX_BY_COLUMNS;
}

/* Is the difference worth building paths again? */
extern bool statsx_rows_differ(double a, double b);

#endif
