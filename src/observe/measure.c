/*
 * measure.c
 *    Times the executions of tagged plans.
 *
 * Only the time inside the executor counts, not that between a cursor's
 * fetches.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "executor/executor.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "common/family.h"
#include "common/plan_note.h"
#include "common/settings.h"
#include "compat.h"
#include "observe/canary/apply_verdicts.h"
#include "observe/canary/trial_table.h"
#include "observe/measure.h"
#include "observe/plans/query_id.h"
#include "observe/plans/running.h"

struct StatsxMeasurement
{
	StatsxTimedExecution execution;
	bool ran;		 /* it is more than an EXPLAIN */
	bool announced;	 /* by statsx_running_begin() */
	double since_ms; /* when the executor was entered; 0 outside it */
};

/* The highest of the table and its ancestors that the plan involves. */
static Oid
named_table(const PlannedStmt *plan, Oid relid)
{
	ListCell *cell;

	foreach(cell, statsx_ancestors(relid))
		if (list_member_oid(plan->relationOids, lfirst_oid(cell)))
			relid = lfirst_oid(cell);
	return relid;
}

static void
open_trial(const QueryDesc *query, const StatsxTimedExecution *execution)
{
	StatsxTrialSubject subject = {.key = execution->key, .until = execution->tag.until};
	List *tables = NIL;
	StatsxCanary canary;
	int position = 0;
	int length;
	const char *text = statsx_statement_text(query, &length);

	memcpy(subject.text, text, pg_mbcliplen(text, length, STATSX_TRIAL_TEXT - 1));
	while (statsx_note_next(query->plannedstmt, STATSX_NOTE_CANARY, &position, &canary,
							sizeof(canary)))
	{
		if (subject.ncanaries < STATSX_TRIAL_CANARIES)
			subject.canaries[subject.ncanaries] = canary;
		subject.ncanaries++;
		tables = list_append_unique_oid(tables, named_table(query->plannedstmt, canary.relid));
	}
	for (; subject.ntables < Min(list_length(tables), STATSX_TRIAL_TABLES); subject.ntables++)
		subject.tables[subject.ntables] = list_nth_oid(tables, subject.ntables);
	statsx_trial_open(&subject);
	statsx_request_verdicts(subject.until);
}

static void
announce(const QueryDesc *query, const StatsxTimedExecution *execution)
{
	TimestampTz check_at = 0;

	if (!statsx_trial_announce(execution, &check_at))
	{
		open_trial(query, execution);
		statsx_trial_announce(execution, &check_at);
	}
	if (check_at != 0)
		statsx_request_verdicts(check_at);
}

static void
resume(StatsxMeasurement *measurement)
{
	measurement->ran = true;
	measurement->since_ms = statsx_clock_ms();
	measurement->announced = measurement->execution.counts &&
							 statsx_running_begin(&measurement->execution, measurement->since_ms);
}

static void
suspend(StatsxMeasurement *measurement, StatsxEnding ending)
{
	measurement->execution.ms += statsx_clock_ms() - measurement->since_ms;
	measurement->execution.ending = ending;
	measurement->since_ms = 0;
	if (measurement->announced)
		statsx_running_end();
}

/* How the error that is being handled ends an execution. */
static StatsxEnding
error_ending(void)
{
	int code = geterrcode();

	if (code == ERRCODE_QUERY_CANCELED ||
		ERRCODE_TO_CATEGORY(code) == ERRCODE_INSUFFICIENT_RESOURCES)
		return STATSX_CUT_SHORT;
	return STATSX_FAILED;
}

void
statsx_measure_end(StatsxMeasurement *measurement)
{
	const StatsxTimedExecution *execution = &measurement->execution;
	StatsxArmBalance *balance = statsx_arm_balance(execution->tag.balance);
	TimestampTz now = GetCurrentTimestamp();

	/* Only the end of the session leaves the executor without passing our handlers. */
	if (measurement->since_ms != 0)
		suspend(measurement, STATSX_CUT_SHORT);
	if (measurement->ran)
	{
		StatsxTrialStatus status = statsx_trial_record(execution, now);

		if (status.new_verdict)
			statsx_request_verdicts(now);
		balance->barred = status.harmful;
		balance->recorded = status.calls;
	}
	if (!execution->tag.forced &&
		statsx_arm_balance_record(balance, statsx_settings.canary_fraction, execution->tag.arm,
								  execution->tag.plan_ms, execution->ms))
		statsx_invalidate_plans(execution->tag.serial);
	statsx_tag_drop_expired(now);
}

StatsxMeasurement *
statsx_measure_begin(QueryDesc *query, int flags, const StatsxPlanTag *tag, double start_ms)
{
	StatsxMeasurement *measurement = palloc0(sizeof(StatsxMeasurement));
	StatsxTimedExecution *execution = &measurement->execution;

	execution->key = (StatsxTrialKey){statsx_statement_id(query), tag->trial, MyDatabaseId};
	execution->tag = *tag;
	execution->planned = statsx_note_remove(query->plannedstmt, STATSX_NOTE_UNUSED);
	execution->shares = !tag->forced && statsx_settings.canary_fraction > 0;
	execution->counts =
		statsx_settings.canary_auto_reject && execution->shares && !RecoveryInProgress();
	execution->ms = start_ms;
	if (!(flags & EXEC_FLAG_EXPLAIN_ONLY))
		announce(query, execution);
	return measurement;
}

/* Makes a call into the executor, on the clock if the execution is being measured. */
#define MEASURED(measurement, call) \
	do \
	{ \
		if ((measurement) == NULL) \
		{ \
			call; \
			break; \
		} \
		resume(measurement); \
		PG_TRY(); \
		{ \
			call; \
		} \
		PG_CATCH(); \
		{ \
			suspend(measurement, error_ending()); \
			PG_RE_THROW(); \
		} \
		PG_END_TRY(); \
		suspend(measurement, STATSX_COMPLETED); \
	} while (0)

void
statsx_measure_run(StatsxMeasurement *measurement, ExecutorRun_hook_type run, STATSX_RUN_PARAMS)
{
	MEASURED(measurement, run(STATSX_RUN_ARGS));
}

void
statsx_measure_finish(StatsxMeasurement *measurement, ExecutorFinish_hook_type finish,
					  QueryDesc *query)
{
	/* A plan that only reads has no triggers to fire, and is spared the clock. */
	if (query->operation == CMD_SELECT && !query->plannedstmt->hasModifyingCTE)
		finish(query);
	else
		MEASURED(measurement, finish(query));
}
