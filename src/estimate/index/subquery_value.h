/*
 * subquery_value.h
 *    Finds out what a simple uncorrelated subquery will return.
 */
#ifndef STATSX_ESTIMATE_INDEX_SUBQUERY_VALUE_H
#define STATSX_ESTIMATE_INDEX_SUBQUERY_VALUE_H

#include "estimate/budget/budget.h"

/* The state of one query level's search for values. */
typedef struct StatsxSubqueryValues
{
	StatsxBudget *budget;
	List *found; /* private; starts as NIL */
} StatsxSubqueryValues;

/* The scalar or ARRAY subquery whose result the node is; else NULL. */
extern const SubPlan *statsx_subquery_of(const PlannerInfo *root, const Node *node);

/* Does the expression use the result of such a subquery? */
extern bool statsx_uses_subquery(PlannerInfo *root, Node *expr);

/* A copy of the expression with constants for those results; NULL unless all were found. */
extern Expr *statsx_put_in_subquery_values(StatsxSubqueryValues *values, PlannerInfo *root,
										   Expr *expr);

#endif
