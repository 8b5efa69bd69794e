/*
 * lateral.c
 *    Estimates a subquery's filter for the values that an outer relation will pass to it.
 *
 * Core plans a LATERAL subquery for the column's average value.  We ask core's
 * estimator about some of the values that will really come, and take the mean.
 */
#include "postgres.h"

#include "access/transam.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "estimate/join/join_key.h"
#include "estimate/relation/lateral.h"
#include "estimate/relation/samples.h"

/* Each is searched for among all the column's frequent values. */
#define MAX_VALUES 16

/* The outer column that a parameter stands for, and its query level; else NULL. */
static Var *
find_outer_column(PlannerInfo **root, const Param *param)
{
	ListCell *cell;

	for (*root = (*root)->parent_root; *root != NULL; *root = (*root)->parent_root)
		foreach(cell, (*root)->plan_params)
		{
			const PlannerParamItem *item = lfirst(cell);

			if (item->paramId == param->paramid)
				return IsA(item->item, Var) ? (Var *) item->item : NULL;
		}
	return NULL;
}

/* A subquery in an expression is planned before the relations of its outer level exist. */
static RelOptInfo *
sized_relation(const PlannerInfo *root, const Var *column)
{
	RelOptInfo *rel = column != NULL && root->simple_rel_array != NULL &&
							  column->varno < root->simple_rel_array_size ?
						  root->simple_rel_array[column->varno] :
						  NULL;

	return rel != NULL && rel->rows > 0 && rel->rtekind != RTE_RELATION ? rel : NULL;
}

static Selectivity
mean_selectivity(const StatsxTableScan *scan, const Expr *clause, int side,
				 const StatsxSamples *samples)
{
	int count;
	const StatsxRowId *ids = statsx_samples_draw(samples, MAX_VALUES, &count);
	const StatsxColumnValues column = statsx_column_at(samples->strata, 1, ids, count);
	OpExpr *test = copyObjectImpl(clause);
	const Param *param = list_nth(test->args, side);
	Selectivity sum = 0;

	if (count == 0 || column.values == NULL)
		return -1;
	for (int i = 0; i < count; i++)
	{
		lfirst(list_nth_cell(test->args, side)) =
			makeConst(param->paramtype, -1, param->paramcollid, column.type.len, column.values[i],
					  column.isnull[i], column.type.byval);
		sum += clause_selectivity(scan->root, (Node *) test, 0, JOIN_INNER, NULL);
	}
	return sum / count;
}

/* The estimator shows the values to the operator, which must therefore be the server's own. */
Selectivity
statsx_lateral_selectivity(StatsxSampler *sampler, StatsxTableScan *scan, const RestrictInfo *rinfo)
{
	const OpExpr *test = (const OpExpr *) rinfo->clause;
	PlannerInfo *outer = scan->root;
	const StatsxSamples *samples;
	const Param *param;
	const Var *column;
	RelOptInfo *rel;
	Var *source;
	int side;

	if (rinfo->mergeopfamilies == NIL || !IsA(test, OpExpr) || test->opno >= FirstUnpinnedObjectId)
		return -1;
	side = IsA(lsecond(test->args), Param);
	param = list_nth(test->args, side);
	column = statsx_column_of(list_nth(test->args, !side), scan->rel->relid);
	if (column == NULL || !IsA(param, Param) || param->paramkind != PARAM_EXEC)
		return -1;
	source = find_outer_column(&outer, param);
	rel = sized_relation(outer, source);
	if (rel == NULL ||
		rel->rows * statsx_most_matches(scan, column->varattno, 1) < STATSX_MIN_STAKE)
		return -1;
	samples = sampler->read(sampler, outer, rel, list_make1(source));
	return samples != NULL ? mean_selectivity(scan, rinfo->clause, side, samples) : -1;
}
