/*
 * rows_needed.c
 *    How many rows of a relation a query reads before it stops.
 *
 * The start-up cost of an ordered Append is the sum of its children's, whether
 * they are reached or not.  So each partition is charged for what is still
 * needed when its turn comes: all of it if it has too few rows, and nothing once
 * those before it have enough.  A MergeAppend starts all its children at once.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "partitioning/partbounds.h"

#include "estimate/walk/walk.h"
#include "planner/paths/rows_needed.h"

/* If only the first keys are in order, an incremental sort does the rest. */
bool
statsx_path_streams(const PlannerInfo *root, const Path *path)
{
	return path->param_info == NULL &&
		   (root->query_pathkeys == NIL ||
			(path->pathkeys != NIL && linitial(path->pathkeys) == linitial(root->query_pathkeys)));
}

bool
statsx_is_top_rel(const PlannerInfo *root, const RelOptInfo *rel)
{
	return bms_is_subset(root->all_baserels, rel->relids);
}

/* NULL unless it is a partition, a child table or a branch of a UNION ALL. */
static RelOptInfo *
parent_of(const PlannerInfo *root, const RelOptInfo *rel)
{
	if (rel->reloptkind != RELOPT_OTHER_MEMBER_REL || root->append_rel_array == NULL ||
		root->append_rel_array[rel->relid] == NULL)
		return NULL;
	return root->simple_rel_array[root->append_rel_array[rel->relid]->parent_relid];
}

double
statsx_fraction_needed(const PlannerInfo *root, const RelOptInfo *rel)
{
	double fraction = root->tuple_fraction;

	while (parent_of(root, rel) != NULL)
		rel = parent_of(root, rel);
	if (fraction >= 1)
		fraction = (statsx_is_top_rel(root, rel) ? fraction : 1) / Max(rel->rows, 1);
	else if (!statsx_is_top_rel(root, rel))
		fraction = 1 / Max(rel->rows, 1);
	return Min(fraction, 1);
}

/* In which direction an Append reads the partitions, as generate_orderedappend_paths() decides. */
static ScanDirection
append_direction(PlannerInfo *root, RelOptInfo *parent, List *pathkeys)
{
	static const ScanDirection directions[] = {ForwardScanDirection, BackwardScanDirection};

	if (!IS_PARTITIONED_REL(parent))
		return NoMovementScanDirection;
	if (root->query_pathkeys == NIL)
		return ForwardScanDirection;
	if (!partitions_are_ordered(parent->boundinfo, parent->live_parts))
		return NoMovementScanDirection;
	for (int i = 0; i < (int) lengthof(directions); i++)
	{
		bool partial;
		List *own = build_partition_pathkeys(root, parent, directions[i], &partial);

		if (pathkeys_contained_in(pathkeys, own) ||
			(!partial && pathkeys_contained_in(own, pathkeys)))
			return directions[i];
	}
	return NoMovementScanDirection;
}

/* The rows that a partition can be counted on to return. */
static double
proven_rows(const StatsxQueryRows *query, RelOptInfo *rel)
{
	double rows = 0;

	if (rel == NULL || IS_DUMMY_REL(rel))
		return 0;
	if (rel->part_rels == NULL)
	{
		StatsxTableScan *scan = statsx_table_scan(query, rel);

		return scan != NULL ? statsx_proven_rows(scan) : rel->rows;
	}
	check_stack_depth();
	for (int i = 0; i < rel->nparts; i++)
		rows += proven_rows(query, rel->part_rels[i]);
	return rows;
}

double
statsx_rows_needed(const StatsxQueryRows *query, const RelOptInfo *rel, List *pathkeys)
{
	RelOptInfo *parent = parent_of(query->root, rel);
	ScanDirection direction;
	double needed;

	if (parent == NULL)
		return Max(statsx_fraction_needed(query->root, rel) * rel->rows, 1);
	check_stack_depth();
	needed = statsx_rows_needed(query, parent, pathkeys);
	if (needed <= 0)
		return 0;
	direction = append_direction(query->root, parent, pathkeys);
	if (ScanDirectionIsNoMovement(direction))
		return Max(needed * rel->rows / Max(parent->rows, 1), 1);
	for (int i = 0; i < parent->nparts && needed > 0; i++)
	{
		RelOptInfo *earlier =
			parent->part_rels[ScanDirectionIsForward(direction) ? i : parent->nparts - 1 - i];

		if (earlier == rel)
			break;
		needed -= proven_rows(query, earlier);
	}
	return Max(needed, 0);
}
