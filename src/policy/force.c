/*
 * force.c
 *    When a new version is on trial as a canary.
 */
#include "policy/force.h"

StatsxTrial
statsx_trial_begin(const StatsxTrialRules *rules, int64_t now)
{
	StatsxTrial trial = {.started = now};

	/* With nothing to compare it with, any statistics are better than none. */
	if (!rules->has_stable && !rules->has_stock)
		return trial;
	if (rules->window > 0)
		trial.planned_end = now + rules->window;
	else if (rules->automatic && !rules->has_stable && rules->first_window > 0)
	{
		trial.planned_end = now + rules->first_window;
		trial.first = true;
	}
	return trial;
}

int64_t
statsx_trial_end(const StatsxTrial *trial, int64_t window, bool has_traffic, int64_t now)
{
	int64_t end = trial->planned_end;

	if (end == 0 || !has_traffic || (!trial->first && window == 0))
		return 0;
	if (window > 0 && window < end - trial->started)
		end = trial->started + window;
	return end > now ? end : 0;
}
