/*
 * batch.h
 *    Takes a batch of heap tuples apart, one column after the other.
 */
#ifndef STATSX_COLLECT_COMPUTE_BATCH_H
#define STATSX_COLLECT_COMPUTE_BATCH_H

#include "access/htup_details.h"

#define STATSX_BATCH_ROWS MaxHeapTuplesPerPage

typedef struct StatsxBatch
{
	TupleDesc desc;
	int nrows;

	/* The current column's values that are not NULL, and the row that each is in. */
	int attnum;
	int nvalues;
	Datum values[STATSX_BATCH_ROWS];
	const uint16 *rows;
	int64 stored_bytes; /* that they take in the heap, as for pg_statistic.stawidth */
	int64 data_bytes;	/* without headers; not valid if toasted */
	bool toasted;		/* some are compressed or out of line */

	/* private */
	bool has_nulls;
	int fewest_columns;
	HeapTupleHeader tuples[STATSX_BATCH_ROWS];
	char *cursors[STATSX_BATCH_ROWS];
	bool in_step; /* the cursors all lag by offset */
	uintptr_t offset;
	uint16 every_row[STATSX_BATCH_ROWS];
	uint16 present_rows[STATSX_BATCH_ROWS];
} StatsxBatch;

extern StatsxBatch *statsx_batch_create(TupleDesc desc);

/* Starts on at most STATSX_BATCH_ROWS tuples, before their first column. */
extern void statsx_batch_load(StatsxBatch *batch, const HeapTupleData *tuples, int nrows);
extern void statsx_batch_next_column(StatsxBatch *batch);

#endif
