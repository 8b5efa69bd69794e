/*
 * path_filter.c
 *    Replaces a table's paths by a sequential scan, or a join's by one that core would not
 *    build there, before it calls the next hook.
 */
#include "postgres.h"

#include "fmgr.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "utils/guc.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

static set_rel_pathlist_hook_type previous_rel_pathlist;
static set_join_pathlist_hook_type previous_join_pathlist;
static bool enabled;
static bool joins;

static void
rel_pathlist(PlannerInfo *root, RelOptInfo *rel, Index rti, RangeTblEntry *rte)
{
	if (enabled && rte->rtekind == RTE_RELATION && !rte->inh)
	{
		rel->pathlist = list_make1(create_seqscan_path(root, rel, rel->lateral_relids, 0));
		rel->partial_pathlist = NIL;
	}
	if (previous_rel_pathlist)
		previous_rel_pathlist(root, rel, rti, rte);
}

static void
join_pathlist(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer, RelOptInfo *inner,
			  JoinType type, JoinPathExtraData *extra)
{
	if (joins && rel->pathlist != NIL && !IsA(linitial(rel->pathlist), MaterialPath))
	{
		Path *path = (Path *) create_material_path(rel, linitial(rel->pathlist));

		path->startup_cost = path->total_cost = 0;
		rel->pathlist = list_make1(path);
		rel->partial_pathlist = NIL;
	}
	if (previous_join_pathlist)
		previous_join_pathlist(root, rel, outer, inner, type, extra);
}

void
_PG_init(void)
{
	DefineCustomBoolVariable("path_filter.joins", "Materializes every join.", NULL, &joins, false,
							 PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomBoolVariable("path_filter.enabled", "Allows only sequential scans.", NULL, &enabled,
							 false, PGC_USERSET, 0, NULL, NULL, NULL);
	previous_rel_pathlist = set_rel_pathlist_hook;
	set_rel_pathlist_hook = rel_pathlist;
	previous_join_pathlist = set_join_pathlist_hook;
	set_join_pathlist_hook = join_pathlist;
}
