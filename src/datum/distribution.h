/*
 * distribution.h
 *    Chooses a column's most common values (MCVs) and histogram bounds.
 */
#ifndef STATSX_DATUM_DISTRIBUTION_H
#define STATSX_DATUM_DISTRIBUTION_H

#include "datum/ops.h"
#include "store/format/parts.h"

/* The longest MCV list. */
#define STATSX_MAX_MCV_SIZE 10000

/* Values wider than this are counted, but never become MCVs. */
#define STATSX_MAX_KEPT_BYTES 8192

/* As in ANALYZE, a wider value is no bound. */
#define STATSX_MAX_BOUND_BYTES 1024

/* How much detail to keep. */
typedef struct StatsxShape
{
	int buckets;
	int max_mcv;
	int keep_all_below; /* list every value of a column that has no more than this */
	int max_join_mcv;
} StatsxShape;

extern StatsxShape statsx_shape_for_target(int target);
extern StatsxShape statsx_shape_for_histogram(int buckets, int mcv_size);

/* What is known of a column's non-NULL values.  Weights are in rows of the table. */
typedef struct StatsxValueCounts
{
	/* Distinct values that may become MCVs, in any order. */
	StatsxPoint *candidates;
	int ncandidates;
	bool exhaustive; /* the candidates are all the values there are */
	double noise;	 /* the rows that one sampled row stands for; 0 if weights are exact */

	/* All values, ascending; only relative weights matter.  MCVs are passed over. */
	const StatsxPoint *spread;
	int nspread;
} StatsxValueCounts;

/*
 * Sets the MCVs, both histograms and stadistinct of a column whose
 * rows, nulls and ndv are set.  It shares the values of value_counts, and reorders
 * the candidates.
 */
extern void statsx_column_distribute(StatsxColumn *column, StatsxOps *ops, const StatsxShape *shape,
									 StatsxValueCounts *value_counts);

/* Sorts the candidates heaviest first, and returns how many to list, with their counts. */
extern int statsx_choose_mcvs(const StatsxType *type, const StatsxShape *shape,
							  StatsxValueCounts *value_counts, double rows, double ndv,
							  double **counts);

/* A copy of ascending points that reaches the true extremes, which a sample usually misses. */
extern StatsxPoint *statsx_spread_with_range(const StatsxPoint *points, int *npoints,
											 const StatsxDetail *detail, StatsxOps *ops);

#endif
