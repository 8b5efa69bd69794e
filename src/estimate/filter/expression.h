/*
 * expression.h
 *    Runs a query's own expressions on sampled rows, within a budget.
 *
 * Work is counted in the unit of eval_cost.h.  When the budget runs out, the row set
 * is cut to the prefix that was evaluated.  Callers check that the role may
 * read the columns.
 */
#ifndef STATSX_ESTIMATE_FILTER_EXPRESSION_H
#define STATSX_ESTIMATE_FILTER_EXPRESSION_H

#include "nodes/pathnodes.h"

#include "datum/sample.h"
#include "estimate/table/rel_sample.h"

/* What one plan may spend, and one expression of it. */
#define STATSX_PLAN_BUDGET 150000.0
#define STATSX_EXPRESSION_BUDGET 40000.0

typedef struct StatsxExpression
{
	Expr *expr;			/* with stable functions of constants folded */
	Bitmapset *attnums; /* not empty */
	double cost;		/* of one evaluation */
	double limit;		/* on the work of one pass over a sample */
	bool built_in;		/* it may run on the rows of a table that is under a policy */
	int enough_hits;	/* after which a filter need not be run on further rows */
} StatsxExpression;

/* estimate_expression_value(), or NULL if that fails or cannot yield anything usable. */
extern Expr *statsx_expression_fold(PlannerInfo *root, Expr *expr, Oid relid, double *budget);

/* NULL unless the expression depends on columns of this relation alone, and is safe to run. */
extern StatsxExpression *statsx_expression_prepare(PlannerInfo *root, Expr *expr, Index varno,
												   double *budget);

/*
 * Removes the rows for which the expression is not true.  Given "hashes", it
 * instead keeps them, and sets hashes[row] to the hash of each one's result.
 * On failure, or if the budget covers too few rows, it returns false and leaves
 * the set as it was.
 */
extern bool statsx_expression_run(const StatsxExpression *expression,
								  const StatsxRelSample *rel_sample, StatsxRowSet *rows,
								  double *budget, uint32 *hashes);

/* The same with the results themselves: that of a row is values->values[positions[row]]. */
extern bool statsx_expression_values(const StatsxExpression *expression,
									 const StatsxRelSample *rel_sample, StatsxRowSet *rows,
									 double *budget, uint32 *positions, StatsxValues *values);

#endif
