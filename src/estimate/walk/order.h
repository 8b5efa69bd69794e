/*
 * order.h
 *    Places sampled rows in the order in which a scan meets them.
 */
#ifndef STATSX_ESTIMATE_WALK_ORDER_H
#define STATSX_ESTIMATE_WALK_ORDER_H

#include "access/sysattr.h"

#include "datum/ops.h"
#include "estimate/filter/scan.h"

/* Further keys hardly ever have a tie left to break. */
#define STATSX_MAX_SORT_KEYS 3

/* In place of a column: the row's block in the heap. */
#define STATSX_HEAP_ORDER SelfItemPointerAttributeNumber

typedef struct StatsxSortKey
{
	AttrNumber attnum; /* sorted by its type's default operator class and its own collation */
	bool descending;
	bool nulls_first;
} StatsxSortKey;

/* Without keys, the order is unknown. */
typedef struct StatsxScanOrder
{
	int nkeys;
	StatsxSortKey keys[STATSX_MAX_SORT_KEYS];
} StatsxScanOrder;

/* One relation sample as a walk sees it.  Both sets cover the same prefix of its rows. */
typedef struct StatsxWalkSample
{
	StatsxRelSample rel_sample;
	StatsxRowSet *visited; /* the rows that the scan would read if it ran to its end */
	StatsxRowSet *matches; /* those of them that it would return */
} StatsxWalkSample;

typedef struct StatsxWalkSamples
{
	bool thinned; /* only a random part of the sampled matches is marked as such */
	int count;
	StatsxWalkSample items[STATSX_MAX_REL_SAMPLES];
	const struct StatsxHiddenRows *hidden; /* that the scan visits too; NULL if none is known */
} StatsxWalkSamples;

typedef struct StatsxSampledMatch
{
	int sample;
	int row;
} StatsxSampledMatch;

typedef struct StatsxOrderedMatches
{
	int count;
	StatsxSampledMatch *matches;

	/* private to this file and hidden_rows.c */
	const StatsxWalkSamples *samples;
	StatsxScanOrder order;
	const StatsxSampleColumn *columns[STATSX_MAX_REL_SAMPLES][STATSX_MAX_SORT_KEYS];
	StatsxOps *ops[STATSX_MAX_SORT_KEYS];
} StatsxOrderedMatches;

/* The visited rows that come before a match.  Those that tie with it do not count. */
typedef struct StatsxWalkPosition
{
	int sampled;
	double rows; /* that those stand for */
} StatsxWalkPosition;

/* The rows of the table that one of the sample stands for. */
static inline double
statsx_walk_sample_weight(const StatsxWalkSample *sample)
{
	return sample->rel_sample.rows / sample->visited->nrows;
}

/* Each sampled row's block.  NULL if that is unknown, or CLUSTER or the like has moved the rows. */
extern const StatsxSampleColumn *statsx_sampled_blocks(const StatsxRelSample *rel_sample);

/* How many of that many rows of the table the samples would hold. */
static inline int
statsx_as_sampled(const StatsxWalkSamples *samples, double rows)
{
	return (int) Min(rows / statsx_walk_sample_weight(&samples->items[0]), PG_INT32_MAX / 2);
}

/* Shortens both sets to at most that many rows, and to the same number. */
extern void statsx_walk_sample_truncate(StatsxWalkSample *sample, int nrows);

/*
 * Sorts the matches.  The keys' columns must be loaded, and the samples are cut
 * to the rows that those have.  NULL if the samples cannot tell the order.
 */
extern StatsxOrderedMatches *statsx_order_matches(const StatsxScanOrder *order,
												  StatsxWalkSamples *samples);

extern StatsxWalkPosition statsx_visible_position(const StatsxOrderedMatches *ordered, int match);

/* How often the next row by that loaded column is on another page, from 0 to 1; 0 if unknown. */
extern double statsx_page_changes(const StatsxWalkSample *sample, AttrNumber attnum);

/* Sets *low and *high around the code that a value has in a dictionary; equal if it has none. */
extern void statsx_find_code(const StatsxSampleColumn *column, StatsxOps *ops, Datum value,
							 int *low, int *high);

#endif
