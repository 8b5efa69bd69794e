/*
 * summary.h
 *    Everything that a pass learns of one column, in bounded memory.
 */
#ifndef STATSX_COLLECT_COMPUTE_SUMMARY_H
#define STATSX_COLLECT_COMPUTE_SUMMARY_H

#include "collect/compute/batch.h"
#include "collect/compute/hash_memo.h"
#include "collect/compute/spec.h"
#include "collect/compute/tally.h"
#include "sketch/reservoir.h"

/* A column's extremes, as copies. */
typedef struct StatsxRange
{
	bool known;
	bool too_wide; /* some value may lie beyond them */
	StatsxKept min;
	StatsxKept max;
} StatsxRange;

/* Takes in unpacked values, if the type has an order. */
extern void statsx_range_widen(StatsxRange *range, StatsxOps *ops, const Datum *values, int n,
							   MemoryContext context);

/* A detail with a copy of the range and no sketch. */
extern StatsxDetail *statsx_range_detail(const StatsxRange *range, const StatsxType *type);

typedef struct StatsxSummary
{
	AttrNumber attnum;
	StatsxOps *ops;
	StatsxTally tally;
	int64 present; /* values that are not NULL */
	int64 stored_bytes;
	int64 data_bytes;
	StatsxRange range;
	StatsxReservoir spread; /* values for a histogram too fine for the row sample; else empty */

	/* private */
	StatsxHashMemo *memo;
	Datum *deferred;
	int ndeferred;
	int max_deferred;
} StatsxSummary;

/* The values that the column's histograms need beyond the row sample, or 0. */
extern int statsx_spread_rows(const StatsxColumnSpec *spec);

extern StatsxSummary *statsx_summary_create(AttrNumber attnum, StatsxOps *ops,
											const StatsxColumnSpec *spec, Size memory,
											Size spread_memory, bool of_sample);

/* Takes the batch's current column, and gives each value's hash.  priorities are by row. */
extern void statsx_summary_add(StatsxSummary *summary, const StatsxBatch *batch,
							   const uint64 *priorities, uint64 *hashes);

/*
 * The same where no hashes are needed, if it returns true.  The values are counted with those of
 * later batches, so that the processor's cache holds one column's counter at a time.
 */
extern bool statsx_summary_defer(StatsxSummary *summary, const StatsxBatch *batch);
extern void statsx_summary_flush(StatsxSummary *summary);

extern void statsx_summary_write(const StatsxSummary *summary, StringInfo out);
extern void statsx_summary_absorb(StatsxSummary *summary, StatsxReader *in);

#endif
