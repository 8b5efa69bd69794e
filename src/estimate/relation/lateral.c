/*
 * lateral.c
 *    Estimates a subquery's filter for the values that an outer relation will pass to it.
 *
 * Core plans a LATERAL or correlated subquery for the column's average value.  We ask core's
 * estimator about some of the values that will really come, and take the mean.
 */
#include "postgres.h"

#include "access/transam.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "parser/parse_coerce.h"
#include "parser/parsetree.h"

#include "estimate/join/join_key.h"
#include "estimate/relation/lateral.h"
#include "estimate/relation/samples.h"

/* Each is searched for among all the column's frequent values. */
#define MAX_VALUES 16

/* The relation whose columns some parameters stand for. */
typedef struct Source
{
	const PlannerInfo *inner;
	PlannerInfo *root;
	int varno;
	bool failed;
} Source;

/* The outer column that a parameter stands for, and its query level; else NULL. */
static Var *
find_outer_column(const PlannerInfo *inner, const Param *param, PlannerInfo **root)
{
	ListCell *cell;

	for (*root = inner->parent_root; *root != NULL; *root = (*root)->parent_root)
		foreach(cell, (*root)->plan_params)
		{
			const PlannerParamItem *item = lfirst(cell);

			if (item->paramId == param->paramid)
				return IsA(item->item, Var) ? (Var *) item->item : NULL;
		}
	return NULL;
}

/* Restates an expression in the outer level's terms. */
static Node *
restore_columns(Node *node, void *arg)
{
	Source *source = arg;
	PlannerInfo *root;
	Var *column;

	if (node == NULL)
		return NULL;
	source->failed |= IsA(node, Var) || IsA(node, PlaceHolderVar) || IsA(node, SubPlan) ||
					  IsA(node, AlternativeSubPlan);
	if (source->failed)
		return node;
	if (!IsA(node, Param) || ((Param *) node)->paramkind != PARAM_EXEC)
		return expression_tree_mutator(node, restore_columns, arg);
	column = find_outer_column(source->inner, (Param *) node, &root);
	source->failed = column == NULL || (source->root != NULL &&
										(source->root != root || source->varno != column->varno));
	if (source->failed)
		return node;
	source->root = root;
	source->varno = column->varno;
	return (Node *) column;
}

/*
 * A subquery in an expression is planned before its outer level has relations,
 * and one in FROM before some of them have a size.  VALUES and functions need
 * neither, so they get a relation in a copy of the level.
 */
static RelOptInfo *
source_relation(Source *source)
{
	PlannerInfo *root = source->root;
	RTEKind kind = rt_fetch(source->varno, root->parse->rtable)->rtekind;
	RelOptInfo *rel =
		source->varno < root->simple_rel_array_size ? root->simple_rel_array[source->varno] : NULL;

	if (rel != NULL && rel->rows > 0)
		return kind != RTE_RELATION ? rel : NULL;
	if ((kind != RTE_VALUES && kind != RTE_FUNCTION) ||
		rt_fetch(source->varno, root->parse->rtable)->lateral)
		return NULL;
	source->root = memcpy(palloc(sizeof(PlannerInfo)), root, sizeof(PlannerInfo));
	setup_simple_rel_arrays(source->root);
	rel = build_simple_rel(source->root, source->varno, NULL);
	(kind == RTE_VALUES ? set_values_size_estimates : set_function_size_estimates)(source->root,
																				   rel);
	return rel;
}

static Selectivity
mean_selectivity(const StatsxTableScan *scan, const Expr *clause, int side,
				 const StatsxSamples *samples)
{
	int count;
	const StatsxRowId *ids = statsx_samples_draw(samples, MAX_VALUES, &count);
	const StatsxColumnValues column = statsx_column_at(samples->strata, 1, ids, count);
	OpExpr *test = copyObjectImpl(clause);
	const Node *operand = list_nth(test->args, side);
	Selectivity sum = 0;

	/* A sample may stand in for one of a type that only hashes alike. */
	if (count == 0 || column.values == NULL ||
		!IsBinaryCoercible(column.type.typid, exprType(operand)))
		return -1;
	for (int i = 0; i < count; i++)
	{
		lfirst(list_nth_cell(test->args, side)) =
			makeConst(exprType(operand), -1, exprCollation(operand), column.type.len,
					  column.values[i], column.isnull[i], column.type.byval);
		sum += clause_selectivity(scan->root, (Node *) test, 0, JOIN_INNER, NULL);
	}
	return sum / count;
}

/* The estimator shows the values to the operator, which must therefore be the server's own. */
Selectivity
statsx_lateral_selectivity(StatsxSampler *sampler, StatsxTableScan *scan, const RestrictInfo *rinfo)
{
	const OpExpr *test = (const OpExpr *) rinfo->clause;
	Source source = {.inner = scan->root};
	const StatsxSamples *samples;
	const Var *column;
	RelOptInfo *rel;
	Node *operand;
	int side;

	if (rinfo->mergeopfamilies == NIL || !IsA(test, OpExpr) || test->opno >= FirstUnpinnedObjectId)
		return -1;
	side = statsx_column_of(linitial(test->args), scan->rel->relid) != NULL;
	column = statsx_column_of(list_nth(test->args, !side), scan->rel->relid);
	if (column == NULL || IsA(list_nth(test->args, side), Const))
		return -1;
	operand = restore_columns(list_nth(test->args, side), &source);
	rel = !source.failed && source.root != NULL ? source_relation(&source) : NULL;
	if (rel == NULL ||
		rel->rows * statsx_most_matches(scan, column->varattno, 1) < STATSX_MIN_STAKE)
		return -1;
	samples = sampler->read(sampler, source.root, rel, list_make1(operand));
	return samples != NULL ? mean_selectivity(scan, rinfo->clause, side, samples) : -1;
}
