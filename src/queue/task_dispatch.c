/*
 * task_dispatch.c
 *    Which task is next, for the launcher to know and for a worker to take.
 */
#include "postgres.h"

#include <signal.h>

#include "miscadmin.h"
#include "utils/timestamp.h"

#include "common/settings.h"
#include "queue/task_table.h"

/* A backend's task that ends sooner is not worth a worker to log its start. */
#define NOTE_AFTER_MS 100

/* The background tasks that are running. */
typedef struct Lanes
{
	int running;
	int lengthy;
	const StatsxTask *tasks[STATSX_MAX_RUNNING_TASKS];
} Lanes;

static Lanes
busy_lanes(void)
{
	Lanes lanes = {0};

	for (StatsxTask *task = statsx_task_next(NULL); task; task = statsx_task_next(task))
	{
		if (task->state != STATSX_TASK_RUNNING || !task->background ||
			lanes.running == STATSX_MAX_RUNNING_TASKS)
			continue;
		lanes.tasks[lanes.running++] = task;
		lanes.lengthy += task->lengthy;
	}
	return lanes;
}

static bool
table_is_busy(const StatsxTask *task, const Lanes *lanes)
{
	for (int i = 0; i < lanes->running; i++)
		if (lanes->tasks[i]->dbid == task->dbid && lanes->tasks[i]->relid == task->relid)
			return true;
	return false;
}

/* The last lane is kept for short tasks, unless it is the only one. */
static bool
may_run(const StatsxTask *task, const Lanes *lanes)
{
	int limit = statsx_settings.max_running_tasks;

	return task->state == STATSX_TASK_PENDING && task->owner == 0 && lanes->running < limit &&
		   (!task->lengthy || lanes->lengthy < Max(1, limit - 1)) &&
		   (task->kind == STATSX_ASKED || !table_is_busy(task, lanes));
}

static bool
is_chore(const StatsxTask *task)
{
	return task->owner == 0 && (task->state == STATSX_TASK_PROPOSED || statsx_task_is_over(task));
}

static TimestampTz
note_time(const StatsxTask *task)
{
	if (task->state != STATSX_TASK_RUNNING || task->background || task->noted || task->id == 0)
		return DT_NOEND;
	return Max(TimestampTzPlusMilliseconds(task->start_time, NOTE_AFTER_MS), task->ready_at);
}

StatsxTask *
statsx_task_take_chore(void)
{
	TimestampTz now = GetCurrentTimestamp();
	StatsxTask *task = NULL;

	LWLockAcquire(statsx_task_lock, LW_EXCLUSIVE);
	do
		task = statsx_task_next(task);
	while (task && !(task->dbid == MyDatabaseId && is_chore(task) && task->ready_at <= now));
	if (task != NULL)
		task->owner = MyProcPid;
	LWLockRelease(statsx_task_lock);
	return task;
}

bool
statsx_task_take_unnoted(StatsxTask *copy)
{
	TimestampTz now = GetCurrentTimestamp();
	StatsxTask *task = NULL;

	LWLockAcquire(statsx_task_lock, LW_EXCLUSIVE);
	do
		task = statsx_task_next(task);
	while (task && !(task->dbid == MyDatabaseId && note_time(task) <= now));
	if (task != NULL)
	{
		task->noted = true;
		*copy = *task;
	}
	LWLockRelease(statsx_task_lock);
	return task != NULL;
}

/* What users asked for comes first, in order; then the most harmful; then the oldest. */
static bool
goes_before(const StatsxTask *a, const StatsxTask *b)
{
	if ((a->kind == STATSX_ASKED) != (b->kind == STATSX_ASKED))
		return a->kind == STATSX_ASKED;
	return a->harm != b->harm ? a->harm > b->harm : a->queued_at < b->queued_at;
}

/*
 * The first task that may run, in any database.  A worker takes it only if it
 * is in its own; else it leaves, so that no database keeps the lanes to itself.
 */
static StatsxTask *
first_runnable(TimestampTz now)
{
	Lanes lanes = busy_lanes();
	StatsxTask *first = NULL;

	for (StatsxTask *task = statsx_task_next(NULL); task; task = statsx_task_next(task))
		if (may_run(task, &lanes) && task->ready_at <= now && (!first || goes_before(task, first)))
			first = task;
	return first;
}

void
statsx_task_find_due(StatsxDueWork *due_work)
{
	const StatsxTask *first;

	LWLockAcquire(statsx_task_lock, LW_SHARED);
	first = first_runnable(due_work->now);
	for (StatsxTask *task = statsx_task_next(NULL); task; task = statsx_task_next(task))
	{
		bool waits = task->state == STATSX_TASK_PENDING && task->ready_at > due_work->now;

		statsx_due_work_add(due_work, task->dbid,
							is_chore(task) || waits || task == first ? task->ready_at :
																	   note_time(task));
	}
	LWLockRelease(statsx_task_lock);
}

void
statsx_task_postpone_database(Oid dbid, TimestampTz until)
{
	LWLockAcquire(statsx_task_lock, LW_EXCLUSIVE);
	for (StatsxTask *task = statsx_task_next(NULL); task; task = statsx_task_next(task))
		if (task->dbid == dbid && (task->owner == 0 || !task->background))
			task->ready_at = Max(task->ready_at, until);
	LWLockRelease(statsx_task_lock);
}

StatsxTask *
statsx_task_take_runnable(void)
{
	TimestampTz now = GetCurrentTimestamp();
	StatsxTask *task;

	LWLockAcquire(statsx_task_lock, LW_EXCLUSIVE);
	task = first_runnable(now);
	if (task == NULL || task->dbid != MyDatabaseId)
	{
		LWLockRelease(statsx_task_lock);
		return NULL;
	}
	task->state = STATSX_TASK_RUNNING;
	task->owner = MyProcPid;
	task->killable = true;
	task->interrupted = false;
	task->start_time = task->transaction_start = now;
	statsx_task_unlock_and_wake();
	return task;
}

List *
statsx_task_workers(TimestampTz before)
{
	List *workers = NIL;
	Lanes lanes;

	LWLockAcquire(statsx_task_lock, LW_SHARED);
	lanes = busy_lanes();
	for (int i = 0; i < lanes.running; i++)
		if (lanes.tasks[i]->transaction_start < before)
			workers = lappend_int(workers, lanes.tasks[i]->owner);
	LWLockRelease(statsx_task_lock);
	return workers;
}

void
statsx_task_interrupt(int worker)
{
	LWLockAcquire(statsx_task_lock, LW_EXCLUSIVE);
	for (StatsxTask *task = statsx_task_next(NULL); task; task = statsx_task_next(task))
	{
		if (task->owner != worker || !task->killable || task->interrupted)
			continue;
		task->interrupted = true;
		kill(worker, SIGINT);
	}
	LWLockRelease(statsx_task_lock);
}
