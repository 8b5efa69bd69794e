/*
 * rare_filter.h
 *    Counts the rows of a filter that are too few for the statistics to tell.
 */
#ifndef STATSX_ESTIMATE_INDEX_RARE_FILTER_H
#define STATSX_ESTIMATE_INDEX_RARE_FILTER_H

#include "estimate/filter/scan.h"
#include "estimate/budget/budget.h"

/* Takes the best estimate so far from rel->rows.  Returns a negative number to leave it. */
extern double statsx_count_rare_rows(StatsxTableScan *scan, StatsxBudget *budget);

#endif
