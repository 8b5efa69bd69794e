/*
 * indexes.c
 *    Reads key columns from pg_index, so that no index has to be locked.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_index.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "collect/compute/indexes.h"

/* Joins on more columns of an index than this are rare, and nearly unique before that. */
#define MAX_LEARNT_COLUMNS 4

static bool
keeps_one_column_unique(HeapTuple tuple)
{
	Form_pg_index index = (Form_pg_index) GETSTRUCT(tuple);

	return index->indisunique && index->indisvalid && index->indimmediate &&
		   index->indnkeyatts == 1 && heap_attisnull(tuple, Anum_pg_index_indpred, NULL);
}

static Bitmapset *
key_columns(Relation rel, bool unique_only)
{
	Bitmapset *attnums = NULL;
	ListCell *cell;

	foreach(cell, RelationGetIndexList(rel))
	{
		HeapTuple tuple = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(lfirst_oid(cell)));
		Form_pg_index index;

		if (!HeapTupleIsValid(tuple))
			continue;
		index = (Form_pg_index) GETSTRUCT(tuple);
		if (!unique_only || keeps_one_column_unique(tuple))
			for (int i = 0; i < index->indnkeyatts; i++)
				if (index->indkey.values[i] > 0)
					attnums = bms_add_member(attnums, index->indkey.values[i]);
		ReleaseSysCache(tuple);
	}
	return attnums;
}

Bitmapset *
statsx_indexed_columns(Relation rel)
{
	return key_columns(rel, false);
}

Bitmapset *
statsx_unique_columns(Relation rel)
{
	return key_columns(rel, true);
}

List *
statsx_expression_indexes(Relation rel)
{
	List *indexes = RelationGetIndexList(rel);
	ListCell *cell;

	foreach(cell, indexes)
	{
		HeapTuple tuple = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(lfirst_oid(cell)));

		if (!HeapTupleIsValid(tuple) || !((Form_pg_index) GETSTRUCT(tuple))->indisvalid ||
			heap_attisnull(tuple, Anum_pg_index_indexprs, NULL) ||
			!heap_attisnull(tuple, Anum_pg_index_indpred, NULL))
			indexes = foreach_delete_current(indexes, cell);
		if (HeapTupleIsValid(tuple))
			ReleaseSysCache(tuple);
	}
	return indexes;
}

static List *
foreign_key_groups(Relation rel)
{
	List *groups = NIL;
	ListCell *cell;

	foreach(cell, RelationGetFKeyList(rel))
	{
		const ForeignKeyCacheInfo *key = lfirst(cell);
		Bitmapset *attnums = NULL;

		for (int i = 0; i < key->nkeys; i++)
			attnums = bms_add_member(attnums, key->conkey[i]);
		groups = lappend(groups, attnums);
	}
	return groups;
}

/* Each prefix of an index is a likely join key. */
static List *
index_prefixes(Oid index)
{
	HeapTuple tuple = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(index));
	Form_pg_index form;
	Bitmapset *prefix = NULL;
	List *groups = NIL;

	if (!HeapTupleIsValid(tuple))
		return NIL;
	form = (Form_pg_index) GETSTRUCT(tuple);
	for (int i = 0; i < Min(form->indnkeyatts, MAX_LEARNT_COLUMNS) && form->indkey.values[i] > 0;
		 i++)
	{
		prefix = bms_add_member(prefix, form->indkey.values[i]);
		groups = lappend(groups, bms_copy(prefix));
	}
	ReleaseSysCache(tuple);
	return groups;
}

List *
statsx_key_groups(Relation rel)
{
	List *groups = foreign_key_groups(rel);
	ListCell *cell;

	foreach(cell, RelationGetIndexList(rel))
		groups = list_concat(groups, index_prefixes(lfirst_oid(cell)));
	return groups;
}
