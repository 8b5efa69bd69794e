/*
 * ddl_trigger.c
 *    What DDL means for background work: parents to merge again, jobs to rename
 *    or drop, databases to check, and databases that workers must leave.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "commands/dbcommands.h"
#include "commands/defrem.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "api/auto/ddl_trigger.h"
#include "common/family.h"
#include "compat.h"
#include "queue/remerge.h"
#include "store/catalog/catalog.h"
#include "store/store.h"
#include "worker/pool.h"
#include "worker/schedule/check.h"
#include "worker/schedule/cron.h"
#include "worker/schedule/job_scope.h"

/* What this transaction leaves to be done at commit. */
static Oid database_to_check;
static bool extension_dropped;

static void
merge_above(const List *ancestors)
{
	ListCell *cell;

	foreach(cell, ancestors)
	{
		if (statsx_may_have_versions(lfirst_oid(cell), true))
			statsx_merge_later(lfirst_oid(cell), STATSX_BY_HAND);
	}
}

/* The child has been attached to the parent, or detached from it. */
static void
family_changed(Oid child, Oid parent)
{
	if (statsx_may_have_versions(child, false) || statsx_may_have_versions(child, true))
		statsx_merge_later(parent, STATSX_BY_HAND);
	else
		merge_above(lcons_oid(parent, statsx_ancestors(parent)));
}

static void
relation_dropped(Oid relid, AttrNumber attnum)
{
	char kind = get_rel_relkind(relid);

	if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE && kind != RELKIND_MATVIEW &&
		kind != RELKIND_FOREIGN_TABLE)
		return;

	/* Temporary tables have no jobs, and are dropped where nothing else may be written. */
	if (statsx_is_temporary(relid))
		return;
	if (attnum != 0)
		statsx_jobs_rename_column(relid, get_attname(relid, attnum, false), NULL);
	else if (relid == statsx_installation_oid())
		extension_dropped = true;
	else
	{
		statsx_jobs_drop_table(relid);
		merge_above(statsx_ancestors(relid));
	}
}

void
statsx_tasks_follow_ddl(ObjectAccessType access, Oid class_id, Oid object, int sub_id, void *arg)
{
	if (access == OAT_DROP && class_id == RelationRelationId && statsx_available())
		relation_dropped(object, sub_id);
	else if (access == OAT_DROP && class_id == NamespaceRelationId && statsx_available())
		statsx_jobs_rename_schema(get_namespace_name(object), NULL);
	else if (access == OAT_TRUNCATE && statsx_available())
		merge_above(lcons_oid(object, statsx_ancestors(object)));
	else if (access == OAT_POST_ALTER && class_id == InheritsRelationId && statsx_available())
		family_changed(object, ((ObjectAccessPostAlter *) arg)->auxiliary_id);
}

static const char *
option_value(const List *options, const char *name)
{
	ListCell *cell;

	foreach(cell, options)
	{
		DefElem *option = lfirst(cell);

		if (strcmp(option->defname, name) == 0 && option->arg != NULL)
			return defGetString(option);
	}
	return NULL;
}

/* The database that must have no other connection for the statement to succeed, or NULL. */
static const char *
database_to_vacate(Node *statement)
{
	if (IsA(statement, DropdbStmt))
		return ((DropdbStmt *) statement)->dbname;
	if (IsA(statement, RenameStmt) && ((RenameStmt *) statement)->renameType == OBJECT_DATABASE)
		return ((RenameStmt *) statement)->subname;
	if (IsA(statement, AlterDatabaseStmt) &&
		option_value(((AlterDatabaseStmt *) statement)->options, "tablespace"))
		return ((AlterDatabaseStmt *) statement)->dbname;
	if (IsA(statement, CreatedbStmt))
	{
		const char *template = option_value(((CreatedbStmt *) statement)->options, "template");

		return template ? template : "template1";
	}
	return NULL;
}

/* A statement that is going to be refused must not stop anybody's tasks. */
static bool
may_vacate(Node *statement, Oid dbid)
{
	HeapTuple tuple = SearchSysCache1(DATABASEOID, ObjectIdGetDatum(dbid));
	bool is_template;

	if (tuple == NULL)
		return false;
	is_template = ((Form_pg_database) GETSTRUCT(tuple))->datistemplate;
	ReleaseSysCache(tuple);
	return statsx_owns_database(dbid, GetUserId()) || (is_template && IsA(statement, CreatedbStmt));
}

void
statsx_run_with_database_vacated(StatsxUtility *call)
{
	Node *statement = call->statement->utilityStmt;
	const char *database = database_to_vacate(statement);
	Oid dbid = database ? get_database_oid(database, true) : InvalidOid;

	if (!OidIsValid(dbid) || !may_vacate(statement, dbid))
	{
		statsx_utility_run(call);
		return;
	}
	PG_TRY();
	{
		statsx_pool_evict(dbid);
		statsx_utility_run(call);
	}
	PG_FINALLY();
	{
		statsx_pool_readmit(dbid);
	}
	PG_END_TRY();
}

void
statsx_jobs_follow_rename(const RenameStmt *rename)
{
	Oid relid;
	ListCell *cell;

	if (rename->renameType == OBJECT_SCHEMA)
		statsx_jobs_rename_schema(rename->subname, rename->newname);
	if (rename->renameType != OBJECT_COLUMN)
		return;

	/* With IF EXISTS, there may be no such table. */
	relid = RangeVarGetRelid(rename->relation, NoLock, true);
	foreach(cell, OidIsValid(relid) ? statsx_tree_of(relid) : NIL)
		statsx_jobs_rename_column(lfirst_oid(cell), rename->subname, rename->newname);
}

void
statsx_check_after_commit(Oid dbid)
{
	database_to_check = dbid;
}

static void
at_transaction_end(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_COMMIT && OidIsValid(database_to_check))
		statsx_check_reschedule(database_to_check);
	if (event == XACT_EVENT_COMMIT && extension_dropped)
		statsx_cron_sync_later();
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE)
	{
		database_to_check = InvalidOid;
		extension_dropped = false;
	}
}

void
statsx_ddl_trigger_init(void)
{
	RegisterXactCallback(at_transaction_end, NULL);
}
