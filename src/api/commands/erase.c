/*
 * erase.c
 *    Discards statistics after statements that replace a table's values.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "miscadmin.h"
#include "replication/logicalworker.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "api/commands/erase.h"
#include "common/family.h"
#include "compat.h"
#include "queue/remerge.h"
#include "store/access.h"
#include "store/catalog/catalog.h"
#include "store/ddl.h"
#include "store/erasure.h"
#include "store/store.h"

/* The table that a statement has just acted on; InvalidOid if there is nothing to do for it. */
static Oid
affected_table(const RangeVar *name)
{
	return statsx_available() && statsx_store_intact() ? RangeVarGetRelid(name, NoLock, true) :
														 InvalidOid;
}

/*
 * The catalogs do not show a change such as "TYPE text USING md5(email)", which
 * is made just to be rid of the old values; only the statement does.
 */
static void
column_rewritten(Oid relid, const char *name)
{
	ListCell *cell;

	foreach(cell, statsx_tree_of(relid))
	{
		AttrNumber attnum = get_attnum(lfirst_oid(cell), name);

		if (attnum > 0)
			statsx_erase_column(lfirst_oid(cell), attnum);
	}
}

static bool
detaches_partition(const AlterTableCmd *command)
{
	return command->subtype == AT_DetachPartition || command->subtype == AT_DetachPartitionFinalize;
}

static void
follow_command(const RangeVar *table, const AlterTableCmd *command)
{
	Oid relid;

	if (!statsx_rewrites_column(command->subtype) && !detaches_partition(command) &&
		command->subtype != AT_DropInherit)
		return;
	relid = affected_table(table);
	if (!OidIsValid(relid))
		return;
	if (detaches_partition(command))
		statsx_erase_detached(relid, affected_table(castNode(PartitionCmd, command->def)->name));
	else if (command->subtype == AT_DropInherit)
		statsx_erase_detached(affected_table(castNode(RangeVar, command->def)), relid);
	else
		column_rewritten(relid, command->name);
}

void
statsx_erase_after_alter_table(const AlterTableStmt *statement)
{
	ListCell *cell;

	foreach(cell, statement->cmds)
		follow_command(statement->relation, lfirst(cell));
}

void
statsx_run_truncate(StatsxUtility *call)
{
	StatsxTruncations *outer = statsx_truncations;
	StatsxTruncations truncations = {CurrentMemoryContext, NIL};
	ListCell *cell;

	statsx_truncations = &truncations;
	PG_TRY();
	{
		statsx_utility_run(call);
	}
	PG_FINALLY();
	{
		statsx_truncations = outer;
	}
	PG_END_TRY();
	foreach(cell, truncations.tables)
		statsx_erase_rows(lfirst_oid(cell));
}

void
statsx_erase_after_refresh(const RefreshMatViewStmt *statement)
{
	Oid relid = statement->skipData ? affected_table(statement->relation) : InvalidOid;

	if (OidIsValid(relid))
		statsx_erase_rows(relid);
}

/* A subscription truncates with no statement, and calls no hook for it. */
static void
follow_subscription(XactEvent event, void *arg)
{
	List *tables;
	ListCell *cell;

	if ((event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE) ||
		MyBackendType != B_BG_WORKER || !IsLogicalWorker())
		return;
	tables = statsx_truncated_in_transaction();
	if (tables == NIL || !statsx_available() || !statsx_store_intact())
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	foreach(cell, tables)
		if (statsx_is_collectable(lfirst_oid(cell)))
		{
			statsx_erase_rows(lfirst_oid(cell));
			statsx_merge_parents_later(lfirst_oid(cell));
		}
	PopActiveSnapshot();
}

void
statsx_erasure_init(void)
{
	RegisterXactCallback(follow_subscription, NULL);
}
