/*
 * task_dispatch.h
 *    Hands tasks to the launcher and its workers.
 */
#ifndef STATSX_QUEUE_TASK_DISPATCH_H
#define STATSX_QUEUE_TASK_DISPATCH_H

#include "queue/task.h"
#include "queue/work_item.h"

/* Adds the databases in which a worker would find a task to take. */
extern void statsx_task_find_due(StatsxDueWork *due_work);

/* The process ids of the background tasks whose transaction began before that time. */
extern List *statsx_task_workers(TimestampTz before);
extern void statsx_task_interrupt(int worker);

/* Takes a task of this database that is to be admitted or logged, or one that may run. */
extern StatsxTask *statsx_task_take_for_admission(void);
extern StatsxTask *statsx_task_take_runnable(void);

/* Copies a task that has long been running in a backend and is not in the log yet. */
extern bool statsx_task_take_start_to_log(StatsxTask *copy);

#endif
