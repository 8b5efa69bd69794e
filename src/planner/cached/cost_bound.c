/*
 * cost_bound.c
 *    What a cached plan can cost with other values than it assumed.
 *
 * A plan's own cost counts on stopping early, which an absent or late value
 * defeats.  So the bound is the cost of running each node to its end.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "planner/cached/cost_bound.h"
#include "planner/correction.h"

static Cost
highest_cost(const List *plans)
{
	Cost highest = 0;
	ListCell *cell;

	check_stack_depth();
	foreach(cell, plans)
	{
		const Plan *plan = lfirst(cell);
		Cost below = plan != NULL ? highest_cost(statsx_input_plans(plan)) : 0;

		highest = Max(highest, Max(below, plan != NULL ? plan->total_cost : 0));
	}
	return highest;
}

/* Does it fetch one row by key for each outer row, and keep most of those? */
static bool
is_lookup_join(const Join *join)
{
	return join->inner_unique && join->joinqual == NIL &&
		   2 * join->plan.plan_rows >= join->plan.lefttree->plan_rows;
}

/* Does it read only rows that it returns, and none before they are asked for? */
static bool
returns_all_it_reads(const Plan *plan)
{
	ListCell *cell;

	check_stack_depth();
	if (plan->qual != NIL)
		return false;
	switch (nodeTag(plan))
	{
		case T_IndexScan:
		case T_IndexOnlyScan:
			return true;
		case T_NestLoop:
			if (!is_lookup_join((const Join *) plan))
				return false;
			break;
		case T_Append:
		case T_MergeAppend:
		case T_Memoize:
			break;
		default:
			return false;
	}
	foreach(cell, statsx_input_plans(plan))
		if (lfirst(cell) != NULL && !returns_all_it_reads(lfirst(cell)))
			return false;
	return true;
}

/* A page of an indexed list takes the same work, however long the list is. */
static bool
is_page_of_index(const PlannedStmt *plan)
{
	return IsA(plan->planTree, Limit) && plan->subplans == NIL &&
		   returns_all_it_reads(plan->planTree->lefttree);
}

Cost
statsx_cost_bound(const PlannedStmt *plan, double growth)
{
	if (is_page_of_index(plan))
		return plan->planTree->total_cost;
	return growth * highest_cost(lappend(list_copy(plan->subplans), plan->planTree));
}
