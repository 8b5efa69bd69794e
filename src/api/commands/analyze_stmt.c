/*
 * analyze_stmt.c
 *    ANALYZE (FULL) and ANALYZE (SAMPLE n).  refresh.c has what follows a plain one.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "commands/defrem.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "api/args.h"
#include "api/commands/analyze_stmt.h"
#include "api/commands/refresh.h"
#include "common/family.h"
#include "compat.h"
#include "store/access.h"
#include "store/catalog/catalog.h"
#include "store/catalog/config.h"
#include "worker/run/session_task.h"

typedef struct Options
{
	bool analyzes;
	bool full;
	double percent; /* 0 without SAMPLE */
	bool skip_locked;
	const DefElem *stock_only; /* an option that only stock ANALYZE might know */
} Options;

static double
sample_percent(DefElem *option)
{
	char *text = pstrdup(defGetString(option));
	char *sign = strrchr(text, '%');

	if (sign != NULL && sign[1] == '\0')
		*sign = '\0';
	return statsx_check_share(
		"SAMPLE", DatumGetFloat8(DirectFunctionCall1(float8in, CStringGetDatum(text))), 100);
}

static bool
is_ours(const VacuumStmt *statement, const DefElem *option)
{
	return !statement->is_vacuumcmd &&
		   (strcmp(option->defname, "full") == 0 || strcmp(option->defname, "sample") == 0);
}

/* Reads the options, and takes ours out of the statement. */
static Options
take_options(VacuumStmt *statement)
{
	Options options = {.analyzes = !statement->is_vacuumcmd};
	ListCell *cell;

	foreach(cell, statement->options)
	{
		DefElem *option = lfirst(cell);

		if (is_ours(statement, option))
		{
			if (strcmp(option->defname, "full") == 0)
				options.full = defGetBoolean(option);
			else
				options.percent = sample_percent(option);
			statement->options = foreach_delete_current(statement->options, cell);
		}
		else if (strcmp(option->defname, "skip_locked") == 0)
			options.skip_locked = defGetBoolean(option);
		else if (statement->is_vacuumcmd && strcmp(option->defname, "analyze") == 0)
			options.analyzes = defGetBoolean(option);
		else if (strcmp(option->defname, "verbose") != 0)
			options.stock_only = option;
	}
	return options;
}

static List *
add_request(List *requests, StatsxRequest request, Oid relid)
{
	request.relid = relid;
	return lappend(requests, memcpy(palloc(sizeof(request)), &request, sizeof(request)));
}

static Bitmapset *
listed_columns(const VacuumRelation *target, Oid relid)
{
	Bitmapset *attnums = NULL;
	ListCell *cell;

	foreach(cell, target->va_cols)
		attnums = bms_add_member(attnums, statsx_resolve_column(relid, strVal(lfirst(cell))));
	return attnums;
}

/* Collecting a parent collects its descendants too. */
static bool
is_topmost_to_analyze(Oid relid)
{
	ListCell *cell;

	if (!statsx_is_collectable(relid) || !statsx_may_analyze(relid))
		return false;
	foreach(cell, statsx_ancestors(relid))
		if (statsx_may_analyze(lfirst_oid(cell)))
			return false;
	return true;
}

/* As in stock ANALYZE, a statement for the whole database leaves foreign tables out. */
static List *
database_requests(const StatsxRequest *pattern)
{
	Relation pg_class = table_open(RelationRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(pg_class, InvalidOid, false, NULL, 0, NULL);
	List *tables = NIL;
	List *requests = NIL;
	HeapTuple tuple;
	ListCell *cell;

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		if (((Form_pg_class) GETSTRUCT(tuple))->relkind != RELKIND_FOREIGN_TABLE)
			tables = lappend_oid(tables, ((Form_pg_class) GETSTRUCT(tuple))->oid);
	systable_endscan(scan);
	table_close(pg_class, AccessShareLock);
	foreach(cell, tables)
		if (is_topmost_to_analyze(lfirst_oid(cell)))
			requests = add_request(requests, *pattern, lfirst_oid(cell));
	return requests;
}

static List *
explicit_requests(const VacuumStmt *statement, const Options *options)
{
	StatsxRequest pattern = {
		.method = options->full ? STATSX_FULL : STATSX_SAMPLE,
		.params = {.percent = options->percent, .skip_locked = options->skip_locked}};
	List *requests = NIL;
	ListCell *cell;

	if (statement->rels == NIL)
		return database_requests(&pattern);
	foreach(cell, statement->rels)
	{
		const VacuumRelation *target = lfirst(cell);
		Oid relid = RangeVarGetRelid(target->relation, NoLock, false);

		statsx_require_analyzable(relid, "ANALYZE");
		statsx_require_unlocked(relid);
		pattern.attnums = listed_columns(target, relid);
		pattern.params.only = !target->relation->inh;
		requests = add_request(requests, pattern, relid);
	}
	return requests;
}

static void
run_request(const StatsxRequest *request)
{
	if (!request->params.skip_locked)
		LockRelationOid(request->relid, AccessShareLock);
	else if (!ConditionalLockRelationOid(request->relid, AccessShareLock))
	{
		statsx_report_busy(request->relid);
		return;
	}
	if (!statsx_is_collectable(request->relid))
		return;
	if (OidIsValid(statsx_config_read(request->relid).locked_by))
		statsx_report_locked(request->relid);
	else
		statsx_run_now(request);
}

/* As stock ANALYZE does, this commits after each of several tables where it can. */
static void
run_requests(const List *requests, bool is_top_level)
{
	bool own_transactions = list_length(requests) > 1 && !IsInTransactionBlock(is_top_level);
	MemoryContext context = CurrentMemoryContext;
	ListCell *cell;

	if (own_transactions && ActiveSnapshotSet())
		PopActiveSnapshot();
	foreach(cell, requests)
	{
		PushActiveSnapshot(GetTransactionSnapshot());
		run_request(lfirst(cell));
		PopActiveSnapshot();
		if (own_transactions)
		{
			CommitTransactionCommand();
			StartTransactionCommand();
			MemoryContextSwitchTo(context);
		}
	}
}

static void
check_explicit(const Options *options)
{
	if (options->full && options->percent > 0)
		ereport(ERROR, (errcode(ERRCODE_SYNTAX_ERROR),
						errmsg("ANALYZE options FULL and SAMPLE cannot both be given")));
	if (options->stock_only != NULL)
		ereport(ERROR, (errcode(ERRCODE_SYNTAX_ERROR),
						errmsg("ANALYZE option \"%s\" cannot be used with FULL or SAMPLE",
							   options->stock_only->defname)));
	PreventCommandDuringRecovery("ANALYZE");
	PreventCommandIfParallelMode("ANALYZE");
}

void
statsx_run_analyze(StatsxUtility *call)
{
	bool is_top_level = call->context == PROCESS_UTILITY_TOPLEVEL;
	MemoryContext context = CurrentMemoryContext; /* the portal's: it outlives VACUUM's commits */
	VacuumStmt *statement = castNode(VacuumStmt, statsx_utility_editable(call));
	Options options = take_options(statement);
	TimestampTz began;

	if (options.full || options.percent > 0)
	{
		check_explicit(&options);
		run_requests(explicit_requests(statement, &options), is_top_level);
		return;
	}
	began = GetCurrentTimestamp();
	statsx_utility_run(call);
	MemoryContextSwitchTo(context);
	if (options.analyzes && statsx_available())
		statsx_refresh_analyzed(statement, began, !IsInTransactionBlock(is_top_level));
}
