/*
 * plan_source.c
 *    Finds the plan cache's entry for which the planner was called.
 *
 * No hook is told of it.  But the plan cache passes the planner the entry's own
 * copy of the text, and keeps all saved entries in one list: prepared statements
 * of SQL and of the protocol, and those of PL/pgSQL and of foreign keys.
 */
#include "postgres.h"

#include "lib/ilist.h"

#include "planner/cached/plan_source.h"

/* The list's head is private to plancache.c, but it follows whichever entry was saved last. */
static dlist_head *
saved_sources(void)
{
	static dlist_head *head;

	if (head == NULL)
	{
		CachedPlanSource *empty = CreateCachedPlan(NULL, "", CMDTAG_UNKNOWN);

		CompleteCachedPlan(empty, NIL, NULL, NULL, 0, NULL, NULL, 0, false);
		SaveCachedPlan(empty);
		head = dlist_container(dlist_head, head, empty->node.next);
		DropCachedPlan(empty);
	}
	return head;
}

CachedPlanSource *
statsx_find_plan_source(const char *query_string)
{
	dlist_iter iter;

	dlist_reverse_foreach(iter, saved_sources())
	{
		CachedPlanSource *source = dlist_container(CachedPlanSource, node, iter.cur);

		if (source->query_string == query_string)
			return source;
	}
	return NULL;
}
