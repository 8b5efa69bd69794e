/*
 * elements.c
 *    Estimates how often the unlisted elements of arrays and tsvectors occur.
 *
 * Core takes an unlisted element to be half as frequent as the rarest listed
 * one, and at 0.5% of the rows if none is listed.  For arrays of identifiers
 * that is off by orders of magnitude.  The "lowest frequency" entry of the
 * element slot is only used for that guess, so it is set to twice the mean
 * frequency of the unlisted elements, in an otherwise empty slot if need be.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "tsearch/ts_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "collect/compute/slots.h"
#include "collect/compute/tally.h"
#include "compat.h"

#define TALLY_BYTES (4 * 1024 * 1024)
#define MAX_ELEMENTS 1000000

/* As in array_typanalyze.c. */
#define MAX_VALUE_BYTES 65536

typedef struct ElementCounts
{
	StatsxTally tally;
	double rows;
	double elements;
} ElementCounts;

static void
count_element(ElementCounts *counts, Datum element)
{
	StatsxOps *ops = counts->tally.ops;
	uint64 hash = ops->hash(ops, element);
	uint16 fresh;

	statsx_tally_count(&counts->tally, &element, &hash, 1, &fresh);
	counts->elements++;
}

static void
count_array(ElementCounts *counts, Datum value)
{
	ArrayIterator iterator = array_create_iterator(DatumGetArrayTypeP(value), 0, NULL);
	Datum element;
	bool isnull;

	while (array_iterate(iterator, &element, &isnull))
		if (!isnull)
			count_element(counts, statsx_unpack(&counts->tally.ops->type, element));
}

static void
count_lexemes(ElementCounts *counts, Datum value)
{
	TSVector vector = DatumGetTSVector(value);

	for (int i = 0; i < vector->size; i++)
		count_element(counts, PointerGetDatum(cstring_to_text_with_len(
								  STRPTR(vector) + ARRPTR(vector)[i].pos, ARRPTR(vector)[i].len)));
}

static void
count_sample(ElementCounts *counts, const StatsxType *type, const StatsxValues *sample,
			 void (*count)(ElementCounts *, Datum))
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "statsx elements", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	for (int row = 0; row < sample->nrows && counts->elements < MAX_ELEMENTS; row++)
	{
		if (sample->isnull[row] || statsx_value_size(type, sample->values[row]) > MAX_VALUE_BYTES)
			continue;
		CHECK_FOR_INTERRUPTS();
		count(counts, sample->values[row]);
		counts->rows++;
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

static StatsxSlot *
element_slot(StatsxColumn *column)
{
	for (int i = 0; i < column->nslots; i++)
		if (column->slots[i].kind == STATISTIC_KIND_MCELEM)
			return &column->slots[i];
	return NULL;
}

/* After the listed frequencies come the lowest, the highest, and for arrays that of NULL. */
static void
add_empty_slot(StatsxColumn *column, const StatsxOps *ops, bool is_array, float4 lowest)
{
	StatsxSlot *slot = &column->slots[column->nslots++];

	*slot = (StatsxSlot){.kind = STATISTIC_KIND_MCELEM,
						 .op = ops->eq_op,
						 .nnumbers = is_array ? 3 : 2,
						 .numbers = palloc0(3 * sizeof(float4)),
						 .type = ops->type};
	slot->numbers[0] = slot->numbers[1] = lowest;
}

static void
set_lowest_frequency(StatsxColumn *column, const ElementCounts *counts, bool is_array)
{
	StatsxSlot *slot = element_slot(column);
	const StatsxCounter *counter = counts->tally.counter;
	int nlisted = slot ? slot->nvalues : 0;
	double rows = Max(column->rows - column->nulls, counts->rows);
	double distinct = statsx_tally_distinct(&counts->tally, counts->elements,
											counts->elements * rows / counts->rows);
	double singles = statsx_counter_single_share(counter) * statsx_counter_distinct(counter);
	double unlisted_per_row = counts->elements / counts->rows;
	float4 lowest;

	for (int i = 0; i < nlisted; i++)
		unlisted_per_row -= slot->numbers[i];
	lowest = (float4) Min(2 * Max(unlisted_per_row / Max(distinct - nlisted, 1), 1 / rows), 1);

	if (slot == NULL && column->nslots < STATISTIC_NUM_SLOTS)
		add_empty_slot(column, counts->tally.ops, is_array, lowest);
	/* If most unlisted occurrences are of elements that nearly made the list, core is right. */
	else if (slot != NULL && singles >= unlisted_per_row * counts->rows / 2)
		slot->numbers[nlisted] = Min(slot->numbers[nlisted], lowest);
}

void
statsx_column_add_rare_elements(StatsxColumn *column, const StatsxValues *sample)
{
	Oid element = get_base_element_type(column->type.typid);
	bool is_array = OidIsValid(element);
	ElementCounts counts = {0};
	StatsxType type;

	/* An array without slots has elements that cannot be compared. */
	if (is_array ? column->nslots == 0 : getBaseType(column->type.typid) != TSVECTOROID)
		return;
	type = is_array ? statsx_type(element, column->type.collation) :
					  statsx_type(TEXTOID, DEFAULT_COLLATION_OID);
	statsx_tally_init(&counts.tally, statsx_ops_create(&type), TALLY_BYTES, true);
	count_sample(&counts, &column->type, sample, is_array ? count_array : count_lexemes);
	if (counts.elements > 0)
		set_lowest_frequency(column, &counts, is_array);
	statsx_counter_destroy(counts.tally.counter);
}
