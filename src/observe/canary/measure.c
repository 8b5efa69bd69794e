/*
 * measure.c
 *    Times the executions of tagged plans.
 *
 * Only the time inside the executor counts, not that between a cursor's
 * fetches.  ExecutorEnd() is skipped after an error, and the worst plans end in
 * one, so an execution is recorded when its memory is released instead.  That
 * happens however it ends, but perhaps after its plan is gone, and in the midst
 * of an abort: from there on we touch nothing but our own memory.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "common/hashfn.h"
#include "executor/executor.h"
#include "lib/ilist.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "common/family.h"
#include "common/settings.h"
#include "compat.h"
#include "observe/canary/apply_verdicts.h"
#include "observe/canary/measure.h"
#include "observe/canary/running.h"

/* Lives in the execution's own memory context. */
typedef struct Measurement
{
	dlist_node link;
	MemoryContextCallback on_release;
	const QueryDesc *query;
	StatsxExecution execution;
	bool ran;		 /* it is more than an EXPLAIN */
	bool announced;	 /* by statsx_running_begin() */
	double since_ms; /* when the executor was entered; 0 outside it */
} Measurement;

static dlist_head measurements = DLIST_STATIC_INIT(measurements);

static const char *
statement_text(const QueryDesc *query, int *length)
{
	int location = query->plannedstmt->stmt_location;

	*length = query->plannedstmt->stmt_len;
	if (query->sourceText == NULL || location + *length > (int) strlen(query->sourceText))
	{
		*length = 0;
		return "";
	}
	return CleanQuerytext(query->sourceText, &location, length);
}

uint64
statsx_statement_id(const QueryDesc *query)
{
	const char *text;
	int length;

	if (query->plannedstmt->queryId != 0)
		return query->plannedstmt->queryId;
	text = statement_text(query, &length);
	return hash_bytes_extended((const unsigned char *) text, length, 0);
}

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
open_trial(const QueryDesc *query, const StatsxExecution *execution)
{
	StatsxTrialSubject subject = {.key = execution->key, .until = execution->tag.until};
	List *tables = NIL;
	ListCell *cell;
	int length;
	const char *text = statement_text(query, &length);

	memcpy(subject.text, text, pg_mbcliplen(text, length, STATSX_TRIAL_TEXT - 1));
	foreach(cell, statsx_tag_canaries(query->plannedstmt))
	{
		const StatsxCanary *canary = lfirst(cell);

		if (subject.ncanaries < STATSX_TRIAL_CANARIES)
			subject.canaries[subject.ncanaries] = *canary;
		subject.ncanaries++;
		tables = list_append_unique_oid(tables, named_table(query->plannedstmt, canary->relid));
	}
	for (; subject.ntables < Min(list_length(tables), STATSX_TRIAL_TABLES); subject.ntables++)
		subject.tables[subject.ntables] = list_nth_oid(tables, subject.ntables);
	statsx_trial_open(&subject);
	statsx_request_verdicts(subject.until);
}

static void
announce(const QueryDesc *query, const StatsxExecution *execution)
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
resume(Measurement *measurement)
{
	measurement->ran = true;
	measurement->since_ms = statsx_clock_ms();
	measurement->announced = measurement->execution.counts &&
							 statsx_running_begin(&measurement->execution, measurement->since_ms);
}

static void
suspend(Measurement *measurement, StatsxEnding ending)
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

static void
conclude(void *arg)
{
	Measurement *measurement = arg;
	const StatsxExecution *execution = &measurement->execution;
	StatsxArmBalance *balance = statsx_arm_balance(execution->tag.balance);
	TimestampTz now = GetCurrentTimestamp();

	dlist_delete(&measurement->link);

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
		statsx_tag_drop_plan(&execution->tag);
	statsx_tag_drop_expired(now);
}

static void
begin_measurement(QueryDesc *query, const StatsxPlanTag *tag, double start_ms, int flags)
{
	MemoryContext caller = MemoryContextSwitchTo(query->estate->es_query_cxt);
	Measurement *measurement = palloc0(sizeof(Measurement));
	StatsxExecution *execution = &measurement->execution;

	execution->key = (StatsxTrialKey){statsx_statement_id(query), tag->trial, MyDatabaseId};
	execution->tag = *tag;
	execution->planned = statsx_tag_first_use(query->plannedstmt);
	execution->shares = !tag->forced && statsx_settings.canary_fraction > 0;
	execution->counts =
		statsx_settings.canary_auto_reject && execution->shares && !RecoveryInProgress();
	execution->ms = start_ms;
	if (!(flags & EXEC_FLAG_EXPLAIN_ONLY))
		announce(query, execution);

	measurement->query = query;
	measurement->on_release = (MemoryContextCallback){.func = conclude, .arg = measurement};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &measurement->on_release);
	dlist_push_head(&measurements, &measurement->link);
	MemoryContextSwitchTo(caller);
}

static Measurement *
find_measurement(const QueryDesc *query)
{
	dlist_iter iter;

	dlist_foreach(iter, &measurements)
	{
		Measurement *measurement = dlist_container(Measurement, link, iter.cur);

		if (measurement->query == query)
			return measurement;
	}
	return NULL;
}

double
statsx_measure_before_start(const QueryDesc *query)
{
	StatsxPlanTag tag;

	return statsx_tag_read(query->plannedstmt, &tag) ? statsx_clock_ms() : 0;
}

void
statsx_measure_after_start(QueryDesc *query, int flags, double began_ms)
{
	StatsxPlanTag tag;

	if (statsx_tag_read(query->plannedstmt, &tag))
		begin_measurement(query, &tag, statsx_clock_ms() - began_ms, flags);
}

/* Makes a call into the executor, on the clock if the execution is being measured. */
#define MEASURED(query, call) \
	do \
	{ \
		Measurement *measurement = find_measurement(query); \
\
		if (measurement == NULL) \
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
statsx_measure_run(ExecutorRun_hook_type run, STATSX_RUN_PARAMS)
{
	MEASURED(query, run(STATSX_RUN_ARGS));
}

void
statsx_measure_finish(ExecutorFinish_hook_type finish, QueryDesc *query)
{
	/* A plan that only reads has no triggers to fire, and is spared the clock. */
	if (query->operation == CMD_SELECT && !query->plannedstmt->hasModifyingCTE)
		finish(query);
	else
		MEASURED(query, finish(query));
}

void
statsx_measure_init(void)
{
	statsx_tag_init();
	statsx_trials_init();
	statsx_running_init();
	statsx_verdicts_init();
}
