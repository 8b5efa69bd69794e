/*
 * subquery_filter.h
 *    Estimates the filters whose values come from subqueries as if those were constants.
 */
#ifndef STATSX_ESTIMATE_INDEX_SUBQUERY_FILTER_H
#define STATSX_ESTIMATE_INDEX_SUBQUERY_FILTER_H

#include "estimate/budget/budget.h"

/*
 * Corrects the selectivities of such clauses, and the rows of their tables, but not
 * those of parents.  Returns NULL if there were none.  Else, by range table index,
 * NIL or the relation's baserestrictinfo as bare clauses with the values put in.
 */
extern List **statsx_estimate_subquery_filters(StatsxBudget *budget);

#endif
