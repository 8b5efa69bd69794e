/*
 * tasks.c
 *    The rows of the view analyze_status, and kill_analyze().
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_authid.h"
#include "catalog/pg_class.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "api/args.h"
#include "api/manage/jobs.h"
#include "common/columns.h"
#include "common/family.h"
#include "queue/task_log.h"
#include "queue/task_table.h"
#include "store/access.h"
#include "store/catalog/catalog.h"

PG_FUNCTION_INFO_V1(statsx_sql_task_rows);
PG_FUNCTION_INFO_V1(statsx_sql_kill_analyze);

static const char *
cause_name(StatsxCause cause)
{
	switch (cause)
	{
		case STATSX_BY_HAND:
			return "MANUAL";
		case STATSX_BY_HEALTH:
			return "HEALTH";
		case STATSX_BY_JOB:
			return "JOB";
		case STATSX_BY_QUERY:
			return "QUERY";
		case STATSX_BY_LOAD:
			return "LOAD";
		case STATSX_BY_FEEDBACK:
			return "FEEDBACK";
	}
	return NULL;
}

static const char *
status_name(StatsxTaskState state)
{
	switch (state)
	{
		case STATSX_TASK_RUNNING:
			return "RUNNING";
		case STATSX_TASK_SUCCESS:
			return "SUCCESS";
		case STATSX_TASK_FAILED:
			return "FAILED";
		default:
			return "PENDING";
	}
}

static bool
is_creator(const StatsxTask *task)
{
	return OidIsValid(task->creator) && has_privs_of_role(GetUserId(), task->creator);
}

static bool
may_see_every_column(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	AttrNumber ncolumns;

	if (tuple == NULL)
		return false;
	ncolumns = ((Form_pg_class) GETSTRUCT(tuple))->relnatts;
	ReleaseSysCache(tuple);
	for (AttrNumber attnum = 1; attnum <= ncolumns; attnum++)
		if (OidIsValid(get_atttype(relid, attnum)) && !statsx_may_see_column(relid, attnum))
			return false;
	return true;
}

/* An error's text can quote any value that was read, also from a column that only a child has. */
static bool
may_see_errors(Oid relid)
{
	ListCell *cell;

	if (superuser())
		return true;
	if (get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE)
		return may_see_every_column(relid);
	foreach(cell, statsx_tree_of(relid))
	{
		if (!may_see_every_column(lfirst_oid(cell)))
			return false;
	}
	return true;
}

static const char *
visible_reason(const StatsxTask *task)
{
	if (task->state != STATSX_TASK_FAILED)
		return NULL;
	if (task->sqlstate == 0 || may_see_errors(task->relid))
		return task->reason;
	return psprintf("error %s; its text is shown to roles that may read the whole table",
					unpack_sql_state(task->sqlstate));
}

static void
emit_task(const StatsxLoggedTask *entry, FunctionCallInfo fcinfo)
{
	const StatsxTask *task = &entry->task;
	Bitmapset *attnums = statsx_task_columns(task);
	StatsxRow row = {0};

	statsx_row_add(&row, ObjectIdGetDatum(task->relid));
	statsx_row_add_if(&row, task->id != 0, Int64GetDatum(task->id));
	statsx_row_add_if(&row, task->job_id != 0, Int64GetDatum(task->job_id));
	statsx_row_add_if(&row, attnums != NULL,
					  attnums ? statsx_column_names(task->relid, attnums) : 0);
	statsx_row_add_text(&row, statsx_method_name(task->method));
	statsx_row_add_text(&row, task->cause == STATSX_BY_HEALTH || task->cause == STATSX_BY_JOB ?
								  "SCHEDULE" :
								  "ONCE");
	statsx_row_add_text(&row, cause_name(task->cause));
	statsx_row_add_text(&row, status_name(task->state));
	statsx_row_add(&row, Float8GetDatum(rint(task->progress * 1e4) / 1e4));
	statsx_row_add(&row, Int64GetDatum(task->rows_scanned));
	statsx_row_add_if(&row, task->start_time != 0, TimestampTzGetDatum(task->start_time));
	statsx_row_add_if(&row, statsx_task_is_over(task), TimestampTzGetDatum(task->end_time));
	statsx_row_add_json(&row, entry->properties);
	statsx_row_add_text(&row, visible_reason(task));
	statsx_row_emit(&row, fcinfo);
}

static void
emit_if_visible(const StatsxLoggedTask *entry, void *fcinfo)
{
	MemoryContext caller;

	CHECK_FOR_INTERRUPTS();
	caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "statsx task row", ALLOCSET_DEFAULT_SIZES));
	if (has_privs_of_role(GetUserId(), ROLE_PG_MONITOR) || is_creator(&entry->task) ||
		statsx_may_see_status(entry->task.relid))
		emit_task(entry, fcinfo);
	MemoryContextDelete(MemoryContextSwitchTo(caller));
}

Datum
statsx_sql_task_rows(PG_FUNCTION_ARGS)
{
	statsx_require_available();
	InitMaterializedSRF(fcinfo, 0);
	statsx_task_visit(emit_if_visible, fcinfo);
	return (Datum) 0;
}

Datum
statsx_sql_kill_analyze(PG_FUNCTION_ARGS)
{
	int64 id;
	const StatsxJob *job;
	bool found = false;
	ListCell *cell;

	statsx_require_available();
	id = DatumGetInt64(statsx_arg(fcinfo, 0, "id"));
	job = statsx_job_read(id);
	if (job != NULL)
		statsx_require_job_control(job);
	foreach(cell, id > 0 ? statsx_task_list() : NIL)
	{
		StatsxTask *task = lfirst(cell);

		if ((task->id != id && task->job_id != id) || statsx_task_is_over(task))
			continue;
		if (job == NULL && !superuser() && !is_creator(task) && !statsx_may_analyze(task->relid))
			ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					errmsg("permission denied to kill task " INT64_FORMAT, id),
					errdetail("Only the task's creator and the table's owner may kill it."));
		found = true;
	}
	PG_RETURN_BOOL(found && statsx_task_kill(id));
}
