/*
 * window_option.c
 *    The sql_stats_canary_window storage parameter.
 *
 * Core knows no such parameter, so it is taken out of the statement, and stored
 * with our settings once core has checked and executed the rest.  It must never
 * reach pg_class.reloptions, where it would break every later ALTER TABLE SET.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "commands/defrem.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "api/args.h"
#include "api/commands/window_option.h"
#include "store/access.h"
#include "store/catalog/catalog.h"
#include "store/catalog/config.h"
#include "store/trial.h"

#define OPTION_NAME "sql_stats_canary_window"

/* What a statement says about the window. */
struct StatsxWindowOption
{
	bool strip; /* take it out of the statement, and read its value */
	bool found;
	int64 window;
	RangeVar *table;
	bool creates;
	Oid existing; /* a table that had the name before the statement could create it */
};

static void
name_option(void *arg)
{
	errcontext("value of parameter \"%s\"", OPTION_NAME);
}

static int64
parse_window(DefElem *option)
{
	const char *value = defGetString(option);
	ErrorContextCallback context = {.previous = error_context_stack, .callback = name_option};
	Datum interval;

	error_context_stack = &context;
	interval = DirectFunctionCall3(interval_in, CStringGetDatum(value),
								   ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
	error_context_stack = context.previous;
	return statsx_window_from_interval(DatumGetIntervalP(interval));
}

/* Returns the parameters that are left for core. */
static List *
scan_parameters(List *parameters, bool reset, StatsxWindowOption *option)
{
	bool seen = false;
	ListCell *cell;

	foreach(cell, parameters)
	{
		DefElem *parameter = lfirst(cell);

		if (parameter->defnamespace != NULL || pg_strcasecmp(parameter->defname, OPTION_NAME) != 0)
			continue;
		if (seen && !reset)
			ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
							errmsg("parameter \"%s\" specified more than once", OPTION_NAME)));
		if (reset && parameter->arg != NULL)
			ereport(ERROR, (errcode(ERRCODE_SYNTAX_ERROR),
							errmsg("RESET must not include values for parameters")));
		option->found = seen = true;
		if (option->strip)
		{
			option->window = reset ? STATSX_DEFAULT_WINDOW : parse_window(parameter);
			parameters = foreach_delete_current(parameters, cell);
		}
	}
	return parameters;
}

static void
scan_creation(RangeVar *table, List **parameters, StatsxWindowOption *option)
{
	option->table = table;
	option->creates = true;
	*parameters = scan_parameters(*parameters, false, option);
}

static void
scan_alteration(AlterTableStmt *statement, StatsxWindowOption *option)
{
	ListCell *cell;

	option->table = statement->relation;
	foreach(cell, statement->cmds)
	{
		AlterTableCmd *command = lfirst(cell);

		if (command->subtype != AT_SetRelOptions && command->subtype != AT_ResetRelOptions)
			continue;
		command->def = (Node *) scan_parameters((List *) command->def,
												command->subtype == AT_ResetRelOptions, option);

		/* For an empty list of parameters core would take AccessExclusiveLock. */
		if (command->def == NULL)
			statement->cmds = foreach_delete_current(statement->cmds, cell);
	}
}

static void
scan_statement(Node *statement, StatsxWindowOption *option)
{
	if (statement == NULL)
		return;
	if (IsA(statement, CreateStmt))
		scan_creation(((CreateStmt *) statement)->relation, &((CreateStmt *) statement)->options,
					  option);
	else if (IsA(statement, CreateTableAsStmt))
	{
		IntoClause *into = ((CreateTableAsStmt *) statement)->into;

		scan_creation(into->rel, &into->options, option);
	}
	else if (IsA(statement, AlterTableStmt))
		scan_alteration((AlterTableStmt *) statement, option);
	else if (IsA(statement, ExplainStmt))
		scan_statement(castNode(Query, ((ExplainStmt *) statement)->query)->utilityStmt, option);
}

/* The table that the statement names, or InvalidOid. */
static Oid
find_table(const StatsxWindowOption *option)
{
	if (option->creates)
		return get_relname_relid(option->table->relname,
								 RangeVarGetCreationNamespace(option->table));
	return RangeVarGetRelid(option->table, NoLock, true);
}

StatsxWindowOption *
statsx_take_window_option(StatsxUtility *call)
{
	StatsxWindowOption probe = {0};
	StatsxWindowOption *option;

	scan_statement(call->statement->utilityStmt, &probe);
	if (!probe.found)
		return NULL;
	statsx_require_available();
	option = palloc0(sizeof(StatsxWindowOption));
	option->strip = true;
	scan_statement(statsx_utility_editable(call), option);
	option->existing = option->creates ? find_table(option) : InvalidOid;
	return option;
}

void
statsx_store_window_option(const StatsxWindowOption *option)
{
	Oid relid;

	if (option == NULL)
		return;
	CommandCounterIncrement();

	/* IF EXISTS, IF NOT EXISTS and a plain EXPLAIN may have done nothing. */
	relid = find_table(option);
	if (OidIsValid(relid) && relid != option->existing)
	{
		statsx_require_maintainable(relid, OPTION_NAME);
		statsx_set_window(relid, option->window);
	}
}
