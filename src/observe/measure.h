/*
 * measure.h
 *    Times the executions of plans that were made while a canary ran.
 */
#ifndef STATSX_OBSERVE_MEASURE_H
#define STATSX_OBSERVE_MEASURE_H

#include "executor/executor.h"

#include "compat.h"
#include "observe/plans/plan_tag.h"

typedef struct StatsxMeasurement StatsxMeasurement;

/* For a query whose ExecutorStart() took start_ms.  Allocates in the current memory context. */
extern StatsxMeasurement *statsx_measure_begin(QueryDesc *query, int flags,
											   const StatsxPlanTag *tag, double start_ms);

/* These make the call that they are given, on the clock unless measurement is NULL. */
extern void statsx_measure_run(StatsxMeasurement *measurement, ExecutorRun_hook_type run,
							   STATSX_RUN_PARAMS);
extern void statsx_measure_finish(StatsxMeasurement *measurement, ExecutorFinish_hook_type finish,
								  QueryDesc *query);

/* Records the execution.  Safe after its plan is gone, and while a transaction aborts. */
extern void statsx_measure_end(StatsxMeasurement *measurement);

#endif
