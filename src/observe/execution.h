/*
 * execution.h
 *    Follows the executions that are timed, or whose rows feedback counts.
 */
#ifndef STATSX_OBSERVE_EXECUTION_H
#define STATSX_OBSERVE_EXECUTION_H

#include "executor/executor.h"
#include "lib/ilist.h"

#include "compat.h"

/* Private.  While it is empty, only statsx_observe_start() has anything to do. */
extern dlist_head statsx_records;

extern void statsx_observe_init(void);

/* Each makes the call that it is given. */
extern void statsx_observe_start(ExecutorStart_hook_type start, QueryDesc *query, int flags);
extern void statsx_observe_run(ExecutorRun_hook_type run, STATSX_RUN_PARAMS);
extern void statsx_observe_finish(ExecutorFinish_hook_type finish, QueryDesc *query);

/* Call for each function that the executor announces. */
extern void statsx_observe_function(Oid function);

/* Call before ExecutorEnd(), while the row counts still exist. */
extern void statsx_observe_end(const QueryDesc *query);

#endif
