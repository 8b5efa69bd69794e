/*
 * columns.c
 *    Questions to the catalogs about a table's columns.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "common/columns.h"

AttrNumber
statsx_map_column(Oid from, AttrNumber attnum, Oid to)
{
	char *name;
	AttrNumber mapped;

	if (from == to)
		return attnum;
	name = get_attname(from, attnum, true);
	if (name == NULL)
		return InvalidAttrNumber;
	mapped = get_attnum(to, name);
	pfree(name);
	return mapped;
}

Bitmapset *
statsx_map_columns(Oid from, const Bitmapset *attnums, Oid to)
{
	Bitmapset *mapped = NULL;
	int attnum = -1;

	while ((attnum = bms_next_member(attnums, attnum)) >= 0)
	{
		AttrNumber column = statsx_map_column(from, attnum, to);

		if (column <= 0)
			return NULL;
		mapped = bms_add_member(mapped, column);
	}
	return mapped;
}

bool
statsx_has_column_set(const List *sets, const Bitmapset *attnums)
{
	ListCell *cell;

	foreach(cell, sets)
		if (bms_equal(lfirst(cell), attnums))
			return true;
	return false;
}

Datum
statsx_column_names(Oid relid, const Bitmapset *attnums)
{
	Datum *names = palloc(bms_num_members(attnums) * sizeof(Datum));
	int n = 0;
	int attnum = -1;

	while ((attnum = bms_next_member(attnums, attnum)) >= 0)
	{
		HeapTuple tuple = SearchSysCacheAttNum(relid, attnum);

		if (!HeapTupleIsValid(tuple))
			continue;
		names[n++] = CStringGetTextDatum(NameStr(((Form_pg_attribute) GETSTRUCT(tuple))->attname));
		ReleaseSysCache(tuple);
	}
	return PointerGetDatum(construct_array(names, n, TEXTOID, -1, false, TYPALIGN_INT));
}

bool
statsx_has_stock_statistics(Oid relid, bool inherited)
{
	for (AttrNumber attnum = 1; SearchSysCacheExists2(ATTNUM, relid, Int16GetDatum(attnum));
		 attnum++)
		if (SearchSysCacheExists3(STATRELATTINH, relid, Int16GetDatum(attnum), inherited))
			return true;
	return false;
}
