/*
 * sample.h
 *    Dictionary-codes sampled values, and makes column statistics from them.
 */
#ifndef STATSX_DATUM_SAMPLE_H
#define STATSX_DATUM_SAMPLE_H

#include "access/htup.h"

#include "storage/block.h"
#include "utils/relcache.h"

#include "datum/ops.h"
#include "sketch/distinct.h"
#include "store/format/parts.h"

/* The head of a sample is enough for a parent of sixty equal partitions or more. */
#define STATSX_SAMPLE_HEAD_ROWS 512

/* The row sample, in random order. */
typedef struct StatsxSampledRows
{
	int nrows;
	HeapTupleData *tuples;
	int *table_order; /* positions in tuples, in TID order */
} StatsxSampledRows;

/* One column's values in the rows of a uniform sample.  They may be toasted. */
typedef struct StatsxValues
{
	int nrows;
	Datum *values;
	bool *isnull;
} StatsxValues;

extern StatsxValues statsx_values_allocate(int nrows);

/*
 * Codes at most STATSX_MAX_STORED_SAMPLE_ROWS values, which may be toasted, in
 * the order given.  The dictionary holds copies, sorted if the type allows.  If
 * it would outgrow a few megabytes, the result has only the first rows, or none.
 */
extern StatsxSampleColumn *statsx_sample_build(AttrNumber attnum, StatsxOps *ops,
											   const Datum *values, const bool *isnull, int nrows);

/* The reverse: each row's value, which it shares with the dictionary. */
extern StatsxValues statsx_sample_values(const StatsxSampleColumn *sample);

/*
 * Statistics for a table of table_rows rows from a uniform sample of it: null
 * count, width, distinct count, MCVs and histogram, at the given
 * statistics target.  They share the sample's values.
 */
extern StatsxColumn *statsx_column_from_sample(const StatsxSampleColumn *sample, StatsxOps *ops,
											   double table_rows, int target);

/* Sets the correlation between the order of the values and that of their rows. */
extern void statsx_column_correlate(StatsxColumn *column, const StatsxSampleColumn *sample,
									const StatsxSampledRows *rows);

/* The distinct values in the dictionary's order, each weighing scale per row that has it. */
extern StatsxPoint *statsx_sample_points(const StatsxSampleColumn *sample, double scale);

/* How often the sample has each of its values. */
extern StatsxOccurrences statsx_sample_occurrences(const StatsxSampleColumn *sample);

/* The NULLs among table_rows rows, given that many among the sampled ones. */
extern double statsx_sample_null_rows(double nulls, double sampled, double table_rows);

/*
 * Puts sampled columns into a version within the size that a row sample may
 * take, and at most statsx.stored_sample_rows of their rows.  A table that has
 * parents also gets the head that their merges read.
 */
extern void statsx_sample_put(StatsxVersion *version, const List *samples, bool has_parents);

/* Records the block of each row of the version's sample, if the table is a heap. */
extern void statsx_sample_put_blocks(StatsxVersion *version, Relation rel,
									 const BlockNumber *blocks);

#endif
