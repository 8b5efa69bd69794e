/*
 * subsample.h
 *    A uniform sample of rows, taken from the pages that a block sample has read.
 */
#ifndef STATSX_ESTIMATE_DYNAMIC_SUBSAMPLE_H
#define STATSX_ESTIMATE_DYNAMIC_SUBSAMPLE_H

#include "datum/ops.h"
#include "estimate/dynamic/block_ranges.h"
#include "store/format/parts.h"

/* Enough to see a value that 0.1% of the rows have, and to be sorted in under a millisecond. */
#define STATSX_SUBSAMPLE_ROWS 3000

/* The old, or the new, rows on the pages read so far.  Start with zeros. */
typedef struct StatsxCandidates
{
	List *pages;
	int seen;		 /* rows on those pages */
	double rows;	 /* that they stand for */
	bool has_newest; /* the table's last page is among them */
	bool partial;	 /* there are more such rows, on pages that went unread */
} StatsxCandidates;

typedef struct StatsxSampledRow
{
	HeapTuple tuple;
	uint16 page;  /* ascends; equal for rows of one page */
	uint16 place; /* its row number in the sample's columns, which are shuffled */
	bool follows; /* it is the neighbour in the table of the row before it */
} StatsxSampledRow;

typedef struct StatsxSubsample
{
	StatsxVersion *version; /* holds the columns coded so far; the header has the counts */
	StatsxSampledRow *rows; /* in the table's order */
	double fraction;		/* distinct rows sampled, over rows stood for */
	List *columns;			/* private */
} StatsxSubsample;

/* A coded column.  Toasted values are never fetched, and are coded as NULL. */
typedef struct StatsxCodedColumn
{
	StatsxSampleColumn *sample;
	int ntoasted;
} StatsxCodedColumn;

/* Adds a page's rows, and copies those it may need.  ndraws pages were drawn along with it. */
extern void statsx_candidates_add(StatsxCandidates *candidates, const StatsxDraw *draw, int ndraws,
								  HeapTuple *rows, int nrows);

/*
 * The sample, in the row type of relid and standing for that many rows; NULL if
 * it is empty.  It has max_rows at most, unless it can be complete.
 */
extern StatsxSubsample *statsx_subsample(const StatsxCandidates *candidates, Oid relid, double rows,
										 int max_rows);

/* Codes a column at its first use, and adds it to the version unless it has toasted values. */
extern const StatsxCodedColumn *statsx_subsample_column(StatsxSubsample *sample, AttrNumber attnum,
														StatsxOps *ops);

/* The same rows with no column coded, in the current memory context.  NULL for NULL. */
extern StatsxSubsample *statsx_subsample_uncoded(const StatsxSubsample *sample);

/* The one column that has been coded in such a copy; zeros if none has, or for NULL. */
extern StatsxCodedColumn statsx_subsample_only_column(const StatsxSubsample *sample);

/* Takes over a column that was coded in a copy, and must last as long as the sample does. */
extern void statsx_subsample_add_column(StatsxSubsample *sample, StatsxCodedColumn *column);

/* A column's average stored width, from a few rows; 0 if they are all NULL. */
extern int32 statsx_subsample_width(const StatsxSubsample *sample, AttrNumber attnum);

#endif
