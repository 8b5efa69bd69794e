/*
 * portable_slots.c
 *    Exports and imports the pg_statistic slots of arrays, tsvectors, ranges and PostGIS.
 *
 * Estimators read these without checking their lengths or types, so a
 * document supplies only numbers and text.  Types, operators and collations
 * are derived from the column, and each layout that pg_statistic.h describes is
 * verified.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "access/htup_details.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rangetypes.h"
#include "utils/syscache.h"

#include "collect/transfer/portable.h"

/* PostGIS's two grids: over all of a column's dimensions, and over the first two. */
#define KIND_SPATIAL_GRID 102
#define KIND_PLANAR_GRID 103
#define MAX_GRID_DIMENSIONS 4

/* The numbers of such a slot. */
typedef struct Grid
{
	float4 ndimensions;
	float4 size[MAX_GRID_DIMENSIONS];
	float4 low[MAX_GRID_DIMENSIONS];
	float4 high[MAX_GRID_DIMENSIONS];
	float4 table_rows;
	float4 sampled_rows;
	float4 shapes;
	float4 counted_shapes;
	float4 ncells;
	float4 coverage;
	float4 cells[FLEXIBLE_ARRAY_MEMBER];
} Grid;

#define GRID_HEADER ((int) (offsetof(Grid, cells) / sizeof(float4)))

/* Each fills in the slot from its object, or returns false if the type has no such slot. */
typedef bool (*SlotReader)(JsonbContainer *object, const StatsxType *column, StatsxSlot *slot);

typedef struct SlotKind
{
	int16 kind;
	const char *name;
	SlotReader read;
} SlotKind;

static void
read_numbers(JsonbContainer *object, StatsxSlot *slot, double least, double most)
{
	const double *numbers = statsx_doc_numbers(object, "numbers", least, most, &slot->nnumbers);

	slot->numbers = palloc(slot->nnumbers * sizeof(float4));
	for (int i = 0; i < slot->nnumbers; i++)
		slot->numbers[i] = (float4) numbers[i];
}

static void
read_arrays(JsonbContainer *object, StatsxSlot *slot, Oid typid, Oid collation, double most)
{
	read_numbers(object, slot, 0, most);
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

/* PostGIS finds a cell by the sizes, and divides by the counts. */
static bool
is_sound_grid(const StatsxSlot *slot)
{
	const Grid *grid = (const Grid *) slot->numbers;
	int most = slot->kind == KIND_PLANAR_GRID ? 2 : MAX_GRID_DIMENSIONS;
	double ncells = 1;

	for (int i = 0; i < slot->nnumbers; i++)
		if (!isfinite(slot->numbers[i]) ||
			(slot->numbers[i] < 0 && &slot->numbers[i] >= &grid->table_rows))
			return false;
	if (slot->nnumbers <= GRID_HEADER || grid->ndimensions < 2 || grid->ndimensions > most ||
		grid->ndimensions != rintf(grid->ndimensions))
		return false;
	for (int i = 0; i < (int) grid->ndimensions; i++)
	{
		if (grid->size[i] < 1 || grid->size[i] != rintf(grid->size[i]) ||
			grid->low[i] > grid->high[i])
			return false;
		ncells *= grid->size[i];
	}
	return ncells == grid->ncells && ncells == slot->nnumbers - GRID_HEADER &&
		   grid->sampled_rows >= 1 && grid->shapes >= 1 && grid->counted_shapes >= 1;
}

/* Its types and functions may be in any schema, so it is known by its code for ANALYZE. */
static bool
is_analyzed_by_postgis(Oid typid)
{
	Oid function = GetSysCacheOid1(TYPEOID, Anum_pg_type_typanalyze, ObjectIdGetDatum(typid));
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	const char *symbol;
	bool isnull;

	if (!HeapTupleIsValid(tuple))
		return false;
	symbol = TextDatumGetCString(SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_prosrc, &isnull));
	ReleaseSysCache(tuple);
	return strcmp(symbol, "gserialized_analyze_nd") == 0;
}

static bool
read_grid(JsonbContainer *object, const StatsxType *column, StatsxSlot *slot)
{
	if (!is_analyzed_by_postgis(getBaseType(column->typid)))
		return false;
	read_numbers(object, slot, -FLT_MAX, FLT_MAX);
	if (!is_sound_grid(slot))
		statsx_doc_refuse("numbers", "is not a grid of PostGIS");
	slot->type = *column;
	return true;
}

static const SlotKind kinds[] = {
	{STATISTIC_KIND_MCELEM, "elements", read_elements},
	{STATISTIC_KIND_DECHIST, "element_counts", read_element_counts},
	{STATISTIC_KIND_RANGE_LENGTH_HISTOGRAM, "range_lengths", read_range_lengths},
	{STATISTIC_KIND_BOUNDS_HISTOGRAM, "range_bounds", read_range_bounds},
	{KIND_SPATIAL_GRID, "spatial_grid", read_grid},
	{KIND_PLANAR_GRID, "planar_grid", read_grid},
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

/* Another type may use PostGIS's kinds, and huge coordinates make a grid's extent infinite. */
static bool
would_import(const SlotKind *kind, const StatsxColumn *column, const StatsxSlot *slot)
{
	return kind->read != read_grid ||
		   (is_sound_grid(slot) && is_analyzed_by_postgis(getBaseType(column->type.typid)));
}

void
statsx_export_slots(StatsxDocument *doc, const StatsxColumn *column)
{
	statsx_doc_open_array(doc, "slots");
	for (int i = 0; i < column->nslots; i++)
		for (size_t k = 0; k < lengthof(kinds); k++)
			if (kinds[k].kind == column->slots[i].kind &&
				would_import(&kinds[k], column, &column->slots[i]))
				export_slot(doc, kinds[k].name, &column->slots[i]);
	statsx_doc_close(doc);
}

static void
import_slot(JsonbContainer *object, const StatsxType *type, StatsxSlot *slot)
{
	const char *name = statsx_doc_text(object, "kind");

	for (size_t k = 0; k < lengthof(kinds); k++)
	{
		slot->kind = kinds[k].kind;
		if (strcmp(kinds[k].name, name) == 0 && kinds[k].read(object, type, slot))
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
