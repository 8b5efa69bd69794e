/*
 * group_rows.c
 *    Gives the planner the number of groups for GROUP BY and DISTINCT.
 *
 * The hook for these stages runs only after their paths are costed.  So while
 * core works on a stage, counts are served for the grouped columns.
 *
 * Core has other questions meanwhile: an incremental sort asks for the groups of
 * some leading columns.  Only the question about the whole stage passes the
 * target list's own Vars, since pathkeys hold copies.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "utils/selfuncs.h"

#include "compat.h"
#include "estimate/group/distinct.h"
#include "estimate/relation/from_list.h"
#include "estimate/relation/group_count.h"
#include "planner/paths/group_rows.h"
#include "planner/paths/served_count.h"

/* Counting the groups of a sample takes as long as a tenth of a plan of this cost. */
#define CHEAP_PLAN_COST 1000

/* A LATERAL relation's own size, which is that of one loop. */
typedef struct LoopSize
{
	RelOptInfo *rel;
	double tuples;
	double rows;
} LoopSize;

typedef struct StatsxGroupRows
{
	List *served; /* StatsxServedCount */
	List *loop_sizes;
	StatsxEstimateMethod method;
} StatsxGroupRows;

static int
stage_index(UpperRelationKind stage)
{
	return stage == UPPERREL_DISTINCT;
}

/* NIL if core does not estimate the stage from a list of expressions. */
static List *
grouping_exprs(PlannerInfo *root, UpperRelationKind stage)
{
	const Query *parse = root->parse;

	if (parse->groupingSets != NIL)
		return NIL;
	if (stage == UPPERREL_GROUP_AGG)
		return get_sortgrouplist_exprs(statsx_group_clause(root), parse->targetList);
	if (parse->groupClause != NIL || parse->hasAggs || root->hasHavingQual)
		return NIL;
	return get_sortgrouplist_exprs(statsx_distinct_clause(root), parse->targetList);
}

/* Core asks the hook only about plain columns, and is right about a unique one. */
static bool
is_left_to_core(PlannerInfo *root, Node *expr, const RelOptInfo *rel)
{
	VariableStatData data;
	bool known;

	examine_variable(root, expr, 0, &data);
	known =
		data.isunique || (HeapTupleIsValid(data.statsTuple) && !statsx_column_of(expr, rel->relid));
	ReleaseVariableStats(data);
	return known;
}

/* A join that returns fewer rows than a table has lost some of that table's groups. */
static double
after_joins(const StatsxQueryRows *query, const RelOptInfo *rel, double groups)
{
	const RelOptInfo *input = statsx_from_relation(query->root);

	return input ? statsx_distinct_after_filter(groups, rel->rows, input->rows / rel->rows) :
				   groups;
}

/* A column that a join equates with another table's has no more values than that has rows. */
static double
partner_rows(const StatsxJoinGraph *graph, const RelOptInfo *rel, const List *exprs)
{
	const Var *column =
		list_length(exprs) == 1 ? statsx_column_of(linitial(exprs), rel->relid) : NULL;
	int number = statsx_graph_table_number(graph, (int) rel->relid);
	const StatsxJoinTable *table;
	double rows = rel->rows;

	if (column == NULL || number < 0)
		return rows;
	table = graph->tables[number];
	statsx_foreach_bit(class, table->classes & graph->inner_classes)
		statsx_foreach_bit(t, table->attnums[class] == column->varattno ? table->neighbors : 0)
			if (graph->tables[t]->classes & STATSX_BIT(class))
				rows = Min(rows, graph->tables[t]->rel->rows);
	return rows;
}

/* Core may copy a placeholder's Vars before it asks, and a system column has no statistics. */
static bool
are_user_columns(const List *vars)
{
	ListCell *cell;

	foreach(cell, vars)
		if (!IsA(lfirst(cell), Var) || ((Var *) lfirst(cell))->varattno <= 0)
			return false;
	return true;
}

static double
count_groups(const StatsxQueryRows *query, RelOptInfo *rel, const List *exprs,
			 StatsxEstimateMethod *method)
{
	if (query->scans[rel->relid] != NULL)
		return statsx_scan_distinct(query->scans[rel->relid], exprs, method);
	*method = STATSX_BY_SAMPLE;
	return statsx_relation_distinct(query->sampler, query->root, rel, exprs);
}

static StatsxServedCount *
estimate_table(const StatsxQueryRows *query, RelOptInfo *rel, const List *exprs,
			   StatsxEstimateMethod *method)
{
	List *vars = NIL;
	double boolean_groups = 1;
	double groups;
	ListCell *cell;

	foreach(cell, exprs)
	{
		/* Core counts two groups for each of these without asking. */
		if (exprType(lfirst(cell)) == BOOLOID)
			boolean_groups *= 2;
		else if (is_left_to_core(query->root, lfirst(cell), rel))
			return NULL;
		else
			vars = list_concat(vars, pull_var_clause(lfirst(cell), PVC_INCLUDE_AGGREGATES |
																	   PVC_INCLUDE_WINDOWFUNCS |
																	   PVC_INCLUDE_PLACEHOLDERS));
	}
	groups = vars != NIL && are_user_columns(vars) ? count_groups(query, rel, exprs, method) : -1;
	if (groups < 0)
		return NULL;

	groups = Min(after_joins(query, rel, groups), partner_rows(query->graph, rel, exprs));
	return statsx_served_count(rel, vars, Max(rint(groups / boolean_groups), 1));
}

/* The expressions of one table; NIL if some mix its columns with others. */
static List *
expressions_of(PlannerInfo *root, const List *exprs, const RelOptInfo *rel)
{
	List *own = NIL;
	ListCell *cell;

	foreach(cell, exprs)
	{
		Relids relids = bms_int_members(pull_varnos(root, lfirst(cell)), root->all_baserels);

		if (bms_equal(relids, rel->relids))
			own = lappend(own, lfirst(cell));
		else if (bms_overlap(relids, rel->relids))
			return NIL;
	}
	return own;
}

/*
 * Of two grouped columns that a join equates, core counts only the one with fewer
 * values.  That could be one for which we serve 1, or the one that carries our count.
 */
static bool
equates_tables(PlannerInfo *root, const List *own, const List *all)
{
	List *others = list_difference_ptr(all, own);
	ListCell *cell;
	ListCell *other;

	foreach(cell, own)
		foreach(other, others)
			if (statsx_known_equal(root, lfirst(cell), lfirst(other)))
				return true;
	return false;
}

/* The order in which the stage's first groups are the first rows of the result, or NIL. */
static List *
limited_order(const PlannerInfo *root, UpperRelationKind stage)
{
	const Query *parse = root->parse;
	List *pathkeys = stage == UPPERREL_DISTINCT ? root->distinct_pathkeys : root->group_pathkeys;

	if (parse->limitCount == NULL || root->tuple_fraction < 1 || root->hasHavingQual ||
		parse->hasWindowFuncs || (stage != UPPERREL_DISTINCT && parse->distinctClause != NIL))
		return NIL;
	return pathkeys_contained_in(root->sort_pathkeys, pathkeys) ? pathkeys : NIL;
}

/* However few groups there are, each value of the first key makes one. */
static bool
stops_early(PlannerInfo *root, UpperRelationKind stage)
{
	List *pathkeys = limited_order(root, stage);
	const RelOptInfo *input = pathkeys != NIL ? statsx_from_relation(root) : NULL;
	const EquivalenceMember *key;
	const Path *path;
	double share;

	if (input == NULL)
		return false;
	key = linitial(linitial_node(PathKey, pathkeys)->pk_eclass->ec_members);
	share = root->tuple_fraction /
			estimate_num_groups(root, list_make1(key->em_expr), input->rows, NULL, NULL);
	path = get_cheapest_fractional_path_for_pathkeys(input->pathlist,
													 list_make1(linitial(pathkeys)), NULL, share);
	return share < 1 && path != NULL &&
		   path->startup_cost + share * (path->total_cost - path->startup_cost) < CHEAP_PLAN_COST;
}

static StatsxServedCount *
served_for(const StatsxGroupRows *state, const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, state->served)
		if (((StatsxServedCount *) lfirst(cell))->rel == rel)
			return lfirst(cell);
	return NULL;
}

/*
 * Core multiplies the groups of the tables, though a city is in just one country.
 * The table with most groups keeps its count, and the others shrink to what the
 * join's rows show that they add.
 */
static void
combine_tables(const StatsxQueryRows *query, StatsxGroupRows *state, const List *exprs)
{
	PlannerInfo *root = query->root;
	const StatsxServedCount *largest = NULL;
	List *leading = NIL;
	double product = 1;
	double most = 0;
	double excess;
	ListCell *cell;

	for (int rti = -1; (rti = bms_next_member(root->all_baserels, rti)) >= 0;)
	{
		const RelOptInfo *rel = root->simple_rel_array[rti];
		const StatsxServedCount *served = served_for(state, rel);
		List *own = expressions_of(root, exprs, rel);
		double groups =
			served ? served->groups : estimate_num_groups(root, own, rel->rows, NULL, NULL);

		product *= groups;
		if (groups <= most)
			continue;
		most = groups;
		leading = own;
		largest = served;
	}
	if (product < 2 * most)
		return;
	excess = product / most / statsx_group_split(query->sampler, root, leading, exprs);
	foreach(cell, state->served)
	{
		StatsxServedCount *served = lfirst(cell);
		double groups;

		if (served == largest || excess <= 1)
			continue;
		groups = Max(rint(served->groups / excess), 1);
		excess *= groups / served->groups;
		served->groups = groups;
		state->method = STATSX_BY_SAMPLE;
	}
}

/* Core allows a column no more values than its relation has rows.  Here all loops count. */
static void
count_all_loops(PlannerInfo *root, StatsxGroupRows *state, RelOptInfo *rel)
{
	const RelOptInfo *input = statsx_from_relation(root);
	LoopSize *size;

	if (input == NULL || input->rows <= rel->tuples)
		return;
	size = palloc(sizeof(LoopSize));
	*size = (LoopSize){rel, rel->tuples, rel->rows};
	state->loop_sizes = lappend(state->loop_sizes, size);
	rel->tuples = rel->rows = input->rows;
}

static void
open_stage(StatsxQueryRows *query, UpperRelationKind stage)
{
	MemoryContext caller = MemoryContextSwitchTo(query->context);
	StatsxGroupRows *state = palloc0(sizeof(StatsxGroupRows));
	List *exprs = query->budget.is_small ? NIL : grouping_exprs(query->root, stage);

	query->group_rows[stage_index(stage)] = state;
	if (exprs != NIL && stops_early(query->root, stage))
		exprs = NIL;
	for (int rti = 1; rti < query->nrels && exprs != NIL; rti++)
	{
		RelOptInfo *rel =
			query->scans[rti] ? query->scans[rti]->rel : query->root->simple_rel_array[rti];
		StatsxEstimateMethod method = STATSX_BY_COLUMNS;
		StatsxServedCount *served;
		List *own;

		if (rel == NULL || rel->reloptkind != RELOPT_BASEREL ||
			(query->scans[rti] == NULL && rel->rtekind == RTE_RELATION))
			continue;
		own = expressions_of(query->root, exprs, rel);
		if (own != NIL && rel->rtekind != RTE_RELATION && rel->lateral_relids != NULL &&
			query->sampler->enabled)
			count_all_loops(query->root, state, rel);
		served = equates_tables(query->root, own, exprs) ? NULL :
														   estimate_table(query, rel, own, &method);
		if (served == NULL)
			continue;
		state->served = lappend(state->served, served);
		state->method = Max(state->method, method);
	}
	if (state->served != NIL && query->graph != NULL && list_length(exprs) > 1)
		combine_tables(query, state, exprs);
	statsx_serve_counts(state->served);
	MemoryContextSwitchTo(caller);
}

static void
close_stage(StatsxQueryRows *query, UpperRelationKind stage)
{
	StatsxGroupRows **state = &query->group_rows[stage_index(stage)];
	ListCell *cell;

	if (*state == NULL)
		*state = MemoryContextAllocZero(query->context, sizeof(StatsxGroupRows));
	statsx_serve_counts(NIL);
	foreach(cell, (*state)->loop_sizes)
	{
		const LoopSize *size = lfirst(cell);

		size->rel->tuples = size->tuples;
		size->rel->rows = size->rows;
	}
}

/* A stage is under way from when its relation exists until its hook has run. */
void
statsx_notice_grouping(PlannerInfo *root)
{
	UpperRelationKind stage =
		root->upper_rels[UPPERREL_DISTINCT] != NIL ? UPPERREL_DISTINCT : UPPERREL_GROUP_AGG;
	StatsxQueryRows *query = root->upper_rels[stage] != NIL ? statsx_query_rows(root) : NULL;

	if (query != NULL && query->group_rows[stage_index(stage)] == NULL)
		open_stage(query, stage);
}

void
statsx_end_grouping(PlannerInfo *root, UpperRelationKind stage, const RelOptInfo *output)
{
	if ((stage == UPPERREL_GROUP_AGG || stage == UPPERREL_DISTINCT) && !IS_OTHER_REL(output))
	{
		StatsxQueryRows *query = statsx_query_rows(root);

		if (query != NULL)
			close_stage(query, stage);
	}
}

StatsxEstimateMethod
statsx_grouping_method(const StatsxQueryRows *query, UpperRelationKind stage)
{
	const StatsxGroupRows *state = query->group_rows[stage_index(stage)];

	return state != NULL ? state->method : STATSX_BY_COLUMNS;
}
