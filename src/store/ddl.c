/*
 * ddl.c
 *    Keeps the store in step with DDL on the tables that it describes.
 *
 * This is for promptness, above all in erasing values.  Safety does not
 * rest on it: each part is checked against its columns when it is read, and the
 * worker sweeps up after tables that were dropped unseen.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_attribute.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "store/catalog/catalog.h"
#include "store/catalog/collectable.h"
#include "store/catalog/config.h"
#include "store/ddl.h"
#include "store/erasure.h"
#include "store/store.h"

StatsxTruncations *statsx_truncations;

static void
table_dropped(Oid relid)
{
	statsx_erase_table(relid);
	statsx_config_try_remove(relid);
}

static void
note_truncation(Oid relid)
{
	MemoryContext caller;

	if (statsx_truncations == NULL)
		return;
	caller = MemoryContextSwitchTo(statsx_truncations->context);
	statsx_truncations->tables = lappend_oid(statsx_truncations->tables, relid);
	MemoryContextSwitchTo(caller);
}

static void
column_dropped(Oid relid, AttrNumber attnum)
{
	statsx_erase_column(relid, attnum);
	statsx_declarations_rename(relid, get_attname(relid, attnum, false), NULL);
}

/* The hook runs before the change is visible to the caches, which thus still have the old name. */
static char *
new_column_name(Oid relid, AttrNumber attnum)
{
	Relation pg_attribute = table_open(AttributeRelationId, AccessShareLock);
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;
	char *name = NULL;

	ScanKeyInit(&keys[0], Anum_pg_attribute_attrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(relid));
	ScanKeyInit(&keys[1], Anum_pg_attribute_attnum, BTEqualStrategyNumber, F_INT2EQ,
				Int16GetDatum(attnum));
	scan = systable_beginscan(pg_attribute, AttributeRelidNumIndexId, true, SnapshotSelf, 2, keys);
	if (HeapTupleIsValid(tuple = systable_getnext(scan)))
		name = pstrdup(NameStr(((Form_pg_attribute) GETSTRUCT(tuple))->attname));
	systable_endscan(scan);
	table_close(pg_attribute, AccessShareLock);
	return name;
}

static void
column_altered(Oid relid, AttrNumber attnum)
{
	const char *old_name = get_attname(relid, attnum, true);
	const char *new_name = new_column_name(relid, attnum);

	if (old_name != NULL && new_name != NULL && strcmp(old_name, new_name) != 0)
		statsx_declarations_rename(relid, old_name, new_name);
}

static void
follow(ObjectAccessType access, Oid relid, AttrNumber attnum)
{
	if (access == OAT_TRUNCATE)
		note_truncation(relid);
	else if (access == OAT_POST_ALTER)
		column_altered(relid, attnum);
	else if (attnum > 0)
		column_dropped(relid, attnum);
	else
		table_dropped(relid);
}

void
statsx_store_follow_ddl(ObjectAccessType access, Oid class, Oid object, int column)
{
	bool matters =
		access == OAT_DROP || access == OAT_TRUNCATE || (access == OAT_POST_ALTER && column > 0);

	if (class != RelationRelationId || !matters || !statsx_available() ||
		!statsx_is_collectable(object) || !statsx_store_intact())
		return;
	follow(access, object, column);
}
