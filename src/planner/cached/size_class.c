/*
 * size_class.c
 *    Sorts the executions of a cached plan into classes, by the rows that their values select.
 *
 * Executions of one class are taken to want the same plan.  Each filter has a
 * class for each power of SIZE_STEP, and one for each of the column's major
 * values: two large tenants may be of one size and differ in all else.  The
 * execution's class is a hash of its filters' classes.
 */
#include "postgres.h"

#include <math.h>

#include "common/hashfn.h"
#include "utils/array.h"

#include "planner/cached/size_class.h"

#define SIZE_STEP 4.0

/* A major value has at least so many rows, and this share of the table. */
#define MAJOR_ROWS 1000
#define MAJOR_SHARE 0.01

static uint32
class_by_rows(const StatsxUnknownFilter *filter, double rows)
{
	double assumed = filter->assumed_rows;

	if (rows <= Max(assumed * SIZE_STEP, STATSX_FEW_ROWS) &&
		assumed <= Max(rows * SIZE_STEP, STATSX_FEW_ROWS))
		return STATSX_AS_ASSUMED;
	return 1 + (uint32) ceil(log(Max(rows / STATSX_FEW_ROWS, 1)) / log(SIZE_STEP));
}

static uint32
class_of_value(const StatsxUnknownFilter *filter, Datum value)
{
	uint32 hash = statsx_value_hash(filter->value_rows, value);
	double rows = statsx_value_rows(filter->value_rows, hash);

	if (rows < Max(MAJOR_ROWS, MAJOR_SHARE * filter->tuples) || rows == filter->value_rows->rest)
		return class_by_rows(filter, rows);
	return hash == filter->assumed_hash ? STATSX_AS_ASSUMED : hash | 1;
}

static double
rows_of_value(StatsxValueRows *rows, Datum value, bool isnull)
{
	return isnull ? 0 : statsx_value_rows(rows, statsx_value_hash(rows, value));
}

static double
rows_of_elements(StatsxValueRows *rows, Datum value)
{
	ArrayType *array = DatumGetArrayTypeP(value);
	ArrayIterator iterator;
	Datum element;
	bool isnull;
	double sum = 0;

	if (rows->most == rows->rest)
		return ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) * rows->rest;
	iterator = array_create_iterator(array, 0, NULL);
	while (array_iterate(iterator, &element, &isnull))
		sum += rows_of_value(rows, element, isnull);
	return sum;
}

static double
rows_of_equality(const StatsxUnknownFilter *filter, const StatsxValue *values)
{
	const StatsxValue *first = &values[linitial_int(filter->choices)];
	double rows = 0;
	ListCell *cell;

	if (filter->in_array && !first->isnull)
		return rows_of_elements(filter->value_rows, first->datum);
	foreach(cell, filter->choices)
		rows += rows_of_value(filter->value_rows, values[lfirst_int(cell)].datum,
							  values[lfirst_int(cell)].isnull);
	return rows;
}

static double
share_below(const StatsxUnknownFilter *filter, const StatsxValue *values, int bound, double if_none)
{
	if (bound < 0 || values[bound].isnull)
		return if_none;
	return statsx_share_below(filter->range_rows, values[bound].datum, values[bound].type);
}

static double
rows_of_range(const StatsxUnknownFilter *filter, const StatsxValue *values)
{
	double share = share_below(filter, values, filter->upper, 1) -
				   share_below(filter, values, filter->lower, 0);

	return Max(share, 0) * filter->tuples;
}

static double
rows_of_filter(const StatsxUnknownFilter *filter, const StatsxValue *values)
{
	return filter->range_rows ? rows_of_range(filter, values) : rows_of_equality(filter, values);
}

static uint32
class_of_filter(const StatsxUnknownFilter *filter, const StatsxValue *values)
{
	if (list_length(filter->choices) == 1 && !filter->in_array &&
		!values[linitial_int(filter->choices)].isnull)
		return class_of_value(filter, values[linitial_int(filter->choices)].datum);
	return class_by_rows(filter, rows_of_filter(filter, values));
}

uint32
statsx_size_class(const StatsxUnknowns *unknowns, const StatsxValue *values)
{
	uint32 size_class = STATSX_AS_ASSUMED;
	ListCell *cell;

	/* murmurhash32() leaves zero as it is. */
	foreach(cell, unknowns->filters)
		size_class = murmurhash32(size_class + class_of_filter(lfirst(cell), values));
	return size_class;
}

double
statsx_growth(const StatsxUnknowns *unknowns, const StatsxValue *values)
{
	double growth = 1;
	ListCell *cell;

	foreach(cell, unknowns->filters)
	{
		const StatsxUnknownFilter *filter = lfirst(cell);
		double rows =
			Max(rows_of_filter(filter, values), STATSX_FEW_ROWS); /* fewer are not told apart */

		growth *= Max(rows / Max(filter->assumed_rows, 1), 1);
	}
	return growth;
}
