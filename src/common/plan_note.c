/*
 * plan_note.c
 *    Keeps data in a plan's list of invalidation items.
 *
 * PlannedStmt has no field for extensions, but invalItems is copied into the
 * plan cache with it, and items that name no real system cache are ignored.
 * Each holds 32 bits, so a note is a run of them.  A key poses as a dependency
 * on a function, which a made-up local invalidation then names.  Parallel
 * workers receive no items.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/inval.h"
#include "utils/syscache.h"

#include "common/plan_note.h"

static void
add_item(List **items, int cache, uint32 value)
{
	PlanInvalItem *item = makeNode(PlanInvalItem);

	item->cacheId = cache;
	item->hashValue = value;
	*items = lappend(*items, item);
}

void
statsx_note_add(List **items, StatsxNoteKind kind, const void *note, Size size)
{
	for (Size offset = 0; offset < size; offset += sizeof(uint32))
	{
		uint32 word;

		memcpy(&word, (const char *) note + offset, sizeof(word));
		add_item(items, kind, word);
	}
}

bool
statsx_note_next(const PlannedStmt *plan, StatsxNoteKind kind, int *position, void *note, Size size)
{
	Size offset = 0;

	while (offset < size && *position < list_length(plan->invalItems))
	{
		const PlanInvalItem *item = list_nth(plan->invalItems, (*position)++);

		if (item->cacheId != kind)
			continue;
		memcpy((char *) note + offset, &item->hashValue, sizeof(uint32));
		offset += sizeof(uint32);
	}
	return offset == size;
}

bool
statsx_note_remove(PlannedStmt *plan, StatsxNoteKind kind)
{
	bool found = false;
	ListCell *cell;

	foreach(cell, plan->invalItems)
	{
		PlanInvalItem *item = lfirst(cell);

		if (item->cacheId != kind)
			continue;
		item->cacheId = STATSX_NOTE_REMOVED;
		found = true;
	}
	return found;
}

/* Never zero, which would stand for every function. */
static uint32
hash_value(uint32 key)
{
	return murmurhash32(key) | 1;
}

void
statsx_plan_depends_on(List **items, uint32 key)
{
	add_item(items, PROCOID, hash_value(key));
}

void
statsx_invalidate_plans(uint32 key)
{
	CallSyscacheCallbacks(PROCOID, hash_value(key));
}
