/*
 * plan_use.c
 *    The plans that one statement has had, and how long each took.
 */
#include <math.h>
#include <string.h>

#include "policy/plan_use.h"

/* Keeps the logarithm finite. */
#define LEAST_MS 0.001

const char *
statsx_recipe_name(StatsxRecipe recipe)
{
	static const char *const names[STATSX_RECIPES] = {"current", "previous", "stock",
													  "custom_plan"};

	return names[recipe];
}

int
statsx_use_find(const StatsxUses *uses, const StatsxUseKey *key)
{
	for (int i = 0; i < uses->count; i++)
		if (memcmp(&uses->uses[i].key, key, sizeof(StatsxUseKey)) == 0)
			return i;
	return -1;
}

int
statsx_use_add(StatsxUses *uses, const StatsxUseKey *key, int64_t stats_since, int64_t now)
{
	int slot = 0;

	if (uses->count < STATSX_MAX_USES)
		slot = uses->count++;
	else
		for (int i = 1; i < uses->count; i++)
			if (uses->uses[i].last_seen < uses->uses[slot].last_seen)
				slot = i;
	uses->uses[slot] = (StatsxPlanUse){
		.key = *key, .stats_since = stats_since, .first_seen = now, .last_seen = now};
	return slot;
}

void
statsx_use_record(StatsxPlanUse *use, const StatsxTiming *timing, int64_t now)
{
	use->calls += timing->calls;
	use->last_seen = now;
	use->cached |= timing->plan_ms == 0;
	if (timing->ending == STATSX_FAILED)
		return;
	statsx_time_sum_add(&use->timed, 1, timing->ms);
	use->log_ms += log(fmax(timing->ms, LEAST_MS));
	use->plan_ms += timing->plan_ms;
	use->timeouts += timing->ending == STATSX_CUT_SHORT;
}

double
statsx_use_typical_ms(const StatsxPlanUse *use)
{
	return use->timed.count > 0 ? exp(use->log_ms / (double) use->timed.count) : 0;
}

int64_t
statsx_plan_last_seen(const StatsxUses *uses, uint64_t planid)
{
	int64_t last_seen = 0;

	for (int i = 0; i < uses->count; i++)
		if (uses->uses[i].key.planid == planid && uses->uses[i].last_seen > last_seen)
			last_seen = uses->uses[i].last_seen;
	return last_seen;
}
