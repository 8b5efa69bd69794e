/*
 * predicate.h
 *    Clauses that a sorted dictionary answers by binary search.
 *
 * These are comparisons of a column with constants in the column's own sort
 * order, IN lists, NULL tests and boolean columns, under any nesting of AND
 * and OR.  None can raise an error, so they need no guard.
 */
#ifndef STATSX_ESTIMATE_FILTER_PREDICATE_H
#define STATSX_ESTIMATE_FILTER_PREDICATE_H

#include "nodes/pathnodes.h"

#include "datum/ops.h"
#include "estimate/table/rel_sample.h"

typedef struct StatsxPredicate StatsxPredicate;

typedef enum StatsxPredicateShape
{
	STATSX_ONE_VALUE,	/* column = value, IS NULL, or a boolean column */
	STATSX_SOME_VALUES, /* an IN list */
	STATSX_RANGE,		/* also <>, NOT IN and IS NOT NULL */
	STATSX_COMPOUND
} StatsxPredicateShape;

/* The column of this relation that the node is, below any relabeling; else NULL. */
extern Var *statsx_column_of(Node *node, Index varno);

/* NULL if the clause is of another kind.  Evaluates nothing. */
extern StatsxPredicate *statsx_predicate_parse(Expr *clause, Index varno);
extern StatsxPredicateShape statsx_predicate_shape(const StatsxPredicate *predicate);

/* Is it one of <, <=, >= and >? */
extern bool statsx_predicate_is_inequality(const StatsxPredicate *predicate);

/* One end of a range. */
typedef struct StatsxRangeBound
{
	Datum value;
	bool upper;
	bool inclusive;
} StatsxRangeBound;

/* False unless it is an inequality whose constant is known, and of the column's own type. */
extern bool statsx_predicate_bound(const StatsxPredicate *predicate, StatsxRangeBound *limit);

/* Finds the values to compare with; false if some are too large, or unknown while planning. */
extern bool statsx_predicate_bind(StatsxPredicate *predicate, PlannerInfo *root, Oid relid,
								  double *budget);

/* The rows that pass a bound predicate; NULL if a dictionary is not sorted. */
extern StatsxRowSet *statsx_predicate_rows(StatsxPredicate *predicate,
										   const StatsxRelSample *rel_sample);

/*
 * Narrows an inclusive range of the column's values to what a bound predicate
 * that is no compound allows; without ops there is no range to narrow.
 * Returns whether NULL passes.
 */
extern bool statsx_predicate_narrow(const StatsxPredicate *predicate, StatsxOps *ops, Datum *low,
									Datum *high);

#endif
