/*
 * task_table.c
 *    The shared table of tasks: a fixed array under one lock.
 *
 * Nothing here reads a table or waits for anything else while it holds the
 * lock, so it serves planner hooks and the ends of transactions.
 */
#include "postgres.h"

#include <signal.h>

#include "access/xact.h"
#include "miscadmin.h"

#include "common/shmem.h"
#include "queue/task_table.h"
#include "queue/work_item.h"
#include "store/catalog/catalog.h"

StatsxTaskTable *statsx_task_table;
LWLock *statsx_task_lock;

void
statsx_task_init(void)
{
	statsx_shmem_register((StatsxShmemArea){.name = "statsx tasks",
											.size = sizeof(StatsxTaskTable),
											.address = (void **) &statsx_task_table,
											.nlocks = 1,
											.lock = &statsx_task_lock});
}

StatsxTask *
statsx_task_next(StatsxTask *task)
{
	for (task = task ? task + 1 : statsx_task_table->slots;
		 task < statsx_task_table->slots + statsx_task_table->end; task++)
		if (task->state != STATSX_TASK_FREE)
			return task;
	return NULL;
}

void
statsx_task_unlock_and_wake(void)
{
	LWLockRelease(statsx_task_lock);
	statsx_launcher_wake();
}

StatsxTask *
statsx_task_insert(const StatsxTask *task, int room)
{
	int index = 0;

	if (statsx_task_table->count >= room)
		return NULL;
	while (statsx_task_table->slots[index].state != STATSX_TASK_FREE)
		index++;
	statsx_task_table->slots[index] = *task;
	statsx_task_table->count++;
	statsx_task_table->end = Max(statsx_task_table->end, index + 1);
	return &statsx_task_table->slots[index];
}

static void
free_slot(StatsxTask *slot)
{
	slot->state = STATSX_TASK_FREE;
	statsx_task_table->count--;
	while (statsx_task_table->end > 0 &&
		   statsx_task_table->slots[statsx_task_table->end - 1].state == STATSX_TASK_FREE)
		statsx_task_table->end--;
}

StatsxTask *
statsx_task_add(const StatsxTask *task)
{
	StatsxTask *slot;

	LWLockAcquire(statsx_task_lock, LW_EXCLUSIVE);
	slot = statsx_task_insert(task, STATSX_MAX_TASKS);
	statsx_task_unlock_and_wake();
	return slot;
}

bool
statsx_task_is_active(Oid relid)
{
	bool active = false;

	LWLockAcquire(statsx_task_lock, LW_SHARED);
	foreach_task(task)
		active |= task->dbid == MyDatabaseId && task->relid == relid && !task->deferred &&
				  !statsx_task_is_over(task);
	LWLockRelease(statsx_task_lock);
	return active;
}

/* Ends a killed task that is not running; its owner ends any other. */
static void
end_if_killed(StatsxTask *task)
{
	if (task->killed && task->owner == 0 && !statsx_task_is_over(task))
	{
		statsx_task_set_failed(task, 0, STATSX_KILLED_REASON);
		task->deferred = false;
	}
}

void
statsx_task_update(StatsxTask *slot, const StatsxTask *task)
{
	bool killed;

	LWLockAcquire(statsx_task_lock, LW_EXCLUSIVE);
	killed = slot->killed;
	*slot = *task;
	slot->killed |= killed;
	slot->killable &= slot->owner != 0;
	end_if_killed(slot);
	statsx_task_unlock_and_wake();
}

void
statsx_task_remove(StatsxTask *slot)
{
	LWLockAcquire(statsx_task_lock, LW_EXCLUSIVE);
	free_slot(slot);
	statsx_task_unlock_and_wake();
}

void
statsx_task_progress(StatsxTask *slot, double fraction, int64 rows_scanned)
{
	if (!LWLockConditionalAcquire(statsx_task_lock, LW_EXCLUSIVE))
		return;
	slot->progress = (float4) Max(slot->progress, Min(fraction, 1));
	slot->rows_scanned = rows_scanned;
	slot->transaction_start = GetCurrentTransactionStartTimestamp();
	LWLockRelease(statsx_task_lock);
}

bool
statsx_task_disable_kill(StatsxTask *slot)
{
	bool killed;

	LWLockAcquire(statsx_task_lock, LW_EXCLUSIVE);
	slot->killable = false;
	killed = slot->killed;
	LWLockRelease(statsx_task_lock);
	return killed;
}

bool
statsx_task_kill(int64 id)
{
	bool found = false;

	LWLockAcquire(statsx_task_lock, LW_EXCLUSIVE);
	foreach_task(task)
	{
		if (task->dbid != MyDatabaseId || (task->id != id && task->job_id != id) ||
			statsx_task_is_over(task) || task->killed ||
			(task->state == STATSX_TASK_RUNNING && !task->killable))
			continue;

		found = task->killed = true;

		/* Under the lock, so that the signal cannot hit what the process does next. */
		if (task->killable)
			kill(task->owner, SIGINT);
		end_if_killed(task);
	}
	statsx_task_unlock_and_wake();
	return found;
}

List *
statsx_task_list(void)
{
	Oid installation = statsx_installation_oid();
	StatsxTask *copies = palloc(sizeof(statsx_task_table->slots));
	List *tasks = NIL;
	int count = 0;

	LWLockAcquire(statsx_task_lock, LW_SHARED);
	foreach_task(task)
		if (task->dbid == MyDatabaseId && task->installation == installation && !task->deferred)
			copies[count++] = *task;
	LWLockRelease(statsx_task_lock);
	copies = repalloc(copies, (count + 1) * sizeof(StatsxTask));
	for (int i = 0; i < count; i++)
		tasks = lappend(tasks, &copies[i]);
	return tasks;
}

int
statsx_task_count(void)
{
	return *(volatile int *) &statsx_task_table->count;
}

void
statsx_task_forget_database(Oid dbid)
{
	LWLockAcquire(statsx_task_lock, LW_EXCLUSIVE);
	foreach_task(task)
		if (task->dbid == dbid && task->owner == 0)
			free_slot(task);
	LWLockRelease(statsx_task_lock);
}

void
statsx_task_abandon(bool resume)
{
	LWLockAcquire(statsx_task_lock, LW_EXCLUSIVE);
	foreach_task(task)
	{
		if (task->owner != MyProcPid)
			continue;
		task->owner = 0;
		task->killable = false;
		if (task->state == STATSX_TASK_RUNNING && resume)
			task->state = STATSX_TASK_PENDING;
		else if (task->state == STATSX_TASK_RUNNING)
			statsx_task_set_failed(task, 0, "its worker was terminated");
		end_if_killed(task);
	}
	statsx_task_unlock_and_wake();
}

void
statsx_task_postpone_database(Oid dbid, TimestampTz until)
{
	LWLockAcquire(statsx_task_lock, LW_EXCLUSIVE);
	foreach_task(task)
		if (task->dbid == dbid && (task->owner == 0 || !task->background))
			task->ready_at = Max(task->ready_at, until);
	LWLockRelease(statsx_task_lock);
}
