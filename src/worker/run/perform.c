/*
 * perform.c
 *    Turns a task into a collection, and sees to what must follow it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "collect/collect.h"
#include "collect/resample.h"
#include "common/family.h"
#include "queue/remerge.h"
#include "queue/task_table.h"
#include "queue/task_xact.h"
#include "worker/run/perform.h"
#include "worker/run/significant_change.h"
#include "worker/schedule/prune.h"

/* An idle backend reports its changes within ten seconds (PGSTAT_IDLE_INTERVAL). */
#define RECHECK_DELAY (11 * USECS_PER_SEC)

typedef struct CurrentTask
{
	StatsxTask *task;
	StatsxTask *slot;
} CurrentTask;

/* The innermost: an index expression or a wrapper may run anything. */
static CurrentTask *current;

bool
statsx_is_performing(void)
{
	return current != NULL;
}

static void
raise_killed(void)
{
	QueryCancelPending = false;
	ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED),
			errmsg("canceling statement due to user request"));
}

static void
on_progress(double fraction, int64 rows_scanned)
{
	current->task->progress = (float4) Min(fraction, 1);
	current->task->rows_scanned = rows_scanned;
	if (current->slot == NULL)
		return;
	statsx_task_progress(current->slot, fraction, rows_scanned);
	if (current->slot->killed)
		raise_killed();
}

static void
follow_up(const StatsxTask *task, const StatsxOutcome *outcome)
{
	ListCell *cell;

	foreach(cell, outcome->stored)
		statsx_history_prune(lfirst_oid(cell));
	if (statsx_is_temporary(task->relid) || task->params.pending)
		return;
	if (outcome->stored != NIL && statsx_ancestors(task->relid) != NIL)
		statsx_merge_later(task->relid, task->cause);
	if (outcome->skipped != NIL && task->kind == STATSX_ASKED)
	{
		StatsxTask recheck = statsx_task_make(STATSX_RECHECK, task->cause, task->relid);

		recheck.deferred = true;
		recheck.queued_at = task->start_time;
		recheck.ready_at = RECHECK_DELAY;
		statsx_task_register(&recheck);
	}
}

static StatsxOutcome
collect(StatsxTask *task, StatsxTask *slot)
{
	CurrentTask *outer = current;
	CurrentTask inner = {task, slot};
	StatsxOutcome outcome;
	const StatsxRequest request = {
		.relid = task->relid,
		.method = task->method,
		.attnums = statsx_task_columns(task),
		.params = task->params,
		.automatic = task->kind != STATSX_ASKED,
		.background = task->background,
		.on_progress = on_progress,
		.is_significant = task->kind == STATSX_POLICY && task->cause != STATSX_BY_FEEDBACK ?
							  statsx_is_significant_change :
							  NULL,
	};

	current = &inner;
	PG_TRY();
	{
		outcome =
			task->kind == STATSX_RENEWAL ? statsx_resample(&request) : statsx_collect(&request);
	}
	PG_FINALLY();
	{
		current = outer;
	}
	PG_END_TRY();
	return outcome;
}

const char *
statsx_perform(StatsxTask *task, StatsxTask *slot)
{
	StatsxOutcome outcome = collect(task, slot);

	if (slot != NULL && statsx_task_disable_kill(slot))
		raise_killed();
	task->method = outcome.method;
	task->rows_scanned = outcome.rows_scanned;
	PushActiveSnapshot(GetTransactionSnapshot());
	follow_up(task, &outcome);
	PopActiveSnapshot();
	return outcome.properties;
}
