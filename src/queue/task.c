/*
 * task.c
 *    Makes and inspects a task, wherever it is kept.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "queue/task.h"
#include "store/catalog/catalog.h"

StatsxTask
statsx_task_make(StatsxTaskKind kind, StatsxCause cause, Oid relid)
{
	return (StatsxTask){
		.state = STATSX_TASK_PROPOSED,
		.kind = kind,
		.cause = cause,
		.dbid = MyDatabaseId,
		.installation = statsx_installation_oid(),
		.relid = relid,
		.method = STATSX_FULL,
		.background = true,
		.requests = 1,
		.queued_at = GetCurrentTimestamp(),
	};
}

void
statsx_task_set_columns(StatsxTask *task, const Bitmapset *attnums)
{
	int attnum = -1;

	memset(task->columns, 0, sizeof(task->columns));
	while ((attnum = bms_next_member(attnums, attnum)) >= 0)
		task->columns[attnum / BITS_PER_BYTE] |= 1 << (attnum % BITS_PER_BYTE);
}

Bitmapset *
statsx_task_columns(const StatsxTask *task)
{
	Bitmapset *attnums = NULL;

	for (int attnum = 1; attnum <= MaxHeapAttributeNumber; attnum++)
		if (task->columns[attnum / BITS_PER_BYTE] & (1 << (attnum % BITS_PER_BYTE)))
			attnums = bms_add_member(attnums, attnum);
	return attnums;
}

void
statsx_task_set_failed(StatsxTask *task, int sqlstate, const char *reason)
{
	int length = pg_mbcliplen(reason, (int) strlen(reason), STATSX_REASON_SIZE - 1);

	task->state = STATSX_TASK_FAILED;
	task->end_time = GetCurrentTimestamp();
	task->ready_at = 0;
	task->sqlstate = sqlstate;
	strlcpy(task->reason, reason, length + 1);
}

bool
statsx_task_is_triggered(const StatsxTask *task)
{
	return task->kind == STATSX_POLICY && task->cause != STATSX_BY_HEALTH &&
		   task->cause != STATSX_BY_JOB;
}

bool
statsx_task_is_over(const StatsxTask *task)
{
	return task->state == STATSX_TASK_SUCCESS || task->state == STATSX_TASK_FAILED;
}
