/*
 * recipe_trial.c
 *    Sets a remedy against the current recipe, as a canary is set against the stable arm.
 *
 * Executions are drawn without regard to their values, and both sides run on
 * the same server at the same time, so neither a heavy value nor a busy server
 * can make a verdict.  The side that is thought slower gets few executions.
 *
 * What was fast may have become far slower than the suspect, if the data have
 * changed.  So where it can be, a remedy is first screened by a dry run.
 */
#include <math.h>

#include "policy/recipe_trial.h"

#define BUDGET 0.05

/* Executions of the remedy for each of a slow current recipe.  Four of those then give a verdict. */
#define REMEDY_PER_CURRENT 8

/* So many executions of the current recipe without a verdict show that it does no harm. */
#define MAX_CURRENT 20

/* So many with one and the same plan show that a recipe changes nothing: a remedy, and a pin. */
#define SAME_AS_SUSPECT 2
#define SAME_AS_PINNED 5

/* A dry run may take this long and so many times the past, whatever is left of the budget. */
#define SCREENING_RATIO 3
#define SCREENING_MS 10.0

#define HELPS_RATIO 1.5
#define RECENT_WEIGHT 0.125

#define SECOND INT64_C(1000000)

/* The rest between two trials of a pin that seems not to help, and of one that does. */
#define SHORT_REST (10 * SECOND)
#define LONG_REST (3600 * SECOND)

static const StatsxTimeSum *
executions(const StatsxRecipeTrial *trial, StatsxSide side)
{
	return &trial->times.arms[side == STATSX_CURRENT_SIDE ? STATSX_ARM_CANARY : STATSX_ARM_STABLE]
				.all;
}

static double
mean_ms(const StatsxRecipeTrial *trial, StatsxSide side)
{
	return statsx_time_sum_mean(executions(trial, side));
}

double
statsx_trial_allowance(const StatsxRecipeTrial *trial, const StatsxTimeSum *total)
{
	return BUDGET * (total->ms - trial->lost_ms) - trial->lost_ms;
}

static void
begin_round(StatsxRecipeTrial *trial, const StatsxRemedy *remedy)
{
	*trial = (StatsxRecipeTrial){.phase = STATSX_TRYING,
								 .round = trial->round % UINT16_MAX + 1,
								 .lost_ms = trial->lost_ms,
								 .judged_at = trial->judged_at,
								 .remedy = *remedy,
								 .untried = trial->untried,
								 .screens = trial->screens,
								 .is_guess = trial->is_guess,
								 .past_ms = trial->past_ms};
}

/* The budget may be overdrawn by one execution, or none could be afforded at first. */
static bool
try_next_recipe(StatsxRecipeTrial *trial, const StatsxTimeSum *total)
{
	StatsxRemedy remedy = trial->remedy;

	trial->phase = STATSX_WATCHING;
	if (trial->untried == 0 || statsx_trial_allowance(trial, total) + remedy.slow_ms < 0)
		return false;
	remedy.recipe = STATSX_PREVIOUS;
	while (!(trial->untried & STATSX_RECIPE_BIT(remedy.recipe)))
		remedy.recipe++;
	trial->untried &= ~STATSX_RECIPE_BIT(remedy.recipe);
	begin_round(trial, &remedy);
	if (trial->screens && remedy.recipe != STATSX_CUSTOM_PLAN)
		trial->screening_ms =
			SCREENING_MS +
			fmax(trial->is_guess ? BUDGET * remedy.slow_ms : SCREENING_RATIO * trial->past_ms,
				 fmin(statsx_trial_allowance(trial, total), remedy.slow_ms));
	return true;
}

bool
statsx_try_recipes(StatsxRecipeTrial *trial, const StatsxSuspicion *suspicion,
				   const StatsxTimeSum *total)
{
	trial->remedy = (StatsxRemedy){
		.as_of = suspicion->as_of, .slow_planid = suspicion->planid, .slow_ms = suspicion->slow_ms};
	trial->untried = suspicion->recipes;
	trial->past_ms = suspicion->past_ms;
	trial->is_guess = suspicion->is_guess;
	trial->screens = suspicion->is_guess || (suspicion->past_ms > 0 && !suspicion->is_outage);
	return try_next_recipe(trial, total);
}

void
statsx_review_pin(StatsxRecipeTrial *trial, const StatsxRemedy *pin, int64_t pinned_at,
				  int64_t stats_since, double ms, const StatsxTimeSum *total, int64_t now)
{
	bool was_reviewed = trial->is_pinned && trial->judged_at > pinned_at;
	int64_t judged_at = was_reviewed ? trial->judged_at : pinned_at;
	StatsxRemedy remedy = *pin;
	double allowance = statsx_trial_allowance(trial, total);
	bool helps;
	bool is_due;

	if (was_reviewed)
		remedy.slow_ms = trial->remedy.slow_ms;
	trial->recent_ms += RECENT_WEIGHT * (fmin(ms, 2 * remedy.slow_ms) - trial->recent_ms);
	helps = trial->recent_ms * HELPS_RATIO < remedy.slow_ms;
	is_due = helps ? now - judged_at > LONG_REST && allowance > MAX_CURRENT * remedy.slow_ms :
					 now - judged_at > SHORT_REST;
	if (allowance < 0 || !(is_due || stats_since > judged_at))
		return;
	trial->untried = 0;
	begin_round(trial, &remedy);
	trial->is_pinned = true;
	trial->avoids = helps && !is_due;
}

static bool
current_seems_slower(const StatsxRecipeTrial *trial)
{
	return !trial->is_pinned ||
		   mean_ms(trial, STATSX_CURRENT_SIDE) > HELPS_RATIO * mean_ms(trial, STATSX_REMEDY_SIDE);
}

/* What was drawn so long ago may have been only planned. */
static bool
is_overdue(const StatsxRecipeTrial *trial, int64_t now)
{
	return (double) (now - trial->drawn_at) >= 4 * (SECOND + 1000 * trial->remedy.slow_ms);
}

/* The side that is new may be far slower, so its executions begin one by one, and double. */
static bool
must_wait(const StatsxRecipeTrial *trial, StatsxSide side, int64_t now)
{
	return side == (trial->is_pinned ? STATSX_CURRENT_SIDE : STATSX_REMEDY_SIDE) &&
		   trial->drawn[side] > 2 * executions(trial, side)->count && !is_overdue(trial, now);
}

StatsxSide
statsx_trial_draw(StatsxRecipeTrial *trial, double roll, int64_t now)
{
	uint64_t due_after = (uint64_t) (trial->drawn[STATSX_CURRENT_SIDE] + 1) *
						 (current_seems_slower(trial) ? REMEDY_PER_CURRENT : 1);
	StatsxSide side = executions(trial, STATSX_REMEDY_SIDE)->count >= due_after && roll < 0.5 ?
						  STATSX_CURRENT_SIDE :
						  STATSX_REMEDY_SIDE;

	if (trial->screening_ms > 0 && is_overdue(trial, now))
	{
		trial->drawn_at = now;
		return STATSX_SCREENING;
	}
	if (trial->screening_ms > 0 || must_wait(trial, side, now))
		return STATSX_NO_SIDE;
	if (trial->is_pinned == (side == STATSX_CURRENT_SIDE))
		trial->drawn_at = now;
	trial->drawn[side]++;
	return side;
}

void
statsx_trial_undraw(StatsxRecipeTrial *trial, StatsxSide side)
{
	if (side == STATSX_SCREENING)
		trial->drawn_at = 0;
	else if (side != STATSX_NO_SIDE && trial->drawn[side] > 0)
		trial->drawn[side]--;
}

void
statsx_trial_screened(StatsxRecipeTrial *trial, StatsxDryOutcome outcome,
					  const StatsxTimeSum *total)
{
	bool is_open = outcome != STATSX_DRY_STOPPED && outcome != STATSX_DRY_FAILED;

	if (trial->screening_ms == 0)
		return;
	trial->screening_ms = 0;
	if (outcome != STATSX_DRY_COMPLETED && (!is_open || trial->is_guess))
		try_next_recipe(trial, total);
}

void
statsx_trial_add(StatsxRecipeTrial *trial, const StatsxUseKey *use, const StatsxTiming *timing)
{
	bool is_current = use->recipe == STATSX_CURRENT;

	if (timing->ending == STATSX_FAILED)
		return;
	trial->run_ms[is_current ? STATSX_CURRENT_SIDE : STATSX_REMEDY_SIDE] += timing->ms;
	statsx_times_add(&trial->times, is_current ? STATSX_ARM_CANARY : STATSX_ARM_STABLE,
					 statsx_shape_index(&trial->shapes, use->planid), timing->ms + timing->plan_ms,
					 timing->ending == STATSX_CUT_SHORT);
}

/* What the new side's executions have taken beyond what they would have. */
static double
loss_ms(const StatsxRecipeTrial *trial)
{
	StatsxSide side = trial->is_pinned ? STATSX_CURRENT_SIDE : STATSX_REMEDY_SIDE;
	double usual_ms = trial->is_pinned ?
						  mean_ms(trial, STATSX_REMEDY_SIDE) :
						  fmax(trial->remedy.slow_ms, mean_ms(trial, STATSX_CURRENT_SIDE));

	return fmax(trial->run_ms[side] - (double) executions(trial, side)->count * usual_ms, 0);
}

static bool
changes_nothing(const StatsxRecipeTrial *trial)
{
	if (trial->shapes.count != 1)
		return false;
	if (trial->is_pinned)
		return executions(trial, STATSX_CURRENT_SIDE)->count >= SAME_AS_PINNED;
	return trial->shapes.planids[0] == trial->remedy.slow_planid &&
		   executions(trial, STATSX_REMEDY_SIDE)->count >= SAME_AS_SUSPECT;
}

void
statsx_trial_keep_pin(StatsxRecipeTrial *trial, int64_t now)
{
	trial->phase = STATSX_WATCHING;
	trial->judged_at = now;
	trial->remedy.slow_ms = fmax(trial->remedy.slow_ms, mean_ms(trial, STATSX_CURRENT_SIDE));
}

/* The verdict is on ranks, and a pin must not cost time in sum either. */
void
statsx_trial_judge(StatsxRecipeTrial *trial, const StatsxTimeSum *total, int64_t now)
{
	const StatsxVerdict verdict = statsx_verdict(&trial->times);
	bool helps = verdict.harm != STATSX_NO_HARM &&
				 mean_ms(trial, STATSX_CURRENT_SIDE) > mean_ms(trial, STATSX_REMEDY_SIDE);
	double lost_ms = loss_ms(trial);
	bool overdrawn =
		lost_ms > fmax(statsx_trial_allowance(trial, total), 0) + trial->remedy.slow_ms;

	if (!helps && !overdrawn && !changes_nothing(trial) &&
		executions(trial, STATSX_CURRENT_SIDE)->count < MAX_CURRENT)
		return;
	trial->lost_ms += lost_ms;
	trial->verdict = verdict;
	if (trial->is_pinned && (helps || overdrawn))
		statsx_trial_keep_pin(trial, now);
	else if (trial->is_pinned)
		trial->phase = STATSX_TO_UNPIN;
	else if (helps)
	{
		trial->phase = STATSX_TO_PIN;
		trial->remedy.slow_ms = mean_ms(trial, STATSX_CURRENT_SIDE);
	}
	else
		try_next_recipe(trial, total);
}
