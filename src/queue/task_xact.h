/*
 * task_xact.h
 *    Ties tasks to the transaction, and savepoint, that made them.
 */
#ifndef STATSX_QUEUE_TASK_XACT_H
#define STATSX_QUEUE_TASK_XACT_H

#include "queue/task.h"

/* A task of this transaction.  It lives until that ends, or its savepoint is rolled back. */
typedef struct StatsxOwnTask
{
	StatsxTask task;
	StatsxTask *slot; /* in shared memory; NULL if there was no room */
	SubTransactionId savepoint;
} StatsxOwnTask;

extern void statsx_task_xact_init(void);

/*
 * Ties a task to this transaction.  Its state says what becomes of it:
 *    PROPOSED  is proposed at commit, with ready_at counted from then;
 *    HELD      is queued at commit;
 *    RUNNING   is listed from now on, and as FAILED if its work is not committed.
 */
extern StatsxOwnTask *statsx_task_register(const StatsxTask *task);

/* Marks a running task's work as done, though others see that only at commit. */
extern void statsx_task_finish(StatsxOwnTask *own);

/* Writes a failed task's id and reason to the server log. */
extern void statsx_task_report_failure(const StatsxTask *task);

#endif
