/*
 * remote.c
 *    Runs a query of our own on the server behind a postgres_fdw table.
 *
 * A connection of our own would have to repeat the wrapper's rules on who may
 * log in how, and follow each security fix to them.  So the wrapper makes the
 * call: a query that it ships whole, and that yields one jsonb, is planned as
 * usual, and ours takes the place of the remote SQL in that plan.  This also
 * brings cancellation, and commits or rolls back the remote work with ours.
 * Several servers work at once as the children of an asynchronous Append.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "executor/executor.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "collect/scan/remote.h"
#include "compat.h"

bool
statsx_is_postgres_fdw(Relation rel)
{
	Oid handler;
	char *library;
	char *function;

	if (rel->rd_rel->relkind != RELKIND_FOREIGN_TABLE)
		return false;
	handler = GetForeignDataWrapper(
				  GetForeignServer(GetForeignTable(RelationGetRelid(rel))->serverid)->fdwid)
				  ->fdwhandler;
	if (!OidIsValid(handler))
		return false;
	fmgr_symbol(handler, &library, &function);
	return function != NULL && strcmp(function, "postgres_fdw_handler") == 0;
}

static char *
option_or(const List *options, const char *name, char *otherwise)
{
	ListCell *cell;

	foreach(cell, options)
		if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0)
			return defGetString(lfirst(cell));
	return otherwise;
}

char *
statsx_remote_table(Relation rel)
{
	const List *options = GetForeignTable(RelationGetRelid(rel))->options;

	return quote_qualified_identifier(
		option_or(options, "schema_name", get_namespace_name(RelationGetNamespace(rel))),
		option_or(options, "table_name", RelationGetRelationName(rel)));
}

char *
statsx_remote_column(Oid relid, AttrNumber attnum)
{
	return option_or(GetForeignColumnOptions(relid, attnum), "column_name",
					 get_attname(relid, attnum, false));
}

static char *
carrier_of(Oid relid)
{
	return psprintf("SELECT (pg_catalog.array_agg('0'::pg_catalog.jsonb))[1] FROM ONLY %s",
					quote_qualified_identifier(get_namespace_name(get_rel_namespace(relid)),
											   get_rel_name(relid)));
}

static PlannedStmt *
plan_carrier(const char *carrier)
{
	List *queries = pg_analyze_and_rewrite_fixedparams(linitial(pg_parse_query(carrier)), carrier,
													   NULL, 0, NULL);

	return pg_plan_query(linitial(queries), carrier, 0, NULL);
}

/* The remote SQL is the first of the wrapper's private items.  Any other plan is left alone. */
static bool
replace_remote_sql(Plan *plan, Oid relid, char *sql)
{
	ForeignScan *scan = (ForeignScan *) plan;

	if (!IsA(scan, ForeignScan) || scan->scan.scanrelid != 0 ||
		scan->fs_server != GetForeignTable(relid)->serverid ||
		list_length(scan->fdw_scan_tlist) != 1 || scan->fdw_private == NIL ||
		!IsA(linitial(scan->fdw_private), String) ||
		strncmp(strVal(linitial(scan->fdw_private)), "SELECT ", strlen("SELECT ")) != 0)
		return false;
	linitial(scan->fdw_private) = makeString(sql);
	return true;
}

/*
 * Returns the last value.  The executor's hooks are passed by, for this is not
 * the statement that it seems to be.
 */
static Jsonb *
run_plan(PlannedStmt *plan, const char *carrier)
{
	QueryDesc *query = CreateQueryDesc(plan, carrier, GetActiveSnapshot(), InvalidSnapshot,
									   None_Receiver, NULL, NULL, 0);
	MemoryContext caller = CurrentMemoryContext;
	Jsonb *result = NULL;

	standard_ExecutorStart(query, EXEC_FLAG_SKIP_TRIGGERS);
	for (;;)
	{
		TupleTableSlot *slot;
		bool isnull;
		Datum value;

		MemoryContextSwitchTo(query->estate->es_query_cxt);
		slot = ExecProcNode(query->planstate);
		MemoryContextSwitchTo(caller);
		if (TupIsNull(slot))
			break;
		value = slot_getattr(slot, 1, &isnull);
		result = isnull ? NULL : DatumGetJsonbPCopy(value);
	}
	standard_ExecutorFinish(query);
	standard_ExecutorEnd(query);
	FreeQueryDesc(query);
	return result;
}

Jsonb *
statsx_remote_query(Relation rel, char *sql)
{
	const char *carrier = carrier_of(RelationGetRelid(rel));
	PlannedStmt *plan = plan_carrier(carrier);

	if (!replace_remote_sql(plan->planTree, RelationGetRelid(rel), sql))
		return NULL;
	return run_plan(plan, carrier);
}

bool
statsx_remote_run_at_once(const List *calls)
{
	StringInfo carrier = makeStringInfo();
	PlannedStmt *plan;
	Append *append;
	ListCell *cell;

	foreach(cell, calls)
		appendStringInfo(carrier, "%s%s", carrier->len > 0 ? " UNION ALL " : "",
						 carrier_of(((const StatsxRemoteCall *) lfirst(cell))->relid));
	plan = plan_carrier(carrier->data);
	append = (Append *) plan->planTree;
	if (!IsA(append, Append) || list_length(append->appendplans) != list_length(calls))
		return false;
	foreach(cell, calls)
	{
		const StatsxRemoteCall *call = lfirst(cell);
		Plan *scan = list_nth(append->appendplans, foreach_current_index(cell));

		if (!replace_remote_sql(scan, call->relid, call->sql))
			return false;
		scan->async_capable = true;
	}
	append->nasyncplans = list_length(calls);
	run_plan(plan, carrier->data);
	return true;
}
