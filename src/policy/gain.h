/*
 * gain.h
 *    What a statement takes on stock and with statsx, and when to measure that.
 */
#ifndef STATSX_POLICY_GAIN_H
#define STATSX_POLICY_GAIN_H

#include "policy/plan_use.h"

typedef struct StatsxGainTimes
{
	StatsxTimeSum stock;
	StatsxTimeSum statsx;
} StatsxGainTimes;

typedef enum StatsxDryOutcome
{
	STATSX_NO_DRY_RUN,
	STATSX_DRY_SAME_PLAN, /* so there was no need to run it */
	STATSX_DRY_COMPLETED,
	STATSX_DRY_STOPPED,
	STATSX_DRY_FAILED,
	STATSX_DRY_REFUSED /* it was about to call a volatile function */
} StatsxDryOutcome;

/* A run of another plan beside an execution, with the same values. */
typedef struct StatsxDryRun
{
	StatsxDryOutcome outcome;
	double spent_ms;
	double plan_ms;
	double ms; /* until it ended, or was stopped */
	uint64_t rows;
	bool is_unlike; /* a real run, which would have had workers or been compiled */
} StatsxDryRun;

/* One for each statement.  It starts as all zeros. */
typedef struct StatsxGain
{
	uint64_t calls;			/* that were planned with statsx */
	StatsxGainTimes apart;	/* executions that happened to be on one side or the other */
	StatsxGainTimes paired; /* those beside which stock's plan had a dry run */
	double next_ms;			/* no such run is due before the statement has taken so long in all */
	double cut_off_ms;		/* after how long the last one was stopped, if it was */
	uint32_t attempts;
	bool at_least;	   /* a paired time of stock's is that of a run that was stopped */
	bool unrepeatable; /* the statement must not be run a second time */
} StatsxGain;

/*
 * For how long stock's plan may be run beside the next execution; 0 if that is not due.
 * overruns says that the statement takes far longer than its cost implies.
 */
extern double statsx_dry_run_limit(const StatsxGain *gain, const StatsxTimeSum *total,
								   double allowance, bool overruns);

/* Notes that such a run was attempted. */
extern void statsx_dry_run_begin(StatsxGain *gain, const StatsxTimeSum *total);

/* Adds a dry run of stock's plan and the execution beside it.  plan_ms is 0 for a cached plan. */
extern void statsx_gain_add(StatsxGain *gain, const StatsxDryRun *run, double ms, double plan_ms);

/* The fairest comparison that there is; NULL if none would say anything. */
extern const StatsxGainTimes *statsx_gain_times(const StatsxGain *gain, const StatsxUses *uses);

#endif
