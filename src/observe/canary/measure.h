/*
 * measure.h
 *    Times the executions of plans that were made while a canary ran.
 */
#ifndef STATSX_OBSERVE_CANARY_MEASURE_H
#define STATSX_OBSERVE_CANARY_MEASURE_H

#include "executor/executor.h"

#include "compat.h"

extern void statsx_measure_init(void);

/* The first returns the began_ms of the second. */
extern double statsx_measure_before_start(const QueryDesc *query);
extern void statsx_measure_after_start(QueryDesc *query, int flags, double began_ms);

/* These make the call that they are given, on the clock if the plan is tagged. */
extern void statsx_measure_run(ExecutorRun_hook_type run, STATSX_RUN_PARAMS);
extern void statsx_measure_finish(ExecutorFinish_hook_type finish, QueryDesc *query);

/* The query id or, as under compute_query_id = off, a hash of the statement's text. */
extern uint64 statsx_statement_id(const QueryDesc *query);

#endif
