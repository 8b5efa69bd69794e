/*
 * conditions.c
 *    Applies HAVING, or the filter of a relation that is no table, to samples.
 *
 * Only predicates run here, which call nothing but a type's own comparison.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "estimate/relation/conditions.h"
#include "estimate/table/shrinkage.h"

/* A predicate's Vars name the columns of the samples, under this range table index. */
#define SAMPLES_VARNO 1

typedef struct Condition
{
	Node *clause;
	StatsxPredicate *predicate; /* NULL if there is none */
	Bitmapset *columns;
} Condition;

int
statsx_column_for(List **columns, Node *expr)
{
	ListCell *cell;

	foreach(cell, *columns)
		if (equal(lfirst(cell), expr))
			return foreach_current_index(cell) + 1;
	*columns = lappend(*columns, expr);
	return list_length(*columns);
}

static Node *
column_var(List **columns, Node *expr)
{
	return (Node *) makeVar(SAMPLES_VARNO, (AttrNumber) statsx_column_for(columns, expr),
							exprType(expr), exprTypmod(expr), exprCollation(expr), 0);
}

static Node *
refer_to_columns(Node *node, void *columns)
{
	if (node == NULL)
		return NULL;
	if (IsA(node, Var) || IsA(node, Aggref) || IsA(node, GroupingFunc) ||
		IsA(node, PlaceHolderVar) || IsA(node, SubPlan) || IsA(node, AlternativeSubPlan))
		return column_var(columns, node);
	return expression_tree_mutator(node, refer_to_columns, columns);
}

static Condition *
prepare_condition(StatsxSampler *sampler, PlannerInfo *root, Node *clause, bool compute,
				  List **columns)
{
	Condition *condition = palloc0(sizeof(Condition));
	Node *bare = IsA(clause, RestrictInfo) ? (Node *) ((RestrictInfo *) clause)->clause : clause;
	List *extended = list_copy(*columns);
	Node *test = refer_to_columns(bare, &extended);

	condition->clause = clause;
	condition->predicate = statsx_predicate_parse((Expr *) test, SAMPLES_VARNO);
	if (condition->predicate == NULL && compute && contain_var_clause(bare))
	{
		extended = list_copy(*columns);
		test = column_var(&extended, bare);
		condition->predicate = statsx_predicate_parse((Expr *) test, SAMPLES_VARNO);
	}
	if (condition->predicate != NULL &&
		statsx_predicate_bind(condition->predicate, root, InvalidOid, sampler->budget))
	{
		condition->columns = statsx_columns_in(test, SAMPLES_VARNO);
		*columns = extended;
	}
	else
		condition->predicate = NULL;
	return condition;
}

List *
statsx_conditions_prepare(StatsxSampler *sampler, PlannerInfo *root, const List *clauses,
						  bool compute, List **columns)
{
	List *conditions = NIL;
	ListCell *cell;

	foreach(cell, clauses)
		conditions =
			lappend(conditions, prepare_condition(sampler, root, lfirst(cell), compute, columns));
	return conditions;
}

static bool
apply_condition(const Condition *condition, StatsxSamples *samples)
{
	StatsxRowSet *passing[STATSX_MAX_REL_SAMPLES];
	int nstrata = samples->nstrata;

	if (condition->predicate == NULL)
		return false;
	for (int c = -1; (c = bms_next_member(condition->columns, c)) >= 0;)
		if (!statsx_samples_have(samples, c))
			return false;
	for (int s = 0; s < nstrata; s++)
		if ((passing[s] = statsx_predicate_rows(condition->predicate, &samples->strata[s])) == NULL)
			return false;
	for (int s = 0; s < nstrata; s++)
		statsx_stratum_narrow(&samples->strata[s], passing[s]);
	return true;
}

/* The rows that a sampled one stands for beyond itself, in each stratum. */
static void
find_uncertainty(const StatsxSamples *samples, double *unsampled)
{
	for (int s = 0; s < samples->nstrata; s++)
	{
		const StatsxRelSample *stratum = &samples->strata[s];
		double passing = stratum->rows * stratum->selectivity;

		unsampled[s] =
			Max(passing / Max(stratum->hits, 0.25) - 1, 0) * stratum->residual_selectivity;
	}
}

bool
statsx_conditions_apply(PlannerInfo *root, const List *conditions, StatsxSamples *samples)
{
	double before = statsx_samples_rows(samples);
	double unsampled[STATSX_MAX_REL_SAMPLES] = {0};
	double dispersion = 0;
	List *applied = NIL;
	List *others = NIL;
	double rows;
	ListCell *cell;

	find_uncertainty(samples, unsampled);
	foreach(cell, conditions)
	{
		const Condition *condition = lfirst(cell);

		if (apply_condition(condition, samples))
			applied = lappend(applied, condition->clause);
		else
			others = lappend(others, condition->clause);
	}
	rows = statsx_samples_rows(samples);
	for (int s = 0; s < samples->nstrata; s++)
		dispersion += unsampled[s] * statsx_rel_sample_output(&samples->strata[s]) / rows;
	if (applied != NIL)
		rows = statsx_reconcile(before * clauselist_selectivity(root, applied, 0, JOIN_INNER, NULL),
								rows, dispersion);
	statsx_samples_scale(samples, Min(rows, before) *
									  clauselist_selectivity(root, others, 0, JOIN_INNER, NULL));
	return others == NIL;
}
