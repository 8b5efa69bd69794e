/*
 * distinct.c
 *    Distinct counts from samples.
 */
#include <math.h>
#include <stdbool.h>

#include "sketch/distinct.h"

/* A pool this many times the sum of the subsets overlaps too little to measure. */
#define DISJOINT_POOL 1e6
#define BISECTIONS 40

/* A value that is expected this often is missed once in 3,000 samples. */
#define COMMON_HITS 8

/* Haas and Stokes's Duj1 (1998), as in ANALYZE. */
double
statsx_scale_distinct(double distinct, double singles, double sampled, double total)
{
	if (sampled <= 0 || sampled >= total)
		return distinct;
	distinct = fmin(distinct, sampled);
	singles = fmin(singles, distinct);
	return fmin(total, sampled * distinct / (sampled - singles + singles * sampled / total));
}

void
statsx_occurrences_add(StatsxOccurrences *met, double count)
{
	met->rows += count;
	met->distinct++;
	met->singles += count == 1;
	met->doubles += count == 2;
	if (count >= COMMON_HITS)
	{
		met->common++;
		met->common_rows += count;
	}
}

/*
 * This is Haas and Stokes's stabilization.  One or two singles beside common
 * values are no sign of a long tail, so a value met twice is imagined with them.
 */
static double
scale_uncommon(const StatsxOccurrences *met, double total)
{
	double rest = met->rows - met->common_rows;
	double pairs = met->common > 0;

	if (rest <= 0)
		return met->distinct;
	return met->common - pairs +
		   statsx_scale_distinct(met->distinct - met->common + pairs, met->singles,
								 rest + 2 * pairs, (rest + 2 * pairs) * total / met->rows);
}

/* Chao and Lin's bound (2012). */
double
statsx_least_unseen(double singles, double doubles, double rate)
{
	if (singles <= 1)
		return 0;
	return singles * (singles - 1) / (2 * doubles + singles * rate / (1 - rate));
}

/* Both estimates err low under skew, so the larger wins. */
double
statsx_occurrences_distinct(const StatsxOccurrences *met, double total)
{
	double doubles = met->doubles + (met->distinct > met->singles); /* the imagined one */

	if (met->rows >= total)
		return met->distinct;
	return fmax(scale_uncommon(met, total),
				met->distinct + statsx_least_unseen(met->singles, doubles, met->rows / total));
}

/* The expected size of the union if each subset draws its values from a pool of this size. */
static double
expected_union(const StatsxSubset *subsets, int nsubsets, double pool, bool seen_only)
{
	double log_missed = 0;

	for (int i = 0; i < nsubsets; i++)
		log_missed += log1p(-fmin(1, (seen_only ? subsets[i].seen : subsets[i].distinct) / pool));
	return -pool * expm1(log_missed);
}

/*
 * Capture and recapture: the overlap of the values that were seen tells the
 * size of the pool that they come from, and that tells how far the unseen ones
 * overlap.  Subsets that were read in full give back seen_union.
 */
double
statsx_union_distinct(const StatsxSubset *subsets, int nsubsets, double seen_union)
{
	double largest = 0;
	double sum = 0;
	double low;
	double high;

	for (int i = 0; i < nsubsets; i++)
	{
		largest = fmax(largest, subsets[i].distinct);
		sum += subsets[i].distinct;
	}
	if (sum == 0)
		return 0;
	low = largest;
	high = sum * DISJOINT_POOL;
	for (int step = 0; step < BISECTIONS; step++)
	{
		double pool = sqrt(low * high);

		if (expected_union(subsets, nsubsets, pool, true) < seen_union)
			low = pool;
		else
			high = pool;
	}
	return fmin(sum, fmax(seen_union, expected_union(subsets, nsubsets, low, false)));
}
