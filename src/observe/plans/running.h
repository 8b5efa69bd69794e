/*
 * running.h
 *    The measured execution that each backend is in the midst of, so that one
 *    that never ends is noticed too.
 */
#ifndef STATSX_OBSERVE_PLANS_RUNNING_H
#define STATSX_OBSERVE_PLANS_RUNNING_H

#include "observe/plans/plan_tag.h"
#include "policy/gain.h"
#include "policy/recipe_trial.h"

/* How long after a suspect plan starts a worker looks whether it is still running. */
#define STATSX_WATCH_INTERVAL (2 * USECS_PER_SEC)

/* A shorter execution is not counted until it ends. */
#define STATSX_LONG_MS 1000

typedef struct StatsxTimedExecution
{
	StatsxPlanTag tag;
	Oid database;
	Oid role;
	StatsxTiming timing;
	bool held_up; /* still running, but waiting for a lock or the client */

	/* For a canary. */
	bool shares; /* its session gives canaries their share */
	bool counts; /* for the verdict */

	/* For automatic correction. */
	bool judged;
	bool watched; /* a worker looks whether it is still running */
	double cost;
	double rows; /* that its nodes have handled; 0 if they were not counted */
	StatsxDryRun dry_run;
	bool partial;		   /* it was not asked for all the rows that that run gave */
	TimestampTz pinned_at; /* 0 without an automatic pin */
	StatsxRemedy pin;
} StatsxTimedExecution;

extern void statsx_running_init(void);

/* Milliseconds on a monotonic clock that all processes share. */
extern double statsx_clock_ms(void);

/* Announces that the execution goes on from now.  False if an outer one is announced. */
extern bool statsx_running_begin(const StatsxTimedExecution *execution, double now_ms);
extern void statsx_running_end(void);

/* StatsxTimedExecution that are running, with their time so far. */
extern List *statsx_running(void);

#endif
