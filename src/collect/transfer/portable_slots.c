/*
 * portable_slots.c
 *    Exports and imports the pg_statistic slots of arrays, tsvectors and ranges.
 *
 * Core's estimators read these without checking their lengths or types, so a
 * document supplies only numbers and text.  Types, operators and collations
 * are derived from the column, and each layout that pg_statistic.h describes is
 * verified.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_collation.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rangetypes.h"

#include "collect/transfer/portable.h"

/* Each fills in the slot from its object, or returns false if the type has no such slot. */
typedef bool (*SlotReader)(JsonbContainer *object, const StatsxType *column, StatsxSlot *slot);

typedef struct SlotKind
{
	int16 kind;
	const char *name;
	SlotReader read;
} SlotKind;

static void
read_arrays(JsonbContainer *object, StatsxSlot *slot, Oid typid, Oid collation, double most)
{
	const double *numbers = statsx_doc_numbers(object, "numbers", 0, most, &slot->nnumbers);

	slot->numbers = palloc(slot->nnumbers * sizeof(float4));
	for (int i = 0; i < slot->nnumbers; i++)
		slot->numbers[i] = (float4) numbers[i];
	slot->type = statsx_type(typid, collation);
	slot->values = statsx_doc_values(object, "values", &slot->type, -1, NULL, &slot->nvalues);
}

static void
require_lengths(bool right)
{
	if (!right)
		statsx_doc_refuse("slots", "has one with too few or too many numbers or values");
}

/* Lexemes are sorted by length first. */
static int
compare_lexemes(StatsxOps *ops, Datum a, Datum b)
{
	const text *first = DatumGetTextPP(a);
	const text *second = DatumGetTextPP(b);
	int excess = (int) VARSIZE_ANY_EXHDR(first) - (int) VARSIZE_ANY_EXHDR(second);

	return excess ? excess :
					memcmp(VARDATA_ANY(first), VARDATA_ANY(second), VARSIZE_ANY_EXHDR(first));
}

/* The frequencies, if any, are followed by the least, the greatest and, for arrays, that of NULL. */
static bool
read_elements(JsonbContainer *object, const StatsxType *column, StatsxSlot *slot)
{
	bool lexemes = getBaseType(column->typid) == TSVECTOROID;
	Oid element = lexemes ? TEXTOID : get_base_element_type(column->typid);
	StatsxOps *ops;

	if (!OidIsValid(element))
		return false;
	read_arrays(object, slot, element, lexemes ? DEFAULT_COLLATION_OID : column->collation, 1);
	require_lengths(slot->nnumbers == slot->nvalues + (lexemes ? 2 : 3));
	ops = statsx_ops_create(&slot->type);
	if (lexemes)
		ops->compare = compare_lexemes;
	statsx_require_ascending(ops, "values", slot->values, slot->nvalues);
	slot->op = ops->eq_op;
	return true;
}

/* A histogram of the arrays' numbers of distinct elements, followed by their mean. */
static bool
read_element_counts(JsonbContainer *object, const StatsxType *column, StatsxSlot *slot)
{
	Oid element = get_base_element_type(column->typid);

	if (!OidIsValid(element))
		return false;
	read_arrays(object, slot, element, column->collation, MaxAllocSize);
	require_lengths(slot->nvalues == 0 && slot->nnumbers >= 3);
	for (int i = 1; i < slot->nnumbers - 1; i++)
		if (slot->numbers[i] < slot->numbers[i - 1])
			statsx_doc_refuse("numbers", "is not sorted");
	slot->op = statsx_ops_create(&slot->type)->eq_op;
	return OidIsValid(slot->op);
}

/* The range type behind a column of ranges or multiranges, or InvalidOid. */
static Oid
range_type(const StatsxType *column)
{
	Oid base = getBaseType(column->typid);

	return type_is_range(base) ? base : get_multirange_range(base);
}

/* A histogram of the ranges' lengths; the one number is the share of empty ranges. */
static bool
read_range_lengths(JsonbContainer *object, const StatsxType *column, StatsxSlot *slot)
{
	bool has_nan = false;
	StatsxOps *ops;

	if (!OidIsValid(range_type(column)))
		return false;
	read_arrays(object, slot, FLOAT8OID, InvalidOid, 1);
	require_lengths(slot->nnumbers == 1);
	ops = statsx_ops_create(&slot->type);
	for (int i = 0; i < slot->nvalues; i++)
		has_nan |= isnan(DatumGetFloat8(slot->values[i]));

	/* Core's sort of the lengths does not cope with NaN, which a bound may be. */
	if (has_nan)
		statsx_sort_values(ops, slot->values, slot->nvalues);
	statsx_require_ascending(ops, "values", slot->values, slot->nvalues);
	slot->op = Float8LessOperator;
	return true;
}

/* Two histograms in one: the ranges' lower bounds ascend, and so do their upper bounds. */
static bool
read_range_bounds(JsonbContainer *object, const StatsxType *column, StatsxSlot *slot)
{
	TypeCacheEntry *type;
	RangeBound lower[2];
	RangeBound upper[2];

	if (!OidIsValid(range_type(column)))
		return false;
	read_arrays(object, slot, range_type(column), InvalidOid, 1);
	require_lengths(slot->nnumbers == 0 && slot->nvalues >= 2);
	type = lookup_type_cache(slot->type.typid, TYPECACHE_RANGE_INFO);
	for (int i = 0; i < slot->nvalues; i++)
	{
		int here = i % 2;
		bool empty;

		range_deserialize(type, DatumGetRangeTypeP(slot->values[i]), &lower[here], &upper[here],
						  &empty);
		if (empty)
			statsx_doc_refuse("values", "holds an empty range");
		if (i > 0 && (range_cmp_bounds(type, &lower[!here], &lower[here]) > 0 ||
					  range_cmp_bounds(type, &upper[!here], &upper[here]) > 0))
			statsx_doc_refuse("values", "is not sorted");
	}
	return true;
}

static const SlotKind kinds[] = {
	{STATISTIC_KIND_MCELEM, "elements", read_elements},
	{STATISTIC_KIND_DECHIST, "element_counts", read_element_counts},
	{STATISTIC_KIND_RANGE_LENGTH_HISTOGRAM, "range_lengths", read_range_lengths},
	{STATISTIC_KIND_BOUNDS_HISTOGRAM, "range_bounds", read_range_bounds},
};

static void
export_slot(StatsxDocument *doc, const char *name, const StatsxSlot *slot)
{
	statsx_doc_open_object(doc, NULL);
	statsx_doc_put_text(doc, "kind", name);
	statsx_doc_open_array(doc, "numbers");
	for (int i = 0; i < slot->nnumbers; i++)
		statsx_doc_put_number(doc, NULL, slot->numbers[i]);
	statsx_doc_close(doc);
	statsx_doc_put_values(doc, "values", &slot->type, slot->values, NULL, slot->nvalues);
	statsx_doc_close(doc);
}

void
statsx_export_slots(StatsxDocument *doc, const StatsxColumn *column)
{
	statsx_doc_open_array(doc, "slots");
	for (int i = 0; i < column->nslots; i++)
		for (size_t k = 0; k < lengthof(kinds); k++)
			if (kinds[k].kind == column->slots[i].kind)
				export_slot(doc, kinds[k].name, &column->slots[i]);
	statsx_doc_close(doc);
}

static void
import_slot(JsonbContainer *object, const StatsxType *type, StatsxSlot *slot)
{
	const char *name = statsx_doc_text(object, "kind");

	for (size_t k = 0; k < lengthof(kinds); k++)
		if (strcmp(kinds[k].name, name) == 0 && kinds[k].read(object, type, slot))
		{
			slot->kind = kinds[k].kind;
			return;
		}
	statsx_doc_refuse("kind", psprintf("names no slot of type %s", format_type_be(type->typid)));
}

void
statsx_import_slots(JsonbContainer *object, StatsxColumn *column)
{
	ListCell *cell;

	/* The MCVs, the histogram and the correlation need the other three. */
	foreach(cell, statsx_doc_objects(object, "slots", STATISTIC_NUM_SLOTS - 3))
		import_slot(lfirst(cell), &column->type, &column->slots[column->nslots++]);
}
