/*
 * allocator.h
 *    Where a sketch gets its memory, so that it needs no server.
 */
#ifndef STATSX_SKETCH_ALLOCATOR_H
#define STATSX_SKETCH_ALLOCATOR_H

#include <stddef.h>

typedef struct StatsxAllocator
{
	void *(*allocate)(void *state, size_t size); /* zeroed, and never NULL */
	void (*release)(void *memory);
	void *state;
} StatsxAllocator;

#endif
