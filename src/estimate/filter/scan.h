/*
 * scan.h
 *    One table as a query scans it: its statistics and its filter's clauses.
 */
#ifndef STATSX_ESTIMATE_FILTER_SCAN_H
#define STATSX_ESTIMATE_FILTER_SCAN_H

#include "estimate/filter/row_security.h"

/* A scan of at most this many partitions uses their samples; of more, the parent's. */
#define STATSX_MAX_SAMPLED_LEAVES 4
#define STATSX_MAX_REL_SAMPLES (STATSX_MAX_SAMPLED_LEAVES * STATSX_MAX_STRATA)

typedef enum StatsxEstimateMethod
{
	STATSX_BY_COLUMNS,	 /* core's arithmetic, on whatever column statistics it was given */
	STATSX_BY_HISTOGRAM, /* the same statistics, read by range.c or for a policy */
	STATSX_BY_GROUP,
	STATSX_BY_SAMPLE,
	STATSX_BY_PROBE /* counted through an index */
} StatsxEstimateMethod;

/* One relation of one query.  It allocates in the current memory context throughout. */
typedef struct StatsxTableScan
{
	/* The planner sets these, and zeroes the rest. */
	PlannerInfo *root;
	RelOptInfo *rel;
	StatsxRelStats *rel_stats;
	bool (*may_read)(PlannerInfo *root, Index varno, const Bitmapset *attnums);
	bool (*may_read_visible)(PlannerInfo *root, Index varno, const Bitmapset *attnums,
							 List **quals); /* see planner/row_access.h for both */
	double *budget;							/* the plan's, for expression.h */
	double tuples;			 /* before the filter; for a parent, in the partitions that remain */
	double collected_tuples; /* what their versions counted; 0 if one has none */
	List *leaves;			 /* StatsxTableScan of the partitions, if their samples are used */
	List *known_filter;		 /* NIL, or its clauses with the values of subqueries put in */

	StatsxEstimateMethod method; /* of the row count */

	/* Made on demand. */
	bool bound;
	List *clauses;		  /* StatsxClause */
	StatsxPolicy *policy; /* if the samples are of the rows that it lets pass */
	int nsamples;
	StatsxRelSample rel_samples[STATSX_MAX_STRATA];
	bool has_proven_rows;
	double proven_rows; /* see statsx_proven_rows() */
} StatsxTableScan;

/* Fills in scan->clauses from their form alone, which is cheap. */
extern void statsx_scan_parse(StatsxTableScan *scan);

/* The columns that the parsed clauses read. */
extern Bitmapset *statsx_scan_filter_columns(const StatsxTableScan *scan);

/* Parses the clauses, then checks the role's privileges and evaluates their constants. */
extern void statsx_scan_bind(StatsxTableScan *scan);

/* The same for a parsed clause that is not among those of a bound scan. */
extern void statsx_scan_bind_clause(const StatsxTableScan *scan, StatsxClause *clause);

/* May these columns of its samples be used?  Under a policy, those hold the visible rows only. */
extern bool statsx_scan_may_sample(StatsxTableScan *scan, const Bitmapset *attnums);

/* Cheaply rules out a table that has nothing but stock statistics for these columns. */
extern bool statsx_scan_has_statistics(const StatsxTableScan *scan, const Bitmapset *attnums);

/* Does the version still describe every row, so that its exact counts hold? */
extern bool statsx_scan_is_current(const StatsxTableScan *scan);

static inline Oid
statsx_scan_table(const StatsxTableScan *scan)
{
	return scan->root->simple_rte_array[scan->rel->relid]->relid;
}

static inline bool
statsx_scan_is_parent(const StatsxTableScan *scan)
{
	return scan->root->simple_rte_array[scan->rel->relid]->inh;
}

/* The rows that the statistics describe: for a parent, those of pruned partitions too. */
extern double statsx_scan_counted_rows(const StatsxTableScan *scan);

#endif
