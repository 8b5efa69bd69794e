/*
 * policy_notice.c
 *    Tells a caller who is exempt from a table's policies that other roles get other estimates.
 *
 * A query is usually examined by the table's owner, but run by an application's role.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "api/inspect/policy_notice.h"

static bool
find_bypassed(Node *node, void *arg)
{
	Query *query = (Query *) node;
	List **relids = arg;
	ListCell *cell;

	if (node == NULL)
		return false;
	if (!IsA(node, Query))
		return expression_tree_walker(node, find_bypassed, arg);
	foreach(cell, query->rtable)
	{
		const RangeTblEntry *rte = lfirst(cell);
		bool only_written = query->commandType == CMD_INSERT &&
							rte == rt_fetch(query->resultRelation, query->rtable);

		if (rte->rtekind == RTE_RELATION && rte->securityQuals == NIL && !only_written &&
			check_enable_rls(rte->relid, InvalidOid, true) != RLS_NONE)
			*relids = list_append_unique_oid(*relids, rte->relid);
	}
	return query_tree_walker(query, find_bypassed, arg, 0);
}

void
statsx_notice_bypassed_policies(Query *query)
{
	List *relids = NIL;
	ListCell *cell;

	find_bypassed((Node *) query, &relids);
	foreach(cell, relids)
		ereport(NOTICE,
				(errmsg("row-level security of table \"%s\" does not apply to this query",
						get_rel_name(lfirst_oid(cell))),
				 errdetail("A role under its policies sees other rows, and gets other estimates."),
				 errhint("Use SET ROLE, with the settings that the policies read.")));
}
