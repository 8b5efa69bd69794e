/*
 * type.c
 *    Storage properties of a column's type.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "common/type.h"
#include "compat.h"
#include "sketch/hash.h"

/* The relations of the composite types whose layouts this backend has looked at. */
static List *composites;

static void add_layout(StatsxType *type, Oid typid);

static void
add_number(StatsxType *type, uint64 number)
{
	type->layout = statsx_hash_combine(type->layout, number);
}

static void
remember_composite(Oid relid)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	composites = list_append_unique_oid(composites, relid);
	MemoryContextSwitchTo(caller);
}

bool
statsx_type_invalidate(Oid relid)
{
	return list_member_oid(composites, relid);
}

/* From the catalog, since the type cache would wait for a lock on the relation. */
static void
add_attributes(StatsxType *type, Oid relid)
{
	HeapTuple tuple;

	type->has_rows = true;
	remember_composite(relid);
	for (int attnum = 1;
		 (tuple = SearchSysCache2(ATTNUM, ObjectIdGetDatum(relid), Int16GetDatum(attnum))) != NULL;
		 attnum++)
	{
		Form_pg_attribute attribute = (Form_pg_attribute) GETSTRUCT(tuple);

		add_number(type, attribute->attlen);
		add_number(type, statsx_attribute_version(tuple));
		if (!attribute->attisdropped)
			add_layout(type, attribute->atttypid);
		ReleaseSysCache(tuple);
	}
}

/* pg_upgrade keeps the OIDs of types, so they may be part of the hash. */
static void
add_layout(StatsxType *type, Oid typid)
{
	HeapTuple tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(typid));
	Form_pg_type form;

	check_stack_depth();
	add_number(type, typid);
	if (!HeapTupleIsValid(tuple))
		return;
	form = (Form_pg_type) GETSTRUCT(tuple);
	add_number(type, form->typlen);
	if (form->typtype == TYPTYPE_COMPOSITE)
		add_attributes(type, form->typrelid);
	else if (form->typtype == TYPTYPE_DOMAIN)
		add_layout(type, form->typbasetype);
	else if (form->typtype == TYPTYPE_RANGE)
		add_layout(type, get_range_subtype(typid));
	else if (form->typtype == TYPTYPE_MULTIRANGE)
		add_layout(type, get_multirange_range(typid));
	else if (IsTrueArrayType(form))
		add_layout(type, form->typelem);
	ReleaseSysCache(tuple);
}

StatsxType
statsx_type(Oid typid, Oid collation)
{
	StatsxType type = {.typid = typid, .collation = collation};

	get_typlenbyvalalign(typid, &type.len, &type.byval, &type.align);
	type.packable = type.len == -1 && get_typstorage(typid) != TYPSTORAGE_PLAIN;
	add_layout(&type, typid);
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
