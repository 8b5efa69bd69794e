/*
 * visible_rows.h
 *    Estimates how many rows pass a filter that includes a policy.
 */
#ifndef STATSX_ESTIMATE_FILTER_VISIBLE_ROWS_H
#define STATSX_ESTIMATE_FILTER_VISIBLE_ROWS_H

#include "estimate/filter/scan.h"

/*
 * For some clauses of a bound scan that has a policy, which they must state.
 * Returns core's "expected" and leaves the method alone if nothing more is known.
 */
extern double statsx_visible_rows(StatsxTableScan *scan, const List *clauses, double expected,
								  StatsxEstimateMethod *method);

#endif
