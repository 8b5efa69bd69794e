/*
 * feedback.h
 *    Compares estimated with actual rows for a share of executions.
 */
#ifndef STATSX_OBSERVE_FEEDBACK_FEEDBACK_H
#define STATSX_OBSERVE_FEEDBACK_FEEDBACK_H

#include "executor/executor.h"

/* Calls start(), and has the execution count its rows if it is drawn as a sample. */
extern void statsx_feedback_start(ExecutorStart_hook_type start, QueryDesc *query, int flags);

extern void statsx_feedback_before_run(const QueryDesc *query);
extern void statsx_feedback_after_run(const QueryDesc *query, ScanDirection direction,
									  uint64 count);

/* Records what a sampled execution has shown, while its state still exists. */
extern void statsx_feedback_end(const QueryDesc *query);

#endif
