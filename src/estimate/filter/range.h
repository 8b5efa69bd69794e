/*
 * range.h
 *    Finds a range of strings, byte strings or UUIDs in a column's histogram.
 */
#ifndef STATSX_ESTIMATE_FILTER_RANGE_H
#define STATSX_ESTIMATE_FILTER_RANGE_H

#include "estimate/filter/clause.h"

/* Is the column of such a type? */
extern bool statsx_is_string_like(const StatsxColumn *column);

/*
 * The share of the rows that pass some bound StatsxClause on such a column.
 * Negative unless they form a range that its histogram can place.
 */
extern Selectivity statsx_range_selectivity(const StatsxColumn *column, const List *clauses);

#endif
