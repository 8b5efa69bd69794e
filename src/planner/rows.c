/*
 * rows.c
 *    Replaces the planner's row counts for scans, joins and groupings.
 *
 * Core has no hook between sizing a relation and building its paths.  So each
 * override corrects the size in the first hook that follows, and builds again
 * the few paths that exist by then.  Costs thus agree with the new counts.
 */
#include "postgres.h"

#include <math.h>

#include "planner/group_rows.h"
#include "planner/join_rows.h"
#include "planner/levels.h"
#include "planner/planner.h"
#include "planner/rows.h"
#include "planner/scan_rows.h"
#include "store/access.h"

#define NEGLIGIBLE_DIFFERENCE 0.001

typedef struct StatsxRowsState
{
	List *levels; /* StatsxQueryRows */
	double budget;
} StatsxRowsState;

StatsxQueryRows *
statsx_query_rows(const PlannerInfo *root)
{
	const List *levels =
		statsx_planning && statsx_planning->rows ? statsx_planning->rows->levels : NIL;

	for (int i = list_length(levels) - 1; i >= 0; i--)
		if (((StatsxQueryRows *) list_nth(levels, i))->root == root)
			return list_nth(levels, i);
	return NULL;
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
	}
	query->root = root;
	query->context = statsx_planning->context;
	query->budget = &statsx_planning->rows->budget;
	query->nrels = root->simple_rel_array_size;
	query->scans = palloc0(query->nrels * sizeof(StatsxTableScan *));
	query->factors = palloc(query->nrels * sizeof(double));
	for (int i = 0; i < query->nrels; i++)
		query->factors[i] = 1;
	statsx_planning->rows->levels = lappend(statsx_planning->rows->levels, query);
	MemoryContextSwitchTo(caller);
	return query;
}

static bool
may_be_behind_barrier(const PlannerInfo *root)
{
	for (root = root->parent_root; root != NULL; root = root->parent_root)
	{
		ListCell *cell;

		foreach(cell, root->parse->rtable)
			if (((RangeTblEntry *) lfirst(cell))->security_barrier)
				return true;
	}
	return false;
}

/*
 * Inside a view, core's rule goes by the owner's rights.  But a user's clauses
 * are pushed below a security barrier too, where their joint estimates would
 * tell about the rows that it hides.
 */
static bool
may_read_rows(PlannerInfo *root, Index varno, const Bitmapset *attnums)
{
	return statsx_may_read_columns(root, varno, attnums) &&
		   (!may_be_behind_barrier(root) ||
			statsx_may_see_columns(root->simple_rte_array[varno]->relid, attnums));
}

StatsxTableScan *
statsx_new_scan(const StatsxQueryRows *query, RelOptInfo *rel, StatsxSource *source)
{
	StatsxTableScan *scan = palloc(sizeof(StatsxTableScan));

	*scan = (StatsxTableScan){.root = query->root,
							  .rel = rel,
							  .source = source,
							  .may_read = may_read_rows,
							  .budget = query->budget,
							  .tuples = rel->tuples};
	if (source->version != NULL)
		scan->collected_tuples = source->version->header.rows;
	return scan;
}

bool
statsx_rows_differ(double a, double b)
{
	return fabs(a - b) > NEGLIGIBLE_DIFFERENCE * Max(a, b);
}

void
statsx_rows_init(void)
{
	statsx_scan_rows_init();
	statsx_join_rows_init();
	statsx_group_rows_init();
	statsx_levels_init();
}
