/*
 * hints.c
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
#include "utils/guc.h"

#include "planner/hints.h"

/* guc.c has no function that only reads it. */
static int
guc_nest_level(void)
{
	int level = NewGUCNestLevel();

	AtEOXact_GUC(true, level);
	return level - 1;
}

void
statsx_hints_prepare(void)
{
	if (statsx_planning->other_hooks.inner_join_search)
		statsx_planning->guc_nest_level = guc_nest_level();
}

bool
statsx_has_inner_hints(void)
{
	return statsx_planning->other_hooks.inner_join_search &&
		   guc_nest_level() != statsx_planning->guc_nest_level;
}

/* Each level of the transaction has a nesting level of settings. */
bool
statsx_may_have_outer_hints(StatsxOtherHooks other_hooks)
{
	return other_hooks.outer_join_search && guc_nest_level() > GetCurrentTransactionNestLevel();
}
