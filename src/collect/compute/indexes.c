/*
 * indexes.c
 *    Reads key columns from pg_index, so that no index has to be locked.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_index.h"
#include "utils/syscache.h"

#include "collect/compute/indexes.h"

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
