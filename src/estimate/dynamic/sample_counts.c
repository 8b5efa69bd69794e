/*
 * sample_counts.c
 *    Counts one column of a subsample, allowing for values that are stored together.
 *
 * The five lines of one order on one page are no evidence that orders recur.
 * So a value counts once per page on which it is seen (Chaudhuri, Das and
 * Srivastava, "Effective Use of Block-Level Sampling in Statistics
 * Estimation", 2004), both for the distinct count and for being frequent.
 */
#include "postgres.h"

#include <math.h>

#include "estimate/dynamic/sample_counts.h"

/* A value seen on this many pages has a count within about 30% of the truth. */
#define RELIABLE_HITS 10

/* A value that fills this share of the sample is frequent however few pages it is on. */
#define DOMINANT_SHARE 0.05

#define SHORT_LIST 500

#define CLUSTER_BINS 16

/* Past either of these a column is clustered: a design effect, and rows per value and page. */
#define CLUSTERED_EFFECT 2.0
#define CLUSTERED_REPEATS 1.3

static void
count_values(StatsxSampleCounts *seen, const StatsxSubsample *source)
{
	const StatsxSampleColumn *sample = seen->sample;
	int *last_page = palloc0((sample->nvalues + 1) * sizeof(int));

	for (int i = 0; i < sample->nrows; i++)
	{
		const StatsxSampledRow *row = &source->rows[i];
		int code = sample->codes[row->place];

		seen->weights[code] += seen->rows / sample->nrows;
		seen->pages[code] += last_page[code] != row->page + 1;
		last_page[code] = row->page + 1;
		if (row->follows)
		{
			seen->adjacent_rows++;
			seen->run_starts[code] += sample->codes[row[-1].place] != code;
		}
	}
	seen->weights[sample->nvalues] = Max(seen->weights[sample->nvalues] - seen->toasted, 0);
}

/* Exact counts are all worth keeping, unless they would make a long list of nothing special. */
static void
mark_frequent_exactly(StatsxSampleCounts *seen)
{
	int nvalues = seen->sample->nvalues;

	for (int i = 0; i < nvalues; i++)
		seen->frequent[i] = nvalues <= SHORT_LIST || seen->weights[i] > 2 * seen->rows / nvalues;
}

static void
mark_frequent(StatsxSampleCounts *seen)
{
	int nvalues = seen->sample->nvalues;
	double mean = 0;

	for (int i = 0; i < nvalues; i++)
		mean += seen->pages[i];
	mean /= Max(statsx_sample_counts_distinct(seen, NULL), 1);

	/* Among thousands of equally common values, hardly one gets that far above the mean. */
	for (int i = 0; i < nvalues; i++)
		seen->frequent[i] = seen->pages[i] >= Min(RELIABLE_HITS, mean + 3 * sqrt(mean) + 2.5) ||
							(seen->weights[i] >= DOMINANT_SHARE * seen->rows &&
							 seen->weights[i] * seen->fraction >= RELIABLE_HITS);
}

/* For each code, the number of sampled rows with a lower one. */
static int *
first_ranks(const StatsxSampleColumn *sample)
{
	int *ranks = palloc0((sample->nvalues + 2) * sizeof(int));

	for (int i = 0; i < sample->nrows; i++)
		ranks[sample->codes[i] + 1]++;
	for (int code = 1; code <= sample->nvalues; code++)
		ranks[code] += ranks[code - 1];
	return ranks;
}

/*
 * Kish's design effect: the more alike the rows of a page are, the fewer
 * independent observations they make.  Alike is in the same part of the range.
 */
static double
design_effect(const StatsxSampleColumn *sample, const StatsxSubsample *source)
{
	const int *ranks = first_ranks(sample);
	double shares[CLUSTER_BINS] = {0};
	double by_chance = 0;
	int npages = 0;
	int alike = 0;
	int first_bin = 0;

	for (int i = 0; i < sample->nrows; i++)
	{
		int bin = ranks[sample->codes[source->rows[i].place]] * CLUSTER_BINS / sample->nrows;

		shares[bin] += 1.0 / sample->nrows;
		if (i > 0 && source->rows[i].page == source->rows[i - 1].page)
			alike += bin == first_bin;
		else
		{
			first_bin = bin;
			npages++;
		}
	}
	for (int bin = 0; bin < CLUSTER_BINS; bin++)
		by_chance += shares[bin] * shares[bin];
	if (npages == sample->nrows || by_chance > 0.99)
		return 1;
	return 1 + ((double) sample->nrows / npages - 1) *
				   Max((double) alike / (sample->nrows - npages) - by_chance, 0) / (1 - by_chance);
}

/* Spearman's, between a value's rank and its place in the table, as in pg_stats. */
static double
correlation(const StatsxSampleColumn *sample, const StatsxSubsample *source)
{
	int *ranks = first_ranks(sample);
	double squares = 0;
	double n = 0;

	for (int i = 0; i < sample->nrows; i++)
	{
		int code = sample->codes[source->rows[i].place];
		double distance;

		if (code == sample->nvalues)
			continue;
		distance = ranks[code]++ - n++;
		squares += distance * distance;
	}
	return n > 1 ? 1 - 6 * squares / (n * (n * n - 1)) : 0;
}

/* Do most rows have a value that was seen on one page only, and several times there? */
static bool
is_clustered(const StatsxSampleCounts *seen)
{
	double unit = seen->rows / seen->sample->nrows;
	double rows = 0;
	double lone_rows = 0;
	double lone_values = 0;

	if (seen->complete || seen->fraction >= 0.5)
		return false;
	for (int i = 0; i < seen->sample->nvalues; i++)
	{
		rows += seen->weights[i];
		if (seen->pages[i] > 1)
			continue;
		lone_rows += seen->weights[i];
		lone_values++;
	}
	return lone_rows > rows / 2 && (seen->noise * seen->fraction > CLUSTERED_EFFECT ||
									lone_rows > CLUSTERED_REPEATS * lone_values * unit);
}

StatsxSampleCounts *
statsx_sample_counts(StatsxSubsample *sample, AttrNumber attnum, StatsxOps *ops)
{
	const StatsxCodedColumn *coded;
	StatsxSampleCounts *seen;
	double unit;

	if (sample == NULL)
		return NULL;
	coded = statsx_subsample_column(sample, attnum, ops);
	seen = palloc0(sizeof(StatsxSampleCounts));
	seen->sample = coded->sample;
	seen->complete = sample->version->header.complete;
	seen->rows = sample->version->header.rows;
	seen->fraction = sample->fraction;
	unit = seen->rows / coded->sample->nrows;
	seen->toasted = coded->ntoasted * unit;
	seen->weights = palloc0((coded->sample->nvalues + 1) * sizeof(double));
	seen->pages = palloc0((coded->sample->nvalues + 1) * sizeof(int));
	seen->run_starts = palloc0((coded->sample->nvalues + 1) * sizeof(int));
	seen->frequent = palloc0((coded->sample->nvalues + 1) * sizeof(bool));
	count_values(seen, sample);
	if (seen->complete)
		mark_frequent_exactly(seen);
	else
		mark_frequent(seen);
	seen->noise = seen->complete ? 1 : design_effect(coded->sample, sample) / seen->fraction;
	seen->correlation = correlation(coded->sample, sample);
	if (is_clustered(seen))
		coded->sample->coverage =
			(float4) (coded->sample->nvalues / statsx_sample_counts_distinct(seen, NULL));
	coded->sample->redundancy = seen->complete ? 0 : (float4) Max(seen->noise / unit - 1, 0);
	return seen;
}

/*
 * Haas and Stokes's estimator, which ANALYZE uses too.  Skew biases it
 * downwards, so the frequent values are counted apart.  And it cannot know that
 * a value fills many pages in a row, but there are no more values than runs.
 */
double
statsx_sample_counts_distinct(const StatsxSampleCounts *seen, const bool *chosen)
{
	double frequent = 0;
	double distinct = 0;
	double seen_once = 0;
	double hits = 0;
	double run_starts = 1;
	double estimate;

	for (int i = 0; i < seen->sample->nvalues; i++)
	{
		if (chosen != NULL && !chosen[i])
			continue;
		if (seen->frequent[i])
		{
			frequent++;
			continue;
		}
		distinct++;
		seen_once += seen->pages[i] == 1;
		hits += seen->pages[i];
		run_starts += seen->run_starts[i];
	}
	if (distinct == 0)
		return frequent;
	estimate = distinct / (1 - (1 - seen->fraction) * seen_once / hits);
	if (2 * seen->adjacent_rows > seen->sample->nrows)
		estimate = Min(estimate, Max(run_starts / seen->adjacent_rows * seen->rows, distinct));
	return frequent + estimate;
}
