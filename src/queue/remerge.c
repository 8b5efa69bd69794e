/*
 * remerge.c
 *    Asks for a parent to be merged again, after a change below it.
 */
#include "postgres.h"

#include "common/family.h"
#include "queue/remerge.h"
#include "queue/task_xact.h"

/* Lets the committing transaction send its invalidations and release its locks. */
#define MERGE_DELAY (5 * 1000)

void
statsx_merge_later(Oid parent, StatsxCause cause)
{
	ListCell *cell;

	if (statsx_is_temporary(parent))
		return;
	foreach(cell, statsx_roots(parent))
	{
		StatsxTask merge = statsx_task_make(STATSX_FOLLOW_UP, cause, lfirst_oid(cell));

		merge.method = STATSX_MERGE;
		merge.ready_at = MERGE_DELAY;
		statsx_task_register(&merge);
	}
}

void
statsx_merge_parents_later(Oid relid)
{
	ListCell *cell;

	foreach(cell, statsx_ancestors(relid))
		statsx_merge_later(lfirst_oid(cell), STATSX_BY_HAND);
}
