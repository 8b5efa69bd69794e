/*
 * own_executor.h
 *    Starts a plan that statsx runs for itself, unseen by other extensions.
 */
#ifndef STATSX_COMMON_OWN_EXECUTOR_H
#define STATSX_COMMON_OWN_EXECUTOR_H

#include "executor/execdesc.h"

/* In hooks.c.  Core checks privileges as usual.  Go on with the standard_Executor functions. */
extern void statsx_start_own_executor(QueryDesc *query, int flags);

#endif
