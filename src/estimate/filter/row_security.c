/*
 * row_security.c
 *    Applies the policy that hides some of a scan's rows to its samples.
 *
 * The policy's quals are all that ever runs on the whole sample.  The query's
 * clauses, groups and joins get a sample of the rows that passed.  Of the
 * others, estimates use only what core does: the statistics of single columns,
 * through core's own estimators.  docs/row-security.md has the argument.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "estimate/filter/policy_qual.h"
#include "estimate/filter/row_security.h"
#include "estimate/table/shrinkage.h"

static bool
bind_qual(const StatsxPolicy *policy, StatsxPolicyQual *qual)
{
	Index varno = policy->rel->relid;
	Oid relid = policy->relid;

	qual->folded = statsx_policy_simplify(policy->root, qual->written, relid, policy->budget);
	if (qual->folded == NULL || IsA(qual->folded, Const))
		return qual->folded != NULL;
	qual->predicate = statsx_predicate_parse(qual->folded, varno);
	if (qual->predicate != NULL)
		return statsx_predicate_bind(qual->predicate, policy->root, relid, policy->budget);
	qual->expression = statsx_expression_prepare(policy->root, qual->folded, varno, policy->budget);
	return qual->expression != NULL && qual->expression->built_in;
}

/* For one comparison, a column's statistics know more than a part of its rows. */
static bool
is_one_comparison(const StatsxPolicy *policy)
{
	int comparisons = 0;
	ListCell *cell;

	foreach(cell, policy->quals)
	{
		const StatsxPolicyQual *qual = lfirst(cell);

		if (qual->expression != NULL ||
			(qual->predicate != NULL && statsx_predicate_shape(qual->predicate) == STATSX_COMPOUND))
			return false;
		comparisons += qual->predicate != NULL;
	}
	return comparisons <= 1;
}

StatsxPolicy *
statsx_policy_bind(PlannerInfo *root, const RelOptInfo *rel, const List *quals, double tuples,
				   double *budget)
{
	StatsxPolicy *policy = palloc(sizeof(StatsxPolicy));
	List *folded = NIL;
	ListCell *cell;

	*policy =
		(StatsxPolicy){root, rel, root->simple_rte_array[rel->relid]->relid, .budget = budget};
	foreach(cell, quals)
	{
		StatsxPolicyQual *qual = palloc0(sizeof(StatsxPolicyQual));

		qual->written = lfirst(cell);
		if (!bind_qual(policy, qual))
			return NULL;
		policy->quals = lappend(policy->quals, qual);
		folded = lappend(folded, qual->folded);
	}
	policy->attnums = statsx_columns_in((Node *) folded, rel->relid);
	policy->expected = clauselist_selectivity(root, folded, 0, JOIN_INNER, NULL);
	policy->rows = is_one_comparison(policy) ? policy->expected * tuples : -1;
	return policy;
}

/* Of an equality of some columns with a value, the side that has the columns; else NULL. */
static Node *
fixed_operand(const Expr *clause)
{
	Node *left;
	Node *right;

	if (!is_opclause(clause) || get_rightop(clause) == NULL ||
		get_oprrest(((const OpExpr *) clause)->opno) != F_EQSEL)
		return NULL;
	left = get_leftop(clause);
	right = get_rightop(clause);
	if (!contain_var_clause(right))
		return contain_var_clause(left) ? left : NULL;
	return contain_var_clause(left) ? NULL : right;
}

/*
 * If the policy fixes a column, core may restate that with a value from the
 * query.  Any other equality on that column passes all visible rows, or none.
 */
StatsxPolicyQual *
statsx_policy_qual_of(const StatsxPolicy *policy, const RestrictInfo *rinfo)
{
	const Node *operand = fixed_operand(rinfo->clause);
	ListCell *cell;

	foreach(cell, policy->quals)
	{
		StatsxPolicyQual *qual = lfirst(cell);

		if (equal(rinfo->clause, qual->written) ||
			(operand != NULL && (equal(operand, fixed_operand(qual->written)) ||
								 equal(operand, fixed_operand(qual->folded)))))
			return qual;
	}
	return NULL;
}

static bool
apply_qual(const StatsxPolicyQual *qual, const StatsxRelSample *whole, double *budget)
{
	const Const *constant = (const Const *) qual->folded;
	StatsxRowSet *rows;

	if (qual->expression != NULL)
		return statsx_expression_run(qual->expression, whole, whole->passing, budget, NULL);
	if (qual->predicate != NULL)
		rows = statsx_predicate_rows(qual->predicate, whole);
	else if (constant->constisnull || !DatumGetBool(constant->constvalue))
		rows = statsx_rowset_empty(whole->passing->nrows);
	else
		return true;
	if (rows != NULL)
		statsx_rowset_intersect(whole->passing, rows);
	return rows != NULL;
}

/* The version must have the policy's columns in its sample. */
static bool
find_visible_rows(const StatsxPolicy *policy, StatsxVersion *version, StatsxVisibleStratum *visible)
{
	StatsxRelSample whole = {
		.relid = policy->relid,
		.version = version,
		.columns = palloc0((policy->rel->max_attr + 1) * sizeof(StatsxSampleColumn *)),
		.passing = statsx_rowset_full(version->header.sample_rows)};
	ListCell *cell;

	for (int attnum = -1; (attnum = bms_next_member(policy->attnums, attnum)) >= 0;)
		if ((whole.columns[attnum] = statsx_version_sample(version, (AttrNumber) attnum)) == NULL)
			return false;
	foreach(cell, policy->quals)
		if (!apply_qual(lfirst(cell), &whole, policy->budget))
			return false;
	if (whole.passing->nrows == 0)
		return false;

	*visible = (StatsxVisibleStratum){.whole = version,
									  .hits = statsx_rowset_count(whole.passing),
									  .examined = whole.passing->nrows};
	if (visible->hits > 0)
		visible->sample = statsx_visible_sample(version, whole.passing);
	return true;
}

/* Sets policy->rows, and returns the rows that the visible sampled ones stand for. */
static double
count_visible_rows(StatsxPolicy *policy, const StatsxStratum *strata, int nstrata)
{
	double expected = 0;
	double observed = 0;
	double dispersion = 0;

	for (int i = 0; i < nstrata; i++)
	{
		double weight = strata[i].rows / policy->strata[i].examined;

		expected += policy->expected * strata[i].rows;
		observed += policy->strata[i].hits * weight;
		dispersion = Max(dispersion, weight - 1);
	}
	policy->sampled = !is_one_comparison(policy) || dispersion <= 0;
	policy->rows = policy->sampled ? statsx_reconcile(expected, observed, dispersion) : expected;
	return observed;
}

int
statsx_policy_restrict(StatsxPolicy *policy, const Bitmapset *attnums, StatsxStratum *strata,
					   int nstrata)
{
	double observed;
	int count = 0;

	for (int i = 0; i < nstrata; i++)
		if (policy->strata[i].whole != strata[i].version &&
			!find_visible_rows(policy, strata[i].version, &policy->strata[i]))
			return 0;
	observed = count_visible_rows(policy, strata, nstrata);
	for (int i = 0; i < nstrata && observed > 0; i++)
	{
		const StatsxVisibleStratum *visible = &policy->strata[i];
		double share = strata[i].rows * visible->hits / visible->examined / observed;

		if (visible->sample == NULL)
			continue;
		strata[count] = (StatsxStratum){statsx_visible_version(visible->sample, attnums),
										Max(share * policy->rows, visible->hits)};
		if (strata[count++].version == NULL)
			return 0;
	}
	return count;
}

bool
statsx_policy_hides_sample(const StatsxPolicy *policy)
{
	if (policy == NULL || policy->strata[0].whole == NULL)
		return false;
	for (int i = 0; i < STATSX_MAX_STRATA; i++)
		if (policy->strata[i].hits > 0)
			return false;
	return true;
}

bool
statsx_policy_is_stated(const StatsxPolicy *policy, const List *rinfos)
{
	List *stated = NIL;
	ListCell *cell;

	foreach(cell, rinfos)
		stated = lappend(stated, statsx_policy_qual_of(policy, lfirst(cell)));
	foreach(cell, policy->quals)
		if (!IsA(((StatsxPolicyQual *) lfirst(cell))->folded, Const) &&
			!list_member_ptr(stated, lfirst(cell)))
			return false;
	return true;
}
