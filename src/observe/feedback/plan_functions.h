/*
 * plan_functions.h
 *    Finds out whether a plan calls a function that can read more than its arguments.
 */
#ifndef STATSX_OBSERVE_FEEDBACK_PLAN_FUNCTIONS_H
#define STATSX_OBSERVE_FEEDBACK_PLAN_FUNCTIONS_H

#include "executor/executor.h"

/* Starts the executor with start(), and returns whether the plan calls such a function. */
extern bool statsx_start_noting_functions(ExecutorStart_hook_type start, QueryDesc *query,
										  int flags);

/* Called for each function that the executor announces. */
extern void statsx_note_function(Oid function);

#endif
