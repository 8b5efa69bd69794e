/*
 * outgrown.c
 *    Drops a cached plan once a table has outgrown the sample that it was planned on.
 *
 * Stock takes a table that was never analyzed to have at least ten pages of
 * rows, in case the plan is kept while the table fills.  A dynamic sample tells
 * the truth instead, so something else must protect such a plan, and for a
 * temporary table no ANALYZE ever will.
 *
 * The plan carries the table and its size as invalidation items of made-up
 * caches, which the plan cache copies and otherwise ignores.  A third item
 * poses as a dependency on a function, so that it can be invalidated locally.
 */
#include "postgres.h"

#include "access/relation.h"
#include "common/hashfn.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/syscache.h"

#include "observe/canary/plan_tag.h"
#include "planner/outgrown.h"

#define TABLE_ITEM (-0x73780101)
#define PAGES_ITEM (-0x73780102) /* follows its TABLE_ITEM */

#define GROWTH_FACTOR 2

/* Never zero, which would stand for every function. */
static uint32
dependency(Oid relid)
{
	return murmurhash32(relid) | 1;
}

void
statsx_plan_assumes_size(PlannerInfo *root, Oid relid, BlockNumber pages)
{
	statsx_add_inval_item(&root->glob->invalItems, TABLE_ITEM, relid);
	statsx_add_inval_item(&root->glob->invalItems, PAGES_ITEM, pages);
	statsx_add_inval_item(&root->glob->invalItems, PROCOID, dependency(relid));
}

/* A table that the planner left out of the plan may be unlocked, or even gone. */
static bool
has_outgrown(Oid relid, BlockNumber pages)
{
	Relation rel;
	bool outgrown;

	if (!CheckRelationOidLockedByMe(relid, AccessShareLock, true))
		return false;
	rel = try_relation_open(relid, NoLock);
	if (rel == NULL)
		return false;
	outgrown = RelationGetNumberOfBlocks(rel) / GROWTH_FACTOR > pages;
	relation_close(rel, NoLock);
	return outgrown;
}

void
statsx_drop_plan_if_outgrown(const PlannedStmt *plan)
{
	const List *items = plan->invalItems;

	for (int i = 0; i < list_length(items); i++)
	{
		const PlanInvalItem *item = list_nth(items, i);

		if (item->cacheId == TABLE_ITEM &&
			has_outgrown(item->hashValue, list_nth_node(PlanInvalItem, items, i + 1)->hashValue))
			CallSyscacheCallbacks(PROCOID, dependency(item->hashValue));
	}
}
