/*
 * comparison.h
 *    Recognises a clause that compares a column with values that are not known yet.
 */
#ifndef STATSX_PLANNER_CACHED_COMPARISON_H
#define STATSX_PLANNER_CACHED_COMPARISON_H

#include "nodes/pathnodes.h"

/* "column operator value", in this order. */
typedef struct StatsxComparison
{
	const Var *column;
	bool as_text; /* the column is cast to text */
	Oid opno;
	Oid collation;
	List *values;		   /* several for IN; they can be evaluated before the executor starts */
	bool in_array;		   /* the only value is an array, after ANY */
	PlannerInfo *subquery; /* if there are no values: the scalar subquery that gives one */
} StatsxComparison;

/* Has the relation's filter a parameter or a stable function?  It is cheap to ask. */
extern bool statsx_has_unknowns(const RelOptInfo *rel);

/* Has it a parameter of the statement? */
extern bool statsx_contains_param(Node *node);

/* The numbers of such parameters in an expression or a query, but for those it only stores or returns. */
extern Bitmapset *statsx_params_in(Node *node);

extern bool statsx_read_comparison(StatsxComparison *comparison, PlannerInfo *root,
								   const Node *clause);

#endif
