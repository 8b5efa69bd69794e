/*
 * recipe_trial.h
 *    Tries other recipes on a statement's executions, within a budget of time.
 *    Moments are microseconds.
 */
#ifndef STATSX_POLICY_RECIPE_TRIAL_H
#define STATSX_POLICY_RECIPE_TRIAL_H

#include "policy/gain.h"
#include "policy/regression.h"

/* A recipe, and the plan that it is to keep away. */
typedef struct StatsxRemedy
{
	StatsxRecipe recipe;
	int64_t as_of; /* for STATSX_PREVIOUS */
	uint64_t slow_planid;
	double slow_ms;
} StatsxRemedy;

typedef enum StatsxTrialPhase
{
	STATSX_WATCHING,
	STATSX_TRYING,
	STATSX_TO_PIN, /* these two last until the store has followed */
	STATSX_TO_UNPIN
} StatsxTrialPhase;

typedef enum StatsxSide
{
	STATSX_REMEDY_SIDE,
	STATSX_CURRENT_SIDE,
	STATSX_NO_SIDE,	 /* the execution is no part of the trial */
	STATSX_SCREENING /* nor is it, but the remedy has a dry run beside it */
} StatsxSide;

/* One for each statement.  It starts as all zeros. */
typedef struct StatsxRecipeTrial
{
	StatsxTrialPhase phase;
	uint16_t round; /* tells this trial's plans from those of earlier ones; never 0 in a trial */
	double lost_ms; /* by all that was ever tried */
	int64_t judged_at;
	double recent_ms; /* a moving average under a pin */

	StatsxRemedy remedy;
	unsigned untried; /* recipes */
	double past_ms;
	bool screens;		 /* each remedy must first pass a dry run */
	bool is_guess;		 /* and is given up if it can have none */
	double screening_ms; /* the limit of that run, while it is to come */
	bool is_pinned;		 /* the remedy is in force, and it is the current recipe that is tried */
	bool avoids;		 /* the slow plan is not to be run again */

	uint32_t drawn[STATSX_NO_SIDE];
	int64_t drawn_at;
	double run_ms[STATSX_NO_SIDE]; /* without planning */
	StatsxShapes shapes;
	StatsxTimes times; /* the current recipe has the canary's arm */
	StatsxVerdict verdict;
} StatsxRecipeTrial;

/* What may still be lost on trying, for a statement that has run for so long.  May be negative. */
extern double statsx_trial_allowance(const StatsxRecipeTrial *trial, const StatsxTimeSum *total);

/* Begins a trial, unless the statement cannot afford one.  Returns whether it has. */
extern bool statsx_try_recipes(StatsxRecipeTrial *trial, const StatsxSuspicion *suspicion,
							   const StatsxTimeSum *total);

/* Takes an execution under an automatic pin, and begins a trial if the pin may have had its day. */
extern void statsx_review_pin(StatsxRecipeTrial *trial, const StatsxRemedy *pin, int64_t pinned_at,
							  int64_t stats_since, double ms, const StatsxTimeSum *total,
							  int64_t now);

/* The side of the next execution.  roll is uniform in [0, 1). */
extern StatsxSide statsx_trial_draw(StatsxRecipeTrial *trial, double roll, int64_t now);

/* Takes a draw back, whose plan was only shown. */
extern void statsx_trial_undraw(StatsxRecipeTrial *trial, StatsxSide side);

/* Ends the screening, if any: the remedy goes on trial, or gives way to the next. */
extern void statsx_trial_screened(StatsxRecipeTrial *trial, StatsxDryOutcome outcome,
								  const StatsxTimeSum *total);

/* Adds an execution that was drawn in this round; one that still runs, with its time so far. */
extern void statsx_trial_add(StatsxRecipeTrial *trial, const StatsxUseKey *use,
							 const StatsxTiming *timing);

/* Ends the trial, or goes on to the next recipe, if its executions allow. */
extern void statsx_trial_judge(StatsxRecipeTrial *trial, const StatsxTimeSum *total, int64_t now);

/* Ends the trial of a pin, since the current recipe has given the slow plan again. */
extern void statsx_trial_keep_pin(StatsxRecipeTrial *trial, int64_t now);

#endif
