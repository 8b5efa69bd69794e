/*
 * merge.h
 *    Merges the statistics of one column over disjoint sets of rows, in
 *    memory that does not grow with their number.
 */
#ifndef STATSX_COLLECT_PARTITION_MERGE_H
#define STATSX_COLLECT_PARTITION_MERGE_H

#include "datum/distribution.h"
#include "sketch/distinct.h"
#include "sketch/hll.h"

/* The distinct values of several sets of rows.  Start with zeros. */
typedef struct StatsxDistinctUnion
{
	StatsxHll *sketch;
	StatsxSubset *subsets;
	int nsubsets;
	double unsketched_sum;
	double unsketched_max;
} StatsxDistinctUnion;

/* sketch may be NULL.  With of_sample it holds only some of the ndv values. */
extern void statsx_union_add(StatsxDistinctUnion *distinct, const StatsxPackedSketch *sketch,
							 double ndv, bool of_sample, MemoryContext context);
extern double statsx_union_estimate(const StatsxDistinctUnion *distinct, bool grows);
extern StatsxPackedSketch statsx_union_sketch(const StatsxDistinctUnion *distinct);

typedef struct StatsxColumnMerge StatsxColumnMerge;

extern StatsxColumnMerge *statsx_merge_begin(AttrNumber attnum, const StatsxType *type,
											 const StatsxShape *shape);

/*
 * Adds a set of rows that column describes, scaled to that many rows, and
 * copies what it keeps.  Without a detail the set adds nothing to the range,
 * and its overlap with the others is guessed.
 */
extern void statsx_merge_add(StatsxColumnMerge *merge, const StatsxColumn *column,
							 const StatsxDetail *detail, double rows);

/* The result has no correlation and no typanalyze slots.  detail may be NULL. */
extern StatsxColumn *statsx_merge_finish(StatsxColumnMerge *merge, StatsxDetail **detail);

/* Rounds a scaled count, and carries the remainder to the next, so that their sum stays right. */
extern int64 statsx_round_count(double *owed, double count);

#endif
