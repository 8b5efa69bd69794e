/*
 * collectable.c
 *    Which relations can have statistics.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "common/family.h"
#include "store/catalog/catalog.h"
#include "store/catalog/collectable.h"

/* An error detail, or NULL for a relation that can have statistics. */
static const char *
why_not_collectable(Oid relid)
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
	return why_not_collectable(relid) == NULL;
}

bool
statsx_is_extension_table(Oid relid)
{
	return OidIsValid(getExtensionOfObject(RelationRelationId, relid));
}

void
statsx_require_collectable(Oid relid)
{
	const char *reason = why_not_collectable(relid);

	if (!SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relid)))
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
	statsx_require_collectable(relid);
	LockRelationOid(relid, AccessShareLock);
	statsx_require_collectable(relid);
}

List *
statsx_tree_tables(Oid relid)
{
	List *tables = NIL;
	ListCell *cell;

	foreach(cell, statsx_tree_of(relid))
		if (statsx_is_collectable(lfirst_oid(cell)))
			tables = lappend_oid(tables, lfirst_oid(cell));
	return tables;
}
