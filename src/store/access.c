/*
 * access.c
 *    Who may change and see statistics.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "common/family.h"
#include "compat.h"
#include "store/access.h"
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
statsx_may_read_all(Oid relid)
{
	return (may_read_table(relid) || pg_attribute_aclcheck_all(relid, GetUserId(), ACL_SELECT,
															   ACLMASK_ALL) == ACLCHECK_OK) &&
		   check_enable_rls(relid, InvalidOid, true) != RLS_ENABLED;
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
	bool inherited = statsx_is_parent(relid);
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
		version->nowait = true;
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
statsx_may_see_values(const StatsxHeader *header)
{
	const StatsxHeader *newest = statsx_store_newest(header->relid, header->inherited);

	return (newest != NULL && newest->id == header->id) ||
		   statsx_owns_relation(header->relid, GetUserId());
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

void
statsx_require_analyzable(Oid relid, const char *action)
{
	statsx_require_collectable(relid);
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
