/*
 * task_dispatch.c
 *    Which task is next, for the launcher to know and for a worker to take.
 */
#include "postgres.h"

#include <signal.h>

#include "miscadmin.h"
#include "utils/timestamp.h"

#include "common/settings.h"
#include "queue/task_dispatch.h"
#include "queue/task_table.h"
#include "queue/work_item.h"

/* A backend's task that ends sooner is not worth a worker to log its start. */
#define LOG_START_AFTER_MS 100

/* The background tasks that are running. */
typedef struct RunningTasks
{
	int count;
	int lengthy;
	const StatsxTask *tasks[STATSX_MAX_RUNNING_TASKS];
} RunningTasks;

static RunningTasks
running_tasks(void)
{
	RunningTasks running = {0};

	foreach_task(task)
	{
		if (task->state != STATSX_TASK_RUNNING || !task->background ||
			running.count == STATSX_MAX_RUNNING_TASKS)
			continue;
		running.tasks[running.count++] = task;
		running.lengthy += task->lengthy;
	}
	return running;
}

static bool
table_is_busy(const StatsxTask *task, const RunningTasks *running)
{
	for (int i = 0; i < running->count; i++)
		if (running->tasks[i]->dbid == task->dbid && running->tasks[i]->relid == task->relid)
			return true;
	return false;
}

/* The last of max_running_tasks is kept for a short task, unless it is the only one. */
static bool
may_run(const StatsxTask *task, const RunningTasks *running)
{
	int limit = statsx_settings.max_running_tasks;

	return task->state == STATSX_TASK_PENDING && task->owner == 0 && running->count < limit &&
		   (!task->lengthy || running->lengthy < Max(1, limit - 1)) &&
		   (task->kind == STATSX_ASKED || !table_is_busy(task, running));
}

static bool
needs_admission_or_log(const StatsxTask *task)
{
	return task->owner == 0 && (task->state == STATSX_TASK_PROPOSED || statsx_task_is_over(task));
}

static TimestampTz
start_log_time(const StatsxTask *task)
{
	if (task->state != STATSX_TASK_RUNNING || task->background || task->start_logged ||
		task->id == 0)
		return DT_NOEND;
	return Max(TimestampTzPlusMilliseconds(task->start_time, LOG_START_AFTER_MS), task->ready_at);
}

StatsxTask *
statsx_task_take_for_admission(void)
{
	TimestampTz now = GetCurrentTimestamp();
	StatsxTask *task = NULL;

	LWLockAcquire(statsx_task_lock, LW_EXCLUSIVE);
	do
		task = statsx_task_next(task);
	while (task &&
		   !(task->dbid == MyDatabaseId && needs_admission_or_log(task) && task->ready_at <= now));
	if (task != NULL)
		task->owner = MyProcPid;
	LWLockRelease(statsx_task_lock);
	return task;
}

bool
statsx_task_take_start_to_log(StatsxTask *copy)
{
	TimestampTz now = GetCurrentTimestamp();
	StatsxTask *task = NULL;

	LWLockAcquire(statsx_task_lock, LW_EXCLUSIVE);
	do
		task = statsx_task_next(task);
	while (task && !(task->dbid == MyDatabaseId && start_log_time(task) <= now));
	if (task != NULL)
	{
		task->start_logged = true;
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
 * is in its own; else it leaves, so that no database keeps the workers to itself.
 */
static StatsxTask *
first_runnable(TimestampTz now)
{
	RunningTasks running = running_tasks();
	StatsxTask *first = NULL;

	foreach_task(task)
		if (may_run(task, &running) && task->ready_at <= now &&
			(!first || goes_before(task, first)))
			first = task;
	return first;
}

void
statsx_task_find_due(StatsxDueWork *due_work)
{
	const StatsxTask *first;

	LWLockAcquire(statsx_task_lock, LW_SHARED);
	first = first_runnable(due_work->now);
	foreach_task(task)
	{
		bool waits = task->state == STATSX_TASK_PENDING && task->ready_at > due_work->now;

		statsx_due_work_add(due_work, task->dbid,
							needs_admission_or_log(task) || waits || task == first ?
								task->ready_at :
								start_log_time(task));
	}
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
	RunningTasks running;

	LWLockAcquire(statsx_task_lock, LW_SHARED);
	running = running_tasks();
	for (int i = 0; i < running.count; i++)
		if (running.tasks[i]->transaction_start < before)
			workers = lappend_int(workers, running.tasks[i]->owner);
	LWLockRelease(statsx_task_lock);
	return workers;
}

void
statsx_task_interrupt(int worker)
{
	LWLockAcquire(statsx_task_lock, LW_EXCLUSIVE);
	foreach_task(task)
	{
		if (task->owner != worker || !task->killable || task->interrupted)
			continue;
		task->interrupted = true;
		kill(worker, SIGINT);
	}
	LWLockRelease(statsx_task_lock);
}
