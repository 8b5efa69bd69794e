/*
 * comparison.c
 *    Recognises a clause that compares a column with values that are not known yet.
 *
 * Such a value is a parameter, or a stable expression like current_setting().
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "nodes/plannodes.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "planner/cached/comparison.h"

static bool
contains_param(Node *node, void *arg)
{
	if (node == NULL)
		return false;
	if (IsA(node, Param))
		return ((Param *) node)->paramkind == PARAM_EXTERN;
	return expression_tree_walker(node, contains_param, arg);
}

/* A function of constants that the planner has not folded is not immutable. */
static bool
contains_unknown(Node *node, void *arg)
{
	if (node == NULL)
		return false;
	if (IsA(node, RestrictInfo))
		return contains_unknown((Node *) ((RestrictInfo *) node)->clause, arg);
	if (IsA(node, Param) || IsA(node, SQLValueFunction) ||
		(IsA(node, FuncExpr) && !contain_var_clause(node)))
		return true;
	return expression_tree_walker(node, contains_unknown, arg);
}

bool
statsx_contains_param(Node *node)
{
	return contains_param(node, NULL);
}

static bool
collect_params(Node *node, void *arg)
{
	Bitmapset **params = arg;

	if (node == NULL || (IsA(node, TargetEntry) && IsA(((TargetEntry *) node)->expr, Param)))
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, collect_params, arg, 0);
	if (IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXTERN)
		*params = bms_add_member(*params, ((Param *) node)->paramid);
	return expression_tree_walker(node, collect_params, arg);
}

Bitmapset *
statsx_params_in(Node *node)
{
	Bitmapset *params = NULL;

	collect_params(node, &params);
	return params;
}

bool
statsx_has_unknowns(const RelOptInfo *rel)
{
	return contains_unknown((Node *) rel->baserestrictinfo, NULL);
}

/* The scalar subquery that sets this parameter; NULL if it is something else. */
static const SubPlan *
init_plan_of(const PlannerInfo *root, const Node *node)
{
	const Param *param = (const Param *) node;

	if (node == NULL || !IsA(node, Param) || param->paramkind != PARAM_EXEC)
		return NULL;
	for (; root != NULL; root = root->parent_root)
	{
		ListCell *cell;

		foreach(cell, root->init_plans)
		{
			const SubPlan *subplan = lfirst(cell);

			if (subplan->subLinkType == EXPR_SUBLINK &&
				list_member_int(subplan->setParam, param->paramid))
				return subplan;
		}
	}
	return NULL;
}

/* Replaces "(SELECT expression)", as policies are often written, with the expression. */
static Node *
expand_init_plans(Node *node, void *arg)
{
	const PlannerInfo *root = arg;
	const SubPlan *subplan = init_plan_of(root, node);
	const Plan *plan = subplan ? planner_subplan_get_plan(root, subplan) : NULL;

	if (plan != NULL && IsA(plan, Result) && plan->lefttree == NULL &&
		((const Result *) plan)->resconstantqual == NULL)
		return (Node *) linitial_node(TargetEntry, plan->targetlist)->expr;
	return expression_tree_mutator(node, expand_init_plans, arg);
}

static bool
needs_executor(Node *node, void *arg)
{
	if (node == NULL)
		return false;
	if (IsA(node, Param))
		return ((Param *) node)->paramkind != PARAM_EXTERN;
	return IsA(node, Var) || IsA(node, PlaceHolderVar) || IsA(node, SubPlan) ||
		   IsA(node, AlternativeSubPlan) || expression_tree_walker(node, needs_executor, arg);
}

static Node *
strip_relabel(Node *node)
{
	return IsA(node, RelabelType) ? (Node *) ((RelabelType *) node)->arg : node;
}

static bool
read_column(StatsxComparison *comparison, Node *node)
{
	node = strip_relabel(node);
	comparison->as_text = IsA(node, CoerceViaIO) && exprType(node) == TEXTOID;
	if (comparison->as_text)
		node = (Node *) ((CoerceViaIO *) node)->arg;
	comparison->column = (const Var *) node;
	return IsA(node, Var) && comparison->column->varattno > 0 &&
		   (!comparison->as_text || comparison->column->vartype < FirstNormalObjectId);
}

static bool
read_values(StatsxComparison *comparison, PlannerInfo *root, Node *node)
{
	const SubPlan *subplan;

	if (!contains_unknown(node, NULL) || contain_subplans(node))
		return false;
	node = strip_relabel(expand_init_plans(node, root));
	subplan = init_plan_of(root, node);
	if (subplan != NULL)
	{
		comparison->subquery = list_nth(root->glob->subroots, subplan->plan_id - 1);
		return !comparison->in_array;
	}
	comparison->values = list_make1(node);
	if (comparison->in_array && IsA(node, ArrayExpr) && !((ArrayExpr *) node)->multidims)
	{
		comparison->values = ((ArrayExpr *) node)->elements;
		comparison->in_array = false;
	}
	return !needs_executor(node, NULL) && !contain_volatile_functions(node);
}

bool
statsx_read_comparison(StatsxComparison *comparison, PlannerInfo *root, const Node *clause)
{
	const OpExpr *op = (const OpExpr *) clause;
	const ScalarArrayOpExpr *in = (const ScalarArrayOpExpr *) clause;

	if (IsA(clause, ScalarArrayOpExpr))
	{
		*comparison =
			(StatsxComparison){.opno = in->opno, .collation = in->inputcollid, .in_array = true};
		return in->useOr && read_column(comparison, linitial(in->args)) &&
			   read_values(comparison, root, lsecond(in->args));
	}
	if (!IsA(clause, OpExpr) || list_length(op->args) != 2)
		return false;
	*comparison = (StatsxComparison){.opno = op->opno, .collation = op->inputcollid};
	if (read_column(comparison, linitial(op->args)))
		return read_values(comparison, root, lsecond(op->args));
	comparison->opno = get_commutator(op->opno);
	return OidIsValid(comparison->opno) && read_column(comparison, lsecond(op->args)) &&
		   read_values(comparison, root, linitial(op->args));
}
