/*
 * shared_part.h
 *    Shares with all backends any object that has a StatsxPartKind.
 *
 * Each backend gets structs of its own, in its current memory context.  Their
 * arrays and values lie in the shared cache, and must not be written.
 */
#ifndef STATSX_STORE_FORMAT_SHARED_PART_H
#define STATSX_STORE_FORMAT_SHARED_PART_H

#include "common/shared_cache.h"
#include "store/format/codec.h"

/* Where an object is kept, and how it is read. */
typedef struct StatsxSharedPart
{
	StatsxScope scope;
	const StatsxPartKind *kind;
	uint64 key;
	void *arg; /* for the kind's reader, and for make() */
} StatsxSharedPart;

/* NULL if it is not there, or one of its types has been altered. */
extern void *statsx_shared_get(const StatsxSharedPart *part);

/* The shared copy of an object, or of one that came first; NULL if it cannot be shared. */
extern void *statsx_shared_put(const StatsxSharedPart *part, const void *object);

/*
 * Gets the object, or else calls make() and shares the result, which may be
 * NULL.  What make() allocates is kept only if the object could not be shared.
 */
extern void *statsx_shared_get_or_make(const StatsxSharedPart *part, void *(*make)(void *arg));

#endif
