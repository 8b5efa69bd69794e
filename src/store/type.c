/*
 * type.c
 *    Storage properties of a column's type.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "store/type.h"

StatsxType
statsx_type(Oid typid, Oid collation)
{
	StatsxType type = {.typid = typid, .collation = collation};

	get_typlenbyvalalign(typid, &type.len, &type.byval, &type.align);
	type.packable = type.len == -1 && get_typstorage(typid) != TYPSTORAGE_PLAIN;
	return type;
}

StatsxType
statsx_column_type(Oid relid, int attnum)
{
	Oid typid;
	int32 typmod;
	Oid collation;

	get_atttypetypmodcoll(relid, attnum, &typid, &typmod, &collation);
	return statsx_type(typid, collation);
}

Datum
statsx_value_copy(const StatsxType *type, Datum value)
{
	if (type->len == -1 && (VARATT_IS_EXTERNAL(DatumGetPointer(value)) ||
							VARATT_IS_COMPRESSED(DatumGetPointer(value))))
		return PointerGetDatum(detoast_attr((struct varlena *) DatumGetPointer(value)));
	return datumCopy(value, type->byval, type->len);
}

Size
statsx_value_size(const StatsxType *type, Datum value)
{
	if (type->len == -1)
		return toast_raw_datum_size(value) - VARHDRSZ;
	return datumGetSize(value, type->byval, type->len);
}
