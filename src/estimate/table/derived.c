/*
 * derived.c
 *    Keeps what estimators compute from a version for as long as the version is cached.
 */
#include "postgres.h"

#include "estimate/table/derived.h"

typedef struct Derived
{
	StatsxDerivedKind kind;
	void *object;
	int ncolumns;
	AttrNumber attnums[FLEXIBLE_ARRAY_MEMBER];
} Derived;

static bool
describes(const Derived *entry, StatsxDerivedKind kind, int ncolumns, const AttrNumber *attnums)
{
	return entry->kind == kind && entry->ncolumns == ncolumns &&
		   memcmp(entry->attnums, attnums, ncolumns * sizeof(AttrNumber)) == 0;
}

void **
statsx_derived(StatsxVersion *version, StatsxDerivedKind kind, int ncolumns,
			   const AttrNumber *attnums)
{
	MemoryContext caller;
	Derived *entry;
	ListCell *cell;

	foreach(cell, version->derived)
	{
		entry = lfirst(cell);
		if (describes(entry, kind, ncolumns, attnums))
			return &entry->object;
	}

	caller = MemoryContextSwitchTo(version->context);
	entry = palloc0(sizeof(Derived) + ncolumns * sizeof(AttrNumber));
	entry->kind = kind;
	entry->ncolumns = ncolumns;
	memcpy(entry->attnums, attnums, ncolumns * sizeof(AttrNumber));
	version->derived = lappend(version->derived, entry);
	MemoryContextSwitchTo(caller);
	return &entry->object;
}
