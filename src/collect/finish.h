/*
 * finish.h
 *    Turns a finished pass into the parts of a version.
 */
#ifndef STATSX_COLLECT_FINISH_H
#define STATSX_COLLECT_FINISH_H

#include "collect/compute/slots.h"
#include "collect/scan/scan.h"

/* The row sample, in random order. */
typedef struct StatsxSampledRows
{
	int nrows;
	HeapTupleData *tuples;
	int *table_order; /* positions in tuples, by place in the table */
} StatsxSampledRows;

/*
 * Fills a version whose header has its time and row count.  With "unchanged",
 * a version of the same rows or nearly, it adds only declared histograms, and those
 * keep that version's counts.
 */
extern void statsx_finish(StatsxVersion *version, const StatsxRelationState *relstate,
						  const StatsxScanned *scanned, StatsxVersion *unchanged);

/* Sets the correlation between the order of the values and that of their rows. */
extern void statsx_column_correlate(StatsxColumn *column, const StatsxSampleColumn *sample,
									const StatsxSampledRows *rows);

#endif
