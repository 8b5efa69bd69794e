/*
 * lateral_cost.c
 *    Corrects what core expects a hash join with a LATERAL input to cost when it is run again.
 *
 * cost_rescan() takes all of a hash join's startup cost to be spent on its hash
 * table, and the table to be kept.  But a LATERAL input starts anew for each
 * outer row.  Below a hash join its sort seems free, so core would rather run it
 * for every row of a table than for the few that another join leaves.  We keep
 * only that in the startup cost which is really spent once.  The total stays.
 */
#include "postgres.h"

#include "planner/costs/lateral_cost.h"
#include "planner/paths/rows.h"

void
statsx_correct_lateral_costs(const PlannerInfo *root, const RelOptInfo *joinrel)
{
	const StatsxQueryRows *query = joinrel->lateral_relids != NULL ? statsx_query_rows(root) : NULL;
	ListCell *cell;

	if (query == NULL || !query->sampler->enabled || !query->may_size_joins)
		return;
	foreach(cell, joinrel->pathlist)
	{
		JoinPath *join = lfirst(cell);

		if (!IsA(join, HashPath))
			continue;
		if (join->innerjoinpath->parent->lateral_relids != NULL)
			join->path.startup_cost = 0;
		else
			join->path.startup_cost = Min(join->path.startup_cost, join->innerjoinpath->total_cost);
	}
}
