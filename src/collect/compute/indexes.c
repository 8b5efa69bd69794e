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

/* Copies of the pg_index rows of the table's indexes, in OID order. */
static List *
index_tuples(Relation rel)
{
	List *tuples = NIL;
	ListCell *cell;

	foreach(cell, RelationGetIndexList(rel))
	{
		HeapTuple tuple = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(lfirst_oid(cell)));

		if (HeapTupleIsValid(tuple))
			tuples = lappend(tuples, tuple);
	}
	return tuples;
}

static Form_pg_index
index_form(HeapTuple tuple)
{
	return (Form_pg_index) GETSTRUCT(tuple);
}

static bool
covers_every_row(HeapTuple tuple)
{
	return index_form(tuple)->indisvalid && heap_attisnull(tuple, Anum_pg_index_indpred, NULL);
}

Bitmapset *
statsx_indexed_columns(Relation rel)
{
	Bitmapset *attnums = NULL;
	ListCell *cell;

	foreach(cell, index_tuples(rel))
	{
		Form_pg_index index = index_form(lfirst(cell));

		for (int i = 0; i < index->indnkeyatts; i++)
			if (index->indkey.values[i] > 0)
				attnums = bms_add_member(attnums, index->indkey.values[i]);
	}
	return attnums;
}

Bitmapset *
statsx_unique_columns(Relation rel)
{
	Bitmapset *attnums = NULL;
	ListCell *cell;

	foreach(cell, index_tuples(rel))
	{
		Form_pg_index index = index_form(lfirst(cell));

		if (index->indisunique && index->indimmediate && index->indnkeyatts == 1 &&
			index->indkey.values[0] > 0 && covers_every_row(lfirst(cell)))
			attnums = bms_add_member(attnums, index->indkey.values[0]);
	}
	return attnums;
}

List *
statsx_expression_indexes(Relation rel)
{
	List *indexes = NIL;
	ListCell *cell;

	foreach(cell, index_tuples(rel))
		if (covers_every_row(lfirst(cell)) &&
			!heap_attisnull(lfirst(cell), Anum_pg_index_indexprs, NULL))
			indexes = lappend_oid(indexes, index_form(lfirst(cell))->indexrelid);
	return indexes;
}

/* A foreign key is a likely join key, and so is each prefix of an index. */
List *
statsx_key_groups(Relation rel)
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
	foreach(cell, index_tuples(rel))
	{
		Form_pg_index index = index_form(lfirst(cell));
		Bitmapset *prefix = NULL;

		for (int i = 0;
			 i < Min(index->indnkeyatts, MAX_LEARNT_COLUMNS) && index->indkey.values[i] > 0; i++)
		{
			prefix = bms_add_member(bms_copy(prefix), index->indkey.values[i]);
			groups = lappend(groups, prefix);
		}
	}
	return groups;
}
