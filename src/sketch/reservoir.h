/*
 * reservoir.h
 *    A uniform sample of bounded size: the items of lowest random priority.
 *
 * The result depends on the priorities alone, not on the order of arrival, so
 * two reservoirs merge by offering one's items to the other.
 */
#ifndef STATSX_SKETCH_RESERVOIR_H
#define STATSX_SKETCH_RESERVOIR_H

#include <stdbool.h>

#include "sketch/counter.h"

typedef struct StatsxSampled
{
	uint64_t priority;
	StatsxKept kept;
} StatsxSampled;

typedef struct StatsxReservoir
{
	StatsxAllocator allocator;
	int capacity;
	size_t max_bytes;
	uint64_t threshold; /* holds every item ever offered below this priority */
	StatsxSampled *items;
	int nitems;
	int allocated;
	size_t bytes;
} StatsxReservoir;

extern void statsx_reservoir_init(StatsxReservoir *reservoir, const StatsxAllocator *allocator,
								  int capacity, size_t max_bytes);

/* Ask first, so as to copy only the items that it wants. */
static inline bool
statsx_reservoir_wants(const StatsxReservoir *reservoir, uint64_t priority)
{
	return priority < reservoir->threshold;
}

/* Takes over a wanted item and its memory. */
extern void statsx_reservoir_add(StatsxReservoir *reservoir, uint64_t priority, StatsxKept kept);

/* In a merge, pass the other reservoir's threshold: items above it are not all known. */
extern void statsx_reservoir_limit(StatsxReservoir *reservoir, uint64_t threshold);

/* Cuts the items to capacity and sorts them by priority, so that any prefix is uniform too. */
extern void statsx_reservoir_finish(StatsxReservoir *reservoir);

#endif
