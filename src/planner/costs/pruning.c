/*
 * pruning.c
 *    Prices a partitioned table on the inner side of a loop by the partitions that it will read.
 *
 * Where the outer row fixes the partition key, the executor prunes all but one
 * partition.  Core charges each loop for all of them.  Nor does it build such an
 * Append at all unless an index within some partition gains from the join clause,
 * which it cannot if the partition has only one value.  So we add that path, and
 * charge for each partition by the chance that it is the one: its share of the
 * rows, which leans towards the dear ones.
 */
#include "postgres.h"

#include "access/hash.h"
#include "access/stratnum.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"

#include "common/settings.h"
#include "planner/correction.h"
#include "planner/override.h"
#include "planner/paths/page_cost.h"
#include "planner/costs/pruning.h"
#include "planner/paths/rows.h"

/* Finding the partition, and restarting its scan, in units of cpu_tuple_cost. */
#define PRUNING_COST 10

/* An Append under construction, with the expected cost and rows of one loop. */
typedef struct Pruned
{
	const StatsxQueryRows *query;
	Relids required_outer;
	double loops;
	List *subpaths;
	double partitions;
	double rows;
	Cost startup_cost;
	Cost total_cost;
} Pruned;

static bool
is_key_column(const RelOptInfo *rel, int column, Node *expr)
{
	if (IsA(expr, RelabelType))
		expr = (Node *) ((RelabelType *) expr)->arg;
	return equal(expr, linitial(rel->partexprs[column]));
}

/* The equalities that match_clause_to_partition_key() accepts, with a column on the other side. */
static bool
fixes_column(const RelOptInfo *rel, int column, const RestrictInfo *rinfo)
{
	const PartitionSchemeData *scheme = rel->part_scheme;
	const OpExpr *clause = (const OpExpr *) rinfo->clause;
	int equality =
		scheme->strategy == PARTITION_STRATEGY_HASH ? HTEqualStrategyNumber : BTEqualStrategyNumber;

	if (!rinfo->can_join || rinfo->mergeopfamilies == NIL ||
		get_op_opfamily_strategy(clause->opno, scheme->partopfamily[column]) != equality ||
		(OidIsValid(scheme->partcollation[column]) &&
		 scheme->partcollation[column] != clause->inputcollid) ||
		!op_strict(clause->opno) || contain_subplans((Node *) rinfo->clause))
		return false;
	return is_key_column(rel, column, linitial(clause->args)) ||
		   is_key_column(rel, column, lsecond(clause->args));
}

static bool
fixes_key(const RelOptInfo *rel, const List *clauses)
{
	for (int column = 0; column < rel->part_scheme->partnatts; column++)
	{
		bool fixed = false;
		ListCell *cell;

		foreach(cell, clauses)
			fixed = fixed || fixes_column(rel, column, lfirst(cell));
		if (!fixed)
			return false;
	}
	return true;
}

/* A partition is met less often than the Append, so fewer of its pages are found read already. */
static bool
add_leaf(Pruned *pruned, RelOptInfo *leaf, double chance)
{
	const StatsxTableScan *scan = statsx_table_scan(pruned->query, leaf);
	Path *cheapest = NULL;
	ListCell *cell;

	if (scan != NULL)
		statsx_use_table_page_cost(scan, NULL);
	foreach(cell, leaf->pathlist)
	{
		Path *path = lfirst(cell);

		if (!bms_is_subset(PATH_REQ_OUTER(path), pruned->required_outer) ||
			(cheapest != NULL && path->total_cost >= cheapest->total_cost))
			continue;
		path = reparameterize_path(pruned->query->root, path, pruned->required_outer,
								   Max(pruned->loops * chance, 1));
		if (path != NULL &&
			(cheapest == NULL || compare_path_costs(path, cheapest, TOTAL_COST) < 0))
			cheapest = path;
	}
	statsx_restore_settings();
	if (cheapest == NULL)
		return false;
	pruned->subpaths = lappend(pruned->subpaths, cheapest);
	pruned->partitions += chance;
	pruned->rows += chance * cheapest->rows;
	pruned->startup_cost += chance * cheapest->startup_cost;
	pruned->total_cost += chance * cheapest->total_cost;
	return true;
}

/* Only the top Append has the join clauses to prune by, so it lists the leaves of all levels. */
static bool
add_partitions(Pruned *pruned, RelOptInfo *rel, List *clauses, double chance)
{
	PlannerInfo *root = pruned->query->root;
	bool prunes = fixes_key(rel, clauses);
	List *children = NIL;
	double rows = 0;
	ListCell *cell;

	check_stack_depth();
	for (int i = -1; (i = bms_next_member(rel->live_parts, i)) >= 0;)
		if (rel->part_rels[i] != NULL && !IS_DUMMY_REL(rel->part_rels[i]))
		{
			children = lappend(children, rel->part_rels[i]);
			rows += Max(rel->part_rels[i]->tuples, 1);
		}
	foreach(cell, children)
	{
		RelOptInfo *child = lfirst(cell);
		double share = prunes ? Max(child->tuples, 1) / rows : 1;
		bool added;

		if (!root->simple_rte_array[child->relid]->inh)
			added = add_leaf(pruned, child, chance * share);
		else
			added = IS_PARTITIONED_REL(child) &&
					add_partitions(
						pruned, child,
						(List *) adjust_appendrel_attrs(root, (Node *) clauses, 1,
														&root->append_rel_array[child->relid]),
						chance * share);
		if (!added)
			return false;
	}
	return true;
}

/* As get_loop_count().  Zero if a count is a guess, on which no loop over a partition should rest. */
static double
count_loops(const StatsxQueryRows *query, Relids required_outer)
{
	double loops = 0;

	for (int rti = -1; (rti = bms_next_member(required_outer, rti)) >= 0;)
	{
		const RelOptInfo *outer = rti < query->nrels ? query->root->simple_rel_array[rti] : NULL;

		if (outer != NULL && query->scans[rti] == NULL)
			return 0;
		if (outer != NULL && (loops == 0 || outer->rows < loops))
			loops = outer->rows;
	}
	return loops;
}

static void
add_pruned_path(const StatsxQueryRows *query, RelOptInfo *rel, Relids required_outer)
{
	PlannerInfo *root = query->root;
	Pruned pruned = {.query = query,
					 .required_outer = required_outer,
					 .loops = count_loops(query, required_outer)};
	const ParamPathInfo *parameters;
	Path *path;

	if (pruned.loops == 0)
		return;
	parameters = get_baserel_parampathinfo(root, rel, required_outer);
	if (!add_partitions(&pruned, rel, parameters->ppi_clauses, 1) ||
		pruned.partitions > list_length(pruned.subpaths) - 0.5)
		return;

	path = (Path *) create_append_path(root, rel, pruned.subpaths, NIL, NIL, required_outer, 0,
									   false, -1);
	path->rows = clamp_row_est(pruned.rows);
	path->startup_cost = pruned.startup_cost + PRUNING_COST * cpu_tuple_cost;
	path->total_cost = pruned.total_cost + (PRUNING_COST + path->rows / 2) * cpu_tuple_cost;
	statsx_report_correction(root, rel->relids, "run-time pruning",
							 "a lookup reads %.0f of %d partitions", pruned.partitions,
							 list_length(pruned.subpaths));
	add_path(rel, path);
}

static bool
is_first_key_column(PlannerInfo *root, RelOptInfo *rel, EquivalenceClass *class,
					EquivalenceMember *member, void *arg)
{
	return is_key_column(rel, 0, (Node *) member->em_expr);
}

static List *
add_relids(List *sets, Relids relids)
{
	ListCell *cell;

	foreach(cell, sets)
		if (bms_equal(lfirst(cell), relids))
			return sets;
	return lappend(sets, relids);
}

/* Those of core's own paths, and those that a join clause on the partition key would need. */
static List *
parameterizations(PlannerInfo *root, RelOptInfo *rel)
{
	List *clauses = rel->has_eclass_joins ?
						generate_implied_equalities_for_column(root, rel, is_first_key_column, NULL,
															   rel->lateral_referencers) :
						NIL;
	List *found = NIL;
	ListCell *cell;

	foreach(cell, rel->pathlist)
		if (((Path *) lfirst(cell))->param_info != NULL)
			found = add_relids(found, PATH_REQ_OUTER((Path *) lfirst(cell)));
	foreach(cell, list_concat(clauses, rel->joininfo))
	{
		RestrictInfo *rinfo = lfirst(cell);

		if (join_clause_is_movable_to(rinfo, rel) && fixes_column(rel, 0, rinfo))
			found = add_relids(found, bms_difference(rinfo->clause_relids, rel->relids));
	}
	return found;
}

void
statsx_add_pruned_paths(PlannerInfo *root, RelOptInfo *rel)
{
	const StatsxQueryRows *query;
	ListCell *cell;

	if (!IS_PARTITIONED_REL(rel) || rel->reloptkind != RELOPT_BASEREL ||
		rel->lateral_relids != NULL || !enable_partition_pruning || !statsx_settings.correct_costs)
		return;
	query = statsx_query_rows(root);
	if (query == NULL || statsx_table_scan(query, rel) == NULL)
		return;
	foreach(cell, parameterizations(root, rel))
		add_pruned_path(query, rel, lfirst(cell));
}
