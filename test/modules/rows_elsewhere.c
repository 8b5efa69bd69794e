/*
 * rows_elsewhere.c
 *    Answers a query on table "t" from the view "t_rows", if there is one, as an extension does
 *    that stores rows its own way.  As in TimescaleDB, ONLY gives just the heap.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "fmgr.h"
#include "parser/analyze.h"
#include "parser/parse_relation.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

static post_parse_analyze_hook_type previous_hook;

static void
redirect(Query *query, RangeTblEntry *rte)
{
	Oid view = get_relname_relid(psprintf("%s_rows", get_rel_name(rte->relid)),
								 get_rel_namespace(rte->relid));

	if (!OidIsValid(view))
		return;
	LockRelationOid(view, AccessShareLock);
#if PG_VERSION_NUM >= 160000
	getRTEPermissionInfo(query->rteperminfos, rte)->relid = view;
#endif
	rte->relid = view;
	rte->relkind = RELKIND_VIEW;
}

static void
post_parse_analyze(ParseState *state, Query *query, JumbleState *jumble)
{
	ListCell *cell;

	foreach(cell, query->commandType == CMD_SELECT ? query->rtable : NIL)
	{
		RangeTblEntry *rte = lfirst(cell);

		if (rte->relkind == RELKIND_RELATION && rte->inh)
			redirect(query, rte);
	}
	if (previous_hook)
		previous_hook(state, query, jumble);
}

void
_PG_init(void)
{
	previous_hook = post_parse_analyze_hook;
	post_parse_analyze_hook = post_parse_analyze;
}
