/*
 * measure.h
 *    Times the executions of tagged plans, for the history and for canaries.
 */
#ifndef STATSX_OBSERVE_MEASURE_H
#define STATSX_OBSERVE_MEASURE_H

#include "executor/executor.h"

#include "compat.h"
#include "observe/history/statements.h"

typedef struct StatsxMeasurement
{
	StatsxTimedExecution execution;
	StatsxHistoryNeeds needs;
	uint32 use;		 /* for statsx_skips_execution() */
	bool tracked;	 /* in the history */
	bool ran;		 /* it is more than an EXPLAIN */
	bool announced;	 /* by statsx_running_begin() */
	double since_ms; /* when the executor was entered; 0 outside it */
} StatsxMeasurement;

/* Call before ExecutorStart().  False if this execution is not to be timed. */
extern bool statsx_measure_prepare(StatsxMeasurement *measurement, QueryDesc *query, int flags);

/* Call after it.  Allocates in the current memory context. */
extern void statsx_measure_begin(StatsxMeasurement *measurement, QueryDesc *query, int flags);

/* These make the call that they are given, on the clock unless measurement is NULL. */
extern void statsx_measure_run(StatsxMeasurement *measurement, ExecutorRun_hook_type run,
							   STATSX_RUN_PARAMS);
extern void statsx_measure_finish(StatsxMeasurement *measurement, ExecutorFinish_hook_type finish,
								  QueryDesc *query);

/* Records the execution.  Safe after its plan is gone, and while a transaction aborts. */
extern void statsx_measure_end(StatsxMeasurement *measurement);

#endif
