/*
 * row_cost.c
 *    Charges hash and merge joins of cached tables for the work per row that core leaves out.
 *
 * Core charges next to nothing for a probe, and with a unique inner side nothing
 * for the rows returned.  Beside the price of a disk's pages that is lost.  In
 * memory, a unit of cost takes a hash join three times as long as it takes a scan,
 * a merge join or a loop.  So that this does not just favor merge joins, they pay
 * for comparing strings, which core prices like integers.
 */
#include "postgres.h"

#include <math.h>

#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"

#include "planner/correction.h"
#include "planner/costs/fallback.h"
#include "planner/costs/row_cost.h"
#include "planner/paths/join_rows.h"
#include "planner/paths/page_cost.h"

/* In units of cpu_tuple_cost. */
#define COLLATE_COST 2
#define PROBE_COST 1
#define INSERT_COST 2

/* The last two rise to double as the hash table outgrows the processor's own cache, at so many rows. */
#define CACHED_ROWS 30000

/* Raises a path's cost, and returns by how much. */
typedef Cost (*Charge)(JoinPath *join, const StatsxJoinPair *pair);

/* Where a size is a guess or a page may be on disk, a hash join is the plan that can lose least. */
static bool
is_known_and_cached(const StatsxQueryRows *query, const RelOptInfo *rel)
{
	if (!statsx_join_was_sampled(query, rel->relids))
		return false;
	for (int rti = -1; (rti = bms_next_member(rel->relids, rti)) >= 0;)
		if (query->root->simple_rel_array[rti] != NULL &&
			(query->scans[rti] == NULL || !statsx_has_cached_pages(query->scans[rti])))
			return false;
	return true;
}

static bool
compares_strings(const List *clauses)
{
	ListCell *cell;

	foreach(cell, clauses)
		if (OidIsValid(exprInputCollation((Node *) lfirst_node(RestrictInfo, cell)->clause)))
			return true;
	return false;
}

static double
sort_comparisons(const Path *input, const List *sort_keys)
{
	return sort_keys != NIL ? input->rows * log2(Max(input->rows, 1)) : 0;
}

/* A merge may skip most of its inputs.  Then core's own figure is the better measure. */
static Cost
charge_merge_join(JoinPath *join, const StatsxJoinPair *pair)
{
	const MergePath *merge = (MergePath *) join;
	Cost unit = COLLATE_COST * cpu_tuple_cost;
	Cost startup = unit * (sort_comparisons(join->outerjoinpath, merge->outersortkeys) +
						   sort_comparisons(join->innerjoinpath, merge->innersortkeys));
	Cost run = Min(unit * (join->outerjoinpath->rows + join->innerjoinpath->rows),
				   join->path.total_cost - join->path.startup_cost);

	statsx_raise_path(&join->path, startup, run);
	return startup + run;
}

static Cost
charge_hash_join(JoinPath *join, const StatsxJoinPair *pair)
{
	double probes = join->outerjoinpath->rows;
	Cost unit = cpu_tuple_cost * (1 + Min(((HashPath *) join)->inner_rows_total / CACHED_ROWS, 1));
	Cost startup = INSERT_COST * unit * join->innerjoinpath->rows;
	Cost run = PROBE_COST * unit * probes;

	if (join->inner_unique && join->jointype != JOIN_SEMI && join->jointype != JOIN_ANTI)
		run += cpu_tuple_cost *
			   Max(join->path.rows - probes * pair->extra->semifactors.outer_match_frac, 0);
	statsx_raise_path(&join->path, startup, run);
	return startup + run;
}

/* A semi-join's pair comes up again, with one side made unique. */
static bool
joins_pair(const JoinPath *join, const StatsxJoinPair *pair)
{
	return join->outerjoinpath->parent == pair->outer &&
		   join->innerjoinpath->parent == pair->inner &&
		   IsA(join->outerjoinpath, UniquePath) == (pair->type == JOIN_UNIQUE_OUTER) &&
		   IsA(join->innerjoinpath, UniquePath) == (pair->type == JOIN_UNIQUE_INNER);
}

/* Returns what it has added to the cheapest path, which is the one that crowded others out. */
static Cost
charge_list(const StatsxJoinPair *pair, NodeTag type, Charge charge, bool partial)
{
	List **paths = partial ? &pair->rel->partial_pathlist : &pair->rel->pathlist;
	const Path *cheapest =
		partial && *paths != NIL ? linitial(*paths) : statsx_cheapest_so_far(pair->rel);
	List *charged = NIL;
	Cost excess = 0;
	ListCell *cell;

	foreach(cell, *paths)
	{
		JoinPath *join = lfirst(cell);
		Cost added;

		if (nodeTag(join) != type || !joins_pair(join, pair))
			continue;
		added = charge(join, pair);
		if (&join->path == cheapest)
			excess = added;
		charged = lappend(charged, join);
		*paths = foreach_delete_current(*paths, cell);
	}
	foreach(cell, charged)
		(partial ? add_partial_path : add_path)(pair->rel, lfirst(cell));
	return excess;
}

/* Charges one kind of join, and has core build the kinds that the settings allow once more. */
static bool
correct_kind(const StatsxQueryRows *query, const StatsxJoinPair *pair, NodeTag type, Charge charge,
			 const StatsxPlannerSettings *rivals)
{
	Cost excess = charge_list(pair, type, charge, false);

	excess += charge_list(pair, type, charge, true);
	if (excess > 0)
		statsx_restore_fallback(query, pair->rel);
	if (excess < STATSX_MIN_COST_AT_STAKE)
		return false;
	if (statsx_is_at_stake(pair->rel, excess))
		statsx_add_join_paths(pair, rivals);
	return true;
}

void
statsx_correct_row_costs(const StatsxQueryRows *query, const StatsxJoinPair *pair,
						 StatsxPlannerSettings settings)
{
	if (!is_known_and_cached(query, pair->rel))
		return;
	if (compares_strings(pair->extra->mergeclause_list))
	{
		settings.enable_mergejoin = false;
		if (correct_kind(query, pair, T_MergePath, charge_merge_join, &settings))
			statsx_report_correction(pair->root, pair->rel->relids, "work in memory",
									 "a merge join compares strings");
	}
	settings.enable_hashjoin = false;
	if (correct_kind(query, pair, T_HashPath, charge_hash_join, &settings))
		statsx_report_correction(pair->root, pair->rel->relids, "work in memory",
								 "a hash join stores %.0f rows and looks up %.0f",
								 pair->inner->rows, pair->outer->rows);
}
