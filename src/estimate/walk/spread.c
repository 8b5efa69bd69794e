/*
 * spread.c
 *    Tells from sampled matches how far a scan must go, if that is not what core assumes.
 *
 * Core takes matches to be spread evenly: a scan that needs 1% of them reads 1%
 * of its rows.  A sample is too coarse to confirm that, since one sampled match
 * may stand for more rows than the scan needs.  So the assumption stands unless
 * chance cannot explain where the sampled matches are.
 */
#include "postgres.h"

#include <math.h>

#include "estimate/walk/hidden_rows.h"
#include "estimate/walk/spread.h"

/* The log of the chance below which an even spread is rejected: one in 500. */
#define LOG_SIGNIFICANCE (-6.2)

/* The gap before the first match is compared with the span of up to this many. */
#define SHORT_BURST 4
#define LONG_BURST 16

/* Matches are early if even a cautious count of them is met this many times sooner. */
#define EARLY_FACTOR 4

/* What the samples hold in all. */
typedef struct Totals
{
	int sampled;
	int hits;
	double visited; /* in rows of the table */
	double matches;
	double error; /* of a position, as a share of the visited rows, other than by chance */
	bool dense;	  /* most of the table is in the samples, so positions are what they seem */
} Totals;

static Totals
add_up(const StatsxWalkSamples *samples)
{
	Totals totals = {.dense = !samples->thinned};

	for (int s = 0; s < samples->count; s++)
	{
		const StatsxWalkSample *sample = &samples->items[s];
		double weight = statsx_walk_sample_weight(sample);
		int sampled = statsx_rowset_count(sample->visited);
		int hits = statsx_rowset_count(sample->matches);

		totals.sampled += sampled;
		totals.hits += hits;
		totals.visited += sampled * weight;
		totals.matches += hits * weight;
		totals.dense &= weight < 2;
	}
	if (samples->hidden != NULL)
	{
		totals.sampled += statsx_as_sampled(samples, samples->hidden->rows);
		totals.visited += samples->hidden->rows;
		totals.error = samples->hidden->error;
	}
	return totals;
}

/* The index of the match with which the matches so far stand for that many rows. */
static int
match_at(const StatsxOrderedMatches *ordered, const StatsxWalkSamples *samples, double rows)
{
	int match = 0;

	for (; match < ordered->count - 1; match++)
	{
		rows -= statsx_walk_sample_weight(&samples->items[ordered->matches[match].sample]);
		if (rows <= 0)
			break;
	}
	return match;
}

/* The log of the hypergeometric chance that none of the hits is among the first rows. */
static double
log_chance_of_gap(const Totals *totals, int gap)
{
	double rest = totals->sampled - gap;

	return lgamma(rest + 1) - lgamma(rest - totals->hits + 1) - lgamma(totals->sampled + 1.0) +
		   lgamma(totals->sampled - totals->hits + 1.0);
}

/* Do the first matches follow each other far more closely than the gap before them allows? */
static bool
starts_with_burst(const StatsxOrderedMatches *ordered, int gap, int length)
{
	int last = Min(length, ordered->count) - 1;
	int span;

	if (last == 0)
		return false;
	span = statsx_match_position(ordered, last).sampled;
	return last * log((span - gap + 1.0) / (span + 1.0)) < LOG_SIGNIFICANCE;
}

/* Chernoff's bound on the log of the chance of so few hits, where more were expected. */
static double
log_chance_of_shortfall(double expected, int hits)
{
	return hits >= expected ? 0 : hits - expected + (hits > 0 ? hits * log(expected / hits) : 0);
}

static bool
is_late(const StatsxOrderedMatches *ordered, const Totals *totals, int match, int before)
{
	int gap = match == 0 ? before : statsx_match_position(ordered, 0).sampled;

	if (totals->dense || log_chance_of_shortfall((double) before * totals->hits / totals->sampled,
												 match) < LOG_SIGNIFICANCE)
		return true;
	return gap > 0 && (log_chance_of_gap(totals, gap) < LOG_SIGNIFICANCE ||
					   starts_with_burst(ordered, gap, SHORT_BURST) ||
					   starts_with_burst(ordered, gap, LONG_BURST));
}

/*
 * The share of the scan within which it almost surely has enough: up to three
 * standard deviations more sampled matches than it needs.  1 if there are not that many.
 */
static double
cautious_share(const StatsxOrderedMatches *ordered, const Totals *totals, int match)
{
	int last = match + 1 + (int) ceil(3 * sqrt(match + 1));
	StatsxWalkPosition position;

	if (last >= ordered->count - 1)
		return 1;
	position = statsx_match_position(ordered, last);

	/* Fewer rows than matches before it: they tie, and the order among them is unknown. */
	return position.sampled <= match ? 1 : position.rows / totals->visited + totals->error;
}

static void
locate_matches(const StatsxOrderedMatches *ordered, const StatsxWalkSamples *samples,
			   const Totals *totals, double fraction, StatsxWalkEstimate *estimate)
{
	int match = match_at(ordered, samples, fraction * totals->matches);
	StatsxWalkPosition position = statsx_match_position(ordered, match);
	double share = position.rows / totals->visited;

	if (share > fraction + totals->error && is_late(ordered, totals, match, position.sampled))
	{
		estimate->spread = STATSX_SPREAD_LATE;
		estimate->share = share;
	}
	else if (estimate->spread == STATSX_SPREAD_UNKNOWN)
		estimate->share = sqrt(fraction * Max(share, fraction));
	else if (share < fraction / EARLY_FACTOR &&
			 (share = cautious_share(ordered, totals, match)) < fraction / EARLY_FACTOR)
	{
		estimate->spread = STATSX_SPREAD_EARLY;
		estimate->share = share;
	}
}

/*
 * The scan may read just the expected fraction, or everything.  Costed at the geometric
 * mean of the two, it wins only if the factor that it can lose is smaller than another plan's.
 */
StatsxWalkEstimate
statsx_unknown_spread(double fraction)
{
	return (StatsxWalkEstimate){.spread = STATSX_SPREAD_UNKNOWN, .share = sqrt(fraction)};
}

StatsxWalkEstimate
statsx_test_spread(const StatsxScanOrder *order, StatsxWalkSamples *samples, double fraction,
				   int max_hits)
{
	StatsxWalkEstimate estimate = {.spread = STATSX_SPREAD_EVEN, .share = fraction};
	const StatsxOrderedMatches *ordered;
	Totals totals;

	for (int s = 0; s < samples->count; s++)
	{
		StatsxWalkSample *sample = &samples->items[s];
		int hits = statsx_rowset_count(sample->matches);

		if (hits > max_hits)
			statsx_walk_sample_truncate(sample,
										(int) ((int64) sample->matches->nrows * max_hits / hits));
	}
	ordered = statsx_order_matches(order, samples);
	totals = add_up(samples);
	if (totals.hits < STATSX_FEW_MATCHES && !(totals.dense && totals.hits > 0))
		estimate = statsx_unknown_spread(totals.dense ? 1 : fraction);
	estimate.hits = totals.hits;
	estimate.sampled = totals.sampled;
	if (ordered != NULL && totals.matches > 0)
		locate_matches(ordered, samples, &totals, fraction, &estimate);
	return estimate;
}
