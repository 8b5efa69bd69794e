/*
 * path_filter.c
 *    Replaces a table's paths by a sequential scan, before it calls the next hook.
 */
#include "postgres.h"

#include "fmgr.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "utils/guc.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

static set_rel_pathlist_hook_type previous_rel_pathlist;
static bool enabled;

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

void
_PG_init(void)
{
	DefineCustomBoolVariable("path_filter.enabled", "Allows only sequential scans.", NULL, &enabled,
							 false, PGC_USERSET, 0, NULL, NULL, NULL);
	previous_rel_pathlist = set_rel_pathlist_hook;
	set_rel_pathlist_hook = rel_pathlist;
}
