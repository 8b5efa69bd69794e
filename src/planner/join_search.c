/*
 * join_search.c
 *    Tells whether another extension directs the search for a join order.
 *
 * pg_hint_plan sets a join's rows just after core has, and before any hook of
 * ours.  A hint that repeats core's number leaves no trace there.  So all joins
 * of a hinted statement are left alone, and such a statement shows like this:
 *
 * - If the extension was loaded after us, it searches without calling our hook.
 * - If before us, it opens a nesting level of settings within our planner hook.
 */
#include "postgres.h"

#include "access/xact.h"
#include "optimizer/geqo.h"
#include "optimizer/paths.h"
#include "utils/guc.h"

#include "planner/join_search.h"
#include "planner/paths/rows.h"

static join_search_hook_type previous_join_search;

/* guc.c has no function that only reads it. */
static int
guc_nest_level(void)
{
	int level = NewGUCNestLevel();

	AtEOXact_GUC(true, level);
	return level - 1;
}

bool
statsx_chains_join_search(void)
{
	return previous_join_search != NULL;
}

void
statsx_join_search_prepare(StatsxPlanning *planning)
{
	if (previous_join_search)
		planning->guc_nest_level = guc_nest_level();
}

static RelOptInfo *
join_search(PlannerInfo *root, int levels_needed, List *initial_rels)
{
	StatsxQueryRows *query = statsx_query_rows(root);

	if (query != NULL)
		query->may_size_joins =
			!previous_join_search || guc_nest_level() == statsx_planning->guc_nest_level;
	if (previous_join_search)
		return previous_join_search(root, levels_needed, initial_rels);
	if (enable_geqo && levels_needed >= geqo_threshold)
		return geqo(root, levels_needed, initial_rels);
	return standard_join_search(root, levels_needed, initial_rels);
}

/* Each level of the transaction has a nesting level of settings. */
bool
statsx_may_have_outer_hints(void)
{
	return join_search_hook != join_search && guc_nest_level() > GetCurrentTransactionNestLevel();
}

void
statsx_join_search_init(void)
{
	previous_join_search = join_search_hook;
	join_search_hook = join_search;
}
