/*
 * rebuild.c
 *    Builds a table's paths again, unless another extension has had a hand in them.
 *
 * An extension that was loaded after us may add, remove or reprice paths before
 * it calls our hook.  That may be more than a matter of cost: where it stores
 * the rows elsewhere, core's scan of the heap would miss them.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"

#include "planner/paths/rebuild.h"
#include "planner/planning.h"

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
