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

static PlanInvalItem *
make_item(int cache, uint32 value)
{
	PlanInvalItem *item = palloc(sizeof(PlanInvalItem));

	*item = (PlanInvalItem){T_PlanInvalItem, cache, value};
	return item;
}

static PlanInvalItem *
kinds_of(List **items)
{
	if (*items == NIL || linitial_node(PlanInvalItem, *items)->cacheId != STATSX_NOTE_KINDS)
		*items = lcons(make_item(STATSX_NOTE_KINDS, 0), *items);
	return linitial(*items);
}

void
statsx_note_add(List **items, StatsxNoteKind kind, const void *note, Size size)
{
	kinds_of(items)->hashValue |= STATSX_NOTE_BIT(kind);
	for (Size offset = 0; offset < size; offset += sizeof(uint32))
	{
		uint32 word;

		memcpy(&word, (const char *) note + offset, sizeof(word));
		*items = lappend(*items, make_item(kind, word));
	}
}

bool
statsx_note_next(const PlannedStmt *plan, StatsxNoteKind kind, int *position, void *note, Size size)
{
	Size offset = 0;

	if (!statsx_has_note(plan, kind))
		return false;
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
	if (!statsx_has_note(plan, kind))
		return false;
	kinds_of(&plan->invalItems)->hashValue &= ~STATSX_NOTE_BIT(kind);
	return true;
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
	*items = lappend(*items, make_item(PROCOID, hash_value(key)));
}

void
statsx_invalidate_plans(uint32 key)
{
	CallSyscacheCallbacks(PROCOID, hash_value(key));
}
