/*
 * remote.c
 *    Runs a query of our own on the server behind a postgres_fdw table.
 *
 * A connection of our own would have to repeat the wrapper's rules on who may
 * log in how, and follow each security fix to them.  So the wrapper makes the
 * call: a placeholder query, which it ships whole and which yields one jsonb, is
 * planned as usual, and ours replaces the remote SQL in that plan.  This also
 * brings cancellation, and commits or rolls back the remote work with ours.
 * Several servers work at once as the children of an asynchronous Append.
 *
 * No other file knows the wrapper's fdw_private.  If that does not look as it
 * should, no query is sent, and the table is read through the wrapper.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "executor/executor.h"
#include "foreign/foreign.h"
#include "nodes/nodeFuncs.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "collect/scan/remote.h"
#include "common/own_executor.h"
#include "compat.h"

/* The first items of fdw_private, as in FdwScanPrivateIndex, which no header declares. */
enum
{
	FDW_SELECT_SQL,
	FDW_RETRIEVED_ATTRS,
	FDW_FETCH_SIZE
};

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
placeholder_query(Oid relid)
{
	return psprintf("SELECT (pg_catalog.array_agg('0'::pg_catalog.jsonb))[1] FROM ONLY %s",
					quote_qualified_identifier(get_namespace_name(get_rel_namespace(relid)),
											   get_rel_name(relid)));
}

static PlannedStmt *
plan_query(const char *query_text)
{
	List *queries = pg_analyze_and_rewrite_fixedparams(linitial(pg_parse_query(query_text)),
													   query_text, NULL, 0, NULL);

	return pg_plan_query(linitial(queries), query_text, 0, NULL);
}

/* Is the list laid out as we know it, for a SELECT whose one column is the scan's? */
static bool
has_known_layout(const List *fdw_private)
{
	return list_length(fdw_private) > FDW_FETCH_SIZE &&
		   IsA(list_nth(fdw_private, FDW_SELECT_SQL), String) &&
		   strncmp(strVal(list_nth(fdw_private, FDW_SELECT_SQL)), "SELECT ", strlen("SELECT ")) ==
			   0 &&
		   equal(list_nth(fdw_private, FDW_RETRIEVED_ATTRS), list_make1_int(1)) &&
		   IsA(list_nth(fdw_private, FDW_FETCH_SIZE), Integer);
}

/* Any plan but one scan that returns one jsonb from the table's server is left alone. */
static bool
replace_remote_sql(Plan *plan, Oid relid, char *sql)
{
	ForeignScan *scan = (ForeignScan *) plan;

	if (!IsA(scan, ForeignScan) || scan->scan.scanrelid != 0 ||
		scan->fs_server != GetForeignTable(relid)->serverid ||
		list_length(scan->fdw_scan_tlist) != 1 ||
		exprType((Node *) linitial_node(TargetEntry, scan->fdw_scan_tlist)->expr) != JSONBOID ||
		!has_known_layout(scan->fdw_private))
		return false;
	lfirst(list_nth_cell(scan->fdw_private, FDW_SELECT_SQL)) = makeString(sql);
	return true;
}

/*
 * Returns the last value.  The executor's hooks are bypassed, for this is not
 * the statement that it seems to be.
 */
static Jsonb *
run_plan(PlannedStmt *plan, const char *query_text)
{
	QueryDesc *query = CreateQueryDesc(plan, query_text, GetActiveSnapshot(), InvalidSnapshot,
									   None_Receiver, NULL, NULL, 0);
	MemoryContext caller = CurrentMemoryContext;
	Jsonb *result = NULL;

	statsx_start_own_executor(query, EXEC_FLAG_SKIP_TRIGGERS);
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
	const char *query_text = placeholder_query(RelationGetRelid(rel));
	PlannedStmt *plan = plan_query(query_text);

	if (!replace_remote_sql(plan->planTree, RelationGetRelid(rel), sql))
		return NULL;
	return run_plan(plan, query_text);
}

bool
statsx_remote_run_at_once(const List *calls)
{
	StringInfo query_text = makeStringInfo();
	PlannedStmt *plan;
	Append *append;
	ListCell *cell;

	foreach(cell, calls)
		appendStringInfo(query_text, "%s%s", query_text->len > 0 ? " UNION ALL " : "",
						 placeholder_query(((const StatsxRemoteCall *) lfirst(cell))->relid));
	plan = plan_query(query_text->data);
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
	run_plan(plan, query_text->data);
	return true;
}
