/*
 * task_xact.c
 *    Publishes a transaction's tasks when it ends.
 *
 * A synchronous task logs its own success, in its own transaction.  If that
 * rolls back, the task is left in shared memory as FAILED for a worker to log.
 * The callbacks run where an error is not allowed, and touch only memory.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "queue/task_intake.h"
#include "queue/task_table.h"
#include "queue/task_xact.h"

/* The periodic check finds the tables that one transaction changes beyond these. */
#define MAX_PROPOSALS 1024

/* In TopTransactionContext, in order of creation. */
static List *tasks;
static List *proposals;

static StatsxOwnTask *
remember(List **list, const StatsxTask *task)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
	StatsxOwnTask *own = palloc(sizeof(StatsxOwnTask));

	*own = (StatsxOwnTask){*task, NULL, GetCurrentSubTransactionId()};
	*list = lappend(*list, own);
	MemoryContextSwitchTo(caller);
	return own;
}

static StatsxOwnTask *
add_proposal(const StatsxTask *task)
{
	ListCell *cell;

	foreach(cell, proposals)
	{
		StatsxOwnTask *own = lfirst(cell);

		if (own->task.relid == task->relid && own->task.kind == task->kind &&
			own->task.cause == task->cause && own->task.method == task->method &&
			memcmp(own->task.columns, task->columns, sizeof(task->columns)) == 0)
		{
			own->task.requests += task->requests;
			own->task.queued_at = task->queued_at;
			return own;
		}
	}
	return list_length(proposals) < MAX_PROPOSALS ? remember(&proposals, task) : NULL;
}

StatsxOwnTask *
statsx_task_register(const StatsxTask *task)
{
	StatsxOwnTask *own;

	if (task->state == STATSX_TASK_PROPOSED)
		return add_proposal(task);
	own = remember(&tasks, task);
	own->task.owner = MyProcPid;
	own->slot = statsx_task_add(&own->task);
	return own;
}

void
statsx_task_finish(StatsxOwnTask *own)
{
	own->task.state = STATSX_TASK_SUCCESS;
	own->task.end_time = GetCurrentTimestamp();
	own->task.progress = 1;

	/* One transaction may collect more tables than there are slots. */
	if (own->slot != NULL && statsx_task_count() > STATSX_MAX_TASKS / 4)
	{
		statsx_task_remove(own->slot);
		own->slot = NULL;
	}
}

void
statsx_task_report_failure(const StatsxTask *task)
{
	ereport(LOG_SERVER_ONLY,
			errmsg("statsx task " INT64_FORMAT " on table %u failed: %s", task->id, task->relid,
				   task->reason),
			errhidestmt(true), errhidecontext(true));
}

/* Leaves the task to the workers. */
static void
hand_over(StatsxOwnTask *own)
{
	own->task.owner = 0;
	if (own->slot != NULL)
		statsx_task_update(own->slot, &own->task);
	else if (statsx_task_count() < STATSX_MAX_TASKS * 3 / 4)
		statsx_task_add(&own->task);
}

static void
commit_task(StatsxOwnTask *own)
{
	if (own->task.state == STATSX_TASK_HELD)
	{
		own->task.state = STATSX_TASK_PENDING;
		own->task.ready_at =
			TimestampTzPlusMilliseconds(GetCurrentTimestamp(), STATSX_REPORT_DELAY_MS);
		hand_over(own);
	}
	else if (own->task.id == 0)
		hand_over(own); /* it could not be logged without an id */
	else if (own->slot != NULL)
		statsx_task_remove(own->slot);
}

static void
abort_task(StatsxOwnTask *own)
{
	if (own->task.state == STATSX_TASK_HELD)
	{
		if (own->slot != NULL)
			statsx_task_remove(own->slot);
		return;
	}
	if (own->task.state != STATSX_TASK_FAILED)
		statsx_task_set_failed(&own->task, 0,
							   proc_exit_inprogress ? "rolled back because its session ended" :
													  "its transaction was rolled back");
	statsx_task_report_failure(&own->task);
	hand_over(own);
}

/* Subtransactions are numbered in order, so those inside a savepoint have higher numbers. */
static void
abort_since(SubTransactionId savepoint)
{
	while (proposals != NIL && ((StatsxOwnTask *) llast(proposals))->savepoint >= savepoint)
		proposals = list_delete_last(proposals);
	while (tasks != NIL && ((StatsxOwnTask *) llast(tasks))->savepoint >= savepoint)
	{
		abort_task(llast(tasks));
		tasks = list_delete_last(tasks);
	}
}

static void
commit_all(void)
{
	TimestampTz now = GetCurrentTimestamp();
	ListCell *cell;

	/* These first, so that a task's merge is listed before the task is seen to end. */
	foreach(cell, proposals)
	{
		StatsxTask *task = &((StatsxOwnTask *) lfirst(cell))->task;

		/* Until now, ready_at was the delay. */
		task->ready_at += now;
		if (task->kind == STATSX_POLICY)
			task->queued_at = now;
		statsx_task_propose(task);
	}
	foreach(cell, tasks)
		commit_task(lfirst(cell));
	tasks = proposals = NIL;
}

static void
refuse_to_prepare_queued(void)
{
	ListCell *cell;

	foreach(cell, tasks)
	{
		if (((StatsxOwnTask *) lfirst(cell))->task.state == STATSX_TASK_HELD)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot PREPARE a transaction that has queued a statsx task"));
	}
}

static void
at_transaction_end(XactEvent event, void *arg)
{
	if (tasks == NIL && proposals == NIL)
		return;
	if (event == XACT_EVENT_PRE_PREPARE)
		refuse_to_prepare_queued();
	else if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_PREPARE)
		commit_all();
	else if (event == XACT_EVENT_ABORT)
		abort_since(TopSubTransactionId);
}

static void
at_savepoint_end(SubXactEvent event, SubTransactionId savepoint, SubTransactionId parent, void *arg)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
		abort_since(savepoint);
}

void
statsx_task_xact_init(void)
{
	RegisterXactCallback(at_transaction_end, NULL);
	RegisterSubXactCallback(at_savepoint_end, NULL);
}
