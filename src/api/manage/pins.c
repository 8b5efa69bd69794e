/*
 * pins.c
 *    SQL functions that pin statements to recipes, and list the pins.
 */
#include "postgres.h"

#include "commands/dbcommands.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "api/args.h"
#include "compat.h"
#include "observe/history/describe.h"
#include "observe/history/statements.h"
#include "store/catalog/catalog.h"
#include "store/catalog/pins.h"

PG_FUNCTION_INFO_V1(statsx_pin_statement);
PG_FUNCTION_INFO_V1(statsx_unpin_statement);
PG_FUNCTION_INFO_V1(statsx_statement_pins);

static bool
may_pin(void)
{
	return statsx_owns_database(MyDatabaseId, GetUserId());
}

static uint64
arg_statement(FunctionCallInfo fcinfo, const char *action)
{
	statsx_require_available();
	if (!may_pin())
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_DATABASE, get_database_name(MyDatabaseId));
	PreventCommandIfReadOnly(action);
	return DatumGetUInt64(statsx_arg(fcinfo, 0, "queryid"));
}

static StatsxRecipe
arg_recipe(FunctionCallInfo fcinfo)
{
	Datum given = statsx_arg(fcinfo, 1, "recipe");
	const char *name = TextDatumGetCString(DirectFunctionCall1(btrim1, given));

	for (int recipe = 0; recipe < STATSX_RECIPES; recipe++)
		if (pg_strcasecmp(name, statsx_recipe_name(recipe)) == 0)
			return recipe;
	ereport(ERROR,
			(errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("unrecognized recipe \"%s\"", name),
			 errhint("The recipes are current, previous, stock and custom_plan.")));
}

static TimestampTz
arg_expiry(FunctionCallInfo fcinfo, TimestampTz now)
{
	TimestampTz expires;

	if (PG_ARGISNULL(2))
		return DT_NOEND;
	expires = DatumGetTimestampTz(
		DirectFunctionCall2(timestamptz_pl_interval, TimestampTzGetDatum(now), PG_GETARG_DATUM(2)));
	if (expires <= now)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("expires must be positive")));
	return expires;
}

/* A pin to "previous" that is there already knows best, and outlasts the history. */
static void
find_previous(StatsxPin *pin, const List *statements)
{
	const StatsxPlanUse *best = NULL;
	const ListCell *cell;

	foreach(cell, statsx_pins())
	{
		const StatsxPin *present = lfirst(cell);

		if (present->queryid != pin->queryid || present->remedy.recipe != STATSX_PREVIOUS)
			continue;
		pin->remedy.as_of = present->remedy.as_of;
		pin->tables = present->tables;
		return;
	}
	foreach(cell, statements)
	{
		const StatsxStatement *statement = lfirst(cell);
		const StatsxPlanUse *use = statsx_last_good_use(&statement->uses);

		if (use == NULL || (best != NULL && best->last_seen > use->last_seen))
			continue;
		best = use;
		pin->remedy.as_of = use->stats_since;
		pin->tables = statsx_statement_tables(statement);
	}
	if (best == NULL)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("statement %lld has no plan from earlier statistics",
							   (long long) pin->queryid),
						errhint("The view statsx.plan_history lists the plans that are known.")));
}

static void
end_trials(const List *statements)
{
	const ListCell *cell;

	foreach(cell, statements)
		statsx_statement_end_trial(&((const StatsxStatement *) lfirst(cell))->key);
}

/* A statement may have run only on a standby, so it need not be known here. */
Datum
statsx_pin_statement(PG_FUNCTION_ARGS)
{
	StatsxPin pin = {.queryid = arg_statement(fcinfo, "pin_statement()")};
	const List *statements = pin.queryid != 0 ? statsx_statements(pin.queryid) : NIL;

	pin.remedy.recipe = arg_recipe(fcinfo);
	pin.since = GetCurrentTimestamp();
	pin.expires = arg_expiry(fcinfo, pin.since);
	pin.reason = psprintf("pinned by %s", GetUserNameFromId(GetUserId(), false));
	if (pin.remedy.recipe == STATSX_PREVIOUS)
		find_previous(&pin, statements);
	else if (statements == NIL)
		ereport(NOTICE, (errmsg("statement %lld is not in the plan history of this database",
								(long long) pin.queryid),
						 errdetail("The pin applies once it runs.")));
	statsx_pin_add(&pin);
	end_trials(statements);
	PG_RETURN_VOID();
}

Datum
statsx_unpin_statement(PG_FUNCTION_ARGS)
{
	uint64 queryid = arg_statement(fcinfo, "unpin_statement()");

	if (!statsx_pins_remove(queryid))
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_OBJECT),
						errmsg("statement %lld is not pinned", (long long) queryid)));
	end_trials(statsx_statements(queryid));
	PG_RETURN_VOID();
}

/*
 * The text is the history's, so that the store holds no values.  Of several statements with
 * the pin's id, it is the one that ran last.  Returns whether one is visible.
 */
static bool
find_text(const StatsxPin *pin, const char **text)
{
	const StatsxStatement *latest = NULL;
	ListCell *cell;

	*text = NULL;
	foreach(cell, pin->queryid != 0 ? statsx_statements(pin->queryid) : NIL)
	{
		const StatsxStatement *statement = lfirst(cell);

		if (OidIsValid(pin->role) &&
			(pin->role != statement->key.role || pin->signature != statement->key.signature))
			continue;
		*text = STATSX_HIDDEN_TEXT;
		if (statsx_may_see_statement(statement->key.role) &&
			(latest == NULL || statement->last_seen > latest->last_seen))
			latest = statement;
	}
	if (latest == NULL)
		return statsx_may_see_statement(pin->role);
	*text = statsx_described(&latest->texts, STATSX_QUERY_TEXT);
	return true;
}

Datum
statsx_statement_pins(PG_FUNCTION_ARGS)
{
	ListCell *cell;

	statsx_require_available();
	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, statsx_pins())
	{
		const StatsxPin *pin = lfirst(cell);
		const char *text;
		bool visible = find_text(pin, &text) || may_pin();
		StatsxRow row = {0};

		statsx_row_add_if(&row, visible, UInt64GetDatum(pin->queryid));
		statsx_row_add_text(&row, text);
		statsx_row_add_text(&row, statsx_recipe_name(pin->remedy.recipe));
		statsx_row_add(&row, BoolGetDatum(pin->automatic));
		statsx_row_add_text(&row, visible ? pin->reason : NULL);
		statsx_row_add(&row, TimestampTzGetDatum(pin->since));
		statsx_row_add_if(&row, pin->expires != DT_NOEND, TimestampTzGetDatum(pin->expires));
		statsx_row_add_if(&row, OidIsValid(pin->role), ObjectIdGetDatum(pin->role));
		statsx_row_emit(&row, fcinfo);
	}
	PG_RETURN_VOID();
}
