/*
 * scan.h
 *    The ways to get a table's rows into a pass.
 */
#ifndef STATSX_COLLECT_SCAN_SCAN_H
#define STATSX_COLLECT_SCAN_SCAN_H

#include "collect/compute/pass.h"
#include "collect/scan/pages.h"
#include "collect/scan/relation_state.h"

/* How much to read; all zeros is everything. */
typedef struct StatsxQuota
{
	double rows;	   /* at least this many, */
	double row_share;  /* and at least this share of the table's, */
	double max_rows;   /* but no more than this, unless 0 */
	double page_share; /* or instead, every row of this share of the pages */
} StatsxQuota;

typedef struct StatsxScanned
{
	StatsxPass *pass;
	bool whole;		   /* the pass saw every row */
	double table_rows; /* otherwise an estimate */
} StatsxScanned;

/* The rows that a quota asks of a table of that many. */
extern double statsx_quota_rows(const StatsxQuota *quota, double table_rows);

extern StatsxScanned statsx_scan_heap(StatsxRelationState *relstate, const StatsxSpec *spec,
									  const StatsxQuota *quota);

/* For foreign tables, and for access methods other than heap. */
extern StatsxScanned statsx_scan_other(StatsxRelationState *relstate, const StatsxSpec *spec,
									   const StatsxQuota *quota);

/* Pages are dealt out to parallel processes in runs of this many. */
#define STATSX_RUN_PAGES 64

/* Feeds the pass the run of pages from first, in a table of that many pages. */
extern void statsx_scan_run(StatsxPass *pass, StatsxPage *page, BlockNumber first,
							BlockNumber pages);

/* Reads the whole table with parallel workers; NULL if it is not worth any. */
extern StatsxPass *statsx_scan_in_parallel(StatsxRelationState *relstate, const StatsxSpec *spec);

#endif
