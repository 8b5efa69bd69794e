/*
 * task_intake.h
 *    Proposes automatic tasks.
 */
#ifndef STATSX_QUEUE_TASK_INTAKE_H
#define STATSX_QUEUE_TASK_INTAKE_H

#include "queue/task.h"

/* Adds an automatic task, or joins it to an equal one that waits.  False if it was refused. */
extern bool statsx_task_propose(const StatsxTask *task);

/* The same from a hook: also false if the lock is not free. */
extern bool statsx_task_try_propose(const StatsxTask *task);

/*
 * Queues a table with cause FEEDBACK, however healthy it is, unless it has not
 * changed at all.  The time window, min_collect_interval, locks and jobs still
 * apply.  It touches only shared memory, waits for nothing and raises no error.
 * False if auto_collect is off or nothing was queued.
 */
extern bool statsx_task_queue_feedback(Oid relid, double q_error);

/* Ignores a table's query triggers until then and, if firm, its other triggers too. */
extern void statsx_task_mute(Oid relid, TimestampTz until, bool firm);

/* Has every deferred task checked again, because the rules have changed. */
extern void statsx_task_reconsider(void);

#endif
