/*
 * rows.c
 *    What is known of the row counts of each query level, shared by the files of this folder.
 */
#include "postgres.h"

#include <math.h>

#include "common/settings.h"
#include "estimate/relation/relation.h"
#include "planner/paths/rows.h"
#include "planner/planning.h"
#include "planner/row_access.h"

/* Row counts that are this close, relatively, lead to the same plan. */
#define NEGLIGIBLE_DIFFERENCE 0.001

typedef struct StatsxRowsState
{
	List *levels; /* StatsxQueryRows */
	double budget;
	StatsxSampler sampler;
	int probe_pages;
} StatsxRowsState;

static void
extend_arrays(StatsxQueryRows *query)
{
	int nrels = query->root->simple_rel_array_size;

	if (query->nrels == 0)
	{
		query->scans = palloc(nrels * sizeof(StatsxTableScan *));
		query->factors = palloc(nrels * sizeof(double));
	}
	else
	{
		query->scans = repalloc(query->scans, nrels * sizeof(StatsxTableScan *));
		query->factors = repalloc(query->factors, nrels * sizeof(double));
	}
	for (; query->nrels < nrels; query->nrels++)
	{
		query->scans[query->nrels] = NULL;
		query->factors[query->nrels] = 1;
	}
}

/* What is known of a parent's own rows says nothing about those of its children. */
static void
forget_expanded_tables(StatsxQueryRows *query)
{
	bool joined = false;

	for (int rti = 1; rti < query->nrels; rti++)
	{
		const StatsxTableScan *scan = query->scans[rti];

		if (scan == NULL || statsx_scan_is_parent(scan) == scan->rel_stats->table->inherited)
			continue;
		query->scans[rti] = NULL;
		query->factors[rti] = 1;
		joined |= statsx_graph_table_number(query->graph, rti) >= 0;
	}
	if (joined)
		query->graph = statsx_join_graph(query->sampler, query->root, NIL);
}

/*
 * An extension may add relations at any time.  TimescaleDB, for one, expands a
 * parent while paths are being built.  resized_children.c sizes those.
 */
static StatsxQueryRows *
with_added_relations(StatsxQueryRows *query)
{
	if (query->nrels < query->root->simple_rel_array_size)
	{
		MemoryContext caller = MemoryContextSwitchTo(query->context);

		extend_arrays(query);
		forget_expanded_tables(query);
		MemoryContextSwitchTo(caller);
	}
	return query;
}

StatsxQueryRows *
statsx_query_rows(const PlannerInfo *root)
{
	const List *levels =
		statsx_planning && statsx_planning->rows ? statsx_planning->rows->levels : NIL;

	for (int i = list_length(levels) - 1; i >= 0; i--)
		if (((StatsxQueryRows *) list_nth(levels, i))->root == root)
			return with_added_relations(list_nth(levels, i));
	return NULL;
}

static StatsxTableScan *
find_table_scan(const PlannerInfo *root, const RelOptInfo *rel)
{
	const StatsxQueryRows *query = statsx_query_rows(root);

	return query != NULL ? statsx_table_scan(query, rel) : NULL;
}

/* Without statistics of ours, as in a canary's stock arm, even a list of constants is left to core. */
static bool
plan_has_statistics(void)
{
	ListCell *cell;

	foreach(cell, statsx_planning->all_rel_stats)
		if (((StatsxRelStats *) lfirst(cell))->version != NULL ||
			((StatsxRelStats *) lfirst(cell))->sampled)
			return true;
	return false;
}

StatsxQueryRows *
statsx_begin_query_rows(PlannerInfo *root)
{
	MemoryContext caller = MemoryContextSwitchTo(statsx_planning->context);
	StatsxQueryRows *query = palloc0(sizeof(StatsxQueryRows));

	if (statsx_planning->rows == NULL)
	{
		statsx_planning->rows = palloc0(sizeof(StatsxRowsState));
		statsx_planning->rows->budget = STATSX_PLAN_BUDGET;
		statsx_planning->rows->sampler =
			statsx_sampler(find_table_scan, &statsx_planning->rows->budget);
		statsx_planning->rows->probe_pages = STATSX_PLAN_PROBE_PAGES;
	}
	query->sampler = &statsx_planning->rows->sampler;
	query->sampler->enabled = statsx_settings.enable_row_estimates && plan_has_statistics();
	query->root = root;
	query->context = statsx_planning->context;
	query->budget = (StatsxBudget){.root = root,
								   .plan_pages = &statsx_planning->rows->probe_pages,
								   .operators = &statsx_planning->rows->budget,
								   .all_rel_stats = &statsx_planning->all_rel_stats};
	extend_arrays(query);
	statsx_planning->rows->levels = lappend(statsx_planning->rows->levels, query);
	MemoryContextSwitchTo(caller);
	return query;
}

StatsxTableScan *
statsx_new_scan(const StatsxQueryRows *query, RelOptInfo *rel, StatsxRelStats *rel_stats)
{
	StatsxTableScan *scan = palloc(sizeof(StatsxTableScan));

	*scan = (StatsxTableScan){.root = query->root,
							  .rel = rel,
							  .rel_stats = rel_stats,
							  .may_read = statsx_may_read_all_rows,
							  .may_read_visible = statsx_may_read_visible_rows,
							  .budget = query->budget.operators,
							  .tuples = rel->tuples};
	if (rel_stats->version != NULL)
		scan->collected_tuples = rel_stats->version->header.rows;
	return scan;
}

bool
statsx_rows_differ(double a, double b)
{
	return fabs(a - b) > NEGLIGIBLE_DIFFERENCE * Max(a, b);
}
