/*
 * reservoir.c
 *    Bottom-k sampling (Cohen and Kaplan, 2007).
 *
 * Items are appended until there are a quarter too many, and then cut back in
 * one sweep.  Priorities are uniform, so the place to cut is found by counting
 * them into equal ranges, with no heap and no sort.
 */
#include <stdlib.h>
#include <string.h>

#include "sketch/reservoir.h"

#define INITIAL_ITEMS 256
#define RANGES 1024

void
statsx_reservoir_init(StatsxReservoir *reservoir, const StatsxAllocator *allocator, int capacity,
					  size_t max_bytes)
{
	*reservoir = (StatsxReservoir){
		.allocator = *allocator,
		.capacity = capacity,
		.max_bytes = max_bytes,
		.threshold = capacity > 0 ? UINT64_MAX : 0,
	};
}

void
statsx_reservoir_limit(StatsxReservoir *reservoir, uint64_t threshold)
{
	int nkept = 0;

	if (threshold >= reservoir->threshold)
		return;
	reservoir->threshold = threshold;
	for (int i = 0; i < reservoir->nitems; i++)
	{
		StatsxSampled item = reservoir->items[i];

		if (item.priority < threshold)
			reservoir->items[nkept++] = item;
		else if (item.kept.size > 0)
		{
			reservoir->bytes -= item.kept.size;
			reservoir->allocator.release((void *) item.kept.value);
		}
	}
	reservoir->nitems = nkept;
}

/* Lowers the threshold to the end of the first range in which the reservoir is full. */
static void
cut_back(StatsxReservoir *reservoir)
{
	uint64_t width = reservoir->threshold / RANGES + 1;
	int items[RANGES] = {0};
	size_t bytes[RANGES] = {0};
	int items_below = 0;
	size_t bytes_below = 0;

	for (int i = 0; i < reservoir->nitems; i++)
	{
		uint64_t range = reservoir->items[i].priority / width;

		items[range]++;
		bytes[range] += reservoir->items[i].kept.size;
	}
	for (int range = 0; range < RANGES - 1; range++)
	{
		items_below += items[range];
		bytes_below += bytes[range];
		if (items_below >= reservoir->capacity || bytes_below >= reservoir->max_bytes)
		{
			statsx_reservoir_limit(reservoir, (range + 1) * width);
			return;
		}
	}
}

static void
grow(StatsxReservoir *reservoir)
{
	int allocated = reservoir->allocated > 0 ? 2 * reservoir->allocated : INITIAL_ITEMS;
	StatsxSampled *items = reservoir->allocator.allocate(reservoir->allocator.state,
														 allocated * sizeof(StatsxSampled));

	if (reservoir->items != NULL)
	{
		memcpy(items, reservoir->items, reservoir->nitems * sizeof(StatsxSampled));
		reservoir->allocator.release(reservoir->items);
	}
	reservoir->items = items;
	reservoir->allocated = allocated;
}

void
statsx_reservoir_add(StatsxReservoir *reservoir, uint64_t priority, StatsxKept kept)
{
	if (reservoir->nitems == reservoir->allocated)
		grow(reservoir);
	reservoir->items[reservoir->nitems++] = (StatsxSampled){priority, kept};
	reservoir->bytes += kept.size;
	if (reservoir->nitems > reservoir->capacity + reservoir->capacity / 4 ||
		reservoir->bytes > reservoir->max_bytes + reservoir->max_bytes / 4)
		cut_back(reservoir);
}

static int
by_priority(const void *a, const void *b)
{
	uint64_t first = ((const StatsxSampled *) a)->priority;
	uint64_t second = ((const StatsxSampled *) b)->priority;

	return (first > second) - (first < second);
}

void
statsx_reservoir_finish(StatsxReservoir *reservoir)
{
	size_t bytes = 0;
	int n = 0;

	if (reservoir->nitems == 0)
		return;
	qsort(reservoir->items, reservoir->nitems, sizeof(StatsxSampled), by_priority);
	while (n < reservoir->nitems && n < reservoir->capacity && bytes < reservoir->max_bytes)
		bytes += reservoir->items[n++].kept.size;
	if (n < reservoir->nitems)
		statsx_reservoir_limit(reservoir, reservoir->items[n].priority);
}
