/*
 * subquery_value.c
 *    Finds out what a simple uncorrelated subquery will return.
 *
 * Core has planned such a subquery before it sizes the tables of the query
 * around it, and has left a Param in its place.  That plan is not run.  If it
 * only scans one table, perhaps for its first, least or greatest value, then a
 * probe reads the same rows.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/sortsupport.h"
#include "utils/syscache.h"

#include "estimate/filter/expression.h"
#include "estimate/index/index_probe.h"
#include "estimate/index/subquery_value.h"

/* For one subquery. */
#define MAX_ROWS 1000

typedef struct Found
{
	const SubPlan *subplan;
	Const *value; /* NULL if it is not to be had */
} Found;

typedef struct Substitution
{
	StatsxSubqueryValues *values;
	PlannerInfo *root;
	bool failed;
} Substitution;

/* A subquery that scans one table. */
typedef struct Subquery
{
	PlannerInfo *root;
	const Plan *scan;
	Expr *output;
	int limit; /* 0 for none */

	/* If only the first row in an order counts, and no index gives that order. */
	Expr *sort_key;
	Oid sort_operator;
	bool nulls_first;
} Subquery;

const SubPlan *
statsx_subquery_of(const PlannerInfo *root, const Node *node)
{
	const Param *param = (const Param *) node;
	ListCell *cell;

	if (!IsA(node, Param) || param->paramkind != PARAM_EXEC)
		return NULL;
	for (; root != NULL; root = root->parent_root)
		foreach(cell, root->init_plans)
		{
			const SubPlan *subplan = lfirst(cell);

			if ((subplan->subLinkType == EXPR_SUBLINK || subplan->subLinkType == ARRAY_SUBLINK) &&
				list_member_int(subplan->setParam, param->paramid))
				return subplan;
		}
	return NULL;
}

static bool
uses_subquery(Node *node, void *root)
{
	return node != NULL && (statsx_subquery_of(root, node) != NULL ||
							expression_tree_walker(node, uses_subquery, root));
}

bool
statsx_uses_subquery(PlannerInfo *root, Node *expr)
{
	return uses_subquery(expr, root);
}

static bool
read_limit(const Limit *limit, Subquery *subquery)
{
	const Const *count = (const Const *) limit->limitCount;

	if (limit->limitOffset != NULL || limit->limitOption == LIMIT_OPTION_WITH_TIES ||
		count == NULL || !IsA(count, Const) || count->constisnull ||
		DatumGetInt64(count->constvalue) < 1 || DatumGetInt64(count->constvalue) > MAX_ROWS)
		return false;
	subquery->limit = (int) DatumGetInt64(count->constvalue);
	return true;
}

/* Without a LIMIT the order makes no difference. */
static bool
read_sort(const Sort *sort, Subquery *subquery)
{
	if (subquery->limit == 0)
		return true;
	subquery->sort_key =
		list_nth_node(TargetEntry, sort->plan.lefttree->targetlist, sort->sortColIdx[0] - 1)->expr;
	subquery->sort_operator = sort->sortOperators[0];
	subquery->nulls_first = sort->nullsFirst[0];
	return subquery->limit == 1 && sort->numCols == 1;
}

/* An aggregate with a sort operator, as min() and max() have, returns the first value by it. */
static bool
read_aggregate(const Agg *agg, Subquery *subquery)
{
	const Aggref *call = (const Aggref *) subquery->output;

	if (agg->aggstrategy != AGG_PLAIN || agg->groupingSets != NIL || agg->plan.qual != NIL ||
		!IsA(call, Aggref) || list_length(call->args) != 1 || call->aggfilter != NULL)
		return false;
	subquery->output = subquery->sort_key = linitial_node(TargetEntry, call->args)->expr;
	subquery->sort_operator =
		GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggsortop, ObjectIdGetDatum(call->aggfnoid));
	return OidIsValid(subquery->sort_operator) &&
		   call->aggtype == exprType((Node *) subquery->output);
}

static bool
read_plan(const Plan *plan, Subquery *subquery)
{
	if (IsA(plan, Limit))
	{
		if (!read_limit((const Limit *) plan, subquery))
			return false;
		plan = plan->lefttree;
	}
	if (IsA(plan, Sort) || IsA(plan, Agg))
	{
		if (IsA(plan, Sort) ? !read_sort((const Sort *) plan, subquery) :
							  !read_aggregate((const Agg *) plan, subquery))
			return false;
		plan = plan->lefttree;
	}
	subquery->scan = plan;
	return IsA(plan, SeqScan) || IsA(plan, IndexScan) || IsA(plan, IndexOnlyScan) ||
		   IsA(plan, BitmapHeapScan);
}

/* Has the probe walk the index that the plan takes its first rows from. */
static bool
follow_order(const Subquery *subquery, StatsxIndexProbe *probe)
{
	const IndexScan *plain = (const IndexScan *) subquery->scan;
	const IndexOnlyScan *only = (const IndexOnlyScan *) subquery->scan;
	ListCell *cell;

	if (!IsA(plain, IndexScan) && !IsA(only, IndexOnlyScan))
		return false;
	probe->backward =
		ScanDirectionIsBackward(IsA(plain, IndexScan) ? plain->indexorderdir : only->indexorderdir);
	foreach(cell, probe->rel->indexlist)
		if (((IndexOptInfo *) lfirst(cell))->indexoid ==
			(IsA(plain, IndexScan) ? plain->indexid : only->indexid))
			probe->index = lfirst(cell);
	return probe->index != NULL;
}

/* The output and any sort key of the rows that the subquery scans; false unless it gets them all. */
static bool
fetch_rows(StatsxSubqueryValues *values, const Subquery *subquery, StatsxIndexProbe *probe)
{
	PlannerInfo *root = subquery->root;
	RelOptInfo *rel = root->simple_rel_array[((const Scan *) subquery->scan)->scanrelid];
	bool stops = subquery->limit > 0 && subquery->sort_key == NULL;
	List *outputs = subquery->sort_key != NULL ? list_make2(subquery->output, subquery->sort_key) :
												 list_make1(subquery->output);
	List *all = list_make2(extract_actual_clauses(rel->baserestrictinfo, false), outputs);
	bool probed;

	all = (List *) statsx_put_in_subquery_values(values, root, (Expr *) all);
	if (all == NULL || (!stops && rel->rows > MAX_ROWS))
		return false;
	*probe = (StatsxIndexProbe){
		.root = root,
		.rel = rel,
		.clauses = linitial(all),
		.outputs = lsecond(all),
		.max_rows = stops ? subquery->limit : MAX_ROWS,
		.max_pages = statsx_allowed_pages(values->budget, STATSX_PROBE_SUBQUERY_VALUE)};
	if (stops && !follow_order(subquery, probe) && root->sort_pathkeys != NIL)
		return false;
	probed = statsx_index_probe(probe);
	statsx_spend_pages(values->budget, probe->pages);
	return probed && (probe->complete || (stops && probe->nrows == subquery->limit));
}

/* Only core's comparisons of scalars are sure not to fail. */
static bool
is_safe_order(const Subquery *subquery)
{
	Oid type = exprType((Node *) subquery->sort_key);

	return subquery->sort_operator < FirstGenbkiObjectId && get_typtype(type) == TYPTYPE_BASE &&
		   !type_is_array(type) &&
		   (OidIsValid(exprCollation((Node *) subquery->sort_key)) || !type_is_collatable(type));
}

/* Each row has its output and then its sort key. */
static void
keep_first_row(const Subquery *subquery, StatsxIndexProbe *rows)
{
	SortSupportData order = {.ssup_cxt = CurrentMemoryContext,
							 .ssup_collation = exprCollation((Node *) subquery->sort_key),
							 .ssup_nulls_first = subquery->nulls_first};
	int first = 0;

	PrepareSortSupportFromOrderingOp(subquery->sort_operator, &order);
	for (int i = 2; i < 2 * rows->nrows; i += 2)
		if (ApplySortComparator(rows->values[i + 1], rows->isnull[i + 1], rows->values[first + 1],
								rows->isnull[first + 1], &order) < 0)
			first = i;
	rows->values += first;
	rows->isnull += first;
	rows->nrows = Min(rows->nrows, 1);
}

static Const *
make_value(const Param *param, Datum value, bool isnull)
{
	Const *constant = makeNullConst(param->paramtype, param->paramtypmod, param->paramcollid);

	constant->constvalue = value;
	constant->constisnull = isnull;
	return constant;
}

static Const *
make_array(const Param *param, Oid element, const StatsxIndexProbe *rows)
{
	int16 length;
	bool by_value;
	char align;

	if (get_element_type(param->paramtype) != element)
		return NULL;
	get_typlenbyvalalign(element, &length, &by_value, &align);
	return make_value(
		param,
		PointerGetDatum(construct_md_array(rows->values, rows->isnull, 1, (int[]){rows->nrows},
										   (int[]){1}, element, length, by_value, align)),
		false);
}

/* A subquery without FROM, or one whose min() and max() are subqueries in turn. */
static Const *
computed_value(StatsxSubqueryValues *values, const Subquery *subquery)
{
	Expr *expr = statsx_put_in_subquery_values(values, subquery->root, subquery->output);

	if (expr != NULL && !IsA(expr, Const))
		expr = statsx_expression_fold(subquery->root, expr, InvalidOid, values->budget->operators);
	return expr != NULL && IsA(expr, Const) ? (Const *) expr : NULL;
}

static Const *
find_value(StatsxSubqueryValues *values, PlannerInfo *root, const SubPlan *subplan,
		   const Param *param)
{
	const Plan *plan = planner_subplan_get_plan(root, subplan);
	Subquery subquery = {.root = list_nth(root->glob->subroots, subplan->plan_id - 1)};
	StatsxIndexProbe rows;

	if (subquery.root->parse->setOperations != NULL || subquery.root->processed_tlist == NIL)
		return NULL;
	subquery.output = linitial_node(TargetEntry, subquery.root->processed_tlist)->expr;
	if (IsA(plan, Result) && plan->lefttree == NULL && plan->qual == NIL &&
		((const Result *) plan)->resconstantqual == NULL && subplan->subLinkType == EXPR_SUBLINK)
		return computed_value(values, &subquery);

	if (!read_plan(plan, &subquery) || (subquery.sort_key != NULL && !is_safe_order(&subquery)) ||
		!fetch_rows(values, &subquery, &rows))
		return NULL;
	if (subquery.sort_key != NULL)
		keep_first_row(&subquery, &rows);
	if (subplan->subLinkType == ARRAY_SUBLINK)
		return make_array(param, exprType((Node *) subquery.output), &rows);
	return rows.nrows > 1 ? NULL :
							make_value(param, rows.values[0], rows.nrows == 0 || rows.isnull[0]);
}

static Const *
value_of(StatsxSubqueryValues *values, PlannerInfo *root, const SubPlan *subplan,
		 const Param *param)
{
	Found *found;
	ListCell *cell;

	foreach(cell, values->found)
		if (((Found *) lfirst(cell))->subplan == subplan)
			return ((Found *) lfirst(cell))->value;
	check_stack_depth();
	found = palloc(sizeof(Found));
	*found = (Found){subplan, find_value(values, root, subplan, param)};
	values->found = lappend(values->found, found);
	return found->value;
}

/* Core puts the Param of a min() or max() that reads an index in place only at the very end. */
static Node *
as_parameter(const PlannerInfo *root, Node *node)
{
	const Aggref *call = (const Aggref *) node;
	ListCell *cell;

	foreach(cell, IsA(node, Aggref) ? root->minmax_aggs : NIL)
	{
		const MinMaxAggInfo *info = lfirst(cell);

		if (info->aggfnoid == call->aggfnoid &&
			equal(info->target, linitial_node(TargetEntry, call->args)->expr))
			return (Node *) info->param;
	}
	return node;
}

static Node *
substitute(Node *node, void *arg)
{
	Substitution *substitution = arg;
	const SubPlan *subplan;
	Const *value;

	if (node == NULL || substitution->failed)
		return node;
	node = as_parameter(substitution->root, node);
	subplan = statsx_subquery_of(substitution->root, node);
	if (subplan == NULL)
		return expression_tree_mutator(node, substitute, arg);
	value = value_of(substitution->values, substitution->root, subplan, (Param *) node);
	substitution->failed |= value == NULL;
	return value != NULL ? (Node *) value : node;
}

Expr *
statsx_put_in_subquery_values(StatsxSubqueryValues *values, PlannerInfo *root, Expr *expr)
{
	Substitution substitution = {values, root, false};
	Node *result = substitute((Node *) expr, &substitution);

	return substitution.failed ? NULL : (Expr *) result;
}
