/*
 * trial.h
 *    A canary's trial: the time during which only some plans use a new version.
 *
 * The table's canary window says how long it lasts; policy/trial.h has the clock.
 * Callers check privileges.
 */
#ifndef STATSX_STORE_TRIAL_H
#define STATSX_STORE_TRIAL_H

#include "store/catalog/header.h"

/* Why a canary was retired.  These are stored. */
#define STATSX_RETIRED_BY_LOCK "the table was locked"
#define STATSX_RETIRED_BY_RESTORE "an earlier version was restored"
#define STATSX_RETIRED_UNTRIED "replaced before its trial was over"

/* For statsx_store_add(): fills in the trial of a header that is about to be stored. */
extern void statsx_begin_trial(StatsxHeader *header);

/* Would that make it a canary? */
extern bool statsx_would_be_canary(const StatsxHeader *header);

/*
 * Call before storing a copy of the version, which would otherwise promote it.  Returns whether
 * it was on trial.
 */
extern bool statsx_yield_to_copy(const StatsxHeader *header);

/* Puts a version that was just stored on trial for its learnt groups, for so many microseconds. */
extern void statsx_begin_group_trial(const StatsxHeader *header, int64 length);

/*
 * Reads a canary's clock, shortens its trial to the window, and runs or stops the clock.  Returns
 * the trial as it then is.  Without wait, a header that is being changed is left as it was.
 */
extern StatsxTrial statsx_advance_trial(const StatsxHeader *canary, int64 window, bool usable,
										bool wait);

/*
 * Call just before commit.  Nobody else could use the canaries that this transaction has made, so
 * their clocks start anew, or with stop stand still.  Returns whether there are any.
 */
extern bool statsx_restart_new_trials(bool stop);

/* StatsxHeader of the canaries that are on trial for the table and for all below it. */
extern List *statsx_tree_canaries(Oid relid);

/*
 * These end a canary's trial.  They return false if the version is gone or was withdrawn.
 * The parents' canaries that were merged from it are withdrawn with it; the caller has
 * the parents merged again.
 */
extern bool statsx_promote(const StatsxHeader *canary);
extern bool statsx_withdraw(const StatsxHeader *canary, StatsxStatus status, const char *reason);

/*
 * Sets the table's window, in microseconds.  Zero and STATSX_DEFAULT_WINDOW
 * also promote the canaries that it governed; a shorter one shortens their trials.
 */
extern void statsx_set_window(Oid relid, int64 window);

/* Locks the table's statistics.  Canaries in its tree are retired; returns how many. */
extern int statsx_lock_table_stats(Oid relid);

#endif
