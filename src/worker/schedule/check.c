/*
 * check.c
 *    Looks at every table of a database, once per check_interval.
 *
 * The check is a work item that requests itself again, with the time at which it
 * last ran as its argument: only a process that is connected to a database
 * knows the check_interval that is set there.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "utils/pg_rusage.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "common/settings.h"
#include "queue/task_intake.h"
#include "queue/task_xact.h"
#include "queue/work_item.h"
#include "store/catalog/catalog.h"
#include "worker/schedule/check.h"
#include "worker/schedule/cron.h"
#include "worker/schedule/housekeeping.h"
#include "worker/schedule/needs_analyze.h"
#include "worker/schedule/sample_renewal.h"
#include "worker/schedule/xact.h"

/* CREATE EXTENSION announces itself, so a database without it is visited only as a precaution. */
#define ABSENT_INTERVAL_MS (10 * SECS_PER_MINUTE * 1000)

/* The next check comes this soon if the queue had no room for every due table. */
#define BACKLOG_INTERVAL_MS 15000

typedef struct Search
{
	StatsxCheckState check;
	const StatsxJob *only;
	Oid relid; /* the table being checked */
	List *due; /* StatsxTask */
} Search;

static void run_check(Oid relid, int64 last_check);
static void resume_job(Oid relid, int64 job_id);

static const StatsxWorkItem check_work_item = {
	.name = "health check", .run = run_check, .lengthy = true, .without_extension = true};
static const StatsxWorkItem resume_work_item = {.name = "job", .run = resume_job, .lengthy = true};

/* Did the last search find more than it could queue? */
static bool backlog;

void
statsx_check_init(void)
{
	statsx_work_item_register(&check_work_item);
	statsx_work_item_register(&resume_work_item);
	statsx_sample_renewal_init();
}

void
statsx_check_schedule(const List *databases)
{
	statsx_work_item_request_missing(&check_work_item, databases, 0);
}

void
statsx_check_reschedule(Oid dbid)
{
	if (OidIsValid(dbid))
		statsx_work_item_request_missing(&check_work_item, list_make1_oid(dbid),
										 GetCurrentTimestamp());
	statsx_work_item_make_due(&check_work_item, dbid);
	statsx_task_reconsider();
}

static List *
list_tables(void)
{
	Relation classes = table_open(RelationRelationId, AccessShareLock);
	TableScanDesc scan = table_beginscan_catalog(classes, 0, NULL);
	List *tables = NIL;
	HeapTuple tuple;

	while ((tuple = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		Form_pg_class form = (Form_pg_class) GETSTRUCT(tuple);
		char kind = form->relkind;

		if (form->oid >= FirstNormalObjectId && form->relpersistence != RELPERSISTENCE_TEMP &&
			(kind == RELKIND_RELATION || kind == RELKIND_MATVIEW || kind == RELKIND_FOREIGN_TABLE))
			tables = lappend_oid(tables, form->oid);
	}
	table_endscan(scan);
	table_close(classes, AccessShareLock);
	return tables;
}

static void
consider(Search *search, const StatsxJob *job)
{
	StatsxTask task =
		statsx_task_make(STATSX_POLICY, job ? STATSX_BY_JOB : STATSX_BY_HEALTH, search->relid);
	TimestampTz soon =
		TimestampTzPlusMilliseconds(search->check.now, statsx_settings.check_interval_ms);
	StatsxNeed need;

	task.job_id = job ? job->id : 0;
	task.auto_allowed = search->only != NULL;
	need = statsx_needs_analyze(&search->check, &task);

	/* A daily start comes a little less than a day after the last collection, and must not miss. */
	task.deferred = search->only != NULL && need == STATSX_DUE_LATER && task.ready_at <= soon;
	if (need == STATSX_DUE || task.deferred)
		search->due = lappend(search->due, memcpy(palloc(sizeof(task)), &task, sizeof(task)));
}

static void
search_table(void *arg)
{
	Search *search = arg;
	StatsxCoverage coverage = statsx_job_coverage(search->check.jobs, search->relid);
	ListCell *cell;

	if (coverage.jobs == NIL && search->only == NULL && statsx_settings.auto_collect)
		consider(search, NULL);
	foreach(cell, coverage.jobs)
	{
		const StatsxJob *job = lfirst(cell);

		if (search->only ? job->id == search->only->id : job->cron == NULL)
			consider(search, job);
	}
}

static int
by_harm(const ListCell *a, const ListCell *b)
{
	const StatsxTask *left = lfirst(a);
	const StatsxTask *right = lfirst(b);

	if (left->harm != right->harm)
		return left->harm > right->harm ? -1 : 1;
	return (left->bytes > right->bytes) - (left->bytes < right->bytes);
}

/* A worker would drop the task if it could not yet see the job, or the rows, that it is for. */
static bool
queue_task(StatsxTask *task, bool in_worker)
{
	if (in_worker || !TransactionIdIsValid(GetTopTransactionIdIfAny()))
		return statsx_task_propose(task);
	task->ready_at = Max(task->ready_at - task->queued_at, 0); /* it counts from the commit */
	return statsx_task_register(task) != NULL;
}

/* Queues a job's due tables, or for NULL those of the periodic check.  Returns how many. */
static int
check_tables(const StatsxJob *only, bool may_commit)
{
	Search search = {.check = statsx_check_begin(), .only = only};
	int queued = 0;
	ListCell *cell;

	if (search.check.jobs == NIL && !statsx_settings.auto_collect)
		return 0;
	foreach(cell, list_tables())
	{
		CHECK_FOR_INTERRUPTS();
		search.relid = lfirst_oid(cell);
		statsx_worker_check_table(search.relid, search_table, &search);
		if (may_commit)
			statsx_worker_commit_if_long();
	}

	/* Each is checked again, and given its id, by the worker that takes it. */
	list_sort(search.due, by_harm);
	foreach(cell, search.due)
	{
		StatsxTask *task = lfirst(cell);

		task->queued_at = GetCurrentTimestamp();
		queued += queue_task(task, may_commit);
	}
	backlog = queued < list_length(search.due);
	return queued;
}

int
statsx_check_job(const StatsxJob *job, bool may_commit)
{
	int queued = check_tables(job, may_commit);
	int pause_ms = Min(statsx_settings.check_interval_ms, BACKLOG_INTERVAL_MS);

	/* pg_cron may not start it again for a week. */
	if (backlog)
		statsx_work_item_request(&resume_work_item, InvalidOid, job->id,
								 TimestampTzPlusMilliseconds(GetCurrentTimestamp(), pause_ms));
	return queued;
}

static void
resume_job(Oid relid, int64 job_id)
{
	const StatsxJob *job;

	statsx_worker_begin();
	job = statsx_job_read(job_id);
	if (job != NULL)
		statsx_check_job(job, true);
	statsx_worker_commit();
}

static bool
gets_checks(void)
{
	HeapTuple tuple = SearchSysCache1(DATABASEOID, ObjectIdGetDatum(MyDatabaseId));
	bool open = tuple != NULL && ((Form_pg_database) GETSTRUCT(tuple))->datallowconn &&
				!((Form_pg_database) GETSTRUCT(tuple))->datistemplate;

	if (tuple != NULL)
		ReleaseSysCache(tuple);
	return open && statsx_available();
}

/* Returns the time until the next check. */
static int64
check(void)
{
	PGRUsage start;
	int64 interval_ms = statsx_settings.check_interval_ms;
	StatsxCheckState check = statsx_check_begin();
	int queued;

	pg_rusage_init(&start);
	statsx_work_item_request_periodic();
	statsx_cron_watch(check.jobs);
	backlog = false;
	queued = check_tables(NULL, true);
	statsx_housekeeping(&check);
	ereport(DEBUG1, errmsg_internal("statsx health check queued %d tables (%s)", queued,
									pg_rusage_show(&start)));
	if (backlog)
		interval_ms = Min(interval_ms, BACKLOG_INTERVAL_MS);

	/* A window that is shorter than the interval must not be slept through. */
	if (check.window_wait > 0)
		interval_ms = Min(interval_ms, check.window_wait * INT64CONST(1000));
	return interval_ms;
}

static void
run_check(Oid relid, int64 last_check)
{
	int64 interval = statsx_settings.check_interval_ms * INT64CONST(1000);
	TimestampTz now = GetCurrentTimestamp();

	statsx_worker_begin();
	if (!gets_checks())
		statsx_work_item_request(&check_work_item, InvalidOid, now,
								 TimestampTzPlusMilliseconds(now, ABSENT_INTERVAL_MS));
	else if (now < last_check + interval && last_check <= now)
		statsx_work_item_request(&check_work_item, InvalidOid, last_check, last_check + interval);
	else
	{
		int64 wait = check() * 1000;

		/* The argument is backdated, so that a check that must come early finds itself due. */
		now = GetCurrentTimestamp();
		statsx_work_item_request(&check_work_item, InvalidOid, now + wait - interval, now + wait);
	}
	statsx_worker_commit();
}
