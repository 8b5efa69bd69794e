/*
 * verdict.h
 *    Decides from one statement's executions whether a canary harms it.
 */
#ifndef STATSX_POLICY_VERDICT_H
#define STATSX_POLICY_VERDICT_H

#include <stdbool.h>
#include <stdint.h>

/* Execution times are kept in classes of half an octave, from 8 us to 18 minutes. */
#define STATSX_TIME_CLASSES 56

/* Plan shapes that are told apart, per statement. */
#define STATSX_MAX_SHAPES 12

typedef enum StatsxArm
{
	STATSX_ARM_STABLE,
	STATSX_ARM_CANARY,
	STATSX_ARMS
} StatsxArm;

typedef struct StatsxTimeSum
{
	uint64_t count;
	double ms;
} StatsxTimeSum;

/* The last shape, with planid 0, stands for all that found no room. */
typedef struct StatsxShapes
{
	int count;
	uint64_t planids[STATSX_MAX_SHAPES];
} StatsxShapes;

typedef struct StatsxArmTimes
{
	StatsxTimeSum all;
	uint64_t timeouts;
	StatsxTimeSum by_shape[STATSX_MAX_SHAPES];
	uint64_t by_time[STATSX_TIME_CLASSES];
} StatsxArmTimes;

typedef struct StatsxTimes
{
	StatsxArmTimes arms[STATSX_ARMS];
} StatsxTimes;

typedef enum StatsxHarm
{
	STATSX_NO_HARM, /* or not enough evidence yet */
	STATSX_SLOWER,
	STATSX_TIMES_OUT
} StatsxHarm;

typedef struct StatsxVerdict
{
	StatsxHarm harm;
	StatsxTimeSum executions[STATSX_ARMS];
	uint64_t timeouts[STATSX_ARMS];
} StatsxVerdict;

static inline void
statsx_time_sum_add(StatsxTimeSum *sum, uint64_t count, double ms)
{
	sum->count += count;
	sum->ms += ms;
}

static inline double
statsx_time_sum_mean(const StatsxTimeSum *sum)
{
	return sum->count > 0 ? sum->ms / (double) sum->count : 0;
}

/* The number of a plan's shape, which is added if it is new. */
extern int statsx_shape_index(StatsxShapes *shapes, uint64_t planid);

/* Adds an execution.  For one that timed out or still runs, ms is the time so far. */
extern void statsx_times_add(StatsxTimes *times, StatsxArm arm, int shape, double ms,
							 bool timed_out);

/* Is the plan one that the stable arm uses less, or has never used? */
extern bool statsx_canary_favours(const StatsxTimes *times, int shape);

/* A cheap test: could this canary execution, just added, have tipped the verdict? */
extern bool statsx_may_tip_verdict(const StatsxTimes *times, int shape, double ms, bool timed_out);

/* May be asked after every execution: its thresholds allow for repeated looks. */
extern StatsxVerdict statsx_verdict(const StatsxTimes *times);

#endif
