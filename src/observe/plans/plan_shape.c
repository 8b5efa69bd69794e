/*
 * plan_shape.c
 *    Hashes the choices that statistics can sway: the tree of nodes, the tables
 *    and indexes that they read, strategies, parallelism and JIT compilation.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"

#include "observe/plans/plan_shape.h"

static uint64 hash_tree(uint64 hash, const Plan *plan);

static uint64
mix(uint64 hash, uint32 value)
{
	return hash_bytes_uint32_extended(value, hash);
}

static uint64
hash_trees(uint64 hash, const List *plans)
{
	const ListCell *cell;

	foreach(cell, plans)
		hash = hash_tree(hash, lfirst(cell));
	return mix(hash, list_length(plans));
}

static uint64
hash_scan(uint64 hash, const Plan *plan, Oid index)
{
	return mix(mix(hash, ((const Scan *) plan)->scanrelid), index);
}

/* What is particular to the node's type, children other than the usual two included. */
static uint64
hash_particulars(uint64 hash, const Plan *plan)
{
	switch (nodeTag(plan))
	{
		case T_SeqScan:
		case T_SampleScan:
		case T_BitmapHeapScan:
		case T_TidScan:
		case T_TidRangeScan:
		case T_ForeignScan:
		case T_CteScan:
		case T_FunctionScan:
		case T_ValuesScan:
			return hash_scan(hash, plan, InvalidOid);
		case T_IndexScan:
			return hash_scan(hash, plan, ((const IndexScan *) plan)->indexid);
		case T_IndexOnlyScan:
			return hash_scan(hash, plan, ((const IndexOnlyScan *) plan)->indexid);
		case T_BitmapIndexScan:
			return hash_scan(hash, plan, ((const BitmapIndexScan *) plan)->indexid);
		case T_NestLoop:
		case T_MergeJoin:
		case T_HashJoin:
			return mix(hash, ((const Join *) plan)->jointype);
		case T_Agg:
			return mix(hash, ((const Agg *) plan)->aggstrategy);
		case T_SetOp:
			return mix(hash, ((const SetOp *) plan)->strategy);
		case T_Gather:
			return mix(hash, ((const Gather *) plan)->num_workers);
		case T_GatherMerge:
			return mix(hash, ((const GatherMerge *) plan)->num_workers);
		case T_Append:
			return hash_trees(hash, ((const Append *) plan)->appendplans);
		case T_MergeAppend:
			return hash_trees(hash, ((const MergeAppend *) plan)->mergeplans);
		case T_BitmapAnd:
			return hash_trees(hash, ((const BitmapAnd *) plan)->bitmapplans);
		case T_BitmapOr:
			return hash_trees(hash, ((const BitmapOr *) plan)->bitmapplans);
		case T_CustomScan:
			return hash_trees(hash, ((const CustomScan *) plan)->custom_plans);
		case T_SubqueryScan:
			return hash_tree(hash, ((const SubqueryScan *) plan)->subplan);
		default:
			return hash;
	}
}

static uint64
hash_tree(uint64 hash, const Plan *plan)
{
	if (plan == NULL)
		return hash + 1;
	check_stack_depth();
	hash = hash_particulars(mix(hash, 2 * nodeTag(plan) + plan->parallel_aware), plan);
	return hash_tree(hash_tree(hash, plan->lefttree), plan->righttree);
}

uint64
statsx_plan_shape(const PlannedStmt *plan)
{
	return hash_trees(hash_tree(plan->jitFlags, plan->planTree), plan->subplans) | 1;
}
