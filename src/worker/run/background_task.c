/*
 * background_task.c
 *    A background task from its start to its end.
 *
 * Its start is committed first and counted as a failure, so that a table whose
 * collection brings the server down is not tried again at once.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/autovacuum.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "queue/task_log.h"
#include "queue/task_table.h"
#include "queue/task_xact.h"
#include "store/catalog/catalog.h"
#include "worker/run/background_task.h"
#include "worker/run/perform.h"
#include "worker/run/task_admission.h"
#include "worker/schedule/last_attempt.h"
#include "worker/schedule/xact.h"

/* A task that gave way to a lock is tried again after a pause that doubles, up to a limit. */
#define FIRST_RETRY_MS 250
#define LONGEST_RETRY_MS 4000

/* About ten seconds for a task that the policy will propose again, and an hour for others. */
#define POLICY_ATTEMPTS 6
#define OTHER_ATTEMPTS 900

typedef struct TaskRun
{
	StatsxTask *slot;
	StatsxTask task;
	bool wanted;
	bool attempt_recorded; /* in statsx.last_attempt */
	StatsxLastAttempt attempt;
} TaskRun;

static bool
records_attempt(const StatsxTask *task)
{
	return task->kind == STATSX_POLICY || task->kind == STATSX_RENEWAL ||
		   task->method == STATSX_MERGE;
}

static int64
attempt_key(const StatsxTask *task)
{
	if (task->kind == STATSX_RENEWAL)
		return STATSX_RENEWAL_ATTEMPTS;
	return task->method == STATSX_MERGE ? STATSX_MERGE_ATTEMPTS : task->job_id;
}

/* The table may have been collected, or the window have closed, while the task waited. */
static bool
is_still_wanted(StatsxTask *task)
{
	StatsxCheckState check;

	if (!statsx_available() || task->installation != statsx_installation_oid())
		return false;
	if (task->kind == STATSX_ASKED || task->start_logged)
		return true;
	check = statsx_check_begin();
	return statsx_admit(&check, task);
}

static void
record_start(TaskRun *run)
{
	StatsxTask *task = &run->task;

	task->state = STATSX_TASK_RUNNING;
	statsx_task_log(task, NULL);
	if (!records_attempt(task))
		return;
	run->attempt = statsx_last_attempt_read(task->relid, attempt_key(task));
	run->attempt.started_at = run->attempt.ended_at = task->start_time;
	if (!task->start_logged)
		run->attempt.failures++;
	statsx_last_attempt_write(&run->attempt);
}

static void
report_activity(const StatsxTask *task)
{
	const char *table = get_rel_name(task->relid);
	const char *schema = get_namespace_name(get_rel_namespace(task->relid));

	if (table == NULL || schema == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE), errmsg("the table was dropped"));
	pgstat_report_activity(STATE_RUNNING,
						   psprintf("statsx: %s %s", statsx_method_name(task->method),
									quote_qualified_identifier(schema, table)));
}

/* Applies autovacuum's cost-based delay. */
static void
start_throttling(void)
{
	if (autovacuum_vac_cost_delay >= 0)
		SetConfigOption("vacuum_cost_delay", psprintf("%g", autovacuum_vac_cost_delay), PGC_SUSET,
						PGC_S_OVERRIDE);
	if (autovacuum_vac_cost_limit > 0)
		SetConfigOption("vacuum_cost_limit", psprintf("%d", autovacuum_vac_cost_limit), PGC_SUSET,
						PGC_S_OVERRIDE);
	VacuumCostBalance = 0;
	statsx_activate_cost_delay();
}

static void
collect(TaskRun *run)
{
	StatsxTask *task = &run->task;
	StatsxCounters before;
	const char *properties;

	statsx_worker_begin();
	report_activity(task);
	before = statsx_counters_try_read(task->relid);
	PopActiveSnapshot();
	start_throttling();
	properties = statsx_perform(task, run->slot);

	task->state = STATSX_TASK_SUCCESS;
	task->progress = 1;
	task->end_time = GetCurrentTimestamp();
	statsx_task_log(task, properties);
	if (run->attempt_recorded)
	{
		StatsxLastAttempt attempt = run->attempt;

		attempt.ended_at = attempt.succeeded_at = task->end_time;
		attempt.failures = 0;
		attempt.baseline = before;
		statsx_last_attempt_write(&attempt);
	}
	statsx_worker_commit();
}

static void
attempt(void *arg)
{
	TaskRun *run = arg;
	bool due;

	statsx_worker_begin();
	run->wanted = is_still_wanted(&run->task);
	due = run->wanted && !run->task.deferred && run->task.ready_at <= GetCurrentTimestamp();
	if (due)
		record_start(run);
	else
		run->task.start_time = 0;
	statsx_worker_commit();
	if (!due)
		return;
	run->task.start_logged = true;
	run->attempt_recorded = records_attempt(&run->task);
	statsx_task_update(run->slot, &run->task);
	collect(run);
}

/* The backoff counts from the end of the failed attempt. */
static void
record_failure(void *arg)
{
	TaskRun *run = arg;

	statsx_worker_begin();
	run->attempt.ended_at = GetCurrentTimestamp();
	statsx_last_attempt_write(&run->attempt);
	statsx_worker_commit();
}

static bool
deserves_retry(const StatsxTask *task, const ErrorData *error, bool interrupted)
{
	return (interrupted || error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE ||
			error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED) &&
		   task->attempts < (task->kind == STATSX_POLICY ? POLICY_ATTEMPTS : OTHER_ATTEMPTS);
}

static void
recover(TaskRun *run, const ErrorData *error)
{
	StatsxTask *task = &run->task;
	bool killed = statsx_task_disable_kill(run->slot);

	QueryCancelPending = false;
	task->attempts++;
	if (!killed && deserves_retry(task, error, run->slot->interrupted))
	{
		int pause = Min(FIRST_RETRY_MS << Min(task->attempts - 1, 10), LONGEST_RETRY_MS);

		task->state = STATSX_TASK_PENDING;
		task->ready_at = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), pause);
		task->progress = 0;
		task->rows_scanned = 0;
		return;
	}
	task->attempts = 0;
	statsx_task_set_failed(task, killed ? 0 : error->sqlerrcode,
						   killed ? STATSX_KILLED_REASON : error->message);
	statsx_task_report_failure(task);
	if (run->attempt_recorded)
		statsx_worker_try(record_failure, run);
}

void
statsx_run_background_task(StatsxTask *slot)
{
	TaskRun run = {.slot = slot, .task = *slot};
	const ErrorData *error = statsx_worker_try(attempt, &run);

	VacuumCostActive = false;
	if (error != NULL)
		recover(&run, error);
	else if (!run.wanted || statsx_task_is_over(&run.task))
	{
		statsx_task_remove(slot);
		return;
	}
	run.task.owner = 0;
	statsx_task_update(slot, &run.task);
}
