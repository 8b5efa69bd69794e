/*
 * dependency.h
 *    Finds the clauses that others imply, as a postal code implies its city.
 */
#ifndef STATSX_ESTIMATE_FILTER_DEPENDENCY_H
#define STATSX_ESTIMATE_FILTER_DEPENDENCY_H

#include "estimate/filter/scan.h"

/*
 * Takes StatsxClause that were evaluated on the scan's samples, and the few rows
 * that passed.  If one names values that no other sampled row has, leaves out
 * those that it presumably implies.
 */
extern List *statsx_without_implied(const StatsxTableScan *scan, const List *clauses, int passing);

#endif
