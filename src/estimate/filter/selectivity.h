/*
 * selectivity.h
 *    Estimates how many rows of one table pass its filter.
 */
#ifndef STATSX_ESTIMATE_FILTER_SELECTIVITY_H
#define STATSX_ESTIMATE_FILTER_SELECTIVITY_H

#include "estimate/filter/scan.h"

/* Improves on rel->rows, which must still be core's.  Negative if it cannot. */
extern double statsx_scan_rows(StatsxTableScan *scan);

/* The joint selectivity of some members of rel->baserestrictinfo. */
extern Selectivity statsx_scan_selectivity(StatsxTableScan *scan, const List *rinfos);

#endif
