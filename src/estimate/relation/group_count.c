/*
 * group_count.c
 *    Counts the groups of a relation that is no table, and of several relations together.
 */
#include "postgres.h"

#include "utils/selfuncs.h"

#include "estimate/join/join_key.h"
#include "estimate/relation/conditions.h"
#include "estimate/relation/from_list.h"
#include "estimate/relation/group_count.h"
#include "estimate/relation/groups.h"

/* Sampling a join again takes about a millisecond. */
#define MIN_JOIN_COST (3 * STATSX_MIN_STAKE)

/* Only rows that repeat a group can show whether it splits. */
#define MIN_REPEATS 30

static List *
columns_for(List **columns, const List *exprs)
{
	List *keys = NIL;
	ListCell *cell;

	foreach(cell, exprs)
		keys = lappend_int(keys, statsx_column_for(columns, lfirst(cell)));
	return keys;
}

/* Core looks through a simple subquery at the statistics of a table's column. */
static bool
core_has_statistics(PlannerInfo *root, Node *expr)
{
	VariableStatData data;
	bool found;

	examine_variable(root, expr, 0, &data);
	found = HeapTupleIsValid(data.statsTuple);
	ReleaseVariableStats(data);
	return found;
}

double
statsx_relation_distinct(StatsxSampler *sampler, PlannerInfo *root, RelOptInfo *rel,
						 const List *exprs)
{
	List *columns = NIL;
	const List *keys = columns_for(&columns, exprs);
	const StatsxGroups *groups;

	if (!sampler->enabled || statsx_relation_stake(rel, 1) < STATSX_MIN_STAKE)
		return -1;
	groups =
		statsx_find_groups(sampler->read(sampler, root, rel, columns), keys, (StatsxOrder){0}, -1);
	if (groups == NULL || (groups->total > 2 * groups->count && list_length(exprs) == 1 &&
						   core_has_statistics(root, linitial(exprs))))
		return -1;
	return Min(groups->total, rel->rows);
}

double
statsx_group_split(StatsxSampler *sampler, PlannerInfo *root, const List *leading, const List *all)
{
	const RelOptInfo *from = statsx_from_relation(root);
	List *columns = NIL;
	const List *leading_keys = columns_for(&columns, leading);
	const List *keys = columns_for(&columns, all);
	const StatsxSamples *samples;
	const StatsxGroups *coarse;
	const StatsxGroups *fine;

	if (!sampler->enabled || from == NULL || from->cheapest_total_path == NULL ||
		from->cheapest_total_path->total_cost < MIN_JOIN_COST)
		return -1;
	samples = statsx_joined_samples(sampler, root, from->relids, columns);
	coarse = statsx_find_groups(samples, leading_keys, (StatsxOrder){0}, -1);
	fine = statsx_find_groups(samples, keys, (StatsxOrder){0}, -1);
	if (coarse == NULL || fine == NULL || fine->repeats < MIN_REPEATS)
		return -1;
	return Max(fine->total / coarse->total, 1);
}
