/*
 * task_intake.c
 *    Lets automatic tasks into the queue: each table once, and only so many.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "common/hashfn.h"
#include "miscadmin.h"

#include "common/settings.h"
#include "policy/schedule.h"
#include "queue/task_intake.h"
#include "queue/task_table.h"
#include "queue/work_item.h"

/* Automatic tasks leave room for manual ones, and long tasks for short ones. */
#define ROOM_FOR_FOLLOW_UPS (STATSX_MAX_TASKS * 3 / 4)
#define ROOM_FOR_POLICY (STATSX_MAX_TASKS / 2)
#define ROOM_FOR_LENGTHY (STATSX_MAX_TASKS / 8)

static StatsxMute *
muted_entry(Oid relid)
{
	return &statsx_task_table
				->muted[murmurhash32(relid ^ murmurhash32(MyDatabaseId)) % STATSX_MUTED_TABLES];
}

static bool
is_muted(const StatsxTask *task)
{
	const StatsxMute *muted = muted_entry(task->relid);

	return statsx_task_is_triggered(task) && muted->dbid == task->dbid &&
		   muted->relid == task->relid && muted->until > task->queued_at &&
		   (muted->firm || task->cause == STATSX_BY_QUERY);
}

void
statsx_task_mute(Oid relid, TimestampTz until, bool firm)
{
	LWLockAcquire(statsx_task_lock, LW_EXCLUSIVE);
	*muted_entry(relid) = (StatsxMute){MyDatabaseId, relid, firm, until};
	LWLockRelease(statsx_task_lock);
}

void
statsx_task_reconsider(void)
{
	LWLockAcquire(statsx_task_lock, LW_EXCLUSIVE);
	memset(statsx_task_table->muted, 0, sizeof(statsx_task_table->muted));
	foreach_task(task)
		if (task->deferred && task->kind != STATSX_RECHECK)
			task->ready_at = 0;
	statsx_task_unlock_and_wake();
}

/* Makes a waiting task stand for a new request too. */
static void
join(StatsxTask *waiting, const StatsxTask *task)
{
	for (size_t i = 0; i < sizeof(task->columns); i++)
		waiting->columns[i] |= task->columns[i];
	waiting->requests += task->requests;
	waiting->misestimation = Max(waiting->misestimation, task->misestimation);
	waiting->harm = Max(waiting->harm, task->harm);
	if (task->job_id != 0)
	{
		waiting->job_id = task->job_id;
		waiting->auto_allowed |= task->auto_allowed;
	}
	if (task->assume_stale)
	{
		waiting->assume_stale = true;
		waiting->queued_at = task->queued_at;
		waiting->cause = task->cause;
	}
	if (task->kind == STATSX_RECHECK)
	{
		waiting->queued_at = task->queued_at;
		waiting->ready_at = task->ready_at;
	}
	else if (waiting->deferred && !statsx_task_is_triggered(task))
	{
		waiting->deferred = false;
		waiting->auto_allowed = task->auto_allowed;
		waiting->ready_at = task->ready_at;
	}
}

static bool
is_same_work(const StatsxTask *a, const StatsxTask *b)
{
	return a->kind == b->kind && a->installation == b->installation &&
		   (a->job_id == b->job_id || a->job_id == 0 || b->job_id == 0) &&
		   (a->method == STATSX_MERGE) == (b->method == STATSX_MERGE);
}

static int
room_for(const StatsxTask *task)
{
	if (task->kind != STATSX_POLICY)
		return ROOM_FOR_FOLLOW_UPS;
	return task->lengthy ? ROOM_FOR_LENGTHY : ROOM_FOR_POLICY;
}

static bool
propose(const StatsxTask *task)
{
	bool underway = false;
	int triggered = 0;

	foreach_task(other)
	{
		bool waits = other->state == STATSX_TASK_PROPOSED || other->state == STATSX_TASK_PENDING;

		if (waits && other->cause == STATSX_BY_QUERY && !other->deferred)
			triggered++;
		if (other->dbid != task->dbid || other->relid != task->relid)
			continue;
		if (waits && other->owner == 0 && is_same_work(other, task))
		{
			join(other, task);
			return true;
		}
		if (other->owner != 0 && !statsx_task_is_over(other) && other->job_id == task->job_id)
			underway = true;
	}

	/* A collection under way will do, unless this request knows of a later change. */
	if (underway && task->kind == STATSX_POLICY && !task->assume_stale)
		return true;
	if (task->cause == STATSX_BY_QUERY && triggered >= statsx_settings.max_pending_tasks)
		return false;
	return statsx_task_insert(task, room_for(task)) != NULL;
}

static bool
propose_and_unlock(const StatsxTask *task)
{
	bool accepted = !is_muted(task) && propose(task);

	LWLockRelease(statsx_task_lock);
	if (accepted)
		statsx_launcher_wake();
	return accepted;
}

bool
statsx_task_propose(const StatsxTask *task)
{
	LWLockAcquire(statsx_task_lock, LW_EXCLUSIVE);
	return propose_and_unlock(task);
}

bool
statsx_task_try_propose(const StatsxTask *task)
{
	/* Others hold the lock for microseconds, so a few tries nearly always do. */
	for (int i = 0; i < 1000; i++)
		if (LWLockConditionalAcquire(statsx_task_lock, LW_EXCLUSIVE))
			return propose_and_unlock(task);
	return false;
}

bool
statsx_task_queue_feedback(Oid relid, double q_error)
{
	StatsxTask task;

	if (!statsx_settings.auto_collect || RecoveryInProgress())
		return false;
	task = statsx_task_make(STATSX_POLICY, STATSX_BY_FEEDBACK, relid);
	task.auto_allowed = task.assume_stale = true;
	task.misestimation = q_error;

	/* A task that waits already is not checked again before its turn, and moves up by this. */
	task.harm = statsx_harm(1, 0, q_error);
	return statsx_task_try_propose(&task);
}
