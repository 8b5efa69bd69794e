/*
 * plan_note.h
 *    Attaches data to a plan, and has cached plans made anew.
 */
#ifndef STATSX_COMMON_PLAN_NOTE_H
#define STATSX_COMMON_PLAN_NOTE_H

#include "nodes/plannodes.h"

/* They pose as cache ids: far from the server's, which count from zero. */
typedef enum StatsxNoteKind
{
	STATSX_NOTE_KINDS = -0x73780020, /* the first item: a bit for each kind that follows */
	STATSX_NOTE_TAG,				 /* StatsxPlanTag */
	STATSX_NOTE_USE,				 /* a hash of the tag, which is quicker to read */
	STATSX_NOTE_VERSION,			 /* the id of one that the plan was made with */
	STATSX_NOTE_CANARY,				 /* StatsxCanary */
	STATSX_NOTE_UNUSED,				 /* a tagged plan has it until its first execution */
	STATSX_NOTE_TABLE_SIZE,			 /* see outgrown.c */
	STATSX_NOTE_SINGLE_USE,			 /* see single_use.c */
	STATSX_NOTE_PLAN_SOURCE,		 /* generic_plan.c */
	STATSX_NOTE_REPLACES
} StatsxNoteKind;

#define STATSX_NOTE_BIT(kind) (1U << ((kind) -STATSX_NOTE_KINDS))

/* Every execution asks, so this reads no more than one item. */
static inline bool
statsx_has_note(const PlannedStmt *plan, StatsxNoteKind kind)
{
	const PlanInvalItem *first = plan->invalItems != NIL ? linitial(plan->invalItems) : NULL;

	return first != NULL && first->cacheId == STATSX_NOTE_KINDS &&
		   (first->hashValue & STATSX_NOTE_BIT(kind)) != 0;
}

/* items is the invalItems of a PlannedStmt or PlannerGlobal.  size is a multiple of four, or 0. */
extern void statsx_note_add(List **items, StatsxNoteKind kind, const void *note, Size size);

/* Reads the next note of that kind; false if there is none.  *position starts at zero. */
extern bool statsx_note_next(const PlannedStmt *plan, StatsxNoteKind kind, int *position,
							 void *note, Size size);

/* Hides the notes of that kind, even from a cached plan.  Returns whether there were any. */
extern bool statsx_note_remove(PlannedStmt *plan, StatsxNoteKind kind);

/*
 * The second has this backend's cached plans made anew, without parsing, if the
 * first gave them that key.  Keys that collide only cost a planning.
 */
extern void statsx_plan_depends_on(List **items, uint32 key);
extern void statsx_invalidate_plans(uint32 key);

#endif
