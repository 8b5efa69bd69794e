/*
 * plan_rows.c
 *    Accounts for loops, parallel workers and nodes that were stopped early.
 *
 * The planner estimates a node's whole result, but the executor only counts
 * the rows that were fetched, and does not note whether the end was reached.
 * That is inferred here from the kind and state of the node above.  When in
 * doubt, a node counts as stopped: it can then be found too large, but never
 * too small.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"

#include "observe/feedback/plan_rows.h"

/* InstrEndLoop() would give the same, but the instrumentation may be another module's too. */
double
statsx_node_loops(const PlanState *node)
{
	return node->instrument ? node->instrument->nloops + node->instrument->running : 0;
}

static double
total_rows(const PlanState *node)
{
	return node->instrument ? node->instrument->ntuples + node->instrument->tuplecount : 0;
}

static const SubPlan *
find_subplan(const List *subplans, const PlanState *child)
{
	ListCell *cell;

	foreach(cell, subplans)
		if (lfirst_node(SubPlanState, cell)->planstate == child)
			return lfirst_node(SubPlanState, cell)->subplan;
	return NULL;
}

const SubPlan *
statsx_subplan_of(const PlanState *node, const PlanState *child)
{
	const SubPlan *subplan = find_subplan(node->initPlan, child);

	return subplan ? subplan : find_subplan(node->subPlan, child);
}

static StatsxDemand
stopped_unless(bool read_to_end, StatsxDemand demand)
{
	return read_to_end ? demand : Max(demand, STATSX_STOPPED);
}

/* The scans of a CTE share one state, to which its parameter points. */
static bool
cte_was_read_to_end(const EState *estate, const SubPlan *subplan)
{
	Datum leader = estate->es_param_exec_vals[linitial_int(subplan->setParam)].value;

	return DatumGetPointer(leader) != NULL && ((CteScanState *) DatumGetPointer(leader))->eof_cte;
}

static StatsxDemand
subplan_demand(const PlanState *child, const SubPlan *subplan)
{
	if (subplan->subLinkType == CTE_SUBLINK)
		return stopped_unless(statsx_node_loops(child) == 1 &&
								  cte_was_read_to_end(child->state, subplan),
							  STATSX_DRAINED);
	return stopped_unless(subplan->useHashTable || subplan->subLinkType == EXPR_SUBLINK ||
							  subplan->subLinkType == ARRAY_SUBLINK,
						  STATSX_DRAINED);
}

/* Only the state of the last loop is left. */
static bool
limit_reads_all(const LimitState *limit)
{
	bool ran_dry = limit->lstate == LIMIT_SUBPLANEOF || limit->lstate == LIMIT_EMPTY;

	return limit->limitCount == NULL || (ran_dry && statsx_node_loops(&limit->ps) == 1);
}

/* A hash join gives up when either input proves empty; the hash table is built or not at all. */
static bool
hash_join_reads_all(const PlanState *join)
{
	const PlanState *hashed = outerPlanState(innerPlanState(join));
	const Plan *plan = hashed->plan;

	return total_rows(hashed) > 0 && (plan->extParam == NULL || statsx_node_loops(hashed) == 1);
}

/* A merge join ends with its shorter input, and goes back in the inner one for equal keys. */
static StatsxDemand
merge_join_demand(const MergeJoinState *join, bool outer, StatsxDemand demand)
{
	if (!outer && !join->mj_SkipMarkRestore)
		return STATSX_REPLAYED;
	return stopped_unless(outer ? join->mj_FillOuter : join->mj_FillInner, demand);
}

static bool
stops_at_first_match(const JoinState *join)
{
	return join->single_match || join->jointype == JOIN_ANTI;
}

static bool
reads_all_before_returning(const Agg *agg)
{
	return agg->aggstrategy == AGG_PLAIN || agg->aggstrategy == AGG_HASHED;
}

static StatsxDemand
input_demand(const PlanState *node, bool outer, StatsxDemand demand)
{
	switch (nodeTag(node))
	{
		case T_SortState:
		case T_HashState:
			return STATSX_DRAINED;
		case T_AggState:
			return reads_all_before_returning((Agg *) node->plan) ? STATSX_DRAINED : demand;
		case T_MaterialState:
			return Min(demand, STATSX_STOPPED);
		case T_LimitState:
			return stopped_unless(limit_reads_all((const LimitState *) node), demand);
		case T_WindowAggState:
			return stopped_unless(((WindowAgg *) node->plan)->runCondition == NIL, demand);
		case T_NestLoopState:
			return stopped_unless(outer || !stops_at_first_match((const JoinState *) node), demand);
		case T_HashJoinState:
			return stopped_unless(hash_join_reads_all(node), demand);
		case T_MergeJoinState:
			return merge_join_demand((const MergeJoinState *) node, outer, demand);
		case T_SetOpState:
		case T_ForeignScanState:
		case T_CustomScanState:
			return stopped_unless(false, demand);
		default:
			return demand;
	}
}

StatsxPosition
statsx_child_position(const PlanState *node, const StatsxPosition *position, const PlanState *child)
{
	const SubPlan *subplan = statsx_subplan_of(node, child);
	StatsxPosition below = *position;

	if (subplan != NULL)
		return (StatsxPosition){.demand = subplan_demand(child, subplan)};
	if (IsA(node, GatherState) || IsA(node, GatherMergeState))
		return (StatsxPosition){.demand = position->demand, .gather = node};
	below.demand = input_demand(node, child == outerPlanState(node), position->demand);
	below.on_branch |= child != outerPlanState(node);
	return below;
}

/* What the planner divides a partial path's rows by: the workers, and a busy leader's share. */
static double
parallel_divisor(int workers)
{
	return workers + (parallel_leader_participation ? Max(1 - 0.3 * workers, 0) : 0);
}

static StatsxRowCounts
partial_rows(const PlanState *node, const StatsxPosition *position)
{
	const Plan *gather = position->gather->plan;
	int workers = IsA(gather, Gather) ? ((const Gather *) gather)->num_workers :
										((const GatherMerge *) gather)->num_workers;
	double actual = total_rows(node) / Max(statsx_node_loops(position->gather), 1);
	double most = node->plan->plan_rows * parallel_divisor(workers);
	double least = most;

	/* A branch was planned for a number of workers of its own, which the plan does not tell. */
	if (position->on_branch)
	{
		least = node->plan->plan_rows * parallel_divisor(1);
		most =
			node->plan->plan_rows * parallel_divisor(Max(workers, max_parallel_workers_per_gather));
	}
	return (StatsxRowCounts){Min(Max(actual, least), most), actual};
}

StatsxRowCounts
statsx_node_rows(const PlanState *node, const StatsxPosition *position, bool partial)
{
	double loops = statsx_node_loops(node);

	if (loops == 0)
		return (StatsxRowCounts){0};
	if (partial && position->gather != NULL)
		return partial_rows(node, position);
	return (StatsxRowCounts){node->plan->plan_rows, total_rows(node) / loops};
}
