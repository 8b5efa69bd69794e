/*
 * histogram.h
 *    The arithmetic of MCV lists and equi-depth histograms.
 */
#ifndef STATSX_SKETCH_HISTOGRAM_H
#define STATSX_SKETCH_HISTOGRAM_H

#include <stdbool.h>

/*
 * Of n ascending values with these weights, picks the bounds of equally heavy
 * buckets: at most buckets + 1 positions, from the first to the last.  Returns
 * how many; none for fewer than two values.
 */
extern int statsx_equi_depth(const double *weights, int n, int buckets, int *picks);

typedef struct StatsxFrequencies
{
	const double *counts; /* descending, in rows of the table */
	int ncounts;
	bool exhaustive; /* no other value exists */
	double noise;	 /* the rows that one sampled row stands for; 0 for a full count */
	double rows;	 /* that are not NULL */
	double distinct;
} StatsxFrequencies;

/*
 * How many of the values are worth listing.  A column of at most few values has
 * them all listed.  The first join_mcv need only stand out from the rest; further
 * ones are listed only while the rest is too uneven for its mean to serve.
 */
extern int statsx_count_mcvs(const StatsxFrequencies *values, int few, int join_mcv, int most);

#endif
