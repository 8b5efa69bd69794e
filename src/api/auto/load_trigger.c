/*
 * load_trigger.c
 *    Collects or queues the tables that a bulk load leaves unhealthy.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "executor/executor.h"
#include "pgstat.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "api/auto/load_trigger.h"
#include "api/auto/query_trigger.h"
#include "common/family.h"
#include "common/settings.h"
#include "common/subxact.h"
#include "queue/task_xact.h"
#include "store/access.h"
#include "store/catalog/catalog.h"
#include "worker/run/perform.h"
#include "worker/run/session_task.h"
#include "worker/schedule/needs_analyze.h"

/* An INSERT of a list of values is a load from this many rows on. */
#define BULK_VALUES 1000

static bool
watches_loads(void)
{
	return statsx_settings.auto_collect && statsx_settings.after_load != STATSX_AFTER_LOAD_OFF &&
		   statsx_available() && !IsInParallelMode() && !statsx_is_performing();
}

static bool
is_left_unhealthy(Oid relid)
{
	volatile bool unhealthy = false;
	Relation rel;

	if (!RELKIND_HAS_STORAGE(get_rel_relkind(relid)) || !statsx_is_collectable(relid) ||
		!ConditionalLockRelationOid(relid, AccessShareLock))
		return false;
	rel = try_table_open(relid, NoLock);
	statsx_cache_pin();
	PG_TRY();
	{
		const StatsxCachedTable *table = statsx_cache_lookup(relid, false);

		unhealthy = rel != NULL && table->readable && !OidIsValid(table->config.locked_by) &&
					statsx_looks_unhealthy(table, rel);
	}
	PG_FINALLY();
	{
		statsx_cache_unpin();
	}
	PG_END_TRY();
	if (rel != NULL)
		table_close(rel, NoLock);
	UnlockRelationOid(relid, AccessShareLock);
	return unhealthy;
}

typedef struct ImmediateTask
{
	StatsxTask task;
	bool due;
} ImmediateTask;

static void
collect_if_due(void *arg)
{
	ImmediateTask *immediate = arg;
	StatsxCheckState check = statsx_check_begin();

	immediate->due = statsx_needs_analyze(&check, &immediate->task) == STATSX_DUE;
	if (!immediate->due)
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	statsx_run_task_now(&immediate->task);
	PopActiveSnapshot();
}

/* The load has succeeded, and must not fail because of us.  False if a worker must collect instead. */
static bool
try_collect_now(const StatsxTask *task)
{
	ImmediateTask immediate = {.task = *task};
	const ErrorData *error;

	CommandCounterIncrement();
	error = statsx_subxact_try_nowait(collect_if_due, &immediate);
	if (error == NULL)
		return immediate.due;
	if (error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE)
		return false;

	/* Not the error's text: whoever loads a table need not be allowed to read it. */
	ereport(
		WARNING,
		errmsg("could not collect statistics of \"%s\" after the load", get_rel_name(task->relid)),
		errhint("The reason is in statsx.analyze_status."));
	return true;
}

static void
after_load(Oid relid)
{
	StatsxTask task;

	if (!is_left_unhealthy(relid))
		return;
	task = statsx_task_make(STATSX_POLICY, STATSX_BY_LOAD, relid);
	task.auto_allowed = task.assume_stale = true;
	if (statsx_settings.after_load == STATSX_AFTER_LOAD_IMMEDIATE && try_collect_now(&task))
		return;
	if (statsx_is_temporary(relid))
		return;
	task.ready_at = STATSX_REPORT_DELAY_MS * INT64CONST(1000);
	statsx_task_register(&task);
	pgstat_force_next_flush();
}

static bool
is_bulk_insert(const Plan *plan, uint64 rows)
{
	const Plan *source;

	if (plan == NULL || !IsA(plan, ModifyTable))
		return false;
	if (((const ModifyTable *) plan)->operation == CMD_MERGE)
		return rows >= BULK_VALUES;
	source = outerPlan(plan);
	return ((const ModifyTable *) plan)->operation == CMD_INSERT &&
		   (rows >= BULK_VALUES ||
			!(IsA(source, ValuesScan) || (IsA(source, Result) && outerPlan(source) == NULL)));
}

static bool
is_load(const QueryDesc *query)
{
	const PlannedStmt *statement = query->plannedstmt;
	ListCell *cell;

	if (statement->resultRelations == NIL ||
		(query->estate->es_top_eflags & EXEC_FLAG_EXPLAIN_ONLY))
		return false;
	foreach(cell, statement->hasModifyingCTE ? statement->subplans : NIL)
	{
		if (is_bulk_insert(lfirst(cell), 0))
			return true;
	}
	return query->estate->es_processed > 0 &&
		   is_bulk_insert(statement->planTree, query->estate->es_processed);
}

static List *
add_targets(List *relids, const List *targets)
{
	ListCell *cell;

	foreach(cell, targets)
		relids = lappend_oid(relids,
							 RelationGetRelid(((ResultRelInfo *) lfirst(cell))->ri_RelationDesc));
	return relids;
}

List *
statsx_loaded_tables(const QueryDesc *query)
{
	if (!is_load(query) || !watches_loads())
		return NIL;
	return add_targets(add_targets(NIL, query->estate->es_opened_result_relations),
					   query->estate->es_tuple_routing_result_relations);
}

void
statsx_after_load(List *relids)
{
	ListCell *cell;

	foreach(cell, relids)
		after_load(lfirst_oid(cell));
	list_free(relids);
}

/* The table that a utility statement fills, or NULL. */
static RangeVar *
loaded_table(Node *statement)
{
	if (IsA(statement, CopyStmt) && ((CopyStmt *) statement)->is_from)
		return ((CopyStmt *) statement)->relation;
	if (IsA(statement, CreateTableAsStmt))
		return ((CreateTableAsStmt *) statement)->into->rel;
	if (IsA(statement, RefreshMatViewStmt))
		return ((RefreshMatViewStmt *) statement)->relation;
	if (IsA(statement, AlterTableStmt) && ((AlterTableStmt *) statement)->cmds != NIL)
	{
		const AlterTableCmd *command = linitial(((AlterTableStmt *) statement)->cmds);

		if (command->subtype == AT_AttachPartition)
			return ((PartitionCmd *) command->def)->name;
	}
	return NULL;
}

/* RangeVarGetRelid() would demand USAGE on the schema, which creating a table there does not. */
static Oid
find_table(const RangeVar *table)
{
	if (table->schemaname != NULL)
		return get_relname_relid(table->relname, LookupNamespaceNoError(table->schemaname));
	return RelnameGetRelid(table->relname);
}

void
statsx_after_utility_load(Node *statement)
{
	bool is_copy = IsA(statement, CopyStmt);
	const RangeVar *table = loaded_table(statement);
	Oid relid;
	ListCell *cell;

	if (table == NULL || !watches_loads())
		return;
	CommandCounterIncrement();
	relid = find_table(table);
	if (get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)
	{
		after_load(relid);
		return;
	}

	/* COPY has left counts only on the partitions that it opened. */
	foreach(cell, statsx_tree_of(relid))
	{
		if (!is_copy || find_tabstat_entry(lfirst_oid(cell)) != NULL)
			after_load(lfirst_oid(cell));
	}
}
