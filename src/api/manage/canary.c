/*
 * canary.c
 *    SQL functions that set and end canary windows, and show what was measured.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "api/args.h"
#include "api/manage/shards.h"
#include "common/citus.h"
#include "observe/canary/trial_table.h"
#include "queue/remerge.h"
#include "store/access.h"
#include "store/catalog/catalog.h"
#include "store/catalog/config.h"
#include "store/history.h"
#include "store/pending_version.h"
#include "store/trial.h"

PG_FUNCTION_INFO_V1(statsx_set_canary_window);
PG_FUNCTION_INFO_V1(statsx_promote_canary);
PG_FUNCTION_INFO_V1(statsx_reject_canary);
PG_FUNCTION_INFO_V1(statsx_canary_totals);
PG_FUNCTION_INFO_V1(statsx_canary_shapes);
PG_FUNCTION_INFO_V1(statsx_canary_periods);

#define IF_SHARD_HAS_CANARY \
	" WHERE EXISTS (SELECT FROM (SELECT rel UNION SELECT relid" \
	" FROM pg_catalog.pg_partition_tree(rel)) AS tree (member), statsx.version_rows(member)" \
	" WHERE state OPERATOR(pg_catalog.=) 'CANARY')"

/* One arm of one statement, as seen from one of its tables. */
typedef struct ArmView
{
	FunctionCallInfo fcinfo;
	const StatsxTrialEntry *entry;
	const StatsxArmRecord *record;
	StatsxRow start; /* relid, queryid, arm */
} ArmView;

Datum
statsx_set_canary_window(PG_FUNCTION_ARGS)
{
	Oid relid = statsx_arg_own_table(fcinfo, "set_canary_window");
	int64 window = PG_ARGISNULL(1) ? STATSX_DEFAULT_WINDOW :
									 statsx_window_from_interval(PG_GETARG_INTERVAL_P(1));

	statsx_set_window(relid, window);
	statsx_repeat_on_shards(
		relid, psprintf("SELECT statsx.set_canary_window(rel, %s)",
						PG_ARGISNULL(1) ? "NULL" : psprintf("'" INT64_FORMAT " us'", window)));
	PG_RETURN_VOID();
}

static List *
require_canaries(Oid relid)
{
	List *canaries = statsx_tree_candidates(relid);

	/* A shard makes canaries by itself too. */
	if (canaries == NIL && !statsx_is_distributed(relid))
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("table \"%s\" has no canary", get_rel_name(relid)),
				 errhint("statsx.restore_stats() undoes a version that is stable already.")));
	return canaries;
}

static bool
promote(const StatsxHeader *header, Oid top, TimestampTz now)
{
	if (header->status != STATSX_PENDING)
		return statsx_promote(header);
	if (statsx_skip_locked_member(header->relid, top))
		return true;

	/* The tables below may have been collected while it waited. */
	if (header->method == STATSX_MERGE && !statsx_is_temporary(header->relid))
		statsx_merge_later(header->relid, STATSX_BY_HAND);
	return statsx_publish(header, now);
}

Datum
statsx_promote_canary(PG_FUNCTION_ARGS)
{
	Oid relid = statsx_arg_own_table(fcinfo, "promote_canary");
	TimestampTz now = GetCurrentTimestamp();
	bool publishes = false;
	ListCell *cell;

	statsx_require_unlocked(relid);
	foreach(cell, require_canaries(relid))
	{
		const StatsxHeader *header = lfirst(cell);

		publishes |= header->status == STATSX_PENDING;
		if (!promote(header, relid, now))
			ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
							errmsg("a canary of table \"%s\" was withdrawn concurrently",
								   get_rel_name(relid))));
	}
	if (publishes)
		statsx_merge_parents_later(relid);
	statsx_repeat_on_shards(relid, "SELECT statsx.promote_canary(rel)" IF_SHARD_HAS_CANARY);
	PG_RETURN_VOID();
}

Datum
statsx_reject_canary(PG_FUNCTION_ARGS)
{
	Oid relid = statsx_arg_own_table(fcinfo, "reject_canary");
	const char *reason = psprintf("rejected by %s", GetUserNameFromId(GetUserId(), false));
	ListCell *cell;

	foreach(cell, require_canaries(relid))
		if (((const StatsxHeader *) lfirst(cell))->status == STATSX_PENDING)
			statsx_discard(lfirst(cell), reason);
		else
			statsx_withdraw(lfirst(cell), STATSX_REJECTED, reason);
	statsx_merge_parents_later(relid);
	statsx_repeat_on_shards(relid, "SELECT statsx.reject_canary(rel)" IF_SHARD_HAS_CANARY);
	PG_RETURN_VOID();
}

static void
view_arms(FunctionCallInfo fcinfo, const StatsxTrialEntry *entry, Oid relid,
		  void (*emit)(const ArmView *view))
{
	for (int arm = 0; arm < STATSX_ARMS; arm++)
	{
		ArmView view = {.fcinfo = fcinfo, .entry = entry, .record = &entry->arms[arm]};

		statsx_row_add(&view.start, ObjectIdGetDatum(relid));
		statsx_row_add(&view.start, UInt64GetDatum(entry->subject.key.queryid));
		statsx_row_add_text(&view.start, arm == STATSX_ARM_CANARY ? "CANARY" : "STABLE");
		if (view.record->total.execution.count > 0)
			emit(&view);
	}
}

/* Returns the rows that emit() makes for each table whose status the user may see. */
static Datum
view_trials(FunctionCallInfo fcinfo, void (*emit)(const ArmView *view))
{
	ListCell *cell;

	statsx_require_available();
	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, statsx_trials())
	{
		const StatsxTrialEntry *entry = lfirst(cell);

		for (int i = 0; i < entry->subject.ntables; i++)
			if (statsx_is_collectable(entry->subject.tables[i]) &&
				statsx_may_see_status(entry->subject.tables[i]))
				view_arms(fcinfo, entry, entry->subject.tables[i], emit);
	}
	PG_RETURN_VOID();
}

static void
add_times(StatsxRow *row, const StatsxTimeSum *times)
{
	statsx_row_add(row, UInt64GetDatum(times->count));
	statsx_row_add(row, Float8GetDatum(times->ms));
}

static void
emit_total(const ArmView *view)
{
	StatsxRow row = view->start;

	add_times(&row, &view->record->total.planning);
	add_times(&row, &view->record->total.execution);
	statsx_row_add(&row, UInt64GetDatum(view->record->errors));
	statsx_row_add_text(&row, superuser() ? view->entry->subject.text : NULL);
	statsx_row_emit(&row, view->fcinfo);
}

static void
emit_shapes(const ArmView *view)
{
	for (int shape = 0; shape < view->entry->shapes.count; shape++)
	{
		uint64 planid = view->entry->shapes.planids[shape];
		StatsxRow row = view->start;

		if (view->record->by_shape[shape].count == 0)
			continue;
		statsx_row_add_if(&row, planid != 0, UInt64GetDatum(planid));
		add_times(&row, &view->record->by_shape[shape]);
		statsx_row_emit(&row, view->fcinfo);
	}
}

static void
emit_periods(const ArmView *view)
{
	for (int period = 0; period < STATSX_TRIAL_PERIODS; period++)
	{
		const StatsxEffort *effort = &view->record->by_period[period];
		StatsxRow row = view->start;

		if (effort->execution.count == 0)
			continue;
		statsx_row_add(&row,
					   TimestampTzGetDatum(view->entry->began + period * view->entry->period));
		add_times(&row, &effort->planning);
		add_times(&row, &effort->execution);
		statsx_row_emit(&row, view->fcinfo);
	}
}

Datum
statsx_canary_totals(PG_FUNCTION_ARGS)
{
	return view_trials(fcinfo, emit_total);
}

Datum
statsx_canary_shapes(PG_FUNCTION_ARGS)
{
	return view_trials(fcinfo, emit_shapes);
}

Datum
statsx_canary_periods(PG_FUNCTION_ARGS)
{
	return view_trials(fcinfo, emit_periods);
}
