/*
 * rebuild.c
 *    Makes paths agree with corrected row counts.
 *
 * Core has no hook between sizing a relation and building its paths.  So a size
 * is corrected in the first hook that follows, and the few paths that exist by
 * then are built again.  Costs that core derives from the selectivity of a
 * clause follow because that is preset in its RestrictInfo.  All of this leans
 * on the planner's internals, and is kept together for that reason.
 *
 * Another extension may have added, removed or repriced paths before our hook
 * runs.  That may be more than a matter of cost: where it stores the rows
 * elsewhere, core's scan of the heap would miss them.  Such paths are kept.
 */
#include "postgres.h"

#include <math.h>

#include "access/amapi.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "utils/selfuncs.h"

#include "compat.h"
#include "planner/paths/index_selectivity.h"
#include "planner/paths/page_cost.h"
#include "planner/paths/rebuild.h"
#include "planner/planning.h"

/* The cost function that an access method had before we put ours in its place. */
typedef struct CostFunction
{
	Oid access_method;
	amcostestimate_function estimate;
} CostFunction;

/* As set_plain_rel_pathlist(), which is static. */
void
statsx_rebuild_scan_paths(PlannerInfo *root, RelOptInfo *rel)
{
	rel->pathlist = rel->partial_pathlist = rel->ppilist = NIL;
	add_path(rel, create_seqscan_path(root, rel, rel->lateral_relids, 0));
	if (rel->consider_parallel && rel->lateral_relids == NULL)
	{
		int workers = compute_parallel_worker(rel, rel->pages, -1, max_parallel_workers_per_gather);

		if (workers > 0)
			add_partial_path(rel, create_seqscan_path(root, rel, NULL, workers));
	}
	create_index_paths(root, rel);
	create_tidscan_paths(root, rel);
}

List *
statsx_build_index_paths(StatsxQueryRows *query, RelOptInfo *rel, List *indexes)
{
	RelOptInfo found = *rel;
	List *paths;

	rel->pathlist = rel->partial_pathlist = NIL;
	rel->indexlist = indexes;
	create_index_paths(query->root, rel);
	paths = rel->pathlist;
	rel->pathlist = found.pathlist;
	rel->partial_pathlist = found.partial_pathlist;
	rel->indexlist = found.indexlist;
	return paths;
}

/*
 * The cost of a parameterized path depends on the rows of other relations, which
 * have been corrected since.  So only its kind counts: is it one of core's?
 */
static List *
comparable_paths(const List *paths)
{
	List *comparable = NIL;
	ListCell *cell;

	foreach(cell, paths)
	{
		Path *path = lfirst(cell);

		if (bms_equal(PATH_REQ_OUTER(path), path->parent->lateral_relids) || IsA(path, CustomPath))
			comparable = lappend(comparable, path);
	}
	return comparable;
}

static bool
same_paths(const List *first, const List *second)
{
	const List *these = comparable_paths(first);
	const List *those = comparable_paths(second);
	ListCell *this_cell;
	ListCell *that_cell;

	forboth(this_cell, these, that_cell, those)
	{
		const Path *a = lfirst(this_cell);
		const Path *b = lfirst(that_cell);

		if (a->pathtype != b->pathtype || a->total_cost != b->total_cost)
			return false;
	}
	return list_length(these) == list_length(those);
}

bool
statsx_has_core_paths(PlannerInfo *root, RelOptInfo *rel, double rows)
{
	RelOptInfo found;
	bool same;

	if (!statsx_planning->other_hooks.outer_rel_pathlist)
		return true;

	found = *rel;
	rel->rows = rows;
	statsx_rebuild_scan_paths(root, rel);
	same = same_paths(found.pathlist, rel->pathlist) &&
		   same_paths(found.partial_pathlist, rel->partial_pathlist);
	rel->rows = found.rows;
	rel->pathlist = found.pathlist;
	rel->partial_pathlist = found.partial_pathlist;
	rel->ppilist = found.ppilist;
	return same;
}

/* Core skips the hook for some pairs, so there may be paths of others. */
bool
statsx_rebuild_join_paths(const StatsxJoinPair *pair)
{
	RelOptInfo *rel = pair->rel;
	ListCell *cell;

	foreach(cell, list_concat_copy(rel->pathlist, rel->partial_pathlist))
	{
		const JoinPath *path = lfirst(cell);

		if (!(IsA(path, NestPath) || IsA(path, MergePath) || IsA(path, HashPath)) ||
			path->outerjoinpath->parent != pair->outer ||
			path->innerjoinpath->parent != pair->inner)
			return false;
	}
	rel->pathlist = rel->partial_pathlist = rel->ppilist = NIL;
	add_paths_to_joinrel(pair->root, rel, pair->outer, pair->inner, pair->type, pair->extra->sjinfo,
						 pair->extra->restrictlist);
	return true;
}

/* A wrapper has had its say about this pair already. */
void
statsx_add_join_paths(const StatsxJoinPair *pair, const StatsxPlannerSettings *settings)
{
	struct FdwRoutine *wrapper = pair->rel->fdwroutine;

	pair->rel->fdwroutine = NULL;
	statsx_planning->adding_join_paths = true;
	statsx_override_settings(settings);
	add_paths_to_joinrel(pair->root, pair->rel, pair->outer, pair->inner, pair->type,
						 pair->extra->sjinfo, pair->extra->restrictlist);
	statsx_restore_settings();
	statsx_planning->adding_join_paths = false;
	pair->rel->fdwroutine = wrapper;
}

Path *
statsx_copy_path(const Path *path)
{
	Size size = IsA(path, NestPath)		? sizeof(NestPath) :
				IsA(path, HashPath)		? sizeof(HashPath) :
				IsA(path, MergePath)	? sizeof(MergePath) :
				IsA(path, GatherPath)	? sizeof(GatherPath) :
				IsA(path, MaterialPath) ? sizeof(MaterialPath) :
										  0;

	return size > 0 ? memcpy(palloc(size), path, size) : NULL;
}

static void
scale_rows(const List *paths, double factor)
{
	ListCell *cell;

	foreach(cell, paths)
	{
		Path *path = lfirst(cell);

		if (path->param_info == NULL)
			path->rows = clamp_row_est(path->rows * factor);
	}
}

void
statsx_scale_path_rows(RelOptInfo *rel, double factor)
{
	scale_rows(rel->pathlist, factor);
	scale_rows(rel->partial_pathlist, factor);
}

void
statsx_scale_parameterized_rows(RelOptInfo *rel, double factor)
{
	ListCell *cell;

	foreach(cell, rel->ppilist)
		lfirst_node(ParamPathInfo, cell)->ppi_rows =
			clamp_row_est(lfirst_node(ParamPathInfo, cell)->ppi_rows * factor);
	foreach(cell, rel->pathlist)
	{
		Path *path = lfirst(cell);

		if (path->param_info != NULL)
			path->rows = path->param_info->ppi_rows;
	}
}

void
statsx_preset_shares(const List *clauses, Selectivity inner, Selectivity outer)
{
	ListCell *cell;

	foreach(cell, clauses)
	{
		RestrictInfo *rinfo = lfirst(cell);

		if (inner >= 0)
			rinfo->norm_selec = pow(inner, 1.0 / list_length(clauses));
		if (outer >= 0)
			rinfo->outer_selec = pow(outer, 1.0 / list_length(clauses));
	}
}

/*
 * Core reads outer_selec only for all clauses together, so each takes an equal
 * share.  But a merge join may use just some clauses of a key, and then reads
 * their norm_selec: a share would be false there.
 */
void
statsx_preset_join_clauses(const List *clauses, Selectivity inner, Selectivity outer)
{
	statsx_preset_shares(clauses, list_length(clauses) == 1 ? inner : -1, outer);
}

/* Core takes the least of the clauses' figures.  It works out the MCV's frequency along with them. */
void
statsx_preset_bucket_size(PlannerInfo *root, const List *clauses, Relids hashed, Selectivity share)
{
	RestrictInfo *rinfo = linitial(clauses);
	bool left = bms_is_subset(rinfo->left_relids, hashed);
	Selectivity *size = left ? &rinfo->left_bucketsize : &rinfo->right_bucketsize;

	if (*size < 0)
		estimate_hash_bucket_stats(
			root, left ? get_leftop(rinfo->clause) : get_rightop(rinfo->clause), 1 / share,
			left ? &rinfo->left_mcvfreq : &rinfo->right_mcvfreq, size);
	*size = Min(*size, share);
}

/* A clause of no relation is cached whatever the caller, and never paired into a range. */
static IndexClause *
preset_index_clause(const IndexClause *clause, Selectivity selectivity)
{
	IndexClause *copy = palloc(sizeof(IndexClause));
	RestrictInfo *rinfo = palloc(sizeof(RestrictInfo));

	*rinfo = *linitial_node(RestrictInfo, clause->indexquals);
	statsx_forget_clause_relations(rinfo);
	rinfo->norm_selec = selectivity;
	*copy = *clause;
	copy->indexquals = list_make1(rinfo);
	return copy;
}

/* The clauses that the access method is shown in place of the path's own. */
static List *
preset_index_clauses(const StatsxQueryRows *query, const IndexPath *path)
{
	MemoryContext caller = MemoryContextSwitchTo(query->context);
	const Selectivity *selectivities = statsx_index_selectivities(query, path);
	List *clauses = selectivities ? list_copy(path->indexclauses) : path->indexclauses;

	for (int i = 0; selectivities != NULL && i < list_length(clauses); i++)
		if (selectivities[i] >= 0)
			lfirst(list_nth_cell(clauses, i)) =
				preset_index_clause(list_nth(clauses, i), selectivities[i]);
	MemoryContextSwitchTo(caller);
	return clauses;
}

static amcostestimate_function
original_function(const StatsxQueryRows *query, Oid access_method)
{
	ListCell *cell;

	foreach(cell, query->cost_functions)
		if (((CostFunction *) lfirst(cell))->access_method == access_method)
			return ((CostFunction *) lfirst(cell))->estimate;
	return NULL;
}

/*
 * Core goes on to price the table's pages, for this path and then for bitmap
 * scans.  So their cost stays in force until set_rel_pathlist_hook follows.
 */
static void
estimate_index_cost(PlannerInfo *root, IndexPath *path, double loops, Cost *startup, Cost *total,
					Selectivity *selectivity, double *correlation, double *pages)
{
	StatsxQueryRows *query = statsx_query_rows(root);
	const IndexOptInfo *index = path->indexinfo;
	amcostestimate_function estimate = query ? original_function(query, index->relam) : NULL;
	const StatsxTableScan *scan = estimate ? statsx_table_scan(query, index->rel) : NULL;
	IndexPath shown = *path;

	if (estimate == NULL)
		estimate = GetIndexAmRoutineByAmId(index->relam, false)->amcostestimate;
	if (scan == NULL)
	{
		estimate(root, path, loops, startup, total, selectivity, correlation, pages);
		return;
	}
	if (path->indexclauses != NIL)
		shown.indexclauses = preset_index_clauses(query, path);
	statsx_use_index_page_cost(scan, index);
	estimate(root, &shown, loops, startup, total, selectivity, correlation, pages);
	statsx_reprice_seqscan(scan, index);
}

/* An index to which another extension has given a function of its own is left alone. */
void
statsx_wrap_index_costs(StatsxQueryRows *query, RelOptInfo *rel)
{
	MemoryContext caller = MemoryContextSwitchTo(query->context);
	ListCell *cell;

	foreach(cell, rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);
		amcostestimate_function own = (amcostestimate_function) index->amcostestimate;

		if (original_function(query, index->relam) == NULL)
		{
			CostFunction *original = palloc(sizeof(CostFunction));

			*original = (CostFunction){index->relam, own};
			query->cost_functions = lappend(query->cost_functions, original);
		}
		if (original_function(query, index->relam) == own)
			index->amcostestimate = estimate_index_cost;
	}
	MemoryContextSwitchTo(caller);
}
