/*
 * task_log.c
 *    Keeps tasks in a table, and combines them with those in shared memory.
 *
 * A task's provisional and final rows have different keys, because a worker
 * may write the first while the task's own transaction writes the second.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "common/settings.h"
#include "queue/task_log.h"
#include "queue/task_table.h"
#include "store/catalog/catalog.h"

enum
{
	ID,
	PROVISIONAL,
	RELID,
	CREATOR,
	JOB_ID,
	COLUMNS,
	METHOD,
	CAUSE,
	STATE,
	PROGRESS,
	ROWS_SCANNED,
	START_TIME,
	LOGGED_AT,
	PROPERTIES,
	SQLSTATE,
	REASON,
	NCOLUMNS
};

static const Oid types[NCOLUMNS] = {
	INT8OID, BOOLOID,	OIDOID,	 OIDOID,		 INT8OID,		 BYTEAOID, CHAROID, CHAROID,
	CHAROID, FLOAT4OID, INT8OID, TIMESTAMPTZOID, TIMESTAMPTZOID, TEXTOID,  INT4OID, TEXTOID};

static StatsxCatalog catalog = {.name = "task_log", .ncolumns = NCOLUMNS, .types = types};

static char *
requested_properties(const StatsxTask *task)
{
	if (task->method == STATSX_HISTOGRAM)
		return psprintf("{\"buckets\": %d, \"mcv_size\": %d, \"sample_ratio\": %g}",
						task->params.buckets, task->params.mcv_size, task->params.sample_ratio);
	if (task->params.percent > 0)
		return psprintf("{\"percent\": %g}", task->params.percent);
	if (task->params.rows > 0)
		return psprintf("{\"rows\": " INT64_FORMAT "}", task->params.rows);
	return pstrdup(task->params.force ? "{\"force\": true}" : "{}");
}

static Datum
columns_datum(const StatsxTask *task)
{
	int length = sizeof(task->columns);

	while (length > 0 && task->columns[length - 1] == 0)
		length--;
	return PointerGetDatum(cstring_to_text_with_len((const char *) task->columns, length));
}

static void
insert_row(const StatsxTask *task, const char *properties)
{
	bool over = statsx_task_is_over(task);
	bool nulls[NCOLUMNS] = {[START_TIME] = task->start_time == 0};
	Datum values[NCOLUMNS] = {
		[ID] = Int64GetDatum(task->id),
		[PROVISIONAL] = BoolGetDatum(!over),
		[RELID] = ObjectIdGetDatum(task->relid),
		[CREATOR] = ObjectIdGetDatum(task->creator),
		[JOB_ID] = Int64GetDatum(task->job_id),
		[COLUMNS] = columns_datum(task),
		[METHOD] = CharGetDatum(task->method),
		[CAUSE] = CharGetDatum(task->cause),
		[STATE] = CharGetDatum(task->state),
		[PROGRESS] = Float4GetDatum(task->progress),
		[ROWS_SCANNED] = Int64GetDatum(task->rows_scanned),
		[START_TIME] = TimestampTzGetDatum(task->start_time),
		[LOGGED_AT] = TimestampTzGetDatum(over ? task->end_time : GetCurrentTimestamp()),
		[PROPERTIES] = CStringGetTextDatum(properties ? properties : requested_properties(task)),
		[SQLSTATE] = Int32GetDatum(task->sqlstate),
		[REASON] = CStringGetTextDatum(task->reason),
	};

	statsx_catalog_add_row(&catalog, values, nulls);
}

static void
log_once(Relation table, const StatsxTask *task, const char *properties)
{
	Datum key = Int64GetDatum(task->id);
	StatsxScan *scan = statsx_scan_begin(table, 1, &key);
	Datum values[NCOLUMNS];
	bool nulls[NCOLUMNS];
	bool logged = false;

	while (statsx_scan_next(scan, values, nulls))
	{
		if (DatumGetBool(values[PROVISIONAL]) && statsx_task_is_over(task))
			statsx_scan_delete(scan, false);
		else
			logged = true;
	}
	statsx_scan_end(scan);
	if (!logged)
		insert_row(task, properties);
}

void
statsx_task_log(const StatsxTask *task, const char *properties)
{
	Relation table;

	/* A plain ANALYZE must not fail because the log is damaged. */
	if (!statsx_catalog_intact(&catalog))
		return;
	table = statsx_catalog_open(&catalog, RowExclusiveLock);
	log_once(table, task, properties);
	table_close(table, NoLock);
	CommandCounterIncrement();
}

static void
read_row(const Datum *values, const bool *nulls, StatsxLoggedTask *entry)
{
	bytea *columns = DatumGetByteaPP(values[COLUMNS]);
	StatsxTask *task = &entry->task;

	*task = (StatsxTask){
		.id = DatumGetInt64(values[ID]),
		.relid = DatumGetObjectId(values[RELID]),
		.creator = DatumGetObjectId(values[CREATOR]),
		.job_id = DatumGetInt64(values[JOB_ID]),
		.method = DatumGetChar(values[METHOD]),
		.cause = DatumGetChar(values[CAUSE]),
		.state = DatumGetChar(values[STATE]),
		.progress = DatumGetFloat4(values[PROGRESS]),
		.rows_scanned = DatumGetInt64(values[ROWS_SCANNED]),
		.start_time = nulls[START_TIME] ? 0 : DatumGetTimestampTz(values[START_TIME]),
		.end_time = DatumGetTimestampTz(values[LOGGED_AT]),
		.sqlstate = DatumGetInt32(values[SQLSTATE]),
	};
	memcpy(task->columns, VARDATA_ANY(columns),
		   Min(VARSIZE_ANY_EXHDR(columns), sizeof(task->columns)));
	text_to_cstring_buffer(DatumGetTextPP(values[REASON]), task->reason, sizeof(task->reason));
	entry->properties = TextDatumGetCString(values[PROPERTIES]);
}

static int
by_id(const ListCell *a, const ListCell *b)
{
	int64 left = ((const StatsxTask *) lfirst(a))->id;
	int64 right = ((const StatsxTask *) lfirst(b))->id;

	return (left > right) - (left < right);
}

/* The task of that id in a list by id, for ids that are asked for in ascending order. */
static StatsxTask *
find_live(const List *live, int *position, int64 id)
{
	for (; *position < list_length(live); (*position)++)
	{
		StatsxTask *task = list_nth(live, *position);

		if (task->id >= id)
			return task->id == id ? task : NULL;
	}
	return NULL;
}

/*
 * Whether a logged row is to be shown, given the task as shared memory had it
 * at listed_at, before the log was read.  A task that was still running then is
 * shown as running, because the merge that follows it was not yet queued.
 */
static bool
reconcile(StatsxTask *logged, StatsxTask *live, TimestampTz listed_at)
{
	if (live == NULL && !statsx_task_is_over(logged) && logged->end_time < listed_at &&
		!RecoveryInProgress())
	{
		logged->state = STATSX_TASK_FAILED;
		strcpy(logged->reason, "interrupted by a crash or restart of the server");
	}
	if (live == NULL || live->state == STATSX_TASK_HELD)
		return true;
	if (live->owner != MyProcPid || !statsx_task_is_over(logged))
		return false;
	live->state = STATSX_TASK_FREE; /* this transaction has logged its end */
	return true;
}

static void
visit_logged(const List *live, TimestampTz listed_at, StatsxTaskVisitor visit, void *arg)
{
	StatsxScan *scan = statsx_scan_open(&catalog, true, 0, NULL);
	StatsxLoggedTask entry = {0};
	Datum values[NCOLUMNS];
	bool nulls[NCOLUMNS];
	int position = 0;

	while (statsx_scan_next(scan, values, nulls))
	{
		/* A final row sorts before a provisional one that was left behind. */
		if (DatumGetInt64(values[ID]) == entry.task.id)
			continue;
		read_row(values, nulls, &entry);
		if (reconcile(&entry.task, find_live(live, &position, entry.task.id), listed_at))
			visit(&entry, arg);
		pfree(entry.properties);
	}
	statsx_scan_end(scan);
}

void
statsx_task_visit(StatsxTaskVisitor visit, void *arg)
{
	TimestampTz listed_at = GetCurrentTimestamp();
	List *live = statsx_task_list();
	StatsxLoggedTask entry;
	ListCell *cell;

	list_sort(live, by_id);
	visit_logged(live, listed_at, visit, arg);
	foreach(cell, live)
	{
		entry.task = *(StatsxTask *) lfirst(cell);
		entry.properties = requested_properties(&entry.task);
		if (entry.task.state != STATSX_TASK_FREE && entry.task.state != STATSX_TASK_HELD &&
			entry.task.kind != STATSX_RECHECK)
			visit(&entry, arg);
	}
}

void
statsx_task_log_expire(void)
{
	TimestampTz horizon =
		GetCurrentTimestamp() - statsx_settings.status_retention_s * USECS_PER_SEC;
	List *live = statsx_task_list();
	Relation table = statsx_catalog_open(&catalog, RowExclusiveLock);
	StatsxScan *scan = statsx_scan_begin(table, 0, NULL);
	Datum values[NCOLUMNS];
	bool nulls[NCOLUMNS];
	int position = 0;

	list_sort(live, by_id);
	while (statsx_scan_next(scan, values, nulls))
		if (DatumGetTimestampTz(values[LOGGED_AT]) < horizon &&
			find_live(live, &position, DatumGetInt64(values[ID])) == NULL)
			statsx_scan_delete(scan, false);
	statsx_scan_end(scan);
	table_close(table, NoLock);
}
