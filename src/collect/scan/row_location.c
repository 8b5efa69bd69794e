/*
 * row_location.c
 *    Finds out where a table's rows are, from the plan of a query for all of them.
 *
 * No catalog says that an extension has taken over a table, and the answer must
 * be right for extensions that we have never seen.  The planner has to know.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "collect/scan/pages.h"
#include "collect/scan/row_location.h"
#include "common/family.h"
#include "common/subxact.h"

typedef struct Inquiry
{
	Relation rel;
	bool wait;
	StatsxRowLocation location;
	Oid side_table;
} Inquiry;

/* TimescaleDB takes ONLY to mean a chunk's heap, so that is said only where it is needed. */
char *
statsx_own_rows_reference(Relation rel)
{
	return psprintf("%s%s", statsx_is_parent(RelationGetRelid(rel)) ? "ONLY " : "",
					quote_qualified_identifier(get_namespace_name(RelationGetNamespace(rel)),
											   RelationGetRelationName(rel)));
}

static void
set_option(const char *name, const char *value)
{
	set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

/*
 * It goes through the parser, whose hook is where some extensions load their
 * library.  The owner need not be allowed to look the name up, but planning may
 * run functions of the table's indexes, which nobody else's rights may reach.
 */
static const PlannedStmt *
plan_all_rows(Relation rel)
{
	const char *sql = psprintf("SELECT FROM %s", statsx_own_rows_reference(rel));
	int context;
	Oid caller;
	List *queries;

	GetUserIdAndSecContext(&caller, &context);
	context |= SECURITY_RESTRICTED_OPERATION;
	SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID, context);
	queries = pg_analyze_and_rewrite_fixedparams(linitial(pg_parse_query(sql)), sql, NULL, 0, NULL);
	SetUserIdAndSecContext(rel->rd_rel->relowner, context);
	linitial_node(Query, queries)->queryId = 0; /* or pg_stat_statements would list it */
	return pg_plan_query(linitial(queries), sql, 0, NULL);
}

static List *
other_tables(const PlannedStmt *planned, Oid relid)
{
	List *tables = NIL;
	ListCell *cell;

	foreach(cell, planned->rtable)
	{
		const RangeTblEntry *rte = lfirst(cell);

		if (rte->rtekind == RTE_RELATION && rte->relkind != RELKIND_VIEW && rte->relid != relid)
			tables = list_append_unique_oid(tables, rte->relid);
	}
	return tables;
}

/* A bare Result is the plan for a table that is known to be empty. */
static bool
is_core_scan(const Plan *plan)
{
	if (IsA(plan, Result))
		return outerPlan(plan) == NULL || is_core_scan(outerPlan(plan));
	return IsA(plan, SeqScan) || IsA(plan, IndexScan) || IsA(plan, IndexOnlyScan) ||
		   IsA(plan, BitmapHeapScan);
}

static void
inquire(void *arg)
{
	Inquiry *inquiry = arg;
	const PlannedStmt *planned;
	const List *others;

	NewGUCNestLevel();
	set_option("search_path", "pg_catalog, pg_temp");
	set_option("statsx.enabled", "off");
	if (!inquiry->wait)
		set_option("lock_timeout", "1ms");
	planned = plan_all_rows(inquiry->rel);
	CHECK_FOR_INTERRUPTS(); /* the timeout may have fired just as a lock was granted */

	others = other_tables(planned, RelationGetRelid(inquiry->rel));
	if (others == NIL && is_core_scan(planned->planTree))
		inquiry->location = STATSX_IN_OWN_STORAGE;
	else if (list_length(others) == 1 && get_rel_relkind(linitial_oid(others)) == RELKIND_RELATION)
	{
		inquiry->location = STATSX_IN_SIDE_TABLE;
		inquiry->side_table = linitial_oid(others);
	}
}

/* A broken index expression also fails the planner, and should cost only its own statistics. */
static StatsxRowLocation
after_error(const Inquiry *inquiry, ErrorData *error)
{
	bool busy = error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE;

	if (busy && !inquiry->wait)
		return STATSX_LOCATION_BUSY;
	if (busy || statsx_is_interruption(error->sqlerrcode))
		statsx_subxact_rethrow(error);
	return RelationGetNumberOfBlocks(inquiry->rel) > 0 ? STATSX_IN_OWN_STORAGE :
														 STATSX_IN_UNKNOWN_PLACE;
}

/* The rollback restores the role and settings, and frees the indexes' locks, of which a tree has many. */
StatsxRowLocation
statsx_locate_rows(Relation rel, bool wait, Oid *side_table)
{
	Inquiry inquiry = {rel, wait, STATSX_IN_UNKNOWN_PLACE, InvalidOid};
	ErrorData *error;

	*side_table = InvalidOid;
	if (rel->rd_rel->relkind != RELKIND_RELATION || !statsx_has_heap_pages(rel))
		return STATSX_IN_OWN_STORAGE;
	error = statsx_subxact_run(inquire, &inquiry, STATSX_SUBXACT_ROLLBACK);
	if (error != NULL)
		return after_error(&inquiry, error);
	*side_table = inquiry.side_table;
	return inquiry.location;
}
