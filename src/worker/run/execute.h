/*
 * execute.h
 *    Runs a queued task in a worker.
 */
#ifndef STATSX_WORKER_RUN_EXECUTE_H
#define STATSX_WORKER_RUN_EXECUTE_H

#include "queue/task.h"

/* Call outside a transaction, with a task that this process owns and will own no longer. */
extern void statsx_execute(StatsxTask *slot);

#endif
