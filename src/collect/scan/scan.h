/*
 * scan.h
 *    The ways to get a table's rows into a pass.
 */
#ifndef STATSX_COLLECT_SCAN_SCAN_H
#define STATSX_COLLECT_SCAN_SCAN_H

#include "collect/compute/pass.h"
#include "collect/scan/pages.h"
#include "collect/scan/relation_state.h"

typedef struct StatsxScanned
{
	StatsxPass *pass;
	bool whole;		   /* the pass saw every row */
	double table_rows; /* otherwise an estimate */

	/* The pass's row sample, in random order. */
	int nsampled;
	HeapTupleData *sampled;
} StatsxScanned;

/* Reads as much of the table as its quota says, into a pass that follows its spec. */
extern StatsxScanned statsx_scan_relation(StatsxRelationState *relstate);

/* By a query, which a compressed table can answer without unpacking a row. */
extern int64 statsx_count_rows(Relation rel);

/* The rest is private to this folder. */

extern StatsxScanned statsx_scan_heap(StatsxRelationState *relstate);

/* For foreign tables, access methods other than heap, and tables with a side table. */
extern StatsxScanned statsx_scan_other(StatsxRelationState *relstate);

/* Pages are dealt out to parallel processes in runs of this many. */
#define STATSX_RUN_PAGES 64

/* Tells the pass of a full scan how many rows it can count on. */
extern void statsx_scan_prepare(StatsxPass *pass, StatsxPage *page, BlockNumber pages);

/* Feeds the pass the run of pages from first, in a table of that many pages. */
extern void statsx_scan_run(StatsxPass *pass, StatsxPage *page, BlockNumber first,
							BlockNumber pages);

/* Reads the whole table with parallel workers; NULL if it is not worth any. */
extern StatsxPass *statsx_scan_in_parallel(StatsxRelationState *relstate);

#endif
