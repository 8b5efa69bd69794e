/*
 * task_admission.c
 *    Admits proposed tasks, and logs those of other processes.
 *
 * Both read or write tables, which a hook or an aborting transaction cannot.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "common/family.h"
#include "common/settings.h"
#include "policy/schedule.h"
#include "queue/task_dispatch.h"
#include "queue/task_intake.h"
#include "queue/task_log.h"
#include "queue/task_table.h"
#include "store/access.h"
#include "store/catalog/catalog.h"
#include "store/health.h"
#include "store/store.h"
#include "worker/run/task_admission.h"
#include "worker/schedule/last_attempt.h"
#include "worker/schedule/xact.h"

/* Work items wait no longer than this for a batch of tasks. */
#define BATCH_MS 200

#define RETRY_MS 1000
#define MAX_ATTEMPTS 600

/* How long triggers are turned away after one found its table healthy, or barred. */
#define HEALTHY_MUTE_MS 1000
#define BARRED_MUTE_MS 60000

/* A merge goes before other automatic tasks: its parent's estimates are wrong until it has run. */
#define MERGE_HARM 1000

typedef struct Admission
{
	StatsxCheckState *check; /* made at first need */
	StatsxTask task;
	bool keep;
} Admission;

static void
sleep_until(StatsxTask *task, TimestampTz when)
{
	task->state = STATSX_TASK_PROPOSED;
	task->deferred = true;
	task->ready_at = when;

	/* A start by pg_cron holds until it has been acted on; auto_collect may go off meanwhile. */
	task->auto_allowed &= task->job_id != 0;
}

static void
make_pending(StatsxTask *task)
{
	task->state = STATSX_TASK_PENDING;
	task->deferred = false;
	if (task->id == 0)
		task->id = statsx_catalog_nextval("task_id");
}

static TimestampTz
next_check(const StatsxCheckState *check)
{
	return TimestampTzPlusMilliseconds(check->now, statsx_settings.check_interval_ms);
}

static bool
admit_by_policy(StatsxCheckState *check, StatsxTask *task)
{
	StatsxNeed need = statsx_needs_analyze(check, task);
	bool firm = need != STATSX_HEALTHY;

	/* Queries know only the default ratio, and would have a worker started every second. */
	bool for_long = firm || (task->cause == STATSX_BY_QUERY &&
							 statsx_job_coverage(check->jobs, task->relid).jobs != NIL);
	TimestampTz mute_until =
		TimestampTzPlusMilliseconds(check->now, for_long ? BARRED_MUTE_MS : HEALTHY_MUTE_MS);

	if (need == STATSX_DUE)
		make_pending(task);

	/* No check would find a foreign table, or a misestimated one, again. */
	else if (need == STATSX_DUE_LATER && task->ready_at <= Max(next_check(check), mute_until))
		sleep_until(task, task->ready_at);
	else
	{
		statsx_task_mute(task->relid, Min(mute_until, next_check(check)), firm);
		return false;
	}
	return true;
}

static bool
any_has_statistics(const List *tree)
{
	ListCell *cell;

	foreach(cell, tree)
	{
		if (statsx_store_newest(lfirst_oid(cell), false) ||
			statsx_store_newest(lfirst_oid(cell), true))
			return true;
	}
	return false;
}

static bool
admit_merge(const StatsxCheckState *check, StatsxTask *task)
{
	List *tree = statsx_tree_of(task->relid);
	TimestampTz held_until = statsx_held_until(task->relid, true);
	StatsxLastAttempt attempt = statsx_last_attempt_read(task->relid, STATSX_MERGE_ATTEMPTS);
	double share = (double) task->requests / Max(list_length(tree) - 1, 1);

	if (held_until == DT_NOEND || !any_has_statistics(tree))
		return false;
	if (held_until != 0)
	{
		/* The canary may be promoted or rejected before its time. */
		sleep_until(task, Min(held_until, next_check(check)));
		return true;
	}
	make_pending(task);
	task->harm = MERGE_HARM;
	task->lengthy = statsx_is_lengthy(task, statsx_last_attempt_seconds(&attempt));
	task->ready_at =
		attempt.ended_at +
		(int64) statsx_merge_pause((double) (attempt.ended_at - attempt.started_at), share);
	return true;
}

/* Queues the leaves that a collection skipped, and whose changes have been reported since. */
static void
recheck_leaves(const StatsxTask *recheck)
{
	ListCell *cell;

	foreach(cell, statsx_tree_of(recheck->relid))
	{
		Oid leaf = lfirst_oid(cell);
		const StatsxHeader *header = statsx_store_newest(leaf, false);
		StatsxTask task = statsx_task_make(STATSX_FOLLOW_UP, STATSX_BY_HEALTH, leaf);

		if (header == NULL || header->checked_at >= recheck->queued_at ||
			get_rel_relkind(leaf) != RELKIND_RELATION || !statsx_leaf_health(leaf, header).changed)
			continue;
		task.bytes = statsx_tree_bytes(leaf);
		task.lengthy = statsx_is_lengthy(&task, 0);
		statsx_task_propose(&task);
	}
}

bool
statsx_admit(StatsxCheckState *check, StatsxTask *task)
{
	if (!statsx_is_collectable(task->relid))
		return false;
	if (task->kind == STATSX_POLICY)
		return admit_by_policy(check, task);
	if (task->method == STATSX_MERGE)
		return admit_merge(check, task);
	if (task->kind == STATSX_RECHECK)
		recheck_leaves(task);
	else
		make_pending(task);
	return task->kind != STATSX_RECHECK;
}

static void
admit_or_log(void *arg)
{
	Admission *admission = arg;
	StatsxTask *task = &admission->task;

	statsx_worker_begin();
	if (!statsx_available() || task->installation != statsx_installation_oid())
		admission->keep = false;
	else if (task->state == STATSX_TASK_PROPOSED)
	{
		/* The job may be newer than this batch. */
		if (admission->check->now == 0 ||
			(task->job_id != 0 && statsx_job_find(admission->check->jobs, task->job_id) == NULL))
			*admission->check = statsx_check_begin();
		admission->check->now = GetCurrentTimestamp();
		admission->keep = statsx_admit(admission->check, task);
	}
	else
	{
		if (task->id == 0)
			task->id = statsx_catalog_nextval("task_id");
		statsx_task_log(task, NULL);
	}
	statsx_worker_commit();
}

static void
process_task(StatsxTask *slot, StatsxCheckState *check)
{
	Admission admission = {.check = check, .task = *slot};
	const ErrorData *error = statsx_worker_try(admit_or_log, &admission);

	/* A proposal will come again, but a task's end must outlast a full disk. */
	if (error != NULL)
	{
		if (slot->attempts == 0)
			ereport(LOG, errmsg("statsx could not attend to a task on table %u: %s", slot->relid,
								error->message));
		admission.task = *slot;
		admission.task.ready_at = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), RETRY_MS);
		admission.keep =
			++admission.task.attempts < MAX_ATTEMPTS &&
			(statsx_task_is_over(slot) || error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE);
	}
	admission.task.owner = 0;
	if (admission.keep)
		statsx_task_update(slot, &admission.task);
	else
		statsx_task_remove(slot);
}

bool
statsx_admit_and_log_tasks(void)
{
	TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), BATCH_MS);
	StatsxCheckState check = {0};
	Admission started = {0};
	StatsxTask *slot;
	bool any = false;

	for (; statsx_task_take_start_to_log(&started.task); any = true)
		statsx_worker_try(admit_or_log, &started);
	for (; GetCurrentTimestamp() < deadline && (slot = statsx_task_take_for_admission());
		 any = true)
		process_task(slot, &check);
	return any;
}
