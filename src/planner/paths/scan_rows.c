/*
 * scan_rows.c
 *    Gives the planner the row counts of filtered tables.
 *
 * All relations of a query level are corrected at its first set_rel_pathlist
 * hook, because the paths of one depend on the rows of others.  Only the
 * relation of that first call has paths yet, and only those are built twice.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/optimizer.h"

#include "estimate/filter/selectivity.h"
#include "estimate/index/rare_filter.h"
#include "estimate/index/subquery_filter.h"
#include "estimate/join/join_size.h"
#include "estimate/relation/lateral.h"
#include "estimate/table/lookup.h"
#include "planner/paths/derived_rows.h"
#include "planner/paths/page_cost.h"
#include "planner/paths/rebuild.h"
#include "planner/paths/scan_rows.h"
#include "planner/planning.h"
#include "planner/relation_size.h"

/* A parent's sample is not trusted if it predates the versions of this share of the rows. */
#define MAX_UNMERGED_SHARE 0.1

/* A scan of this cost has less to gain than building its paths again would take. */
#define TRIVIAL_COST 50

/* The state of correcting one query level. */
typedef struct Sizing
{
	StatsxQueryRows *query;
	List **children;	  /* RelOptInfo that were not pruned, by the parent's range table index */
	List **known_filters; /* see subquery_filter.h */
} Sizing;

static RangeTblEntry *
entry_of(const StatsxQueryRows *query, const RelOptInfo *rel)
{
	return query->root->simple_rte_array[rel->relid];
}

static bool
is_current_of(const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->baserestrictinfo)
		if (IsA(((RestrictInfo *) lfirst(cell))->clause, CurrentOfExpr))
			return true;
	return false;
}

/* Wrappers and sampling methods size their own scans. */
static StatsxTableScan *
make_scan(const Sizing *sizing, RelOptInfo *rel)
{
	StatsxQueryRows *query = sizing->query;
	const RangeTblEntry *rte = entry_of(query, rel);
	StatsxRelStats *rel_stats;

	if (rte->rtekind != RTE_RELATION || rte->tablesample != NULL || is_current_of(rel))
		return NULL;
	rel_stats = statsx_plan_rel_stats(rte);
	if (rel_stats == NULL || (rel->fdwroutine != NULL && !rte->inh))
		return NULL;
	query->scans[rel->relid] = statsx_new_scan(query, rel, rel_stats);
	if (sizing->known_filters != NULL)
		query->scans[rel->relid]->known_filter = sizing->known_filters[rel->relid];
	return query->scans[rel->relid];
}

static void
set_rows(StatsxQueryRows *query, RelOptInfo *rel, double rows)
{
	rows = clamp_row_est(rows);
	if (!statsx_rows_differ(rows, rel->rows))
		return;

	/* Before 18, a parent's "tuples" are the rows that pass its filter. */
	if (entry_of(query, rel)->inh && (rel->tuples == rel->rows || rel->tuples < rows))
		rel->tuples = rows;
	query->factors[rel->relid] *= rows / rel->rows;
	rel->rows = rows;
}

static void
apply_lateral_values(StatsxQueryRows *query, StatsxTableScan *scan)
{
	bool changed = false;
	ListCell *cell;

	foreach(cell, scan->rel->baserestrictinfo)
	{
		Selectivity selectivity = statsx_lateral_selectivity(query->sampler, scan, lfirst(cell));

		if (selectivity >= 0)
			statsx_preset_shares(list_make1(lfirst(cell)), selectivity, -1);
		changed |= selectivity >= 0;
	}
	if (changed)
		set_rows(query, scan->rel,
				 scan->rel->tuples * clauselist_selectivity(query->root,
															scan->rel->baserestrictinfo, 0,
															JOIN_INNER, NULL));
}

static void
size_table(StatsxQueryRows *query, StatsxTableScan *scan)
{
	double rows;

	if (scan == NULL || query->budget.is_small)
		return;
	if (query->root->parent_root != NULL && query->sampler->enabled)
		apply_lateral_values(query, scan);
	rows = statsx_scan_rows(scan);
	if (rows >= 0)
		set_rows(query, scan->rel, rows);
}

static List *
add_leaves(const Sizing *sizing, RelOptInfo *rel, List *leaves)
{
	ListCell *cell;

	if (!entry_of(sizing->query, rel)->inh)
		return lappend(leaves, rel);
	check_stack_depth();
	foreach(cell, sizing->children[rel->relid])
		leaves = add_leaves(sizing, lfirst(cell), leaves);
	return leaves;
}

static double
sum_children(const Sizing *sizing, RelOptInfo *rel)
{
	double rows = 0;
	double tuples = 0;
	ListCell *cell;

	if (!entry_of(sizing->query, rel)->inh)
		return rel->rows;
	foreach(cell, sizing->children[rel->relid])
	{
		rows += sum_children(sizing, lfirst(cell));
		tuples += ((RelOptInfo *) lfirst(cell))->tuples;
	}
	if (rel->tuples != rel->rows) /* see set_rows() */
		rel->tuples = tuples;
	set_rows(sizing->query, rel, rows);
	return rows;
}

/* Parents are merged some time after their partitions are collected. */
static bool
parent_is_behind(const StatsxQueryRows *query, const StatsxTableScan *parent, const List *leaves)
{
	double unmerged = 0;
	ListCell *cell;

	if (parent->rel_stats->version == NULL)
		return false;
	foreach(cell, leaves)
	{
		const StatsxTableScan *leaf = query->scans[((RelOptInfo *) lfirst(cell))->relid];

		if (leaf != NULL && leaf->rel_stats->version != NULL &&
			leaf->rel_stats->version->header.rank > parent->rel_stats->version->header.rank)
			unmerged += leaf->tuples;
	}
	return unmerged > MAX_UNMERGED_SHARE * parent->tuples;
}

static bool
are_unique_lookups(const List *leaves)
{
	ListCell *cell;

	foreach(cell, leaves)
		if (!statsx_is_unique_lookup(lfirst(cell)))
			return false;
	return true;
}

/* The few partitions that have a block sample of their own are estimated from it. */
static void
size_sampled_leaves(StatsxQueryRows *query, const List *leaves)
{
	ListCell *cell;

	foreach(cell, leaves)
	{
		StatsxTableScan *scan = query->scans[((RelOptInfo *) lfirst(cell))->relid];

		if (scan != NULL &&
			(scan->rel_stats->changes.cached != NULL || scan->rel_stats->whole.cached != NULL))
			size_table(query, scan);
	}
}

/* Core expects a row even of an empty partition, such as one that was made ahead of time. */
static double
rows_of_filled_leaves(const List *leaves)
{
	double rows = 0;
	ListCell *cell;

	foreach(cell, leaves)
		if (((RelOptInfo *) lfirst(cell))->tuples != 0)
			rows += ((RelOptInfo *) lfirst(cell))->rows;
	return Max(rows, 1);
}

/* One estimate from the parent's sample corrects all partitions by the same factor. */
static void
size_leaves_together(StatsxQueryRows *query, StatsxTableScan *parent, const List *leaves)
{
	double rows = query->budget.is_small ? -1 : statsx_scan_rows(parent);
	double core_rows = rows_of_filled_leaves(leaves);
	ListCell *cell;

	if (rows < 0)
	{
		size_sampled_leaves(query, leaves);
		return;
	}
	foreach(cell, leaves)
	{
		RelOptInfo *leaf = lfirst(cell);
		StatsxTableScan *scan = query->scans[leaf->relid];

		if (scan != NULL)
			set_rows(query, leaf, Min(leaf->rows * rows / core_rows, leaf->tuples));
	}
}

static void
size_leaves_apart(StatsxQueryRows *query, StatsxTableScan *parent, const List *leaves)
{
	List *scans = NIL;
	ListCell *cell;

	foreach(cell, leaves)
	{
		StatsxTableScan *scan = query->scans[((RelOptInfo *) lfirst(cell))->relid];

		size_table(query, scan);
		if (scan != NULL)
			scans = lappend(scans, scan);
	}
	if (list_length(scans) == list_length(leaves))
		parent->leaves = scans;
}

static void
scan_leaves(const Sizing *sizing, StatsxTableScan *parent, const List *leaves)
{
	bool all_collected = true;
	ListCell *cell;

	parent->tuples = parent->collected_tuples = 0;
	foreach(cell, leaves)
	{
		const StatsxTableScan *leaf = make_scan(sizing, lfirst(cell));

		parent->tuples += Max(((RelOptInfo *) lfirst(cell))->tuples, 0);
		if (leaf != NULL && leaf->rel_stats->version != NULL)
			parent->collected_tuples += leaf->collected_tuples;
		else
			all_collected = false;
	}
	if (!all_collected)
		parent->collected_tuples = 0;
}

static void
size_partitions(const Sizing *sizing, RelOptInfo *rel)
{
	StatsxQueryRows *query = sizing->query;
	List *leaves = add_leaves(sizing, rel, NIL);
	StatsxTableScan *parent = make_scan(sizing, rel);
	bool few = list_length(leaves) <= STATSX_MAX_SAMPLED_LEAVES;

	if (parent == NULL)
		return;
	if (sizing->known_filters != NULL)
		sum_children(sizing, rel);
	scan_leaves(sizing, parent, leaves);
	if (are_unique_lookups(leaves) || (!few && parent_is_behind(query, parent, leaves)))
		query->scans[rel->relid] = NULL;
	else if (few)
		size_leaves_apart(query, parent, leaves);
	else
		size_leaves_together(query, parent, leaves);
}

static void
size_relation(const Sizing *sizing, RelOptInfo *rel)
{
	const RangeTblEntry *rte = entry_of(sizing->query, rel);
	ListCell *cell;

	if (!rte->inh)
	{
		if (rte->rtekind == RTE_RELATION)
			size_table(sizing->query, make_scan(sizing, rel));
		else
			statsx_size_derived_relation(sizing->query, rel);
		return;
	}
	check_stack_depth();
	if (rte->rtekind == RTE_RELATION)
		size_partitions(sizing, rel);
	else
		foreach(cell, sizing->children[rel->relid]) /* the branches of a UNION ALL */
			size_relation(sizing, lfirst(cell));
	sum_children(sizing, rel);
}

static List **
find_children(const PlannerInfo *root)
{
	List **children = palloc0(root->simple_rel_array_size * sizeof(List *));
	ListCell *cell;

	foreach(cell, root->append_rel_list)
	{
		const AppendRelInfo *child_info = lfirst(cell);
		RelOptInfo *child = root->simple_rel_array[child_info->child_relid];

		if (child != NULL && !IS_DUMMY_REL(child))
			children[child_info->parent_relid] = lappend(children[child_info->parent_relid], child);
	}
	return children;
}

static bool
has_corrected_costs(const StatsxQueryRows *query, Index rti)
{
	if (query->scans[rti] == NULL || query->root->simple_rte_array[rti]->inh)
		return false;
	return statsx_has_corrected_filter(query, rti) || statsx_has_cached_pages(query->scans[rti]) ||
		   statsx_graph_table_number(query->graph, (int) rti) >= 0;
}

/* An extension that expands a parent itself may call the hook before it has sized all of it. */
static bool
is_sized(const Sizing *sizing, const RelOptInfo *rel)
{
	ListCell *cell;

	check_stack_depth();
	foreach(cell, sizing->children[rel->relid])
		if (!is_sized(sizing, lfirst(cell)))
			return false;
	return rel->rows > 0;
}

/* Whether that is worth it depends on the sizes of all tables, so it comes last. */
static void
count_rare_filters(StatsxQueryRows *query)
{
	for (int rti = 1; rti < query->nrels; rti++)
	{
		StatsxTableScan *scan = query->scans[rti];
		double rows;

		if (scan == NULL || scan->rel->reloptkind != RELOPT_BASEREL)
			continue;
		rows = statsx_count_rare_rows(scan, &query->budget);
		if (rows >= 0)
			set_rows(query, scan->rel, rows);
	}
}

static void
make_join_graph(StatsxQueryRows *query)
{
	query->graph = statsx_join_graph(query->sampler, query->root, NIL);
	if (query->graph != NULL)
		query->graph->budget = &query->budget;
}

static void
size_query(StatsxQueryRows *query)
{
	PlannerInfo *root = query->root;
	MemoryContext caller = MemoryContextSwitchTo(query->context);
	Sizing sizing = {query, find_children(root), statsx_estimate_subquery_filters(&query->budget)};
	int ntables = 0;

	for (int rti = 1; rti < query->nrels; rti++)
	{
		RelOptInfo *rel = root->simple_rel_array[rti];

		if (rel == NULL || rel->reloptkind != RELOPT_BASEREL || IS_DUMMY_REL(rel) ||
			!is_sized(&sizing, rel))
			continue;
		size_relation(&sizing, rel);
		ntables +=
			query->scans[rti] != NULL || (rel->rtekind != RTE_RELATION && query->sampler->enabled);
	}
	if (!query->budget.is_small)
		count_rare_filters(query);
	if (!query->budget.is_small && ntables > 1)
	{
		make_join_graph(query);
		if (query->sampler->enabled)
			statsx_preset_other_joins(query);
	}
	MemoryContextSwitchTo(caller);
}

void
statsx_size_parent_again(StatsxQueryRows *query, RelOptInfo *rel)
{
	MemoryContext caller = MemoryContextSwitchTo(query->context);
	const Sizing sizing = {query, find_children(query->root), NULL};

	query->budget.is_small = false;
	size_relation(&sizing, rel);
	if (bms_membership(query->root->all_baserels) == BMS_MULTIPLE)
		make_join_graph(query);
	MemoryContextSwitchTo(caller);
}

static bool
is_trivial(const RelOptInfo *rel)
{
	return rel->ppilist == NIL && rel->pathlist != NIL &&
		   ((Path *) linitial(rel->pathlist))->total_cost < TRIVIAL_COST;
}

static bool
has_outdated_paths(const StatsxQueryRows *query, const RelOptInfo *rel, double core_rows)
{
	if (query->scans[rel->relid] == NULL || entry_of(query, rel)->inh)
		return false;
	return rel->rows != core_rows || query->scans[rel->relid]->known_filter != NIL ||
		   statsx_has_corrected_filter(query, rel->relid) ||
		   (!is_trivial(rel) && rel->indexlist != NIL &&
			statsx_has_cached_pages(query->scans[rel->relid])) ||
		   (rel->ppilist != NIL && has_corrected_costs(query, rel->relid));
}

/* "first" is the one relation that has paths. */
static StatsxQueryRows *
correct_query(PlannerInfo *root, RelOptInfo *first)
{
	StatsxQueryRows *query = statsx_begin_query_rows(root);
	double core_rows = first->rows;
	bool outdated;
	bool rebuild;

	statsx_finish_relation_sizes(root);
	statsx_assess_level(&query->budget, first);
	size_query(query);
	if (query->budget.is_small)
	{
		statsx_planning->is_small_for_any_values =
			statsx_planning->may_be_routine && statsx_is_small_for_any_values(&query->budget);
		return query;
	}
	outdated = has_outdated_paths(query, first, core_rows);
	rebuild = outdated && statsx_has_core_paths(root, first, core_rows);
	for (int rti = 1; rti < query->nrels; rti++)
		if ((rebuild || rti != (int) first->relid) && has_corrected_costs(query, rti))
			statsx_wrap_index_costs(query, root->simple_rel_array[rti]);
	if (rebuild)
		statsx_rebuild_scan_paths(root, first);
	else if (outdated)
		statsx_scale_path_rows(first, first->rows / core_rows);
	return query;
}

static double
parameterized_rows(StatsxQueryRows *query, RelOptInfo *rel, const ParamPathInfo *parameters)
{
	double rows = query->graph ? statsx_parameterized_rows(query->graph, rel, parameters) : -1;

	if (rows >= 0)
		return rows;
	if (query->factors[rel->relid] == 1)
		return parameters->ppi_rows;
	return rel->rows * clauselist_selectivity(query->root, parameters->ppi_clauses,
											  (int) rel->relid, JOIN_INNER, NULL);
}

/* Core sized these from the filter's own selectivity.  Their cost hardly depends on it. */
static void
size_parameterized_paths(StatsxQueryRows *query, RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->ppilist)
	{
		ParamPathInfo *parameters = lfirst(cell);

		parameters->ppi_rows =
			Min(clamp_row_est(parameterized_rows(query, rel, parameters)), rel->rows);
	}
	foreach(cell, rel->pathlist)
	{
		Path *path = lfirst(cell);

		if (path->param_info != NULL)
			path->rows = path->param_info->ppi_rows;
	}
}

void
statsx_correct_scan_rows(PlannerInfo *root, RelOptInfo *rel)
{
	StatsxQueryRows *query = statsx_query_rows(root);
	const StatsxTableScan *scan;

	if (query == NULL)
		query = correct_query(root, rel);
	scan = statsx_table_scan(query, rel);
	if (scan == NULL || entry_of(query, rel)->inh || query->budget.is_small)
		return;
	size_parameterized_paths(query, rel);

	/* No index path may have come to do this.  But another extension's price stands. */
	if (!statsx_planning->other_hooks.outer_rel_pathlist && !is_trivial(rel))
		statsx_reprice_seqscan(scan, NULL);
}
