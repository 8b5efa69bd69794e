/*
 * hidden_rows.h
 *    Places a visible row among the rows that a policy hides, which a scan must pass all the same.
 */
#ifndef STATSX_ESTIMATE_WALK_HIDDEN_ROWS_H
#define STATSX_ESTIMATE_WALK_HIDDEN_ROWS_H

#include "estimate/walk/order.h"

typedef struct StatsxHiddenRows
{
	double rows;	/* that the scan visits, besides those that the samples stand for */
	double visited; /* with those */
	double error;	/* of a position, as a share of that */

	/* private */
	const StatsxTableScan *scan;
	StatsxSortKey key;
	Var *column; /* NULL for the order of the heap */
	Oid precedes;
	List *range; /* the bounds on that column */
	Selectivity range_selectivity;
} StatsxHiddenRows;

/* For a scan in this order within these RestrictInfo.  NULL if it meets none, or not where. */
extern StatsxHiddenRows *statsx_hidden_rows(const StatsxTableScan *scan,
											const StatsxScanOrder *order, const List *bounds,
											const StatsxWalkSamples *samples);

/* As statsx_visible_position(), with the hidden rows that precede the match. */
extern StatsxWalkPosition statsx_match_position(const StatsxOrderedMatches *ordered, int match);

#endif
