/*
 * background_task.h
 *    Runs a queued task in a worker.
 */
#ifndef STATSX_WORKER_RUN_BACKGROUND_TASK_H
#define STATSX_WORKER_RUN_BACKGROUND_TASK_H

#include "queue/task.h"

/* Call outside a transaction, with a task that this process owns and will own no longer. */
extern void statsx_run_background_task(StatsxTask *slot);

#endif
