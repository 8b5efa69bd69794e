/*
 * distinct.h
 *    Estimates how many groups the filtered rows of one table form.
 */
#ifndef STATSX_ESTIMATE_GROUP_DISTINCT_H
#define STATSX_ESTIMATE_GROUP_DISTINCT_H

#include "estimate/filter/scan.h"

/*
 * For expressions over the scan's columns; NULL counts as a value.  Negative if
 * nothing is known beyond core's estimate.  rel->rows must be final.
 */
extern double statsx_scan_distinct(StatsxTableScan *scan, const List *exprs,
								   StatsxEstimateMethod *method);

/* The values that remain if this share of the rows is kept, and all are equally frequent. */
extern double statsx_distinct_after_filter(double distinct, double rows, double share);

#endif
