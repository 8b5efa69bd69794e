/*
 * shrinkage.c
 *    Combines a count from a sample with the count that was expected without it.
 */
#include "postgres.h"

#include <math.h>

#include "estimate/table/shrinkage.h"
#include "sketch/distinct.h"

/* Chance alone exceeds this many standard deviations about once in eighty times. */
#define REFUTING_DEVIATIONS 2.5

/* Upper limits, in units of the dispersion, of what counts as one hit and as two. */
#define ONE_HIT 1.5
#define TWO_HITS 2.5

/* How much better the observed mean explains a Poisson count than the expected mean does. */
static double
log_likelihood_ratio(double expected, double observed, double dispersion)
{
	return ((observed > 0 ? observed * log(observed / expected) : 0) - observed + expected) /
		   dispersion;
}

/*
 * Queries mostly ask for values that exist, however rare, so a single hit never
 * raises an estimate.  Two hits raise it, and one or none lower it, only if the
 * difference is significant.
 */
static bool
is_inconclusive(double expected, double observed, double dispersion)
{
	bool raises = observed > expected;

	if (observed > (raises ? TWO_HITS : ONE_HIT) * dispersion)
		return false;
	return (raises && observed <= ONE_HIT * dispersion) ||
		   log_likelihood_ratio(expected, observed, dispersion) <
			   REFUTING_DEVIATIONS * REFUTING_DEVIATIONS / 2;
}

/*
 * A geometric mean of the two counts, weighted by their likelihood ratio.  So
 * the expected count survives a small sample that agrees with it, while a few
 * hits overturn one that is far off.
 *
 * No hit means fewer rows than one hit stands for, not none: the expected count
 * is kept, up to half a hit.
 */
double
statsx_shrink(double expected, double observed, double dispersion)
{
	double model_weight;

	if (dispersion <= 0 || expected <= 0)
		return observed;
	observed = Max(observed, Min(expected, dispersion / 2));
	if (observed <= dispersion / 2 && observed < expected)
		return observed;
	model_weight = 1 / (1 + exp(Min(log_likelihood_ratio(expected, observed, dispersion), 100)));
	return observed * pow(expected / observed, model_weight);
}

/* Even an inconclusive sample proves the observed rows, less the weight of one hit. */
double
statsx_reconcile(double expected, double observed, double dispersion)
{
	if (dispersion > 0 && expected > 0 && is_inconclusive(expected, observed, dispersion))
		return Max(expected, observed - dispersion);
	return statsx_shrink(expected, observed, dispersion);
}

double
statsx_confirm(double expected, double observed, double dispersion)
{
	if (fabs(observed - expected) <= REFUTING_DEVIATIONS * sqrt(expected * Max(dispersion, 0)))
		return expected;
	return statsx_reconcile(expected, observed, dispersion);
}

/*
 * Two estimators that both err on the low side under skew, so the larger wins.
 * Haas and Stokes's Duj1 (1998) is right when nearly every value is seen once;
 * Chao and Lin's bound (2012) is not misled by a few very frequent values.
 */
double
statsx_unseen_values(const StatsxRepeats *seen, double rate)
{
	double missed_share;
	double duj1;

	if (rate >= 1 || seen->once <= 0)
		return 0;
	missed_share = (1 - rate) * seen->once / seen->rows;
	duj1 = seen->values * missed_share / (1 - missed_share);
	return fmax(duj1, statsx_least_unseen(seen->once, seen->twice + 1, rate));
}
