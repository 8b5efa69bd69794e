/*
 * resized_children.c
 *    Corrects a parent whose children another extension has added or sized.
 *
 * TimescaleDB adds a hypertable's chunks while paths are being built, which may
 * be after scan_rows.c has sized the query.  It also sizes a compressed chunk
 * itself, after our hook, and by only those filters that whole batches can fail.
 * So the parent's turn is the first at which all is known.  Paths are kept as
 * they are, but for their rows.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "optimizer/optimizer.h"

#include "common/changes.h"
#include "planner/paths/rebuild.h"
#include "planner/paths/resized_children.h"
#include "planner/paths/scan_rows.h"
#include "planner/planning.h"

/* A child's clauses, of which the extension may then move some to the scan of its side table. */
typedef struct ChildFilter
{
	RelOptInfo *child;
	List *clauses;
} ChildFilter;

static bool
is_inheritance_parent(const RangeTblEntry *rte)
{
	return rte->inh && rte->relkind == RELKIND_RELATION && rte->tablesample == NULL;
}

void
statsx_note_child_filter(PlannerInfo *root, RelOptInfo *rel)
{
	const AppendRelInfo *link = root->append_rel_array ? root->append_rel_array[rel->relid] : NULL;
	StatsxQueryRows *query;
	MemoryContext caller;
	ChildFilter *filter;

	if (link == NULL || !is_inheritance_parent(root->simple_rte_array[link->parent_relid]))
		return;
	query = statsx_query_rows(root);
	caller = MemoryContextSwitchTo(query->context);
	filter = palloc(sizeof(ChildFilter));
	*filter = (ChildFilter){rel, rel->baserestrictinfo};
	query->child_filters = lappend(query->child_filters, filter);
	MemoryContextSwitchTo(caller);
}

/* Puts the noted clauses in force; a second call undoes that, and leaves them with the scans. */
static void
swap_filters(const StatsxQueryRows *query, const List *filters)
{
	ListCell *cell;

	foreach(cell, filters)
	{
		ChildFilter *filter = lfirst(cell);
		List *clauses = filter->child->baserestrictinfo;
		StatsxTableScan *scan = statsx_table_scan(query, filter->child);

		if (scan != NULL && list_length(clauses) > list_length(filter->clauses))
			statsx_scan_parse(scan);
		filter->child->baserestrictinfo = filter->clauses;
		filter->clauses = clauses;
	}
}

static List *
live_children(const PlannerInfo *root, const RelOptInfo *parent)
{
	List *children = NIL;
	ListCell *cell;

	foreach(cell, root->append_rel_list)
	{
		const AppendRelInfo *link = lfirst(cell);
		RelOptInfo *child = root->simple_rel_array[link->child_relid];

		if (link->parent_relid == parent->relid && child != NULL && !IS_DUMMY_REL(child))
			children = lappend(children, child);
	}
	return children;
}

/* Of a table that has a side table, or has just moved all of its rows to one; else negative. */
static double
rows_outside_heap(const StatsxRelStats *rel_stats, const RelOptInfo *child)
{
	const StatsxHeader *header = rel_stats->version ? &rel_stats->version->header : NULL;
	StatsxCounters now;
	StatsxChanges changes;

	if (header == NULL || !(IsA(child->cheapest_total_path, CustomPath) ||
							IsA(child->cheapest_total_path, AppendPath)))
		return -1;
	now = statsx_counters_try_read(header->relid);
	if (!OidIsValid(header->baseline.side_table) && now.pages > 0)
		return -1;
	changes = statsx_changes_between(&header->baseline, &now);
	return Max(header->rows + (double) (changes.inserted - changes.deleted), 0);
}

/* Returns whether the child's rows are yet to be estimated. */
static bool
take_over(const StatsxQueryRows *query, RelOptInfo *child)
{
	const RangeTblEntry *rte = query->root->simple_rte_array[child->relid];
	const StatsxRelStats *rel_stats = statsx_plan_rel_stats(rte);
	double tuples;

	if (rel_stats == NULL || child->fdwroutine != NULL || rte->tablesample != NULL)
		return false;
	tuples = rows_outside_heap(rel_stats, child);
	if (tuples >= 0)
		child->tuples = tuples;
	return tuples >= 0 || statsx_table_scan(query, child) == NULL;
}

/* Estimates start from core's arithmetic. */
static void
reset_rows(StatsxQueryRows *query, RelOptInfo *parent, const List *children)
{
	ListCell *cell;

	parent->rows = parent->tuples = 0;
	query->factors[parent->relid] = 1;
	foreach(cell, children)
	{
		RelOptInfo *child = lfirst(cell);

		if (child->fdwroutine == NULL)
			child->rows = clamp_row_est(
				child->tuples *
				clauselist_selectivity(query->root, child->baserestrictinfo, 0, JOIN_INNER, NULL));
		query->factors[child->relid] = 1;
		parent->rows += child->rows;
		parent->tuples += child->tuples;
	}
}

static bool
are_planned(const List *children)
{
	ListCell *cell;

	foreach(cell, children)
	{
		const Path *path = ((RelOptInfo *) lfirst(cell))->cheapest_total_path;

		if (path == NULL || path->param_info != NULL)
			return false;
	}
	return children != NIL;
}

static void
scale_paths(RelOptInfo *parent, const List *children)
{
	double planned = 0;
	ListCell *cell;

	foreach(cell, children)
	{
		RelOptInfo *child = lfirst(cell);

		planned += child->cheapest_total_path->rows;
		statsx_scale_path_rows(child, child->rows / Max(child->cheapest_total_path->rows, 1));
	}
	statsx_scale_path_rows(parent, parent->rows / Max(planned, 1));
}

static void
correct_parent(StatsxQueryRows *query, RelOptInfo *parent, const List *filters)
{
	const List *children = live_children(query->root, parent);
	bool outdated = false;
	ListCell *cell;

	if (!are_planned(children))
		return;
	foreach(cell, children)
		outdated |= take_over(query, lfirst(cell));
	if (!outdated)
		return;
	swap_filters(query, filters);
	reset_rows(query, parent, children);
	statsx_size_parent_again(query, parent);
	swap_filters(query, filters);
	scale_paths(parent, children);
}

void
statsx_correct_resized_children(PlannerInfo *root, RelOptInfo *rel)
{
	const RangeTblEntry *rte = root->simple_rte_array[rel->relid];
	StatsxQueryRows *query = is_inheritance_parent(rte) ? statsx_query_rows(root) : NULL;

	if (query == NULL)
		return;
	if (statsx_plan_rel_stats(rte) != NULL)
		correct_parent(query, rel, query->child_filters);
	query->child_filters = NIL;
}
