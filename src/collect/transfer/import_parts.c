/*
 * import_parts.c
 *    Reads the parts that hold values, from JSON that anyone may have written.
 *
 * Values go through input functions, and whatever an estimator relies on is
 * verified: ranges, lengths, order and distinctness.  Only where this database
 * may order the values differently are they sorted again.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "access/xact.h"
#include "utils/memutils.h"

#include "collect/transfer/import_parts.h"
#include "common/settings.h"
#include "common/subxact.h"
#include "datum/sample.h"
#include "sketch/hll.h"

/* The time that core takes to estimate a join grows with the square of this. */
#define MAX_JOIN_MCV_SIZE 10000

/* Counts that were scaled up from samples, or merged, need not add up exactly. */
static double
at_most(double rows)
{
	return rows * 1.01 + 1;
}

static StatsxMethod
read_method(JsonbContainer *object)
{
	static const StatsxMethod methods[] = {STATSX_FULL,	 STATSX_SAMPLE, STATSX_HISTOGRAM,
										   STATSX_GROUP, STATSX_MERGE,	STATSX_IMPORT};
	const char *name = statsx_doc_text(object, "method");

	for (size_t i = 0; i < lengthof(methods); i++)
		if (pg_strcasecmp(name, statsx_method_name(methods[i])) == 0)
			return methods[i];
	statsx_doc_refuse("method", "is not a method of collection");
}

static StatsxPackedSketch
read_sketch(JsonbContainer *object)
{
	StatsxPackedSketch sketch = {0};
	StatsxHll *scratch;

	if (!statsx_doc_has(object, "sketch"))
		return sketch;
	scratch = palloc0(sizeof(StatsxHll));
	sketch.bytes = statsx_doc_bytes(object, "sketch", &sketch.size);
	if (!statsx_hll_merge_packed(scratch, sketch.bytes, sketch.size))
		statsx_doc_refuse("sketch", "is not a distinct-value sketch");
	pfree(scratch);
	return sketch;
}

/* The counts of MCVs that share so many rows. */
static double *
read_counts(JsonbContainer *object, double rows, int *count)
{
	double *counts = statsx_doc_numbers(object, "mcv_counts", 0, STATSX_MAX_IMPORTED_ROWS, count);
	double sum = 0;

	for (int i = 0; i < *count; i++)
	{
		if (i > 0 && counts[i] > counts[i - 1])
			statsx_doc_refuse("mcv_counts", "is not sorted from the greatest down");
		sum += counts[i];
	}
	if (sum > at_most(rows))
		statsx_doc_refuse("mcv_counts", "adds up to more rows than there are");
	return counts;
}

static Datum *
read_mcvs(JsonbContainer *object, const StatsxField *field, int expected, bool **isnull)
{
	int count;
	Datum *values = statsx_doc_values(object, "mcv", &field->type, field->typmod, isnull, &count);

	if (count != expected)
		statsx_doc_refuse("mcv", "differs in length from \"mcv_counts\"");
	return values;
}

static void
require_distinct(const StatsxField *field, const Datum *values, int count)
{
	StatsxOps *ops = statsx_ops_create(&field->type);
	Datum *sorted;

	if (ops->compare == NULL || field->reordered)
		return;
	sorted = memcpy(palloc(count * sizeof(Datum)), values, count * sizeof(Datum));
	statsx_sort_values(ops, sorted, count);
	for (int i = 1; i < count; i++)
		if (ops->compare(ops, sorted[i - 1], sorted[i]) == 0)
			statsx_doc_refuse("mcv", "holds a value twice");
}

/* Evenly spaced values in one order are still a fair sample in another. */
static Datum *
read_bounds(JsonbContainer *object, const char *key, const StatsxField *field, int *count)
{
	StatsxOps *ops = statsx_ops_create(&field->type);
	Datum *values = statsx_doc_values(object, key, &field->type, field->typmod, NULL, count);

	if (field->reordered && !statsx_is_ascending(ops, values, *count))
		statsx_sort_values(ops, values, *count);
	statsx_require_ascending(ops, key, values, *count);
	return values;
}

typedef struct Slots
{
	JsonbContainer *object;
	StatsxColumn *column;
} Slots;

static void
import_slots(void *arg)
{
	statsx_import_slots(((Slots *) arg)->object, ((Slots *) arg)->column);
}

/* Slots whose order does not hold here are left out. */
static void
read_slots(JsonbContainer *object, const StatsxField *field, StatsxColumn *column)
{
	if (!field->reordered)
		statsx_import_slots(object, column);
	else if (statsx_subxact_try(import_slots, &(Slots){object, column}) != NULL)
		column->nslots = 0;
}

void *
statsx_read_counts(JsonbContainer *object, const StatsxField *field)
{
	StatsxColumn *column = palloc0(sizeof(StatsxColumn));

	column->attnum = field->attnum;
	column->type = field->type;
	column->method = read_method(object);
	column->collected_at = GetCurrentStatementStartTimestamp();
	column->rows = statsx_doc_number(object, "row_count", 0, STATSX_MAX_IMPORTED_ROWS);
	column->nulls = statsx_doc_number(object, "null_count", 0, column->rows);
	column->data_size = statsx_doc_number(object, "data_size", 0, 1000 * STATSX_MAX_IMPORTED_ROWS);
	column->ndv = statsx_doc_number(object, "ndv", 0, at_most(column->rows));
	column->stadistinct =
		fmin(statsx_doc_number(object, "n_distinct", -1, DBL_MAX), STATSX_MAX_IMPORTED_ROWS);
	column->width = (int32) statsx_doc_integer(object, "avg_width", 0, MaxAllocSize);
	column->has_correlation = statsx_doc_has(object, "correlation");
	if (column->has_correlation)
		column->correlation = statsx_doc_number(object, "correlation", -1, 1);
	return column;
}

void *
statsx_read_statistics(JsonbContainer *object, const StatsxField *field)
{
	StatsxColumn *column = statsx_read_counts(object, field);

	column->counts = read_counts(object, column->rows - column->nulls, &column->nmcv);
	column->mcv = read_mcvs(object, field, column->nmcv, NULL);
	require_distinct(field, column->mcv, column->nmcv);
	column->bounds = read_bounds(object, "bounds", field, &column->nbounds);
	column->njoin_mcv =
		(int) statsx_doc_integer(object, "join_mcv_size", 0, Min(column->nmcv, MAX_JOIN_MCV_SIZE));
	column->join_bounds = read_bounds(object, "join_bounds", field, &column->njoin_bounds);
	read_slots(object, field, column);
	return column;
}

void *
statsx_read_detail(JsonbContainer *object, const StatsxField *field)
{
	StatsxDetail *detail = palloc0(sizeof(StatsxDetail));
	int count;
	StatsxOps *ops = statsx_ops_create(&field->type);
	const Datum *range =
		statsx_doc_values(object, "range", &field->type, field->typmod, NULL, &count);

	if (field->reordered && !statsx_is_ascending(ops, range, count))
		count = 0;
	statsx_require_ascending(ops, "range", range, count);
	if (count != 0 && count != 2)
		statsx_doc_refuse("range", "must hold a minimum and a maximum, or nothing");
	detail->type = field->type;
	detail->has_range = count == 2;
	if (detail->has_range)
	{
		detail->min = range[0];
		detail->max = range[1];
	}
	detail->sketch = read_sketch(object);
	return detail;
}

static StatsxSampleColumn *
sort_sample(const StatsxSampleColumn *sample, StatsxOps *ops)
{
	const StatsxValues rows = statsx_sample_values(sample);

	return statsx_sample_build(sample->attnum, ops, rows.values, rows.isnull, rows.nrows);
}

void *
statsx_read_sample(JsonbContainer *object, const StatsxField *field)
{
	StatsxSampleColumn *sample = palloc0(sizeof(StatsxSampleColumn));
	StatsxOps *ops = statsx_ops_create(&field->type);
	int size;
	const uint8 *bytes = statsx_doc_bytes(object, "codes", &size);

	sample->attnum = field->attnum;
	sample->type = field->type;
	sample->sorted = statsx_doc_bool(object, "sorted");
	sample->values =
		statsx_doc_values(object, "values", &field->type, field->typmod, NULL, &sample->nvalues);
	if (sample->sorted && (!field->reordered || ops->compare == NULL))
		statsx_require_ascending(ops, "values", sample->values, sample->nvalues);
	sample->nrows = size / 2;
	if (size % 2 != 0 || sample->nrows < Max(sample->nvalues, 1) ||
		sample->nrows > STATSX_MAX_STORED_SAMPLE_ROWS)
		statsx_doc_refuse("codes", "has an impossible length");

	sample->codes = palloc(size);
	for (int row = 0; row < sample->nrows; row++, bytes += 2)
	{
		sample->codes[row] = bytes[0] | bytes[1] << 8;
		if (sample->codes[row] > sample->nvalues)
			statsx_doc_refuse("codes", "is out of range: it points past the end of \"values\"");
	}
	if (sample->sorted && field->reordered &&
		!statsx_is_ascending(ops, sample->values, sample->nvalues))
		return sort_sample(sample, ops);
	return sample;
}

/* statsx 1.0 could merge a group without scaling it down to the rows that were left. */
static void
fit_to_rows(StatsxGroup *group)
{
	double sum = 0;

	for (int i = 0; i < group->nmcv; i++)
		sum += group->counts[i];
	for (int i = 0; sum > at_most(group->rows) && i < group->nmcv; i++)
		group->counts[i] *= group->rows / sum;
	group->ndv = Min(group->ndv, group->rows);
}

/* The columns may have another order in this table. */
static void
read_group_columns(const List *objects, const StatsxField *const *fields, StatsxGroup *group)
{
	group->ncolumns = list_length(objects);
	for (int i = 0; i < group->ncolumns; i++)
	{
		int position = 0;

		for (int other = 0; other < group->ncolumns; other++)
		{
			if (other != i && fields[other]->attnum == fields[i]->attnum)
				statsx_doc_refuse("columns", "names a column twice");
			position += fields[other]->attnum < fields[i]->attnum;
		}
		group->attnums[position] = fields[i]->attnum;
		group->types[position] = fields[i]->type;
		group->mcv[position] =
			read_mcvs(list_nth(objects, i), fields[i], group->nmcv, &group->isnull[position]);
	}
}

StatsxGroup *
statsx_read_group(JsonbContainer *object, const List *columns, const StatsxField *const *fields)
{
	StatsxGroup *group = palloc0(sizeof(StatsxGroup));

	group->declared = statsx_doc_bool(object, "declared");
	group->method = read_method(object);
	group->collected_at = GetCurrentStatementStartTimestamp();
	group->rows = statsx_doc_number(object, "row_count", 0, STATSX_MAX_IMPORTED_ROWS);
	group->ndv = statsx_doc_number(object, "ndv", 0, STATSX_MAX_IMPORTED_ROWS);
	group->counts = read_counts(object, STATSX_MAX_IMPORTED_ROWS, &group->nmcv);
	group->sketch = read_sketch(object);
	fit_to_rows(group);
	read_group_columns(columns, fields, group);
	return group;
}
