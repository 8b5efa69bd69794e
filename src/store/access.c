/*
 * access.c
 *    Who may change and see statistics.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/catalog.h"
#include "catalog/namespace.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_authid.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "common/family.h"
#include "compat.h"
#include "store/access.h"
#include "store/catalog/catalog.h"
#include "store/format/origin.h"
#include "store/store.h"

static bool
exists(Oid relid)
{
	return SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relid));
}

bool
statsx_may_analyze(Oid relid)
{
	if (statsx_owns_database(MyDatabaseId, GetUserId()))
		return exists(relid);
	return exists(relid) && statsx_may_maintain(relid, GetUserId());
}

bool
statsx_may_analyze_member(Oid relid)
{
	if (statsx_may_analyze(relid))
		return true;
	if (exists(relid))
		ereport(WARNING, (errmsg("permission denied for the statistics of \"%s\", skipping it",
								 get_rel_name(relid))));
	return false;
}

static bool
may_read_table(Oid relid)
{
	bool missing = false;

	return pg_class_aclcheck_ext(relid, GetUserId(), ACL_SELECT, &missing) == ACLCHECK_OK;
}

bool
statsx_may_see_status(Oid relid)
{
	return exists(relid) &&
		   (statsx_may_analyze(relid) || may_read_table(relid) ||
			has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS) ||
			pg_attribute_aclcheck_all(relid, GetUserId(), ACL_SELECT, ACLMASK_ANY) == ACLCHECK_OK);
}

bool
statsx_may_see_version(StatsxVersion *version)
{
	return statsx_origins_admit(statsx_version_origins(version), GetUserId());
}

/* The planner asks too, so this waits for no lock. */
static bool
may_see_newest_version(Oid relid)
{
	bool inherited = statsx_main_line(relid);
	List *headers = NIL;
	ListCell *cell;

	if (!inherited && get_rel_relkind(relid) != RELKIND_FOREIGN_TABLE)
		return true;
	if (!statsx_store_try_headers(relid, inherited, &headers))
		return false;
	foreach(cell, headers)
	{
		StatsxVersion *version;
		bool allowed;

		if (((const StatsxHeader *) lfirst(cell))->status != STATSX_LIVE)
			continue;
		version = statsx_version_open(lfirst(cell));
		version->cached = true;
		allowed = statsx_may_see_version(version);
		statsx_version_close(version);
		return allowed;
	}
	return statsx_origins_admit(statsx_current_origins(relid, inherited), GetUserId());
}

bool
statsx_may_see_column(Oid relid, AttrNumber attnum)
{
	bool missing = false;

	if (!exists(relid))
		return false;
	if (!may_read_table(relid) &&
		pg_attribute_aclcheck_ext(relid, attnum, GetUserId(), ACL_SELECT, &missing) != ACLCHECK_OK)
		return false;
	return check_enable_rls(relid, InvalidOid, true) != RLS_ENABLED &&
		   (superuser() || may_see_newest_version(relid));
}

bool
statsx_may_see_columns(Oid relid, const Bitmapset *attnums)
{
	int attnum = -1;

	while ((attnum = bms_next_member(attnums, attnum)) >= 0)
		if (!statsx_may_see_column(relid, attnum))
			return false;
	return true;
}

bool
statsx_may_see_sampled_rows(Oid relid)
{
	ListCell *cell;

	if (superuser())
		return true;
	if (!exists(relid) || !statsx_owns_relation(relid, GetUserId()))
		return false;
	foreach(cell, statsx_tree_of(relid))
		if (exists(lfirst_oid(cell)) && !statsx_owns_relation(lfirst_oid(cell), GetUserId()))
			return false;
	return true;
}

int
statsx_visible_combinations(Oid relid, const StatsxGroup *group)
{
	int visible = group->nmcv;

	if (!statsx_may_see_sampled_rows(relid))
		while (visible > 0 && group->counts[visible - 1] < 2)
			visible--;
	return visible;
}

/* Why statsx has no statistics for the relation; NULL if it may. */
static const char *
obstacle(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	Form_pg_class class;
	const char *reason = NULL;

	if (!HeapTupleIsValid(tuple))
		return "It no longer exists.";
	class = (Form_pg_class) GETSTRUCT(tuple);
	if (class->relkind != RELKIND_RELATION && class->relkind != RELKIND_PARTITIONED_TABLE &&
		class->relkind != RELKIND_MATVIEW && class->relkind != RELKIND_FOREIGN_TABLE)
		reason = "It is not a table, materialized view or foreign table.";
	else if (relid < FirstNormalObjectId ||
			 class->relnamespace == get_namespace_oid(STATSX_SCHEMA, true))
		reason = "It belongs to PostgreSQL or to statsx itself.";
	else if (class->relpersistence == RELPERSISTENCE_TEMP &&
			 !isTempOrTempToastNamespace(class->relnamespace))
		reason = "It is a temporary table of another session.";
	ReleaseSysCache(tuple);
	return reason;
}

bool
statsx_is_collectable(Oid relid)
{
	return obstacle(relid) == NULL;
}

static void
require_collectable(Oid relid)
{
	const char *reason = obstacle(relid);

	if (!exists(relid))
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
						errmsg("relation with OID %u does not exist", relid)));
	if (reason != NULL)
		ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
						errmsg("statsx keeps no statistics for \"%s\"", get_rel_name(relid)),
						errdetail("%s", reason)));
}

void
statsx_require_table(Oid relid)
{
	require_collectable(relid);
	LockRelationOid(relid, AccessShareLock);
	require_collectable(relid);
}

void
statsx_require_analyzable(Oid relid, const char *action)
{
	require_collectable(relid);
	if (!statsx_may_analyze(relid))
		ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
						errmsg("permission denied for table %s", get_rel_name(relid)),
						errdetail("%s is for roles that may analyze the table.", action)));
}

/* The check comes first, so that nobody can queue for a lock on another's table. */
void
statsx_require_maintainable(Oid relid, const char *action)
{
	PreventCommandDuringRecovery(action);
	PreventCommandIfReadOnly(action);
	PreventCommandIfParallelMode(action);
	statsx_require_analyzable(relid, action);
	statsx_require_table(relid);
}
