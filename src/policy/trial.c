/*
 * trial.c
 *    When a new version is on trial as a canary.
 */
#include "policy/trial.h"

/* Each reading rewrites the version's header, so there are few. */
#define READINGS 8
#define SHORTEST_STEP 1000000

static StatsxTrial
trial_of(int64_t length, bool windowless, int64_t now)
{
	return (StatsxTrial){now + length, length, length, windowless};
}

StatsxTrial
statsx_trial_begin(const StatsxTrialRules *rules, int64_t now)
{
	/* With nothing to compare it with, any statistics are better than none. */
	if (!rules->has_traffic || (!rules->has_stable && !rules->has_stock))
		return (StatsxTrial){0};
	if (rules->window > 0)
		return trial_of(rules->window, rules->local_window, now);
	if (rules->automatic && !rules->has_stable && rules->first_window > 0)
		return trial_of(rules->first_window, true, now);
	return (StatsxTrial){0};
}

/* Has the server been down, or a standby, since the clock was read? */
static bool
was_interrupted(const StatsxTrial *trial, int64_t since)
{
	return trial->left > 0 && trial->end - trial->left < since;
}

int64_t
statsx_trial_end(const StatsxTrial *trial, int64_t since, int64_t now)
{
	if (trial->end > now)
		return trial->end;
	return was_interrupted(trial, since) ? STATSX_NO_END : 0;
}

void
statsx_trial_advance(StatsxTrial *trial, bool usable, int64_t since, int64_t now)
{
	if (statsx_trial_end(trial, since, now) == 0)
		trial->left = 0;
	if (trial->left == 0)
		return;

	/* Nobody knows when it ceased to be usable, so the time since the last reading is not taken. */
	if (!usable)
		trial->end = STATSX_NO_END;
	else if (trial->end == STATSX_NO_END || was_interrupted(trial, since))
		trial->end = now + trial->left;
	else
		trial->left = trial->end - now;
}

void
statsx_trial_shorten(StatsxTrial *trial, int64_t window, int64_t now)
{
	int64_t cut = trial->length - window;

	if (trial->left == 0 || cut <= 0)
		return;
	trial->length = window;
	trial->left = window > 0 && trial->left > cut ? trial->left - cut : 0;
	if (trial->left == 0 || trial->end != STATSX_NO_END)
		trial->end = now + trial->left;
}

int64_t
statsx_trial_step(const StatsxTrial *trial)
{
	int64_t step = trial->length / READINGS;

	return step > SHORTEST_STEP ? step : SHORTEST_STEP;
}
