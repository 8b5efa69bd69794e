/*
 * policy_qual.c
 *    Brings a policy's qual into the simplest form that it has for this role and its settings.
 *
 * Two common idioms hide a plain "tenant = value" from core: a subquery around
 * the setting, which has it read only once, and a cast of the column to text,
 * which is the type of a setting.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/plannodes.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "common/guard.h"
#include "estimate/filter/expression.h"
#include "estimate/filter/policy_qual.h"

/* The expression of the "(SELECT expression)" that sets a parameter; else NULL. */
static Node *
selected_expression(const PlannerInfo *root, const Param *param)
{
	ListCell *cell;

	foreach(cell, param->paramkind == PARAM_EXEC ? root->init_plans : NIL)
	{
		const SubPlan *subplan = lfirst(cell);
		const Plan *plan = list_nth(root->glob->subplans, subplan->plan_id - 1);

		if (subplan->subLinkType == EXPR_SUBLINK &&
			list_member_int(subplan->setParam, param->paramid) && IsA(plan, Result) &&
			plan->lefttree == NULL && plan->qual == NIL &&
			((const Result *) plan)->resconstantqual == NULL)
			return (Node *) linitial_node(TargetEntry, plan->targetlist)->expr;
	}

	/* min() and max() are planned as a level of their own, below the one that has the subquery. */
	return root->parent_root != NULL ? selected_expression(root->parent_root, param) : NULL;
}

static Node *
inline_subqueries(Node *node, void *root)
{
	Node *expr;

	if (node == NULL)
		return NULL;
	expr = IsA(node, Param) ? selected_expression(root, (Param *) node) : NULL;
	return expr != NULL ? expr : expression_tree_mutator(node, inline_subqueries, root);
}

/* A column that is cast to text, if its type writes each value in one way only; else NULL. */
static Var *
column_as_text(const Node *node)
{
	Var *column;

	if (!IsA(node, CoerceViaIO) || !IsA(((const CoerceViaIO *) node)->arg, Var))
		return NULL;
	column = (Var *) ((const CoerceViaIO *) node)->arg;
	return column->vartype == INT2OID || column->vartype == INT4OID || column->vartype == INT8OID ||
				   column->vartype == UUIDOID ?
			   column :
			   NULL;
}

typedef struct Parsing
{
	Oid type;
	char *text;
	Const *value; /* NULL unless the type writes a value as exactly that text */
} Parsing;

static void
parse_value(void *arg)
{
	Parsing *parsing = arg;
	const TypeCacheEntry *type = lookup_type_cache(parsing->type, 0);
	Oid input;
	Oid output;
	Oid ioparam;
	bool varlena;
	Datum value;

	getTypeInputInfo(parsing->type, &input, &ioparam);
	getTypeOutputInfo(parsing->type, &output, &varlena);
	value = OidInputFunctionCall(input, parsing->text, ioparam, -1);
	if (strcmp(OidOutputFunctionCall(output, value), parsing->text) == 0)
		parsing->value =
			makeConst(parsing->type, -1, InvalidOid, type->typlen, value, false, type->typbyval);
}

/* Turns "column::text = 'value'" into "column = value"; NULL for any other operands. */
static Expr *
without_cast(const Node *left, const Node *right, Oid relid)
{
	Var *column = column_as_text(left);
	const Const *constant = (const Const *) right;
	Parsing parsing = {0};
	OpExpr *equality;

	if (column == NULL || !IsA(right, Const) || constant->constisnull)
		return NULL;
	parsing.type = column->vartype;
	parsing.text = TextDatumGetCString(constant->constvalue);

	/* A setting that was reset is empty. */
	if (parsing.text[0] != '\0' &&
		!statsx_guarded(parse_value, &parsing, NULL, "read a constant in a policy", relid))
		return NULL;
	if (parsing.value == NULL)
		return (Expr *) makeBoolConst(false, false);
	equality = (OpExpr *) make_opclause(
		lookup_type_cache(column->vartype, TYPECACHE_EQ_OPR)->eq_opr, BOOLOID, false,
		(Expr *) column, (Expr *) parsing.value, InvalidOid, InvalidOid);
	set_opfuncid(equality);
	return (Expr *) equality;
}

/* Only below AND and OR, where it is all the same whether a comparison is false or NULL. */
static Expr *
remove_casts(Expr *qual, Oid relid)
{
	const OpExpr *op = (const OpExpr *) qual;
	Expr *simpler;

	if (is_andclause(qual) || is_orclause(qual))
	{
		List *args = NIL;
		ListCell *cell;

		check_stack_depth();
		foreach(cell, ((BoolExpr *) qual)->args)
			args = lappend(args, remove_casts(lfirst(cell), relid));
		return makeBoolExpr(((BoolExpr *) qual)->boolop, args, -1);
	}
	if (!is_opclause(qual) || op->opno != TextEqualOperator || !OidIsValid(op->inputcollid) ||
		!get_collation_isdeterministic(op->inputcollid))
		return qual;
	simpler = without_cast(linitial(op->args), lsecond(op->args), relid);
	if (simpler == NULL)
		simpler = without_cast(lsecond(op->args), linitial(op->args), relid);
	return simpler != NULL ? simpler : qual;
}

Expr *
statsx_policy_simplify(PlannerInfo *root, Expr *qual, Oid relid, double *budget)
{
	if (root->glob->subplans != NIL)
		qual = (Expr *) inline_subqueries((Node *) qual, root);
	return remove_casts(statsx_expression_fold(root, qual, relid, budget), relid);
}
