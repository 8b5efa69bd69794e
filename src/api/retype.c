/*
 * retype.c
 *    Discards a column's statistics when ALTER TABLE rewrites its values.
 *
 * The catalogs do not show a change such as "TYPE text USING md5(email)", which
 * is made just to be rid of the old values; only the statement does.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "api/statements.h"
#include "store/catalog.h"
#include "store/family.h"
#include "store/store.h"

static List *
rewritten_columns(const Node *statement)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, IsA(statement, AlterTableStmt) ? ((const AlterTableStmt *) statement)->cmds : NIL)
	{
		const AlterTableCmd *command = lfirst(cell);

		if (statsx_rewrites_column(command->subtype))
			names = lappend(names, pstrdup(command->name));
	}
	return names;
}

void
statsx_handle_retype(StatsxUtility *call)
{
	const Node *statement = call->statement->utilityStmt;
	const List *names = rewritten_columns(statement);
	ListCell *table;
	ListCell *name;
	Oid relid;

	statsx_utility_run(call);
	if (names == NIL || !statsx_available() || !statsx_store_intact())
		return;
	relid = RangeVarGetRelid(((const AlterTableStmt *) statement)->relation, NoLock, true);
	foreach(table, OidIsValid(relid) ? statsx_tree_of(relid) : NIL)
		foreach(name, names)
		{
			AttrNumber attnum = get_attnum(lfirst_oid(table), lfirst(name));

			if (attnum > 0)
				statsx_store_purge_column(lfirst_oid(table), attnum);
		}
}
