/*
 * subquery_filter.c
 *    Estimates the filters whose values come from subqueries as if those were constants.
 *
 * The query's clauses stay as they are.  Core's estimator is shown a copy with the
 * values put in, and its answer is stored where core caches a clause's selectivity.
 * Row counts and the costs of index scans then follow.
 */
#include "postgres.h"

#include <math.h>

#include "access/transam.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "common/guard.h"
#include "common/type.h"
#include "estimate/filter/safety.h"
#include "estimate/index/single_use.h"
#include "estimate/index/subquery_filter.h"
#include "estimate/index/subquery_value.h"
#include "estimate/table/lookup.h"

#define MAX_CPU_US 20000

/* Core looks each element up among the frequent values, so this many stand for a longer list. */
#define MAX_ELEMENTS 32

/* What scalararraysel() assumes of an array that it cannot see. */
#define DEFAULT_ELEMENTS 10

/* A selectivity within this factor of core's is not worth planning each execution for. */
#define NEGLIGIBLE_FACTOR 2

typedef struct Filter
{
	RelOptInfo *rel;
	RestrictInfo *rinfo;
	int position;			 /* in baserestrictinfo */
	Expr *known;			 /* the clause with its values; NULL if they were not found */
	Selectivity selectivity; /* negative to leave core's */
} Filter;

typedef struct Estimating
{
	PlannerInfo *root;
	List *filters;
} Estimating;

/* The clauses of a policy are left to row_security.c. */
static List *
find_filters(PlannerInfo *root)
{
	List *filters = NIL;

	for (int rti = 1; rti < root->simple_rel_array_size; rti++)
	{
		RelOptInfo *rel = root->simple_rel_array[rti];
		ListCell *cell;

		if (rel == NULL || !IS_SIMPLE_REL(rel) || rel->rtekind != RTE_RELATION ||
			rel->fdwroutine != NULL || root->simple_rte_array[rti]->tablesample != NULL ||
			root->simple_rte_array[rti]->relid < FirstNormalObjectId || IS_DUMMY_REL(rel))
			continue;
		foreach(cell, rel->baserestrictinfo)
		{
			RestrictInfo *rinfo = lfirst(cell);
			Filter filter = {rel, rinfo, foreach_current_index(cell), .selectivity = -1};

			if (!rinfo->pseudoconstant && rinfo->norm_selec <= 1 &&
				rinfo->security_level >= root->qual_security_level &&
				statsx_uses_subquery(root, (Node *) rinfo->clause) && !statsx_is_unique_lookup(rel))
				filters = lappend(filters, memcpy(palloc(sizeof(filter)), &filter, sizeof(filter)));
		}
	}
	return filters;
}

/* Shortens the constant list of "= ANY", and returns how many elements each then stands for. */
static double
thin_out(ScalarArrayOpExpr *clause)
{
	Const *list = copyObjectImpl(lsecond(clause->args));
	ArrayType *array;
	StatsxType type;
	Datum *values;
	bool *isnull;
	int count;

	if (!clause->useOr || !IsA(list, Const) || list->constisnull)
		return 1;
	array = DatumGetArrayTypeP(list->constvalue);
	type = statsx_type(ARR_ELEMTYPE(array), InvalidOid);
	deconstruct_array(array, ARR_ELEMTYPE(array), type.len, type.byval, type.align, &values,
					  &isnull, &count);
	if (count <= MAX_ELEMENTS)
		return 1;
	for (int i = 0; i < MAX_ELEMENTS; i++)
	{
		values[i] = values[i * count / MAX_ELEMENTS];
		isnull[i] = isnull[i * count / MAX_ELEMENTS];
	}
	list->constvalue =
		PointerGetDatum(construct_md_array(values, isnull, 1, (int[]){MAX_ELEMENTS}, (int[]){1},
										   ARR_ELEMTYPE(array), type.len, type.byval, type.align));
	clause->args = list_make2(linitial(clause->args), list);
	return (double) count / MAX_ELEMENTS;
}

/* Under guard, since a value can make an operator fail that the query would never have called. */
static void
estimate_known(void *arg)
{
	const Estimating *estimating = arg;
	ListCell *cell;

	foreach(cell, estimating->filters)
	{
		Filter *filter = lfirst(cell);
		Node *clause;
		double scale;

		if (filter->known == NULL)
			continue;
		clause = estimate_expression_value(estimating->root, (Node *) filter->known);
		scale = IsA(clause, ScalarArrayOpExpr) ? thin_out((ScalarArrayOpExpr *) clause) : 1;
		filter->selectivity =
			Min(scale * clause_selectivity(estimating->root, clause, 0, JOIN_INNER, NULL), 1);
	}
}

static Selectivity
core_selectivity(PlannerInfo *root, const Filter *filter)
{
	return clause_selectivity(root, (Node *) filter->rinfo, 0, JOIN_INNER, NULL);
}

/* With other clauses or tables about, or in a recursion, even an average value may matter. */
static bool
values_matter(const Estimating *estimating)
{
	ListCell *cell;

	foreach(cell, estimating->filters)
	{
		const Filter *filter = lfirst(cell);
		Selectivity assumed = core_selectivity(estimating->root, filter);

		if (filter->known != NULL &&
			(filter->selectivity > assumed * NEGLIGIBLE_FACTOR ||
			 filter->selectivity < assumed / NEGLIGIBLE_FACTOR ||
			 list_length(filter->rel->baserestrictinfo) > 1 || filter->rel->has_eclass_joins ||
			 (estimating->root->parent_root != NULL &&
			  estimating->root->parent_root->hasRecursion)))
			return true;
	}
	return false;
}

static bool
find_values(const Estimating *estimating, StatsxBudget *budget)
{
	StatsxSubqueryValues values = {budget, NIL};
	bool any = false;
	ListCell *cell;

	if (statsx_allowed_pages(budget, STATSX_PROBE_SUBQUERY_VALUE) == 0)
		return false;
	foreach(cell, estimating->filters)
	{
		Filter *filter = lfirst(cell);

		filter->known =
			statsx_put_in_subquery_values(&values, estimating->root, filter->rinfo->clause);
		if (filter->known != NULL && !statsx_safe_to_fold(estimating->root, (Node *) filter->known))
			filter->known = NULL;
		any |= filter->known != NULL;
	}
	return any;
}

/* Of "= ANY (ARRAY(subquery))", the length at least is estimated.  Negative for other clauses. */
static Selectivity
selectivity_by_length(PlannerInfo *root, const Filter *filter)
{
	const ScalarArrayOpExpr *clause = (const ScalarArrayOpExpr *) filter->rinfo->clause;
	const SubPlan *subplan;
	double length;

	if (!IsA(clause, ScalarArrayOpExpr) || !clause->useOr)
		return -1;
	subplan = statsx_subquery_of(root, lsecond(clause->args));
	if (subplan == NULL || subplan->subLinkType != ARRAY_SUBLINK)
		return -1;

	/* A small estimate may be a mere guess, and core's is the safer one then. */
	length = planner_subplan_get_plan(root, subplan)->plan_rows;
	if (length <= DEFAULT_ELEMENTS)
		return -1;
	return 1 - pow(1 - core_selectivity(root, filter), length / DEFAULT_ELEMENTS);
}

/* get_actual_clauses() must not be given a one-time filter. */
static List *
all_clauses(const RelOptInfo *rel)
{
	List *clauses = NIL;
	ListCell *cell;

	foreach(cell, rel->baserestrictinfo)
		clauses = lappend(clauses, lfirst_node(RestrictInfo, cell)->clause);
	return clauses;
}

static void
apply_filter(PlannerInfo *root, const Filter *filter, List **clauses)
{
	RelOptInfo *rel = filter->rel;

	filter->rinfo->norm_selec = filter->selectivity;
	if (!root->simple_rte_array[rel->relid]->inh)
		rel->rows = clamp_row_est(
			rel->tuples * clauselist_selectivity(root, rel->baserestrictinfo, 0, JOIN_INNER, NULL));
	if (*clauses == NIL)
		*clauses = all_clauses(rel);
	if (filter->known != NULL)
		lfirst(list_nth_cell(*clauses, filter->position)) = filter->known;
}

List **
statsx_estimate_subquery_filters(StatsxBudget *budget)
{
	PlannerInfo *root = budget->root;
	Estimating estimating = {root, root->glob->subplans != NIL ? find_filters(root) : NIL};
	StatsxTimeLimit time = {.cpu_us = MAX_CPU_US};
	List **clauses = NULL;
	bool known;
	ListCell *cell;

	if (estimating.filters == NIL)
		return NULL;
	known =
		find_values(&estimating, budget) &&
		statsx_guarded(
			estimate_known, &estimating, &time, "use a subquery's value in a filter",
			root->simple_rte_array[((Filter *) linitial(estimating.filters))->rel->relid]->relid) &&
		values_matter(&estimating);
	if (known)
		statsx_plan_for_single_use(root);

	budget->measured = false; /* the sizes are about to change */
	foreach(cell, estimating.filters)
	{
		Filter *filter = lfirst(cell);

		if (!known || filter->known == NULL)
		{
			filter->selectivity = filter->known == NULL ? selectivity_by_length(root, filter) : -1;
			filter->known = NULL;
		}
		if (filter->selectivity < 0)
			continue;
		if (clauses == NULL)
			clauses = palloc0(root->simple_rel_array_size * sizeof(List *));
		apply_filter(root, filter, &clauses[filter->rel->relid]);
	}
	return clauses;
}
