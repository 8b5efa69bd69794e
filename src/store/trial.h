/*
 * trial.h
 *    Keeps the clock of policy/force.h in a version's header.
 */
#ifndef STATSX_STORE_TRIAL_H
#define STATSX_STORE_TRIAL_H

#include "policy/trial.h"
#include "store/format/version.h"

/* Why a canary was retired in favour of a newer version.  It is stored. */
#define STATSX_RETIRED_UNTRIED "replaced before its trial was over"

extern void statsx_trial_init(void);

extern StatsxTrial statsx_header_trial(const StatsxHeader *header);

/* When the version stops being a canary if it is the newest; 0 if it is none at now. */
extern TimestampTz statsx_canary_end(const StatsxHeader *header, TimestampTz now);

/*
 * Does a newer version retire this canary, instead of waiting for it or promoting it?
 * So it does if the clock is stopped, and if only learnt groups are on trial.
 */
extern bool statsx_canary_yields(const StatsxHeader *canary);

/* Does it differ from the stable version only in groups that were learnt from the workload? */
extern bool statsx_tries_groups(const StatsxHeader *canary);

/* For statsx_store_add(): fills in the trial of a header that is about to be stored. */
extern void statsx_begin_trial(StatsxHeader *header);

/* Would that make it a canary? */
extern bool statsx_would_be_tried(const StatsxHeader *header);

/* Puts a version that was just stored on trial for its learnt groups, for so many microseconds. */
extern void statsx_begin_group_trial(const StatsxHeader *header, int64 length);

/*
 * Reads a canary's clock, cuts its trial down to the window, and has it run on or stop.  Returns
 * the trial as it then is.  Without wait, a header that is being changed is left as it was.
 */
extern StatsxTrial statsx_advance_trial(const StatsxHeader *canary, int64 window, bool usable,
										bool wait);

/*
 * Call just before commit.  Nobody else could use the canaries that this transaction has made, so
 * their clocks start anew, or with stop stand still.  Returns whether there are any.
 */
extern bool statsx_restart_new_trials(bool stop);

#endif
