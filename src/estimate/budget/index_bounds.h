/*
 * index_bounds.h
 *    The clauses that decide where the scan of a B-tree starts and ends.
 */
#ifndef STATSX_ESTIMATE_BUDGET_INDEX_BOUNDS_H
#define STATSX_ESTIMATE_BUDGET_INDEX_BOUNDS_H

#include "nodes/pathnodes.h"

/* A clause in the form "index column OP operand". */
typedef struct StatsxIndexBound
{
	Node *clause; /* as it was given */
	int column;	  /* of the index, from zero */
	Oid opno;
	Oid collation;
	int strategy;
	Expr *operand; /* has no column in it */
	bool is_list;  /* = ANY */
} StatsxIndexBound;

/* NULL unless the clause, bare or a RestrictInfo, bounds that column of the B-tree. */
extern StatsxIndexBound *statsx_index_bound(IndexOptInfo *index, int column, Node *given);

/*
 * Of a list of RestrictInfo or of bare clauses, the equalities on the index's
 * first columns and the inequalities on the next.  NIL unless it is a B-tree.
 */
extern List *statsx_index_bounds(IndexOptInfo *index, const List *clauses);

/* The rows of the table that core expects between these StatsxIndexBound. */
extern double statsx_rows_within(PlannerInfo *root, const IndexOptInfo *index, const List *bounds);

#endif
