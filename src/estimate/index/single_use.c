/*
 * single_use.c
 *    Keeps a plan that rests on a probe from being run twice.
 *
 * One UPDATE of a watermark can turn a hundred rows into a million, and no
 * invalidation tells of that.  Nor is there a hook before the plan cache hands a
 * plan out.  Probes are made only for queries that are expected to cost much more
 * than planning them does, so these are simply planned for each execution.
 */
#include "postgres.h"

#include "common/plan_note.h"
#include "estimate/index/single_use.h"

/* Other keys are the OIDs of tables, or hashes. */
#define PLAN_KEY ((uint32) STATSX_NOTE_SINGLE_USE)

void
statsx_plan_for_single_use(PlannerInfo *root)
{
	const uint32 key = PLAN_KEY;

	statsx_note_add(&root->glob->invalItems, STATSX_NOTE_SINGLE_USE, &key, sizeof(key));
	statsx_plan_depends_on(&root->glob->invalItems, key);
}

void
statsx_drop_single_use_plan(const PlannedStmt *plan)
{
	int position = 0;
	uint32 key;

	if (statsx_note_next(plan, STATSX_NOTE_SINGLE_USE, &position, &key, sizeof(key)))
		statsx_invalidate_plans(key);
}
