/*
 * dependency.h
 *    Finds the clauses that others imply, as a postal code implies its city.
 */
#ifndef STATSX_ESTIMATE_FILTER_DEPENDENCY_H
#define STATSX_ESTIMATE_FILTER_DEPENDENCY_H

#include "estimate/filter/scan.h"

/*
 * Takes StatsxClause that were evaluated on the scan's samples, and the number
 * of rows that passed.  If one clause asks for values that no other sampled row
 * has, returns the list without the clauses that it presumably implies.
 */
extern List *statsx_without_implied(const StatsxTableScan *scan, const List *clauses, int passing);

#endif
