/*
 * task_table.h
 *    The shared table behind task.h, for the three files that implement it.
 */
#ifndef STATSX_QUEUE_TASK_TABLE_H
#define STATSX_QUEUE_TASK_TABLE_H

#include "storage/lwlock.h"

#include "queue/task.h"

#define STATSX_MUTED_TABLES 4096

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
	StatsxMute muted[STATSX_MUTED_TABLES]; /* direct-mapped; a collision costs one more judgement */
} StatsxTaskTable;

extern StatsxTaskTable *statsx_task_table;
extern LWLock *statsx_task_lock;

/* All of these need the lock. */

/* The task after this one, or the first for NULL. */
extern StatsxTask *statsx_task_next(StatsxTask *task);

/* Adds a task unless the table already holds "room" of them. */
extern StatsxTask *statsx_task_insert(const StatsxTask *task, int room);
extern void statsx_task_unlock_and_wake(void);

#endif
