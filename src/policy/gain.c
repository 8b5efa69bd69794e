/*
 * gain.c
 *    What a statement takes on stock and with statsx, and when to measure that.
 *
 * A run of stock's plan is all loss.  So each waits until the statement's total
 * time has doubled, and their share of it falls towards nothing.
 */
#include <math.h>
#include <stddef.h>

#include "policy/gain.h"

/* A run cannot be stopped any sooner. */
#define LEAST_LIMIT_MS 10.0

/* Somebody waits for it: at most for this long, or else for so many usual executions. */
#define LONGEST_WAIT_MS 1000.0
#define LONGEST_WAIT_CALLS 4

double
statsx_stock_run_limit(const StatsxGain *gain, const StatsxTimeSum *total, double allowance,
					   bool overruns)
{
	double usual_ms = statsx_time_sum_mean(total);
	double limit_ms = fmin(overruns ? allowance : allowance / 2,
						   fmax(LONGEST_WAIT_MS, LONGEST_WAIT_CALLS * usual_ms));

	if (gain->unrepeatable || total->ms < gain->next_ms ||
		limit_ms < fmax(LEAST_LIMIT_MS, 2 * gain->cut_off_ms))
		return 0;

	/* Only where stock may be far faster is a run worth it that is unlikely to end. */
	return overruns || limit_ms >= 2 * usual_ms ? limit_ms : 0;
}

void
statsx_stock_run_begin(StatsxGain *gain, const StatsxTimeSum *total)
{
	gain->next_ms = 2 * total->ms;
}

const StatsxGainTimes *
statsx_gain_times(const StatsxGain *gain)
{
	if (gain->paired.stock.count > 0)
		return &gain->paired;
	return gain->apart.stock.count > 0 && gain->apart.statsx.count > 0 ? &gain->apart : NULL;
}
