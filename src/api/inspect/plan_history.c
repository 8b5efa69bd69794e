/*
 * plan_history.c
 *    SQL functions that show and empty the plan history.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "api/args.h"
#include "observe/history/describe.h"
#include "observe/history/statements.h"
#include "store/catalog/catalog.h"

PG_FUNCTION_INFO_V1(statsx_recorded_plans);
PG_FUNCTION_INFO_V1(statsx_measured_gains);
PG_FUNCTION_INFO_V1(statsx_recorded_tables);
PG_FUNCTION_INFO_V1(statsx_reset_plan_history);

static Datum
version_array(const StatsxUseNotes *notes)
{
	Datum versions[STATSX_PLAN_VERSIONS];

	for (int i = 0; i < notes->nversions; i++)
		versions[i] = Int64GetDatum(notes->versions[i]);
	return PointerGetDatum(construct_array(versions, notes->nversions, INT8OID, sizeof(int64),
										   FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
}

static void
add_statement(StatsxRow *row, const StatsxStatement *statement)
{
	bool visible = statsx_may_see_statement(statement->key.role);

	statsx_row_add_if(row, visible, UInt64GetDatum(statement->key.queryid));
	statsx_row_add_text(row, visible ? statsx_described(&statement->texts, STATSX_QUERY_TEXT) :
									   STATSX_HIDDEN_TEXT);
}

/* A plan shows the values of parameters and variables, which pg_read_all_stats does not cover. */
static const char *
plan_for_caller(const StatsxStatement *statement, uint64 planid)
{
	const char *plan = statsx_described(&statement->texts, planid);
	const StatsxStatementSource *source;

	if (plan == NULL || has_privs_of_role(GetUserId(), statement->key.role))
		return plan;
	source = statsx_statement_source(&statement->texts);
	return source != NULL && source->nparams == 0 ? plan : statsx_without_constants(plan);
}

static void
emit_use(FunctionCallInfo fcinfo, const StatsxStatement *statement, int index)
{
	const StatsxPlanUse *use = &statement->uses.uses[index];
	bool visible = statsx_may_see_statement(statement->key.role);
	uint64 timed = use->timed.count;
	StatsxRow row = {0};

	add_statement(&row, statement);
	statsx_row_add_if(&row, visible, UInt64GetDatum(use->key.planid));
	statsx_row_add_text(&row,
						visible ? plan_for_caller(statement, use->key.planid) : STATSX_HIDDEN_TEXT);
	statsx_row_add_text(&row, statsx_recipe_name(use->key.recipe));
	statsx_row_add_if(&row, visible, Int32GetDatum(use->key.size_class));
	statsx_row_add_if(&row, visible, version_array(&statement->notes[index]));
	statsx_row_add(&row, TimestampTzGetDatum(use->first_seen));
	statsx_row_add(&row, TimestampTzGetDatum(use->last_seen));
	statsx_row_add(&row, UInt64GetDatum(use->calls));
	statsx_row_add_if(&row, timed > 0, Float8GetDatum(statsx_time_sum_mean(&use->timed)));
	statsx_row_add_if(&row, timed > 0, Float8GetDatum(use->plan_ms / (double) Max(timed, 1)));
	statsx_row_add(&row, UInt64GetDatum(use->timeouts));
	statsx_row_add(&row, ObjectIdGetDatum(statement->key.role));
	statsx_row_emit(&row, fcinfo);
}

static void
emit_uses(FunctionCallInfo fcinfo, const StatsxStatement *statement)
{
	for (int i = 0; i < statement->uses.count; i++)
		emit_use(fcinfo, statement, i);
}

static void
emit_gain(FunctionCallInfo fcinfo, const StatsxStatement *statement)
{
	const StatsxGainTimes *sides = statsx_gain_times(&statement->gain, &statement->uses);
	StatsxRow row = {0};
	double stock_ms;
	double ms;

	if (sides == NULL)
		return;
	stock_ms = statsx_time_sum_mean(&sides->stock);
	ms = statsx_time_sum_mean(&sides->statsx);
	add_statement(&row, statement);
	statsx_row_add(&row, UInt64GetDatum(statement->gain.calls));
	statsx_row_add(&row, Float8GetDatum(stock_ms));
	statsx_row_add(&row, Float8GetDatum(ms));
	statsx_row_add(&row, Float8GetDatum((stock_ms - ms) * (double) statement->gain.calls));
	statsx_row_add(&row, UInt64GetDatum(Min(sides->stock.count, sides->statsx.count)));
	statsx_row_add(&row,
				   BoolGetDatum(sides == &statement->gain.paired && statement->gain.at_least));
	statsx_row_add(&row, ObjectIdGetDatum(statement->key.role));
	statsx_row_emit(&row, fcinfo);
}

static void
emit_tables(FunctionCallInfo fcinfo, const StatsxStatement *statement)
{
	StatsxRow row = {0};

	if (!statsx_may_see_statement(statement->key.role))
		return;
	for (int i = 0; i < Min(statement->ntables, STATSX_STATEMENT_TABLES); i++)
	{
		statsx_row_add(&row, UInt64GetDatum(statement->key.queryid));
		statsx_row_add(&row, ObjectIdGetDatum(statement->key.role));
		statsx_row_add(&row, ObjectIdGetDatum(statement->tables[i]));
		statsx_row_emit(&row, fcinfo);
	}
}

static Datum
view_statements(FunctionCallInfo fcinfo, void (*emit)(FunctionCallInfo, const StatsxStatement *))
{
	MemoryContext scratch;
	ListCell *cell;

	statsx_require_available();
	InitMaterializedSRF(fcinfo, 0);
	scratch = AllocSetContextCreate(CurrentMemoryContext, "statsx row", ALLOCSET_DEFAULT_SIZES);
	foreach(cell, statsx_statements(0))
	{
		MemoryContext caller = MemoryContextSwitchTo(scratch);

		emit(fcinfo, lfirst(cell));
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
	}
	PG_RETURN_VOID();
}

Datum
statsx_recorded_plans(PG_FUNCTION_ARGS)
{
	return view_statements(fcinfo, emit_uses);
}

Datum
statsx_measured_gains(PG_FUNCTION_ARGS)
{
	return view_statements(fcinfo, emit_gain);
}

Datum
statsx_recorded_tables(PG_FUNCTION_ARGS)
{
	return view_statements(fcinfo, emit_tables);
}

/* As with pg_stat_reset(), the privilege to execute it says who may. */
Datum
statsx_reset_plan_history(PG_FUNCTION_ARGS)
{
	statsx_require_available();
	statsx_statements_reset();
	PG_RETURN_VOID();
}
