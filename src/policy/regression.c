/*
 * regression.c
 *    Tells from a statement's own past whether a plan has made it slower.
 *
 * Like is compared with like: a use with the last one of its size class.  But
 * the class is an estimate, which misleading statistics move too, so after new
 * versions any class will do if its own has no past.  Nor has a generic
 * plan the class of the custom plans that it follows.
 *
 * A recipe is only proposed with a reason to expect that it will not be far
 * worse, since an execution that has begun cannot be taken back.
 */
#include <stddef.h>

#include "policy/regression.h"

/* The first executions of a plan find cold caches. */
#define LEAST_CALLS 3

/* How much slower it must typically be, or on average once accidents weigh little. */
#define SLOWER_RATIO 2.0
#define SLOWER_MS 0.1
#define CALLS_FOR_MEAN 20

/* One execution is enough if it is this much slower. */
#define GROSS_RATIO 20.0
#define GROSS_MS 1000.0

/* A unit of cost pays for 100 rows, and takes about 10 microseconds where all is cached. */
#define ROWS_PER_COST 100.0
#define MS_PER_COST 0.01
#define FAR_BEYOND 20.0
#define OVERRUN_MS 10.0

static bool
precedes(const StatsxPlanUse *earlier, const StatsxPlanUse *use)
{
	return earlier->first_seen < use->first_seen && earlier->timed.count > 0 &&
		   earlier->key.arm == STATSX_ARM_STABLE;
}

static const StatsxPlanUse *
later_of(const StatsxPlanUse *latest, const StatsxPlanUse *use)
{
	return latest == NULL || use->last_seen > latest->last_seen ? use : latest;
}

const StatsxPlanUse *
statsx_predecessor(const StatsxUses *uses, const StatsxPlanUse *use)
{
	const StatsxPlanUse *of_class = NULL;
	const StatsxPlanUse *of_older_versions = NULL;
	const StatsxPlanUse *custom = NULL;
	const StatsxPlanUse *found;

	for (const StatsxPlanUse *other = uses->uses; other < uses->uses + uses->count; other++)
	{
		if (!precedes(other, use))
			continue;
		if (other->key.size_class == use->key.size_class)
			of_class = later_of(of_class, other);
		if (other->stats_since < use->stats_since)
			of_older_versions = later_of(of_older_versions, other);
		if (use->cached && !other->cached)
			custom = later_of(custom, other);
	}

	/* A class may have a past only from before the latest change of plan. */
	found = of_class != NULL && (of_older_versions == NULL ||
								 of_class->stats_since >= of_older_versions->stats_since) ?
				of_class :
				of_older_versions;
	if (found == NULL)
		found = custom;
	return found != NULL && found->key.planid != use->key.planid ? found : NULL;
}

static bool
exceeds(double ms, double past_ms)
{
	return ms >= SLOWER_RATIO * past_ms && ms - past_ms >= SLOWER_MS;
}

static bool
is_slower(const StatsxPlanUse *use, const StatsxPlanUse *past)
{
	double ms = statsx_use_typical_ms(use);
	double past_ms = statsx_use_typical_ms(past);

	if (use->timed.count < LEAST_CALLS)
		return (ms >= GROSS_MS || use->timeouts > 0) && ms >= GROSS_RATIO * past_ms;
	return exceeds(ms, past_ms) ||
		   (use->timed.count >= CALLS_FOR_MEAN &&
			exceeds(statsx_time_sum_mean(&use->timed), statsx_time_sum_mean(&past->timed)));
}

StatsxSuspicion
statsx_suspect(const StatsxUses *uses, const StatsxPlanUse *use)
{
	StatsxSuspicion suspicion = {.planid = use->key.planid,
								 .slow_ms = statsx_time_sum_mean(&use->timed),
								 .is_outage = use->timeouts > 0};
	const StatsxPlanUse *past;

	if (use->timed.count < use->next_review)
		return suspicion;
	if (use->beyond_estimates)
		suspicion.recipes = STATSX_RECIPE_BIT(STATSX_STOCK);
	past = statsx_predecessor(uses, use);
	if (past != NULL && is_slower(use, past))
	{
		suspicion.past_ms = statsx_time_sum_mean(&past->timed);
		suspicion.as_of = past->stats_since;
		if (past->key.recipe == STATSX_STOCK)
			suspicion.recipes |= STATSX_RECIPE_BIT(STATSX_STOCK);
		else if (past->stats_since < use->stats_since)
			suspicion.recipes |= STATSX_RECIPE_BIT(STATSX_PREVIOUS);
	}
	if (use->cached && (suspicion.recipes != 0 || suspicion.past_ms > 0))
		suspicion.recipes |= STATSX_RECIPE_BIT(STATSX_CUSTOM_PLAN);
	return suspicion;
}

StatsxSuspicion
statsx_suspect_hanging(const StatsxPlanUse *use, double ms, double cost)
{
	bool hangs = use->timed.count >= use->next_review && ms >= STATSX_HANGING_MS &&
				 statsx_is_overrun(ms, cost);

	return (StatsxSuspicion){.recipes = hangs ? STATSX_RECIPE_BIT(STATSX_STOCK) : 0,
							 .planid = use->key.planid,
							 .slow_ms = ms,
							 .is_guess = true};
}

bool
statsx_is_overrun(double ms, double cost)
{
	return ms >= OVERRUN_MS && ms >= FAR_BEYOND * MS_PER_COST * cost;
}

bool
statsx_is_underestimate(double rows, double cost)
{
	return rows >= FAR_BEYOND * ROWS_PER_COST * cost;
}

const StatsxPlanUse *
statsx_last_good_use(const StatsxUses *uses)
{
	const StatsxPlanUse *newest = NULL;
	const StatsxPlanUse *earlier = NULL;
	const StatsxPlanUse *different = NULL;

	for (const StatsxPlanUse *use = uses->uses; use < uses->uses + uses->count; use++)
		if (newest == NULL || use->stats_since > newest->stats_since ||
			(use->stats_since == newest->stats_since && use->last_seen > newest->last_seen))
			newest = use;
	for (const StatsxPlanUse *use = uses->uses; use < uses->uses + uses->count; use++)
	{
		if (use->stats_since == newest->stats_since || use->key.arm != STATSX_ARM_STABLE ||
			use->key.recipe == STATSX_STOCK)
			continue;
		earlier = later_of(earlier, use);
		if (use->key.planid != newest->key.planid)
			different = later_of(different, use);
	}
	return different ? different : earlier;
}
