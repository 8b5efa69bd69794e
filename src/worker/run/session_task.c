/*
 * session_task.c
 *    Runs or queues a collection for the current transaction.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "pgstat.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "common/family.h"
#include "queue/task_log.h"
#include "queue/task_table.h"
#include "queue/task_xact.h"
#include "store/catalog/catalog.h"
#include "worker/run/perform.h"
#include "worker/run/session_task.h"
#include "worker/schedule/needs_analyze.h"

static StatsxTask
task_for(const StatsxRequest *request)
{
	StatsxTask task = statsx_task_make(STATSX_ASKED, STATSX_BY_HAND, request->relid);

	task.id = statsx_catalog_nextval("task_id");
	task.creator = GetUserId();
	task.method = request->method;
	task.params = request->params;
	statsx_task_set_columns(&task, request->attnums);
	return task;
}

/* Keeps the error that is being thrown as the task's reason; the abort will publish it. */
static void
note_error(StatsxOwnTask *own, MemoryContext context)
{
	MemoryContext error_context = MemoryContextSwitchTo(context);

	if (own->slot != NULL && own->slot->killed)
		statsx_task_set_failed(&own->task, 0, STATSX_KILLED_REASON);
	else
	{
		const ErrorData *error = CopyErrorData();

		statsx_task_set_failed(&own->task, error->sqlerrcode, error->message);
	}
	MemoryContextSwitchTo(error_context);
}

void
statsx_run_task_now(const StatsxTask *task)
{
	MemoryContext caller = CurrentMemoryContext;
	StatsxTask running = *task;
	StatsxOwnTask *own;

	running.state = STATSX_TASK_RUNNING;
	running.background = false;
	running.killable = true;
	running.start_time = GetCurrentTimestamp();
	running.ready_at = 0;
	own = statsx_task_register(&running);
	PG_TRY();
	{
		const char *properties = statsx_perform(&own->task, own->slot);

		statsx_task_finish(own);
		if (own->task.id != 0)
			statsx_task_log(&own->task, properties);
	}
	PG_CATCH();
	{
		note_error(own, caller);
		PG_RE_THROW();
	}
	PG_END_TRY();
}

int64
statsx_run_now(const StatsxRequest *request)
{
	StatsxTask task = task_for(request);

	statsx_run_task_now(&task);
	return task.id;
}

int64
statsx_run_later(const StatsxRequest *request)
{
	StatsxTask task;

	if (statsx_is_temporary(request->relid))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot collect temporary table \"%s\" in the background",
					   get_rel_name(request->relid)),
				errhint("Only its own session can read it. Leave out async."));
	task = task_for(request);
	task.state = STATSX_TASK_PENDING;
	statsx_task_log(&task, NULL);
	task.state = STATSX_TASK_HELD;
	task.bytes = statsx_tree_bytes(task.relid);
	task.lengthy = statsx_is_lengthy(&task, 0);
	if (statsx_task_count() >= STATSX_MAX_QUEUED_TASKS || statsx_task_register(&task)->slot == NULL)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("too many statsx tasks are waiting"),
				errdetail("The queue holds %d tasks.", STATSX_MAX_QUEUED_TASKS),
				errhint("Wait for some to end, or use statsx.create_analyze_job()."));

	/* What this session has changed belongs to the time before the collection. */
	pgstat_force_next_flush();
	return task.id;
}
