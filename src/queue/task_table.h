/*
 * task_table.h
 *    The tasks of all databases that are not yet logged as over, in shared memory.
 *
 * A process that owns a task may keep a pointer to it and read it without the
 * lock; only the owner removes it.
 */
#ifndef STATSX_QUEUE_TASK_TABLE_H
#define STATSX_QUEUE_TASK_TABLE_H

#include "storage/lwlock.h"

#include "queue/task.h"

#define STATSX_MAX_TASKS 4096
#define STATSX_MAX_QUEUED_TASKS 3500 /* leaves room for synchronous ones */
#define STATSX_MAX_RUNNING_TASKS 64	 /* the upper bound of max_running_tasks */
extern void statsx_task_init(void);

/* Adds a task as it is.  NULL if there is no room. */
extern StatsxTask *statsx_task_add(const StatsxTask *task);

/* Is a task on the table pending or running?  Reads only shared memory. */
extern bool statsx_task_is_active(Oid relid);

/* For the owner.  An update that clears "owner" gives the task up. */
extern void statsx_task_update(StatsxTask *slot, const StatsxTask *task);
extern void statsx_task_remove(StatsxTask *slot);
extern void statsx_task_progress(StatsxTask *slot, double fraction, int64 rows_scanned);

/* Ends the time in which a kill sends a signal.  Returns whether the task was killed. */
extern bool statsx_task_disable_kill(StatsxTask *slot);

/* Kills the task of that id, or the tasks of that job.  False if none was left to kill. */
extern bool statsx_task_kill(int64 id);

/* Copies of this database's tasks, deferred ones aside. */
extern List *statsx_task_list(void);
extern int statsx_task_count(void);

/* Gives up the tasks of an exiting worker.  One that was running fails, unless it is to resume. */
extern void statsx_task_abandon(bool resume);

/* For the launcher, when a database is gone or cannot be connected to. */
extern void statsx_task_forget_database(Oid dbid);
extern void statsx_task_postpone_database(Oid dbid, TimestampTz until);

/* The rest is for task_intake.c and task_dispatch.c. */

#define STATSX_MUTED_TABLES 4096

/* See statsx_task_mute(). */
typedef struct StatsxMute
{
	Oid dbid;
	Oid relid;
	bool firm;
	TimestampTz until;
} StatsxMute;

typedef struct StatsxTaskTable
{
	int count;
	int end; /* no slot from here on is in use */
	StatsxTask slots[STATSX_MAX_TASKS];
	StatsxMute muted[STATSX_MUTED_TABLES]; /* direct-mapped; a collision costs one more check */
} StatsxTaskTable;

extern StatsxTaskTable *statsx_task_table;
extern LWLock *statsx_task_lock;

/* All of these need the lock. */

/* The task after this one, or the first for NULL. */
extern StatsxTask *statsx_task_next(StatsxTask *task);

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is declared */
#define foreach_task(task) \
	for (StatsxTask *task = statsx_task_next(NULL); task != NULL; task = statsx_task_next(task))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Adds a task unless the table already holds "room" of them. */
extern StatsxTask *statsx_task_insert(const StatsxTask *task, int room);
extern void statsx_task_unlock_and_wake(void);

#endif
