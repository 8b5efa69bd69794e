/*
 * index_bounds.c
 *    The clauses that decide where the scan of a B-tree starts and ends.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_am.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "utils/lsyscache.h"

#include "estimate/budget/index_bounds.h"

static bool
match_comparison(IndexOptInfo *index, const OpExpr *clause, StatsxIndexBound *bound)
{
	bool on_left;

	if (list_length(clause->args) != 2)
		return false;
	on_left = match_index_to_operand(linitial(clause->args), bound->column, index);
	if (!on_left && !match_index_to_operand(lsecond(clause->args), bound->column, index))
		return false;
	bound->opno = on_left ? clause->opno : get_commutator(clause->opno);
	bound->collation = clause->inputcollid;
	bound->operand = on_left ? lsecond(clause->args) : linitial(clause->args);
	return true;
}

static bool
match_list(IndexOptInfo *index, const ScalarArrayOpExpr *clause, StatsxIndexBound *bound)
{
	bound->opno = clause->opno;
	bound->collation = clause->inputcollid;
	bound->operand = lsecond(clause->args);
	bound->is_list = true;
	return clause->useOr && match_index_to_operand(linitial(clause->args), bound->column, index);
}

StatsxIndexBound *
statsx_index_bound(IndexOptInfo *index, int column, Node *given)
{
	const Node *clause =
		IsA(given, RestrictInfo) ? (Node *) ((RestrictInfo *) given)->clause : given;
	Oid collation = index->indexcollations[column];
	StatsxIndexBound bound = {.clause = given, .column = column};

	if (!(IsA(clause, OpExpr) && match_comparison(index, (const OpExpr *) clause, &bound)) &&
		!(IsA(clause, ScalarArrayOpExpr) &&
		  match_list(index, (const ScalarArrayOpExpr *) clause, &bound)))
		return NULL;
	bound.strategy = get_op_opfamily_strategy(bound.opno, index->opfamily[column]);
	if (bound.strategy == InvalidStrategy ||
		(bound.is_list && bound.strategy != BTEqualStrategyNumber) ||
		(OidIsValid(collation) && collation != bound.collation) ||
		contain_var_clause((Node *) bound.operand))
		return NULL;
	return memcpy(palloc(sizeof(bound)), &bound, sizeof(bound));
}

List *
statsx_index_bounds(IndexOptInfo *index, const List *clauses)
{
	List *bounds = NIL;
	bool fixed = index->relam == BTREE_AM_OID;

	for (int column = 0; fixed && column < index->nkeycolumns; column++)
	{
		ListCell *cell;

		fixed = false;
		foreach(cell, clauses)
		{
			StatsxIndexBound *bound = statsx_index_bound(index, column, lfirst(cell));

			if (bound == NULL)
				continue;
			bounds = lappend(bounds, bound);
			fixed |= bound->strategy == BTEqualStrategyNumber;
		}
	}
	return bounds;
}

double
statsx_rows_within(PlannerInfo *root, const IndexOptInfo *index, const List *bounds)
{
	List *clauses = NIL;
	ListCell *cell;

	foreach(cell, bounds)
		clauses = lappend(clauses, ((StatsxIndexBound *) lfirst(cell))->clause);
	return index->tuples * clauselist_selectivity(root, clauses, 0, JOIN_INNER, NULL);
}
