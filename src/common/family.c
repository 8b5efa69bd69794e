/*
 * family.c
 *    A table's place in a tree of partitions or inheritance children.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "common/family.h"

static List *
append_parents(List *tables, Relation pg_inherits, Oid child)
{
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_inherits_inhrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(child));
	scan = systable_beginscan(pg_inherits, InheritsRelidSeqnoIndexId, true, NULL, 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		tables = list_append_unique_oid(tables, ((Form_pg_inherits) GETSTRUCT(tuple))->inhparent);
	systable_endscan(scan);
	return tables;
}

List *
statsx_ancestors(Oid relid)
{
	Relation pg_inherits = table_open(InheritsRelationId, AccessShareLock);
	List *ancestors = append_parents(NIL, pg_inherits, relid);

	for (int i = 0; i < list_length(ancestors); i++)
		ancestors = append_parents(ancestors, pg_inherits, list_nth_oid(ancestors, i));
	table_close(pg_inherits, AccessShareLock);
	return ancestors;
}

List *
statsx_roots(Oid relid)
{
	List *roots = NIL;
	ListCell *cell;

	foreach(cell, statsx_ancestors(relid))
	{
		if (!has_superclass(lfirst_oid(cell)))
			roots = list_append_unique_oid(roots, lfirst_oid(cell));
	}
	return roots ? roots : list_make1_oid(relid);
}

/* Without locks, find_all_inheritors() raises an error for any table that has just been dropped. */
List *
statsx_tree_of(Oid relid)
{
	List *tree = list_make1_oid(relid);

	for (int i = 0; i < list_length(tree); i++)
	{
		Oid parent = list_nth_oid(tree, i);
		char kind = get_rel_relkind(parent);

		if (kind == RELKIND_PARTITIONED_TABLE)
			tree = list_concat(tree, find_inheritance_children(parent, NoLock));
		else if (kind != '\0')
			tree = list_concat_unique_oid(tree, find_inheritance_children(parent, NoLock));
	}
	return tree;
}

bool
statsx_is_parent(Oid relid)
{
	char kind = get_rel_relkind(relid);

	if (kind == RELKIND_PARTITIONED_TABLE)
		return true;
	return kind != '\0' && has_subclass(relid) && find_inheritance_children(relid, NoLock) != NIL;
}

bool
statsx_is_temporary(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	bool temporary;

	if (!HeapTupleIsValid(tuple))
		return false;
	temporary = ((Form_pg_class) GETSTRUCT(tuple))->relpersistence == RELPERSISTENCE_TEMP;
	ReleaseSysCache(tuple);
	return temporary;
}
