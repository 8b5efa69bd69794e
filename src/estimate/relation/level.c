/*
 * level.c
 *    Samples of the output of a query level that has been planned.
 *
 * Nothing is done while the level itself is planned.  When one above it asks,
 * the samples of its FROM list go through the steps that the executor will take:
 * GROUP BY, HAVING, windows, DISTINCT and LIMIT.  A group is represented by one
 * of its rows, so each step keeps the columns of the one before.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "estimate/group/distinct.h"
#include "estimate/relation/conditions.h"
#include "estimate/relation/constants.h"
#include "estimate/relation/from_list.h"
#include "estimate/relation/groups.h"
#include "estimate/relation/level.h"

/* Below this many rows, core's rounding hides how many groups it expected before HAVING. */
#define MIN_UNROUNDED_ROWS 10

/* One step that leaves a row of each group. */
typedef struct Step
{
	List *exprs;
	List *keys; /* their columns */
	StatsxOrder order;
} Step;

typedef struct Level
{
	StatsxSampler *sampler;
	PlannerInfo *root;
	const Query *query;
	List *columns; /* the expressions asked for, then those that the steps need */

	Step group;
	List *size_columns; /* that are count(*) */
	List *having;
	Step window;
	Step distinct;
	StatsxOrder order; /* under a LIMIT */
} Level;

typedef struct Substitution
{
	List *target_list;
	bool failed;
} Substitution;

/* The branches of a set operation may have other types than its result. */
static Node *
substitute(Node *node, void *arg)
{
	Substitution *substitution = arg;
	const TargetEntry *entry;

	if (node == NULL)
		return NULL;
	substitution->failed |=
		IsA(node, PlaceHolderVar) || IsA(node, SubPlan) || IsA(node, AlternativeSubPlan);
	if (substitution->failed)
		return node;
	if (!IsA(node, Var))
		return expression_tree_mutator(node, substitute, arg);
	entry = get_tle_by_resno(substitution->target_list, ((Var *) node)->varattno);
	substitution->failed = entry == NULL || exprType((Node *) entry->expr) != exprType(node) ||
						   exprCollation((Node *) entry->expr) != exprCollation(node);
	return substitution->failed ? node : (Node *) entry->expr;
}

static List *
own_expressions(const Query *query, const List *exprs)
{
	List *own = NIL;
	ListCell *cell;

	foreach(cell, exprs)
	{
		Substitution substitution = {.target_list = query->targetList};
		Node *expr = substitute(lfirst(cell), &substitution);

		own = lappend(own, substitution.failed ? NULL : expr);
	}
	return own;
}

/* Sorting by an operator other than the type's own < or > counts as no order. */
static StatsxOrder
order_by(Level *level, Node *expr, Oid sort_operator)
{
	const TypeCacheEntry *type =
		lookup_type_cache(exprType(expr), TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);

	if ((!IsA(expr, Var) && !IsA(expr, Aggref)) ||
		(sort_operator != type->lt_opr && sort_operator != type->gt_opr))
		return (StatsxOrder){0};
	return (StatsxOrder){statsx_column_for(&level->columns, expr), sort_operator == type->gt_opr};
}

/* By the first of some SortGroupClauses after the given number of them. */
static StatsxOrder
order_after(Level *level, const List *clauses, int skipped)
{
	SortGroupClause *clause = skipped < list_length(clauses) ? list_nth(clauses, skipped) : NULL;

	if (clause == NULL)
		return (StatsxOrder){0};
	return order_by(level, get_sortgroupclause_expr(clause, level->query->targetList),
					clause->sortop);
}

static Step
plan_step(Level *level, List *clauses, StatsxOrder order)
{
	Step step = {get_sortgrouplist_exprs(clauses, level->query->targetList), NIL, order};
	ListCell *cell;

	foreach(cell, step.exprs)
		step.keys = lappend_int(step.keys, statsx_column_for(&level->columns, lfirst(cell)));
	return step;
}

static bool
counts_rows(const PlannerInfo *root, const Node *node)
{
	const Aggref *call = (const Aggref *) node;

	return node != NULL && IsA(node, Aggref) && call->aggdistinct == NIL &&
		   call->aggfilter == NULL &&
		   (call->aggfnoid == F_COUNT_ ||
			(call->aggfnoid == F_COUNT_ANY && root->join_info_list == NIL));
}

/* The operator by which an aggregate such as min() picks a column's value; else InvalidOid. */
static Oid
picking_operator(const Node *node)
{
	const Aggref *call = (const Aggref *) node;

	if (node == NULL || !IsA(node, Aggref) || call->aggfilter != NULL ||
		list_length(call->args) != 1 ||
		exprType((Node *) linitial_node(TargetEntry, call->args)->expr) != call->aggtype)
		return InvalidOid;
	return statsx_picking_operator(call->aggfnoid);
}

/*
 * Turns the columns into expressions over the FROM list.  Of the aggregates,
 * count(*) is known, and one min() or max(): its row represents the group.
 */
static void
take_out_aggregates(Level *level)
{
	for (int c = 1; c <= list_length(level->columns); c++)
	{
		Node **expr = (Node **) &lfirst(list_nth_cell(level->columns, c - 1));
		Oid operator= level->group.order.column == 0 ? picking_operator(*expr) : InvalidOid;

		if (counts_rows(level->root, *expr))
			level->size_columns = lappend_int(level->size_columns, c);
		if (OidIsValid(operator))
		{
			*expr = (Node *) linitial_node(TargetEntry, ((Aggref *) *expr)->args)->expr;
			level->group.order = (StatsxOrder){
				c, operator== lookup_type_cache(exprType(*expr), TYPECACHE_GT_OPR)->gt_opr};
		}
		if (contain_agg_clause(*expr) || contain_window_function(*expr) || contain_subplans(*expr))
			*expr = NULL;
	}
}

static void
plan_steps(Level *level, const StatsxRankFilter *ranking)
{
	const Query *query = level->query;
	PlannerInfo *root = level->root;

	if (query->limitCount != NULL && query->limitOffset == NULL)
		level->order = order_after(level, query->sortClause, 0);
	if (query->distinctClause != NIL)
		level->distinct =
			plan_step(level, query->distinctClause,
					  query->hasDistinctOn ? order_after(level, query->sortClause,
														 list_length(query->distinctClause)) :
											 (StatsxOrder){0});
	if (ranking->window != NULL)
		level->window = plan_step(
			level, ranking->window->partitionClause,
			order_after(level, ranking->unordered ? NIL : ranking->window->orderClause, 0));
	level->having = statsx_conditions_prepare(level->sampler, root, (List *) query->havingQual,
											  false, &level->columns);
	level->group = plan_step(level, statsx_group_clause(root), (StatsxOrder){0});
	take_out_aggregates(level);
}

static double
planned_rows(const PlannerInfo *root, UpperRelationKind stage)
{
	const RelOptInfo *rel =
		root->upper_rels[stage] != NIL ? linitial(root->upper_rels[stage]) : NULL;

	return rel != NULL && rel->pathlist != NIL ? ((Path *) linitial(rel->pathlist))->rows : -1;
}

static bool
are_of_tables(const Level *level, List *exprs)
{
	Relids relids =
		bms_int_members(pull_varnos(level->root, (Node *) exprs), level->root->all_baserels);

	for (int relid = -1; (relid = bms_next_member(relids, relid)) >= 0;)
		if (level->root->simple_rte_array[relid]->rtekind != RTE_RELATION)
			return false;
	return true;
}

/* For the columns of tables, the planner's count had their distinct counts to go by too. */
static double
planned_groups(const Level *level, const Step *step, UpperRelationKind stage)
{
	List *having = stage == UPPERREL_GROUP_AGG ? (List *) level->query->havingQual : NIL;
	double rows = planned_rows(level->root, stage);

	if (rows < 0 || !are_of_tables(level, step->exprs) || level->query->hasTargetSRFs ||
		(having != NIL && rows < MIN_UNROUNDED_ROWS) ||
		(stage == UPPERREL_DISTINCT && level->query->groupClause != NIL))
		return -1;
	return rows / clauselist_selectivity(level->root, having, 0, JOIN_INNER, NULL);
}

static StatsxSamples *
one_row_each(const Level *level, const Step *step, UpperRelationKind stage,
			 const StatsxSamples *input)
{
	return statsx_groups_samples(
		statsx_find_groups(input, step->keys, step->order, planned_groups(level, step, stage)),
		stage == UPPERREL_GROUP_AGG ? level->size_columns : NIL);
}

/* Negative unless the window's input is a table's rows. */
static double
count_partitions(const Level *level)
{
	const RelOptInfo *from = statsx_from_relation(level->root);
	StatsxTableScan *scan =
		IS_SIMPLE_REL(from) ? level->sampler->table_scan(level->root, from) : NULL;
	StatsxEstimateMethod method;

	if (scan == NULL || level->query->groupClause != NIL || level->window.exprs == NIL)
		return -1;
	return statsx_scan_distinct(scan, level->window.exprs, &method);
}

static StatsxSamples *
keep_ranks(const Level *level, const StatsxRankFilter *ranking, StatsxSamples *input)
{
	const StatsxGroups *groups =
		statsx_find_groups(input, level->window.keys, level->window.order, count_partitions(level));
	double rows;

	if (groups == NULL)
		return NULL;
	rows = isinf(ranking->last) ? statsx_samples_rows(input) :
								  statsx_groups_first_rows(groups, ranking->last);
	rows = Max(rows - statsx_groups_first_rows(groups, ranking->after), 1);
	if (groups->count == 1)
		statsx_samples_keep_first(input, level->window.order, ranking->last);
	else if (rows < statsx_samples_rows(input) / 2 && !isinf(ranking->last))
		input = statsx_groups_samples(groups, NIL);
	return statsx_samples_scale(input, rows);
}

static StatsxSamples *
apply_limit(const Level *level, StatsxSamples *samples)
{
	double rows = planned_rows(level->root, UPPERREL_FINAL);
	const Const *limit = (const Const *) level->query->limitCount;

	if (limit != NULL && IsA(limit, Const) && level->query->limitOffset == NULL)
		rows = limit->constisnull ? INFINITY : (double) Max(DatumGetInt64(limit->constvalue), 1);
	if (rows >= statsx_samples_rows(samples))
		return samples;
	statsx_samples_keep_first(samples, level->order, rows);
	return statsx_samples_scale(samples, rows);
}

StatsxSamples *
statsx_operand_samples(StatsxSampler *sampler, PlannerInfo *root, const Node *operand,
					   const List *exprs)
{
	const SetOperationStmt *operation = (const SetOperationStmt *) operand;
	StatsxSamples *left;

	check_stack_depth();
	if (IsA(operand, RangeTblRef))
	{
		RelOptInfo *rel = root->simple_rel_array[((const RangeTblRef *) operand)->rtindex];

		return rel != NULL ? sampler->read(sampler, root, rel, exprs) : NULL;
	}
	left = statsx_operand_samples(sampler, root, operation->larg, exprs);
	if (left == NULL || operation->op != SETOP_UNION)
		return left;
	return statsx_samples_append(left,
								 statsx_operand_samples(sampler, root, operation->rarg, exprs));
}

static bool
removes_duplicates(const PlannerInfo *root)
{
	const SetOperationStmt *operation = (SetOperationStmt *) root->parse->setOperations;

	return operation != NULL && operation->op == SETOP_UNION && !operation->all &&
		   !root->hasRecursion && root->parse->limitCount == NULL &&
		   root->parse->limitOffset == NULL;
}

/* Core expects UNION to find no duplicates. */
static StatsxSamples *
set_operation_samples(Level *level, const List *exprs)
{
	PlannerInfo *root = level->root;
	StatsxSamples *samples;
	ListCell *cell;

	level->columns = list_copy(exprs);
	foreach(cell, removes_duplicates(root) ? level->query->targetList : NIL)
		level->distinct.keys = lappend_int(
			level->distinct.keys,
			statsx_column_for(&level->columns, (Node *) lfirst_node(TargetEntry, cell)->expr));
	samples =
		statsx_operand_samples(level->sampler, root, level->query->setOperations, level->columns);
	if (level->distinct.keys == NIL)
		return statsx_samples_scale(samples, planned_rows(root, UPPERREL_FINAL));
	samples = statsx_groups_samples(
		statsx_find_groups(samples, level->distinct.keys, (StatsxOrder){0}, -1), NIL);
	if (samples != NULL)
		samples->ncolumns = list_length(exprs);
	return samples;
}

static StatsxSamples *
read_input(const Level *level)
{
	const RelOptInfo *from = statsx_from_relation(level->root);
	StatsxSamples *samples;

	if (from != NULL && IS_SIMPLE_REL(from) && from->rtekind == RTE_RESULT)
		samples = statsx_result_samples(level->sampler, level->root, level->columns);
	else
		samples = statsx_from_samples(level->sampler, level->root, level->columns);

	/* Set-returning functions in the target list multiply the rows by what core expects. */
	if (level->query->hasTargetSRFs && level->query->distinctClause == NIL &&
		level->query->groupClause == NIL && level->query->limitCount == NULL)
		return statsx_samples_scale(samples, planned_rows(level->root, UPPERREL_FINAL));
	return samples;
}

StatsxSamples *
statsx_level_samples(StatsxSampler *sampler, PlannerInfo *root, const List *exprs,
					 StatsxRankFilter ranking, bool *guessed)
{
	const Query *query = root->parse;
	Level level = {sampler, root, .query = query};
	StatsxSamples *samples;

	if (query->commandType != CMD_SELECT || query->groupingSets != NIL ||
		((query->hasAggs || root->hasHavingQual || query->groupClause != NIL) &&
		 statsx_group_clause(root) == NIL) ||
		sampler->levels_left-- <= 0)
		return NULL;
	if (query->setOperations != NULL)
		return set_operation_samples(&level, exprs);

	level.columns = own_expressions(query, exprs);
	plan_steps(&level, &ranking);
	samples = read_input(&level);
	if (samples != NULL && level.group.keys != NIL)
		samples = one_row_each(&level, &level.group, UPPERREL_GROUP_AGG, samples);
	if (samples != NULL && level.having != NIL)
		*guessed |= !statsx_conditions_apply(root, level.having, samples);
	if (samples != NULL && ranking.window != NULL)
		samples = keep_ranks(&level, &ranking, samples);
	if (samples != NULL && level.distinct.keys != NIL)
		samples = one_row_each(&level, &level.distinct, UPPERREL_DISTINCT, samples);
	if (samples != NULL && (query->limitCount != NULL || query->limitOffset != NULL))
		samples = apply_limit(&level, samples);
	if (samples != NULL)
		samples->ncolumns = list_length(exprs);
	return samples;
}

static bool
has_row_count(Node *node, void *root)
{
	return node != NULL &&
		   (counts_rows(root, node) || expression_tree_walker(node, has_row_count, root));
}

bool
statsx_level_is_misjudged(const PlannerInfo *root)
{
	return removes_duplicates(root) ||
		   has_row_count(root->parse->havingQual, unconstify(PlannerInfo *, root));
}
