/*
 * gain.h
 *    What a statement takes on stock and with statsx, and when to measure that.
 */
#ifndef STATSX_POLICY_GAIN_H
#define STATSX_POLICY_GAIN_H

#include "policy/verdict.h"

typedef struct StatsxGainTimes
{
	StatsxTimeSum stock;
	StatsxTimeSum statsx;
} StatsxGainTimes;

/* One for each statement.  It starts as all zeros. */
typedef struct StatsxGain
{
	uint64_t calls;			/* that were planned with statsx */
	StatsxGainTimes apart;	/* executions that happened to be on one side or the other */
	StatsxGainTimes paired; /* those for which stock's plan was run too, with the same values */
	double next_ms;			/* no such run is due before the statement has taken so long in all */
	double cut_off_ms;		/* after how long the last one was stopped, if it was */
	bool unrepeatable;		/* the statement must not be run a second time */
} StatsxGain;

/*
 * For how long stock's plan may be run beside the next execution; 0 if that is not due.
 * overruns says that the statement takes far longer than its cost implies.
 */
extern double statsx_stock_run_limit(const StatsxGain *gain, const StatsxTimeSum *total,
									 double allowance, bool overruns);

/* Notes that such a run was attempted. */
extern void statsx_stock_run_begin(StatsxGain *gain, const StatsxTimeSum *total);

/* The fairest comparison that there is; NULL unless both sides were measured. */
extern const StatsxGainTimes *statsx_gain_times(const StatsxGain *gain);

#endif
