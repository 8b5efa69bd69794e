/*
 * sample.c
 *    Dictionary-codes sampled values, and fits them into a version.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "catalog/pg_type.h"
#include "port/pg_bitutils.h"
#include "utils/datum.h"
#include "utils/rel.h"

#include "common/settings.h"
#include "compat.h"
#include "datum/distribution.h"
#include "datum/sample.h"

/* The heap order of the sample is kept to one part in this many. */
#define BLOCK_SLICES 4096

#define MAX_DICTIONARY_BYTES (4 * 1024 * 1024)
#define MAX_SAMPLE_BYTES (2 * 1024 * 1024)

#define NULL_CODE PG_UINT16_MAX

/* Finds a value's code by open addressing; it has twice as many slots as there are rows. */
typedef struct Dictionary
{
	StatsxOps *ops;
	uint16 *slots; /* a code plus one, or 0 */
	uint32 mask;
	uint64 *hashes; /* by code */
	Datum *values;
	int nvalues;
	Size bytes;
} Dictionary;

StatsxValues
statsx_values_allocate(int nrows)
{
	return (StatsxValues){nrows, palloc(nrows * sizeof(Datum)), palloc(nrows * sizeof(bool))};
}

static uint16
encode(Dictionary *dictionary, Datum stored)
{
	StatsxOps *ops = dictionary->ops;
	Datum value = statsx_unpack(&ops->type, stored);
	uint64 hash = ops->hash(ops, value);
	uint32 at = hash & dictionary->mask;

	for (; dictionary->slots[at] != 0; at = (at + 1) & dictionary->mask)
	{
		int code = dictionary->slots[at] - 1;

		if (dictionary->hashes[code] != hash ||
			!statsx_ops_confirm(ops, value, dictionary->values[code]))
			continue;
		if (value != stored)
			pfree(DatumGetPointer(value));
		return code;
	}
	dictionary->hashes[dictionary->nvalues] = hash;
	dictionary->values[dictionary->nvalues] =
		value != stored ? value : datumCopy(value, ops->type.byval, ops->type.len);
	dictionary->bytes += datumGetSize(value, ops->type.byval, ops->type.len);
	dictionary->slots[at] = ++dictionary->nvalues;
	return dictionary->nvalues - 1;
}

/* Puts the values in order, if they have one, and gives NULL its final code. */
static void
order_codes(StatsxSampleColumn *sample, StatsxOps *ops)
{
	StatsxPoint *points = palloc(sample->nvalues * sizeof(StatsxPoint));
	uint16 *new_code = palloc(sample->nvalues * sizeof(uint16));

	for (int code = 0; code < sample->nvalues; code++)
		points[code] = (StatsxPoint){sample->values[code], code};
	sample->sorted = OidIsValid(ops->lt_op);
	if (sample->sorted)
		statsx_sort_points(ops, points, sample->nvalues);
	for (int code = 0; code < sample->nvalues; code++)
	{
		sample->values[code] = points[code].value;
		new_code[(int) points[code].weight] = code;
	}
	for (int i = 0; i < sample->nrows; i++)
		sample->codes[i] =
			sample->codes[i] == NULL_CODE ? sample->nvalues : new_code[sample->codes[i]];
	pfree(points);
	pfree(new_code);
}

StatsxSampleColumn *
statsx_sample_build(AttrNumber attnum, StatsxOps *ops, const Datum *values, const bool *isnull,
					int nrows)
{
	StatsxSampleColumn *sample = palloc0(sizeof(StatsxSampleColumn));
	Dictionary dictionary = {.ops = ops, .mask = pg_nextpower2_32(2 * nrows + 2) - 1};
	int row = 0;

	Assert(nrows <= STATSX_MAX_STORED_SAMPLE_ROWS);
	dictionary.slots = palloc0((dictionary.mask + 1) * sizeof(uint16));
	dictionary.hashes = palloc(nrows * sizeof(uint64));
	dictionary.values = palloc(nrows * sizeof(Datum));
	sample->codes = palloc(nrows * sizeof(uint16));
	for (; row < nrows && dictionary.bytes < MAX_DICTIONARY_BYTES; row++)
	{
		CHECK_FOR_INTERRUPTS();
		if (!isnull[row] && ops->type.len == -1 &&
			statsx_value_size(&ops->type, values[row]) > MAX_DICTIONARY_BYTES)
			break;
		sample->codes[row] = isnull[row] ? NULL_CODE : encode(&dictionary, values[row]);
	}
	sample->attnum = attnum;
	sample->type = ops->type;
	sample->nrows = row;
	sample->nvalues = dictionary.nvalues;
	sample->values = repalloc(dictionary.values, Max(dictionary.nvalues, 1) * sizeof(Datum));
	pfree(dictionary.slots);
	pfree(dictionary.hashes);
	order_codes(sample, ops);
	return sample;
}

StatsxValues
statsx_sample_values(const StatsxSampleColumn *sample)
{
	StatsxValues decoded = statsx_values_allocate(sample->nrows);

	for (int row = 0; row < sample->nrows; row++)
	{
		decoded.isnull[row] = sample->codes[row] == sample->nvalues;
		decoded.values[row] = decoded.isnull[row] ? 0 : sample->values[sample->codes[row]];
	}
	return decoded;
}

/* The first nrows rows, with a dictionary of just their values, which it shares. */
static StatsxSampleColumn *
sample_prefix(const StatsxSampleColumn *sample, int nrows)
{
	StatsxSampleColumn *prefix = palloc(sizeof(StatsxSampleColumn));
	uint16 *new_code = palloc0((sample->nvalues + 1) * sizeof(uint16));

	*prefix = *sample;
	prefix->nrows = Min(nrows, sample->nrows);
	prefix->codes = palloc(prefix->nrows * sizeof(uint16));
	prefix->values = palloc(Min(prefix->nrows, sample->nvalues) * sizeof(Datum));
	prefix->nvalues = 0;
	for (int i = 0; i < prefix->nrows; i++)
		new_code[sample->codes[i]] = 1;
	for (int code = 0; code < sample->nvalues; code++)
		if (new_code[code] != 0)
		{
			prefix->values[prefix->nvalues] = sample->values[code];
			new_code[code] = prefix->nvalues++;
		}
	new_code[sample->nvalues] = prefix->nvalues;
	for (int i = 0; i < prefix->nrows; i++)
		prefix->codes[i] = new_code[sample->codes[i]];
	pfree(new_code);
	return prefix;
}

StatsxPoint *
statsx_sample_points(const StatsxSampleColumn *sample, double scale)
{
	StatsxPoint *points = palloc0((sample->nvalues + 1) * sizeof(StatsxPoint));

	for (int i = 0; i < sample->nrows; i++)
		points[sample->codes[i]].weight++;
	for (int code = 0; code < sample->nvalues; code++)
		points[code] = (StatsxPoint){sample->values[code], points[code].weight * scale};
	return points;
}

StatsxOccurrences
statsx_sample_occurrences(const StatsxSampleColumn *sample)
{
	StatsxPoint *points = statsx_sample_points(sample, 1);
	StatsxOccurrences met = {0};

	for (int code = 0; code < sample->nvalues; code++)
		statsx_occurrences_add(&met, points[code].weight);
	pfree(points);
	return met;
}

/* A sample never claims that every row is NULL; it leaves the others half a sampled row. */
double
statsx_sample_null_rows(double nulls, double sampled, double table_rows)
{
	if (sampled >= table_rows || sampled == 0)
		return Min(nulls, table_rows);
	return Min(nulls, sampled - 0.5) / sampled * table_rows;
}

StatsxColumn *
statsx_column_from_sample(const StatsxSampleColumn *sample, StatsxOps *ops, double table_rows,
						  int target)
{
	StatsxColumn *column = palloc0(sizeof(StatsxColumn));
	StatsxShape shape = statsx_shape_for_target(target);
	double scale = sample->nrows > 0 ? Max(table_rows / sample->nrows, 1) : 1;
	StatsxValueCounts value_counts = {
		.candidates = statsx_sample_points(sample, scale),
		.ncandidates = sample->nvalues,
		.noise = scale > 1 ? scale : 0,
		.spread = statsx_sample_points(sample, 1),
		.nspread = sample->nvalues,
	};
	const StatsxOccurrences met = statsx_sample_occurrences(sample);
	double present = met.rows;
	double bytes = 0;

	for (int code = 0; code < sample->nvalues; code++)
	{
		const StatsxPoint *point = &value_counts.spread[code];

		bytes +=
			point->weight * (double) datumGetSize(point->value, ops->type.byval, ops->type.len);
	}
	column->attnum = sample->attnum;
	column->type = sample->type;
	column->method = STATSX_SAMPLE;
	column->rows = Max(table_rows, sample->nrows);
	column->nulls = statsx_sample_null_rows(sample->nrows - present, sample->nrows, column->rows);
	column->data_size = bytes * scale;
	column->width = present > 0 ? (int32) (bytes / present) : Max(ops->type.len, 0);
	column->ndv = statsx_occurrences_distinct(&met, present * scale);
	value_counts.exhaustive = scale == 1 || met.singles == 0;
	statsx_column_distribute(column, ops, &shape, &value_counts);
	return column;
}

/* Pearson's, between two permutations; equal values keep the order of their rows, as in ANALYZE. */
void
statsx_column_correlate(StatsxColumn *column, const StatsxSampleColumn *sample,
						const StatsxSampledRows *rows)
{
	int *next_rank = palloc0((sample->nvalues + 2) * sizeof(int));
	double products = 0;
	double n = 0;

	for (int row = 0; row < sample->nrows; row++)
		next_rank[sample->codes[row] + 1]++;
	for (int code = 1; code <= sample->nvalues; code++)
		next_rank[code] += next_rank[code - 1];
	for (int i = 0; i < rows->nrows; i++)
	{
		int row = rows->table_order[i];

		if (row < sample->nrows && sample->codes[row] < sample->nvalues)
			products += n++ * next_rank[sample->codes[row]]++;
	}
	pfree(next_rank);
	column->has_correlation = sample->sorted && n > 1;
	if (column->has_correlation)
	{
		double sum = n * (n - 1) / 2;
		double squares = n * (n - 1) * (2 * n - 1) / 6;

		column->correlation =
			Max(Min((n * products - sum * sum) / (n * squares - sum * sum), 1), -1);
	}
}

/* Measures the longest prefix of at most max_rows that is stored within max_bytes. */
static int
fit_rows(const StatsxSampleColumn *sample, int max_rows, Size max_bytes, Size *bytes)
{
	bool *seen = palloc0(sample->nvalues + 1);
	int nrows = Min(max_rows, sample->nrows);
	Size value_bytes = 0;
	int nvalues = 0;
	int row = 0;

	*bytes = 0;
	seen[sample->nvalues] = true;
	for (; row < nrows; row++)
	{
		int code = sample->codes[row];
		Size with_row;

		if (!seen[code])
		{
			seen[code] = true;
			nvalues++;
			value_bytes += datumGetSize(sample->values[code], sample->type.byval, sample->type.len);
		}
		with_row = value_bytes + (Size) (row + 1) * statsx_sample_code_size(nvalues);
		if (with_row > max_bytes)
			break;
		*bytes = with_row;
	}
	pfree(seen);
	return row;
}

static int
ascending_size(const void *a, const void *b)
{
	return (*(const Size *) a > *(const Size *) b) - (*(const Size *) a < *(const Size *) b);
}

/* The bytes that each column may take: what the narrow ones leave is shared among the wide. */
static Size
fair_share(const List *samples, int max_rows)
{
	int ncolumns = list_length(samples);
	Size *sizes = palloc(ncolumns * sizeof(Size));
	Size left = MAX_SAMPLE_BYTES;

	for (int i = 0; i < ncolumns; i++)
		fit_rows(list_nth(samples, i), max_rows, SIZE_MAX, &sizes[i]);
	qsort(sizes, ncolumns, sizeof(Size), ascending_size);
	for (int i = 0; i < ncolumns; i++)
	{
		if (sizes[i] > left / (ncolumns - i))
			return left / (ncolumns - i);
		left -= sizes[i];
	}
	return MAX_SAMPLE_BYTES;
}

void
statsx_sample_put(StatsxVersion *version, const List *samples, bool has_parents)
{
	int max_rows = statsx_settings.stored_sample_rows;
	Size share = fair_share(samples, max_rows);
	ListCell *cell;

	foreach(cell, samples)
	{
		StatsxSampleColumn *sample = lfirst(cell);
		Size bytes;
		int nrows = fit_rows(sample, max_rows, share, &bytes);

		if (nrows == 0)
			continue;
		if (nrows < sample->nrows)
			sample = sample_prefix(sample, nrows);
		statsx_version_put_column(version, &statsx_sample_part, sample->attnum, sample);
		if (has_parents && nrows > 2 * STATSX_SAMPLE_HEAD_ROWS)
			statsx_version_put_column(version, &statsx_sample_head_part, sample->attnum,
									  sample_prefix(sample, STATSX_SAMPLE_HEAD_ROWS));
		version->header.sample_rows = Max(version->header.sample_rows, nrows);
	}
}

/* Cuts the blocks up to the last sampled one into equal slices, of which those with rows get a code. */
void
statsx_sample_put_blocks(StatsxVersion *version, Relation rel, const BlockNumber *blocks)
{
	int nrows = version->header.sample_rows;
	uint16 codes[BLOCK_SLICES] = {0};
	BlockNumber width = 1;
	StatsxSampleBlocks *part;
	StatsxSampleColumn *column;

	if (nrows == 0 || rel->rd_tableam != GetHeapamTableAmRoutine() ||
		OidIsValid(version->header.baseline.side_table))
		return;
	for (int row = 0; row < nrows; row++)
		width = Max(width, blocks[row] / BLOCK_SLICES + 1);
	for (int row = 0; row < nrows; row++)
		codes[blocks[row] / width] = 1;

	column = MemoryContextAlloc(version->context, sizeof(StatsxSampleColumn));
	*column = (StatsxSampleColumn){
		.type = statsx_type(OIDOID, InvalidOid),
		.sorted = true,
		.values = MemoryContextAlloc(version->context, Min(nrows, BLOCK_SLICES) * sizeof(Datum)),
		.nrows = nrows,
		.codes = MemoryContextAlloc(version->context, nrows * sizeof(uint16))};
	for (int slice = 0; slice < BLOCK_SLICES; slice++)
		if (codes[slice] != 0)
		{
			codes[slice] = column->nvalues;
			column->values[column->nvalues++] = ObjectIdGetDatum(slice * width);
		}
	for (int row = 0; row < nrows; row++)
		column->codes[row] = codes[blocks[row] / width];

	part = MemoryContextAlloc(version->context, sizeof(StatsxSampleBlocks));
	*part = (StatsxSampleBlocks){statsx_relation_filenode(rel), column};
	statsx_version_put(version, &statsx_sample_blocks_part, 0, NULL, part);
}
