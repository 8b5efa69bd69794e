/*
 * outgrown.c
 *    Drops a cached plan once a table has outgrown the sample that it was planned on.
 *
 * Stock takes a table that was never analyzed to have at least ten pages of
 * rows, in case the plan is kept while the table fills.  A dynamic sample tells
 * the truth instead, so something else must protect such a plan, and for a
 * temporary table no ANALYZE ever will.
 */
#include "postgres.h"

#include "access/relation.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"

#include "common/plan_note.h"
#include "planner/outgrown.h"

#define GROWTH_FACTOR 2

typedef struct TableSize
{
	Oid relid;
	BlockNumber pages;
} TableSize;

void
statsx_plan_assumes_size(PlannerInfo *root, Oid relid, BlockNumber pages)
{
	const TableSize size = {relid, pages};

	statsx_note_add(&root->glob->invalItems, STATSX_NOTE_TABLE_SIZE, &size, sizeof(size));
	statsx_plan_depends_on(&root->glob->invalItems, relid);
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
	TableSize size;
	int position = 0;

	while (statsx_note_next(plan, STATSX_NOTE_TABLE_SIZE, &position, &size, sizeof(size)))
	{
		if (has_outgrown(size.relid, size.pages))
			statsx_invalidate_plans(size.relid);
	}
}
