/*
 * session_task.h
 *    Runs a collection as a task, which statsx.analyze_status lists.
 */
#ifndef STATSX_WORKER_RUN_SESSION_TASK_H
#define STATSX_WORKER_RUN_SESSION_TASK_H

#include "collect/collect.h"
#include "queue/task.h"

/*
 * Both take a request that is checked and permitted, and return the task's id.
 * The first collects now, in this transaction; the second queues at commit.
 */
extern int64 statsx_run_now(const StatsxRequest *request);
extern int64 statsx_run_later(const StatsxRequest *request);

/* Runs any task now, in this transaction. */
extern void statsx_run_task_now(const StatsxTask *task);

#endif
