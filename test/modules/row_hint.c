/*
 * row_hint.c
 *    Takes hints as pg_hint_plan does, but from settings of its own.
 *
 * row_hint.rows sizes an inner join of two relations, between core's estimate
 * and the first path, once.  row_hint.statsx sets statsx.enabled for the planning.
 * row_hint.index_scans builds a table's index paths again, with hash joins turned off.
 * row_hint.needs_values prices a generic plan out, as Citus does.
 */
#include "postgres.h"

#include <limits.h>

#include "fmgr.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "utils/guc.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

static planner_hook_type previous_planner;
static join_search_hook_type previous_join_search;
static set_rel_pathlist_hook_type previous_rel_pathlist;
static bool index_scans;
static bool needs_values;
static int hinted_rows;
static char *hinted_statsx;
static bool nests_settings = true;
static bool hint_is_used;

static PlannedStmt *
plan_with_hints(Query *query, const char *text, int options, ParamListInfo params)
{
	bool nests = nests_settings && (hinted_rows > 0 || *hinted_statsx != '\0' || index_scans);
	int level = nests ? NewGUCNestLevel() : 0;
	PlannedStmt *plan;

	hint_is_used = false;
	if (nests && *hinted_statsx != '\0')
		set_config_option("statsx.enabled", hinted_statsx, PGC_USERSET, PGC_S_SESSION,
						  GUC_ACTION_SAVE, true, 0, false);
	if (nests && index_scans)
		set_config_option("enable_hashjoin", "off", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE,
						  true, 0, false);
	plan = (previous_planner ? previous_planner : standard_planner)(query, text, options, params);
	if (nests)
		AtEOXact_GUC(true, level);
	if (needs_values && params == NULL)
		plan->planTree->total_cost = 1e30;
	return plan;
}

static void
rel_pathlist(PlannerInfo *root, RelOptInfo *rel, Index rti, RangeTblEntry *rte)
{
	if (previous_rel_pathlist)
		previous_rel_pathlist(root, rel, rti, rte);
	if (index_scans && rte->rtekind == RTE_RELATION && !rte->inh)
		create_index_paths(root, rel);
}

static RelOptInfo *
hinted_join(PlannerInfo *root, RelOptInfo *left, RelOptInfo *right)
{
	set_join_pathlist_hook_type hook = set_join_pathlist_hook;
	RelOptInfo *join;

	/* The first call is only for core's estimate, so no hook may see it. */
	set_join_pathlist_hook = NULL;
	join = make_join_rel(root, left, right);
	set_join_pathlist_hook = hook;

	if (!hint_is_used)
		join->rows = hinted_rows;
	hint_is_used = true;
	join->pathlist = join->partial_pathlist = NIL;
	make_join_rel(root, left, right);
	set_cheapest(join);
	return join;
}

static RelOptInfo *
join_search(PlannerInfo *root, int levels_needed, List *rels)
{
	if (hinted_rows > 0 && levels_needed == 2)
		return hinted_join(root, linitial(rels), lsecond(rels));
	return (previous_join_search ? previous_join_search : standard_join_search)(root, levels_needed,
																				rels);
}

void
_PG_init(void)
{
	DefineCustomIntVariable("row_hint.rows", "The rows of a join; 0 for no hint.", NULL,
							&hinted_rows, 0, 0, INT_MAX, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomStringVariable("row_hint.statsx", "A value for statsx.enabled.", NULL,
							   &hinted_statsx, "", PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomBoolVariable("row_hint.nests_settings", "Opens a nesting level of settings.", NULL,
							 &nests_settings, true, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomBoolVariable("row_hint.index_scans", "Builds index paths again.", NULL,
							 &index_scans, false, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomBoolVariable("row_hint.needs_values", "Prices generic plans out.", NULL,
							 &needs_values, false, PGC_USERSET, 0, NULL, NULL, NULL);
	previous_rel_pathlist = set_rel_pathlist_hook;
	set_rel_pathlist_hook = rel_pathlist;
	previous_planner = planner_hook;
	planner_hook = plan_with_hints;
	previous_join_search = join_search_hook;
	join_search_hook = join_search;
}
