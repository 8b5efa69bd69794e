/*
 * force.h
 *    Which version is in force: a pure function of the versions, the table's
 *    window and the clock.  Times are microseconds.
 */
#ifndef STATSX_FORCE_H
#define STATSX_FORCE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct StatsxTrial
{
	int64_t started;
	int64_t planned_end; /* 0 for a version that applied at once */
	bool first;			 /* runs although the table has no window */
} StatsxTrial;

typedef struct StatsxTrialRules
{
	int64_t window;		  /* the table's, as it is now */
	int64_t first_window; /* for a first automatic version */
	bool has_stable;	  /* an earlier version exists */
	bool has_stock;		  /* stock statistics exist */
	bool automatic;
} StatsxTrialRules;

/* The trial of a version that is stored at now. */
extern StatsxTrial statsx_trial_begin(const StatsxTrialRules *rules, int64_t now);

/*
 * When the newest version stops being a canary, or 0 if it is stable at now.
 * A window that has shrunk since shortens the trial; one that grew does not
 * prolong it.  Without traffic for the canary there is no trial.
 */
extern int64_t statsx_trial_end(const StatsxTrial *trial, int64_t window, bool has_traffic,
								int64_t now);

#endif
