/*
 * gain.c
 *    What a statement takes on stock and with statsx, and when to measure that.
 *
 * A dry run is all loss.  So each waits until the statement's total time has
 * grown by a factor, and their share of it falls towards nothing.
 */
#include <math.h>
#include <stddef.h>

#include "policy/gain.h"

/* A run cannot be stopped any sooner. */
#define LEAST_LIMIT_MS 10.0

/* Somebody waits for it: at most for this long, or else for so many usual executions. */
#define LONGEST_WAIT_MS 1000.0
#define LONGEST_WAIT_CALLS 4

/* Of the statement's total time.  This much of the budget is left for corrections. */
#define RESERVE 0.025

/* The first attempts follow each other more closely. */
#define EARLY_ATTEMPTS 30
#define EARLY_GROWTH 1.1
#define LATE_GROWTH 2

#define LEAST_PAIRS 3

double
statsx_dry_run_limit(const StatsxGain *gain, const StatsxTimeSum *total, double allowance,
					 bool overruns)
{
	double usual_ms = statsx_time_sum_mean(total);
	double limit_ms = fmin(overruns ? allowance : allowance - RESERVE * total->ms,
						   fmax(LONGEST_WAIT_MS, LONGEST_WAIT_CALLS * usual_ms));

	if (gain->unrepeatable || total->ms < gain->next_ms ||
		limit_ms < fmax(LEAST_LIMIT_MS, 2 * gain->cut_off_ms))
		return 0;

	/* Only where stock may be far faster is a run worth it that is unlikely to end. */
	return overruns || limit_ms >= 2 * usual_ms ? limit_ms : 0;
}

void
statsx_dry_run_begin(StatsxGain *gain, const StatsxTimeSum *total)
{
	gain->next_ms = (gain->attempts++ < EARLY_ATTEMPTS ? EARLY_GROWTH : LATE_GROWTH) * total->ms;
}

/* To leave out the runs that were stopped would be to count only those in which stock does well. */
void
statsx_gain_add(StatsxGain *gain, const StatsxDryRun *run, double ms, double plan_ms)
{
	double stock_ms = run->ms + (plan_ms > 0 ? run->plan_ms : 0);

	if (run->outcome == STATSX_DRY_FAILED || run->outcome == STATSX_DRY_REFUSED || run->is_unlike ||
		(run->outcome == STATSX_DRY_STOPPED && run->ms < ms))
		return;

	/* The same plan can cost more to make, but gains nothing. */
	if (run->outcome == STATSX_DRY_SAME_PLAN)
		stock_ms = ms + fmin(run->plan_ms, plan_ms);
	gain->at_least |= run->outcome == STATSX_DRY_STOPPED;
	statsx_time_sum_add(&gain->paired.stock, 1, stock_ms);
	statsx_time_sum_add(&gain->paired.statsx, 1, ms + plan_ms);
}

static bool
has_plan(const StatsxUses *uses, uint64_t planid, bool on_stock)
{
	for (const StatsxPlanUse *use = uses->uses; use < uses->uses + uses->count; use++)
		if (use->key.planid == planid && (use->key.recipe == STATSX_STOCK) == on_stock)
			return true;
	return false;
}

static bool
sides_differ(const StatsxUses *uses)
{
	for (const StatsxPlanUse *use = uses->uses; use < uses->uses + uses->count; use++)
		if (!has_plan(uses, use->key.planid, use->key.recipe != STATSX_STOCK))
			return true;
	return false;
}

/* With the same plans, executions that ran apart differ only by their values and by chance. */
const StatsxGainTimes *
statsx_gain_times(const StatsxGain *gain, const StatsxUses *uses)
{
	if (gain->paired.stock.count >= LEAST_PAIRS)
		return &gain->paired;
	if (gain->apart.stock.count > 0 && gain->apart.statsx.count > 0 && sides_differ(uses))
		return &gain->apart;
	return NULL;
}
