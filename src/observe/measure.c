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
#include "nodes/nodeFuncs.h"
#include "utils/timestamp.h"

#include "common/family.h"
#include "common/plan_note.h"
#include "common/settings.h"
#include "compat.h"
#include "observe/canary/apply_verdicts.h"
#include "observe/canary/trial_table.h"
#include "observe/history/apply_pins.h"
#include "observe/history/dry_run.h"
#include "observe/history/recipes.h"
#include "observe/measure.h"
#include "observe/plans/query_id.h"
#include "observe/plans/running.h"
#include "observe/plans/sampling.h"

/* All executions are timed until there have been so many: of a plan, and under a canary. */
#define PLAN_CALLS_IN_FULL 1000
#define TRIAL_CALLS_IN_FULL 10000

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
	StatsxTrialSubject subject = {.key = statsx_trial_key(execution),
								  .until = execution->tag.until};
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
	measurement->announced = (measurement->execution.counts || measurement->execution.watched) &&
							 statsx_running_begin(&measurement->execution, measurement->since_ms);
}

static void
suspend(StatsxMeasurement *measurement, StatsxEnding ending)
{
	measurement->execution.timing.ms += statsx_clock_ms() - measurement->since_ms;
	measurement->execution.timing.ending = ending;
	measurement->since_ms = 0;
	if (measurement->announced)
		statsx_running_end();
}

static bool
add_rows(PlanState *node, void *rows)
{
	const Instrumentation *counts = node->instrument;

	if (counts != NULL)
		*(double *) rows +=
			counts->ntuples + counts->tuplecount + counts->nfiltered1 + counts->nfiltered2;
	return planstate_tree_walker(node, add_rows, rows);
}

/* The plan is still there, even in the handler of an error. */
static void
leave_executor(StatsxMeasurement *measurement, const QueryDesc *query, StatsxEnding ending)
{
	StatsxTimedExecution *execution = &measurement->execution;

	suspend(measurement, ending);
	execution->partial = query->estate->es_processed != execution->dry_run.rows;
	if (measurement->needs.row_counts && ending != STATSX_FAILED)
	{
		execution->rows = 1;
		add_rows(query->planstate, &execution->rows);
	}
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

/* Returns whether the trial can do with a sample of the executions. */
static bool
record_for_trial(const StatsxMeasurement *measurement, TimestampTz now)
{
	const StatsxTimedExecution *execution = &measurement->execution;
	const StatsxPlanTag *tag = &execution->tag;
	StatsxArmBalance *balance = statsx_arm_balance(tag->balance);
	StatsxTrialStatus status = {0};

	if (measurement->ran)
	{
		status = statsx_trial_record(execution, now);
		if (status.new_verdict)
			statsx_request_verdicts(now);
		balance->barred = status.harmful;
	}
	if (!tag->forced && statsx_arm_balance_record(balance, statsx_settings.canary_fraction,
												  tag->use.arm, tag->plan_ms, execution->timing.ms))
		statsx_invalidate_plans(tag->serial);
	return status.one_plan && status.calls >= TRIAL_CALLS_IN_FULL;
}

/* Returns whether the history can do with a sample of the executions, and sets their usual time. */
static bool
record_for_history(const StatsxTimedExecution *execution, TimestampTz now, double *usual_ms)
{
	const StatsxStatementKey key =
		statsx_statement_key(execution->tag.queryid, execution->tag.signature, execution->role);
	StatsxStatement *entry = statsx_statement_lock(&key, LW_EXCLUSIVE);
	StatsxPlanUse *use = entry ? statsx_statement_record(entry, execution, now) : NULL;
	StatsxSequel sequel = {.replan = execution->tag.round != 0};

	/* A canary's arms must be sampled alike, since their balance counts the timed executions. */
	bool is_known = use != NULL && (use->calls >= PLAN_CALLS_IN_FULL || execution->tag.trial != 0);

	if (use != NULL)
		*usual_ms = statsx_time_sum_mean(&use->timed);
	if (use != NULL && execution->judged)
		sequel = statsx_judge_execution(entry, use, execution, now);
	if (entry != NULL)
		statsx_statement_unlock(entry);

	if (sequel.replan)
		statsx_tag_drop_statement(key.queryid);
	if (sequel.wants_dry_run)
		statsx_invalidate_plans(execution->tag.serial);
	if (sequel.to_store)
		statsx_request_review(key.queryid, now);
	return is_known && !sequel.replan && !sequel.wants_dry_run;
}

void
statsx_measure_end(StatsxMeasurement *measurement)
{
	const StatsxTimedExecution *execution = &measurement->execution;
	TimestampTz now = GetCurrentTimestamp();
	bool is_settled = true;
	double usual_ms = 0;

	/* Only the end of the session leaves the executor without passing our handlers. */
	if (measurement->since_ms != 0)
		suspend(measurement, STATSX_CUT_SHORT);
	if (measurement->ran && measurement->tracked)
		is_settled = record_for_history(execution, now, &usual_ms);
	if (execution->tag.trial != 0)
		is_settled &= record_for_trial(measurement, now);
	if (measurement->ran && is_settled && execution->timing.ending == STATSX_COMPLETED)
		statsx_skip_executions(measurement->use,
							   Max(execution->timing.ms, usual_ms) / (execution->tag.thinning + 1));
	statsx_tag_drop_expired(now);
}

bool
statsx_measure_prepare(StatsxMeasurement *measurement, QueryDesc *query, int flags)
{
	StatsxTimedExecution *execution = &measurement->execution;
	const StatsxPlanTag *tag = &execution->tag;
	bool runs = !(flags & EXEC_FLAG_EXPLAIN_ONLY);
	uint32 calls = 1;
	uint32 use;
	int position = 0;

	if (!statsx_note_next(query->plannedstmt, STATSX_NOTE_USE, &position, &use, sizeof(use)))
		return false;
	if (runs && statsx_skips_execution(use, &calls))
		return false;

	*measurement = (StatsxMeasurement){.use = use, .tracked = runs && statsx_settings.track_plans};
	if (!statsx_tag_read(query->plannedstmt, &execution->tag))
	{
		/* Up to 200 calls go uncounted, once for each plan that turns out to be cached. */
		statsx_tag_drop_hashed();
		return false;
	}
	if (!runs && tag->round != 0)
		statsx_return_draw(tag);
	execution->database = MyDatabaseId;
	execution->role = GetUserId();
	execution->shares = tag->trial != 0 && !tag->forced && statsx_settings.canary_fraction > 0;
	execution->counts =
		statsx_settings.canary_auto_reject && execution->shares && !RecoveryInProgress();
	execution->timing.calls = calls;
	if (statsx_note_remove(query->plannedstmt, STATSX_NOTE_UNUSED))
		execution->timing.plan_ms = tag->plan_ms;
	if (measurement->tracked)
	{
		statsx_prepare_judging(execution);
		measurement->needs = statsx_statement_needs(execution);
	}
	if (measurement->needs.row_counts)
		query->instrument_options |= INSTRUMENT_ROWS;
	execution->watched = measurement->needs.watching;
	execution->cost = query->plannedstmt->planTree->total_cost;
	execution->timing.ms = -statsx_clock_ms(); /* statsx_measure_begin() adds the end */
	return true;
}

void
statsx_measure_begin(StatsxMeasurement *measurement, QueryDesc *query, int flags)
{
	StatsxTimedExecution *execution = &measurement->execution;

	execution->timing.ms += statsx_clock_ms();
	if (measurement->needs.is_new || measurement->needs.plan_text)
		statsx_statement_begin(execution, query, &measurement->needs);
	if (execution->judged)
		execution->dry_run = statsx_dry_run(query, &execution->tag);
	if (execution->watched)
		statsx_watch_executions(measurement->needs.is_suspect ? STATSX_WATCH_INTERVAL :
																STATSX_HANGING_MS * 1000);
	if (execution->tag.trial != 0 && !(flags & EXEC_FLAG_EXPLAIN_ONLY))
		announce(query, execution);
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
			leave_executor(measurement, query, error_ending()); \
			PG_RE_THROW(); \
		} \
		PG_END_TRY(); \
		leave_executor(measurement, query, STATSX_COMPLETED); \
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
