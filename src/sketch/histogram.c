/*
 * histogram.c
 *    The arithmetic of MCV lists and equi-depth histograms.
 *
 * The planner gives every unlisted value the mean count of the unlisted ones.
 * A list is therefore long enough once that mean is near the truth for them
 * all; each further entry only costs planning time.
 */
#include <math.h>

#include "sketch/histogram.h"

/* An estimate within this factor, or this many rows, is near enough. */
#define TOLERATED_FACTOR 2.0
#define TOLERATED_ROWS 4.0

/* The rarest fiftieth of the unlisted values may be further off. */
#define OUTLIER_SHARE 50

/* What one of the first join_mcv values must exceed the mean by. */
#define NOTABLE_FACTOR 1.25

/* A sample that has met this share of the values describes the column's rare ones too. */
#define WELL_COVERED 0.8

static bool
all_equal(const double *weights, int n)
{
	for (int i = 1; i < n; i++)
		if (weights[i] != weights[0])
			return false;
	return true;
}

int
statsx_equi_depth(const double *weights, int n, int buckets, int *picks)
{
	double total = 0;
	double through;
	int at = 0;

	if (n < 2)
		return 0;
	if (n - 1 < buckets && all_equal(weights, n))
		buckets = n - 1;
	for (int i = 0; i < n; i++)
		total += weights[i];

	through = weights[0];
	picks[0] = 0;
	for (int bucket = 1; bucket < buckets; bucket++)
	{
		while (at < n - 1 && through <= total * bucket / buckets)
			through += weights[++at];
		picks[bucket] = at;
	}
	picks[buckets] = n - 1;
	return buckets + 1;
}

/* Is the count above the mean by more than chance, at two standard deviations as in ANALYZE? */
static bool
is_notable(const StatsxFrequencies *values, double count, double mean)
{
	if (values->noise == 0)
		return count > 1 && count > NOTABLE_FACTOR * mean;
	return count > 1.5 * values->noise &&
		   count > mean + 2 * sqrt(values->noise * count) + values->noise / 2;
}

/*
 * Is the count too far above the mean?  Among thousands of values some are
 * always far up by chance, so a sampled count must exceed what the luckiest of
 * them would reach (Bernstein's inequality).
 */
static bool
is_too_high(const StatsxFrequencies *values, double count, double mean)
{
	double luck = values->noise * log(values->distinct);

	return count > TOLERATED_FACTOR * mean && count > mean + TOLERATED_ROWS &&
		   count > mean + sqrt(2 * mean * luck) + luck * 2 / 3;
}

static bool
knows_rare_values(const StatsxFrequencies *values)
{
	return values->exhaustive ||
		   (values->noise > 0 && values->ncounts >= WELL_COVERED * values->distinct);
}

/* Would the rare ones among the values from "first" on be overestimated? */
static bool
hides_rare_values(const StatsxFrequencies *values, int first, double mean)
{
	int last = values->ncounts - 1;
	double rare = values->counts[last - (last - first) / OUTLIER_SHARE];

	if (!knows_rare_values(values))
		return false;
	return mean > TOLERATED_FACTOR * rare &&
		   mean > rare + TOLERATED_ROWS + 3 * sqrt(mean * values->noise);
}

/* Those that a sample has met just once are left to the mean. */
static int
count_repeated(const StatsxFrequencies *values)
{
	int n = values->ncounts;

	while (n > 0 && values->counts[n - 1] < 1.5 * values->noise)
		n--;
	return n;
}

int
statsx_count_mcvs(const StatsxFrequencies *values, int few, int join_mcv, int most)
{
	int limit = values->ncounts < most ? values->ncounts : most;
	double rest = values->rows;
	int n = 0;

	/* Unique values are better served by a histogram, which also covers later ones. */
	if (limit == 0 || (values->ncounts > 1 && values->counts[0] <= fmax(1, values->noise)))
		return 0;
	if (values->distinct <= few && values->ncounts <= most && knows_rare_values(values))
		return count_repeated(values);
	for (; n < limit; n++)
	{
		double count = values->counts[n];
		double mean = rest / fmax(1, values->distinct - n);

		if (!(n < join_mcv && is_notable(values, count, mean)) &&
			!is_too_high(values, count, mean) && !hides_rare_values(values, n, mean))
			break;
		rest -= count;
	}
	return n;
}
