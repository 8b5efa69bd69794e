/*
 * execute.h
 *    Runs a queued task in a worker.
 */
#ifndef STATSX_EXECUTE_H
#define STATSX_EXECUTE_H

#include "store/task.h"

/* Call outside a transaction, with a task that this process owns and will own no longer. */
extern void statsx_execute(StatsxTask *slot);

#endif
