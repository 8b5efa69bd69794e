/*
 * trial_table.h
 *    What was measured of each statement under each set of canaries, in
 *    shared memory of fixed size.
 */
#ifndef STATSX_OBSERVE_CANARY_TRIAL_TABLE_H
#define STATSX_OBSERVE_CANARY_TRIAL_TABLE_H

#include "observe/plans/running.h"

#define STATSX_TRIAL_TABLES 8
#define STATSX_TRIAL_CANARIES 16
#define STATSX_TRIAL_PERIODS 32
#define STATSX_TRIAL_TEXT 200

typedef struct StatsxTrialKey
{
	uint64 queryid;
	uint64 trial;
	Oid database;
} StatsxTrialKey;

/* What is on trial. */
typedef struct StatsxTrialSubject
{
	StatsxTrialKey key;
	TimestampTz until;

	/* As the statement names them: a parent stands for its partitions. */
	int ntables;
	Oid tables[STATSX_TRIAL_TABLES];

	/* If there are more than fit, all canaries at and below the tables stand for the rest. */
	int ncanaries;
	StatsxCanary canaries[STATSX_TRIAL_CANARIES];

	char text[STATSX_TRIAL_TEXT]; /* may hold values: for the log and superusers only */
} StatsxTrialSubject;

typedef struct StatsxEffort
{
	StatsxTimeSum planning;
	StatsxTimeSum execution;
} StatsxEffort;

typedef struct StatsxArmRecord
{
	StatsxEffort total;
	uint64 errors;
	StatsxTimeSum by_shape[STATSX_MAX_SHAPES];
	StatsxEffort by_period[STATSX_TRIAL_PERIODS];
} StatsxArmRecord;

typedef struct StatsxTrialEntry
{
	StatsxTrialSubject subject;
	TimestampTz began;
	TimestampTz last_used;
	TimestampTz last_tried; /* by a session that gives canaries their share */
	int64 period;			/* microseconds; doubles whenever the periods run out */

	StatsxShapes shapes;
	StatsxArmRecord arms[STATSX_ARMS]; /* every execution */
	StatsxTimes times;				   /* those that count for the verdict */

	StatsxVerdict verdict; /* the first that found harm */
	TimestampTz evaluated_at;
	TimestampTz watched_until; /* a worker has been asked to look then */
	bool closed;			   /* the verdict, or the end of the window, has been acted on */
} StatsxTrialEntry;

typedef struct StatsxTrialStatus
{
	bool harmful;	  /* the statement's canaries have been found to be */
	bool new_verdict; /* this execution has shown it */
	uint64 calls;	  /* in both arms */
	bool one_plan;	  /* they have all had the same */
} StatsxTrialStatus;

static inline StatsxTrialKey
statsx_trial_key(const StatsxTimedExecution *execution)
{
	return (StatsxTrialKey){execution->tag.queryid, execution->tag.trial, execution->database};
}

extern void statsx_trials_init(void);

/*
 * Notes that an execution begins.  If its plan is suspect, this sets the time
 * for a worker to look at it.  False if it has no entry yet, or the end of the
 * trial has moved.
 */
extern bool statsx_trial_announce(const StatsxTimedExecution *execution, TimestampTz *check_at);

/* Brings the entry up to date, or adds one, perhaps in place of a less useful one. */
extern void statsx_trial_open(const StatsxTrialSubject *subject);

/*
 * Records an execution, and evaluates the trial if that may have tipped the
 * verdict.  Safe while a transaction aborts.
 */
extern StatsxTrialStatus statsx_trial_record(const StatsxTimedExecution *execution,
											 TimestampTz now);

/*
 * Evaluates this database's trials, counting these running StatsxTimedExecution as far
 * as they have come.  Returns whether one of them needs watching still.
 */
extern bool statsx_trials_evaluate(const List *running, TimestampTz now);

/* Copies of this database's entries. */
extern List *statsx_trials(void);

extern void statsx_trial_close(const StatsxTrialKey *key);

/* Forgets this database's entries. */
extern void statsx_trials_reset(void);

#endif
