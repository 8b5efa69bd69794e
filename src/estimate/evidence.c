/*
 * evidence.c
 *    Weighs what a sample shows against what was expected without it.
 */
#include "postgres.h"

#include <math.h>

#include "estimate/evidence.h"
#include "sketch/distinct.h"

/* Chance alone exceeds this many standard deviations about once in eighty times. */
#define REFUTING_DEVIATIONS 2.5

/*
 * Either the model is right, or it is off by an unknown factor and only the
 * sample counts.  The likelihood ratio of the two, for a Poisson number of
 * hits, weights a geometric mean.  So a model survives a thin sample that
 * agrees with it, while a few hits overturn one that is far off.
 *
 * No hit means fewer rows than one hit stands for, not none: the model's
 * count is kept, up to half a hit.
 */
double
statsx_reconcile(double expected, double observed, double grain)
{
	double surprise;
	double trust;

	if (grain <= 0 || expected <= 0)
		return observed;
	observed = Max(observed, Min(expected, grain / 2));
	surprise = (observed * log(observed / expected) - observed + expected) / grain;
	if (observed <= grain / 2 && observed < expected)
		return observed;
	trust = 1 / (1 + exp(Min(surprise, 100)));
	return observed * pow(expected / observed, trust);
}

double
statsx_confirm(double expected, double observed, double grain)
{
	if (fabs(observed - expected) <= REFUTING_DEVIATIONS * sqrt(expected * Max(grain, 0)))
		return expected;
	return statsx_reconcile(expected, observed, grain);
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
