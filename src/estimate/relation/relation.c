/*
 * relation.c
 *    Samples and row counts of base relations of every kind.
 *
 * Subqueries and CTEs are planned before the level that reads them, so their
 * relations and row counts are there to be sampled when it asks.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/appendinfo.h"
#include "optimizer/pathnode.h"

#include "compat.h"
#include "estimate/join/join_key.h"
#include "estimate/relation/conditions.h"
#include "estimate/relation/constants.h"
#include "estimate/relation/elements.h"
#include "estimate/relation/from_list.h"
#include "estimate/relation/level.h"
#include "estimate/relation/projection.h"
#include "estimate/relation/recursion.h"
#include "estimate/relation/relation.h"

/* Bounds the work on a plan with very many subqueries. */
#define MAX_LEVELS_READ 64

/*
 * A size is worth correcting sooner than a join: a default of core's can turn a
 * few hundred rows into one, and a join of them into a quadratic one.
 */
#define MIN_SIZING_STAKE (STATSX_MIN_STAKE / 10.0)

static PlannerInfo *
ancestor(const PlannerInfo *root, Index levels)
{
	for (; root != NULL && levels > 0; levels--)
		root = root->parent_root;
	return unconstify(PlannerInfo *, root);
}

/* As in set_cte_pathlist(). */
static PlannerInfo *
cte_level(const PlannerInfo *root, const RangeTblEntry *rte)
{
	const PlannerInfo *owner = ancestor(root, rte->ctelevelsup);
	ListCell *cte;
	ListCell *plan_id;

	if (owner == NULL)
		return NULL;
	forboth(cte, owner->parse->cteList, plan_id, owner->cte_plan_ids)
		if (strcmp(lfirst_node(CommonTableExpr, cte)->ctename, rte->ctename) == 0)
			return lfirst_int(plan_id) > 0 ?
					   list_nth(root->glob->subroots, lfirst_int(plan_id) - 1) :
					   NULL;
	return NULL;
}

PlannerInfo *
statsx_relation_level(const PlannerInfo *root, const RelOptInfo *rel)
{
	const RangeTblEntry *rte = root->simple_rte_array[rel->relid];

	if (rte->rtekind == RTE_CTE && !rte->self_reference)
		return cte_level(root, rte);
	return rte->rtekind == RTE_SUBQUERY ? rel->subroot : NULL;
}

/* The rows of every round are taken to be like those that the recursion starts from. */
static StatsxSamples *
work_table_samples(StatsxSampler *sampler, const PlannerInfo *root, const RangeTblEntry *rte,
				   const List *exprs)
{
	PlannerInfo *recursion = statsx_recursion_level(root, rte);
	const SetOperationStmt *operation =
		recursion != NULL ? (SetOperationStmt *) recursion->parse->setOperations : NULL;

	return operation != NULL ? statsx_operand_samples(sampler, recursion, operation->larg, exprs) :
							   NULL;
}

static StatsxSamples *
union_all_samples(StatsxSampler *sampler, PlannerInfo *root, const RelOptInfo *rel,
				  const List *exprs)
{
	StatsxSamples *samples = statsx_samples_create(list_length(exprs));
	Node *own = statsx_below_outer_joins(root, (Node *) list_copy(exprs));
	ListCell *cell;

	foreach(cell, root->append_rel_list)
	{
		AppendRelInfo *branch = lfirst(cell);
		RelOptInfo *child = root->simple_rel_array[branch->child_relid];

		if (samples == NULL || branch->parent_relid != rel->relid || child == NULL ||
			IS_DUMMY_REL(child))
			continue;
		samples = statsx_samples_append(
			samples, sampler->read(sampler, root, child,
								   (List *) adjust_appendrel_attrs(root, own, 1, &branch)));
	}
	return samples;
}

/* Are the passing rows of the level's samples just those that it returns? */
static bool
is_decided_on_samples(StatsxSampler *sampler, PlannerInfo *level)
{
	const Query *query = level->parse;
	const RelOptInfo *from = query->setOperations == NULL ? statsx_from_relation(level) : NULL;
	const StatsxTableScan *scan =
		from && IS_SIMPLE_REL(from) ? sampler->table_scan(level, from) : NULL;
	ListCell *cell;

	if (scan == NULL || scan->leaves != NIL || scan->nsamples == 0 ||
		level->hasPseudoConstantQuals || query->groupClause != NIL ||
		query->distinctClause != NIL || query->hasWindowFuncs || query->limitCount != NULL ||
		query->limitOffset != NULL)
		return false;
	foreach(cell, scan->clauses)
		if (!((StatsxClause *) lfirst(cell))->sampled)
			return false;
	return true;
}

/* What a security barrier hides must not be in its samples, not even as a count. */
static StatsxSamples *
subquery_samples(StatsxSampler *sampler, PlannerInfo *level, const RangeTblEntry *rte,
				 const List *exprs, StatsxRankFilter ranking, bool *guessed)
{
	StatsxSamples *samples = statsx_level_samples(sampler, level, exprs, ranking, guessed);

	if (samples == NULL || !rte->security_barrier)
		return samples;
	return is_decided_on_samples(sampler, level) ? statsx_samples_merge(samples) : NULL;
}

/* NULL unless it is a recursive CTE, or the work table of one, that was followed to its end. */
static StatsxSamples *
followed_samples(const StatsxSampler *sampler, const PlannerInfo *root, const RelOptInfo *rel)
{
	const RangeTblEntry *rte = root->simple_rte_array[rel->relid];

	if (rte->rtekind != RTE_CTE || sampler->recursions == NIL)
		return NULL;
	return statsx_recursion_samples(
		sampler, rte->self_reference ? statsx_recursion_level(root, rte) : cte_level(root, rte),
		rte->self_reference);
}

/* The samples stand for our own estimate of the relation's rows. */
static StatsxSamples *
filtered_samples(StatsxSampler *sampler, PlannerInfo *root, RelOptInfo *rel, const List *exprs,
				 bool *guessed)
{
	const RangeTblEntry *rte = root->simple_rte_array[rel->relid];
	PlannerInfo *level = statsx_relation_level(root, rel);
	List *clauses = rel->baserestrictinfo;
	StatsxRankFilter ranking =
		level ? statsx_find_rank_filter(level, &clauses) : (StatsxRankFilter){0};
	List *columns = list_copy(exprs);
	const List *conditions = statsx_conditions_prepare(
		sampler, root, clauses, exprs == NIL && !rte->security_barrier, &columns);
	const StatsxSamples *followed = followed_samples(sampler, root, rel);
	StatsxSamples *samples = NULL;

	if (followed != NULL)
	{
		samples = statsx_project(sampler, root, rel, followed, columns);
		*guessed |= followed->strata[0].rows > followed->strata[0].hits;
	}
	else if (level != NULL)
		samples = subquery_samples(sampler, level, rte, columns, ranking, guessed);
	else if (rte->rtekind == RTE_CTE && rte->self_reference)
		samples =
			statsx_samples_scale(work_table_samples(sampler, root, rte, columns), rel->tuples);
	else if (rte->rtekind == RTE_VALUES)
		samples = statsx_values_samples(sampler, root, rel, columns);
	else if (rte->rtekind == RTE_FUNCTION)
		samples = statsx_function_samples(sampler, root, rel, columns);
	else if (rte->rtekind == RTE_RESULT)
		samples = statsx_result_samples(sampler, root, columns);
	if (samples == NULL)
		return NULL;

	/* Nothing is known of later rounds, of which such a filter mostly decides the number. */
	if (conditions != NIL && !rte->self_reference &&
		(level == NULL || !level->hasRecursion || followed != NULL))
		*guessed |= !statsx_conditions_apply(root, conditions, samples);
	samples->ncolumns = list_length(exprs);
	return samples;
}

static StatsxSamples *
read_relation(StatsxSampler *sampler, PlannerInfo *root, RelOptInfo *rel, const List *exprs)
{
	const RangeTblEntry *rte = root->simple_rte_array[rel->relid];
	StatsxSamples *samples;
	bool guessed = false;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (IS_DUMMY_REL(rel))
		return NULL;
	if (rte->rtekind == RTE_RELATION)
	{
		StatsxTableScan *scan = sampler->table_scan(root, rel);

		samples = scan != NULL ? statsx_table_samples(sampler, scan, exprs) : NULL;
	}
	else if (rte->inh)
		samples = union_all_samples(sampler, root, rel, exprs);
	else
		samples = filtered_samples(sampler, root, rel, exprs, &guessed);
	return statsx_samples_scale(samples, rel->rows);
}

StatsxSampler
statsx_sampler(StatsxTableScan *(*table_scan)(const PlannerInfo *root, const RelOptInfo *rel),
			   double *budget)
{
	return (StatsxSampler){table_scan, read_relation, .budget = budget,
						   .levels_left = MAX_LEVELS_READ};
}

static bool
deserves_sizing(const StatsxSampler *sampler, PlannerInfo *root, const RelOptInfo *rel)
{
	const PlannerInfo *level = statsx_relation_level(root, rel);
	List *clauses = rel->baserestrictinfo;

	if (rel->rtekind == RTE_FUNCTION && bms_membership(root->all_baserels) == BMS_MULTIPLE &&
		!statsx_functions_are_counted(root->simple_rte_array[rel->relid]))
		return true;
	if (followed_samples(sampler, root, rel) != NULL)
		return true;
	if (level == NULL || level->hasRecursion ||
		statsx_relation_stake(rel, statsx_share_read(root, rel->rows)) < MIN_SIZING_STAKE)
		return false;
	return clauses != NIL || statsx_level_is_misjudged(level) ||
		   statsx_find_rank_filter(level, &clauses).window != NULL;
}

double
statsx_relation_rows(StatsxSampler *sampler, PlannerInfo *root, RelOptInfo *rel, bool *guessed)
{
	const StatsxSamples *samples;

	*guessed = false;
	if (!sampler->enabled)
		return -1;
	if (rel->rtekind == RTE_FUNCTION && rel->lateral_relids != NULL)
	{
		*guessed = rel->baserestrictinfo != NIL;
		return statsx_elements_per_call(sampler, root, rel) * rel->rows / Max(rel->tuples, 1);
	}
	samples = deserves_sizing(sampler, root, rel) ?
				  filtered_samples(sampler, root, rel, NIL, guessed) :
				  NULL;
	return samples != NULL ? statsx_samples_rows(samples) : -1;
}
