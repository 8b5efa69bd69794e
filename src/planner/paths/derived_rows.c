/*
 * derived_rows.c
 *    Gives the planner the row counts of subqueries, CTEs and functions, and of joins on ranges.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/optimizer.h"

#include "estimate/relation/constants.h"
#include "estimate/relation/range_join.h"
#include "estimate/relation/recursion.h"
#include "estimate/relation/relation.h"
#include "planner/paths/derived_rows.h"
#include "planner/paths/rebuild.h"

/* What core itself assumes of an anti-join when it has no statistics. */
#define UNKNOWN_MATCH_CHANCE 0.5

void
statsx_size_derived_relation(StatsxQueryRows *query, RelOptInfo *rel)
{
	bool guessed;
	double rows;
	double factor;

	if (query->root->simple_rte_array[rel->relid]->self_reference)
		statsx_follow_recursion(query->sampler, &query->budget, rel);
	rows = statsx_relation_rows(query->sampler, query->root, rel, &guessed);
	if (rows < 0)
		return;
	if (!guessed)
		query->sampled_sizes = bms_add_member(query->sampled_sizes, (int) rel->relid);
	rows = clamp_row_est(rows);
	if (!statsx_rows_differ(rows, rel->rows))
		return;
	factor = rows / rel->rows;
	if (rel->baserestrictinfo == NIL || rel->tuples < rows)
		rel->tuples = rows;
	rel->rows = rows;
	query->factors[rel->relid] *= factor;
	statsx_scale_path_rows(rel, factor);
	statsx_scale_parameterized_rows(rel, factor);
}

static bool
has_derived_relation(const PlannerInfo *root, const Bitmapset *relids)
{
	for (int rti = -1; (rti = bms_next_member(relids, rti)) >= 0;)
		if (bms_is_member(rti, root->all_baserels) &&
			root->simple_rte_array[rti]->rtekind != RTE_RELATION)
			return true;
	return false;
}

/*
 * Core takes the side with fewer distinct values to find all of them in the
 * other, which leaves one row of an anti-join.  For a subquery those counts are
 * mostly just its rows, so we do not believe it until samples say so too.
 */
static void
doubt_anti_join(PlannerInfo *root, SpecialJoinInfo *join)
{
	List *clauses = NIL;
	bool derived = false;
	int rti;
	ListCell *cell;

	/* Core's estimator needs the inner side's size, and no join has one yet. */
	if (!bms_get_singleton_member(join->min_righthand, &rti))
		return;
	foreach(cell, root->simple_rel_array[rti]->joininfo)
	{
		RestrictInfo *rinfo = lfirst(cell);

		if (rinfo->is_pushed_down || !bms_overlap(rinfo->clause_relids, join->min_lefthand))
			continue;
		clauses = lappend(clauses, rinfo);
		derived |= has_derived_relation(root, rinfo->clause_relids);
	}
	if (derived && clauselist_selectivity(root, clauses, 0, JOIN_ANTI, join) > UNKNOWN_MATCH_CHANCE)
		statsx_preset_shares(clauses, -1, UNKNOWN_MATCH_CHANCE);
}

/* Those of the list that join the same relations as its first, and at the same place. */
static List *
applied_together(const List *clauses)
{
	const RestrictInfo *first = linitial(clauses);
	List *together = NIL;
	ListCell *cell;

	foreach(cell, clauses)
		if (bms_equal(lfirst_node(RestrictInfo, cell)->clause_relids, first->clause_relids) &&
			bms_equal(lfirst_node(RestrictInfo, cell)->required_relids, first->required_relids))
			together = lappend(together, lfirst(cell));
	return together;
}

/* A semi-join's selectivity means something else: the share of rows that find any match. */
static void
preset_range_joins(StatsxQueryRows *query, RelOptInfo *rel, bool has_semi_joins)
{
	PlannerInfo *root = query->root;
	List *pending = NIL;
	ListCell *cell;

	foreach(cell, rel->joininfo)
		if (statsx_is_range_join_clause(root, lfirst(cell)) &&
			bms_next_member(lfirst_node(RestrictInfo, cell)->clause_relids, -1) == (int) rel->relid)
			pending = lappend(pending, lfirst(cell));
	while (pending != NIL)
	{
		List *clauses = applied_together(pending);
		int other = bms_prev_member(
			bms_intersect(linitial_node(RestrictInfo, clauses)->clause_relids, root->all_baserels),
			-1);
		Selectivity selectivity = statsx_range_join_selectivity(
			query->sampler, root, rel, root->simple_rel_array[other], clauses);

		if (selectivity >= 0)
			statsx_preset_shares(clauses, selectivity, has_semi_joins ? -1 : selectivity);
		pending = list_difference_ptr(pending, clauses);
	}
}

void
statsx_preset_other_joins(StatsxQueryRows *query)
{
	PlannerInfo *root = query->root;
	bool has_semi_joins = false;
	ListCell *cell;

	foreach(cell, root->join_info_list)
	{
		SpecialJoinInfo *join = lfirst(cell);

		has_semi_joins |= join->jointype == JOIN_SEMI || join->jointype == JOIN_ANTI;
		if (join->jointype == JOIN_ANTI)
			doubt_anti_join(root, join);
	}
	for (int rti = -1; (rti = bms_next_member(root->all_baserels, rti)) >= 0;)
		preset_range_joins(query, root->simple_rel_array[rti], has_semi_joins);
}

static bool is_guessed(const PlannerInfo *root, const RelOptInfo *rel);

/* "sampled" tells that our estimate has replaced those of its HAVING and its reader's filter. */
static bool
level_is_guessed(const PlannerInfo *level, bool sampled)
{
	const Query *query = level->parse;

	if ((query->hasAggs && query->groupClause == NIL && query->groupingSets == NIL) ||
		(level->limit_tuples >= 0 && level->limit_tuples <= 1))
		return false;
	if (query->setOperations != NULL || query->hasTargetSRFs ||
		(query->havingQual != NULL && !sampled))
		return true;
	for (int rti = 1; rti < level->simple_rel_array_size; rti++)
		if (level->simple_rel_array[rti] != NULL && IS_SIMPLE_REL(level->simple_rel_array[rti]) &&
			is_guessed(level, level->simple_rel_array[rti]))
			return true;
	return false;
}

static bool
is_guessed(const PlannerInfo *root, const RelOptInfo *rel)
{
	const RangeTblEntry *rte = root->simple_rte_array[rel->relid];
	const StatsxQueryRows *query = statsx_query_rows(root);
	bool sampled = query != NULL && bms_is_member((int) rel->relid, query->sampled_sizes);
	const PlannerInfo *level = statsx_relation_level(root, rel);
	ListCell *cell;

	check_stack_depth();
	if (rte->rtekind == RTE_RELATION || rte->rtekind == RTE_RESULT)
		return false;
	if (rte->inh)
	{
		foreach(cell, root->append_rel_list)
		{
			const AppendRelInfo *branch = lfirst(cell);
			const RelOptInfo *child = root->simple_rel_array[branch->child_relid];

			if (branch->parent_relid == rel->relid && child != NULL && is_guessed(root, child))
				return true;
		}
		return false;
	}
	if (rel->baserestrictinfo != NIL && !sampled)
		return true;
	if (sampled && (rte->self_reference || (level != NULL && level->hasRecursion)))
		return false;
	if (level != NULL)
		return level_is_guessed(level, sampled);
	if (rte->rtekind == RTE_FUNCTION)
		return !sampled && !statsx_functions_are_counted(rte);
	return rte->rtekind == RTE_CTE || rte->rtekind == RTE_TABLEFUNC;
}

bool
statsx_rows_are_guessed(const StatsxQueryRows *query, const RelOptInfo *rel)
{
	for (int rti = -1; (rti = bms_next_member(rel->relids, rti)) >= 0;)
		if (rti < query->root->simple_rel_array_size &&
			query->root->simple_rel_array[rti] != NULL &&
			is_guessed(query->root, query->root->simple_rel_array[rti]))
			return true;
	return false;
}
