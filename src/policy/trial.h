/*
 * trial.h
 *    A canary's clock: when a new version is on trial, and until when.
 *    Times are microseconds.
 *
 * The clock runs only while the canary can be used.  It is read now and then,
 * and each reading writes down what is left of the trial.  "since" is always
 * the time from which this server has been a primary without a break: what
 * passed between an earlier reading and then does not count.
 */
#ifndef STATSX_POLICY_TRIAL_H
#define STATSX_POLICY_TRIAL_H

#include <stdbool.h>
#include <stdint.h>

/* The end of a trial whose clock is stopped. */
#define STATSX_NO_END INT64_MAX

typedef struct StatsxTrial
{
	int64_t end; /* 0 for a version that applied at once */
	int64_t length;
	int64_t left;	 /* at the last reading; 0 once that found the trial over */
	bool windowless; /* it runs although the table has no window */
} StatsxTrial;

typedef struct StatsxTrialRules
{
	int64_t window;		  /* the table's, as it is now */
	int64_t first_window; /* for a first automatic version */
	bool local_window;	  /* the window is only this session's */
	bool has_traffic;	  /* canaries get a share of the executions */
	bool has_stable;	  /* an earlier version exists */
	bool has_stock;		  /* stock statistics exist */
	bool automatic;
} StatsxTrialRules;

/* The trial of a version that is stored at now. */
extern StatsxTrial statsx_trial_begin(const StatsxTrialRules *rules, int64_t now);

/* When the version stops being a canary, or 0 if it is none at now. */
extern int64_t statsx_trial_end(const StatsxTrial *trial, int64_t since, int64_t now);

/* Reads the clock, and has it run on or stop.  A trial that is over stays so. */
extern void statsx_trial_advance(StatsxTrial *trial, bool usable, int64_t since, int64_t now);

/* Cuts a trial that was advanced to now down to a window.  A longer one does not prolong it. */
extern void statsx_trial_shorten(StatsxTrial *trial, int64_t window, int64_t now);

/* The time between readings, which is the most that a restart adds to the trial. */
extern int64_t statsx_trial_step(const StatsxTrial *trial);

#endif
