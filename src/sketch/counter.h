/*
 * counter.h
 *    Counts values by hash: all of them exactly while they fit, and beyond that
 *    the frequent ones, beside a sketch of how many there are.
 */
#ifndef STATSX_SKETCH_COUNTER_H
#define STATSX_SKETCH_COUNTER_H

#include "sketch/allocator.h"
#include "sketch/hll.h"

typedef struct StatsxCounter StatsxCounter;

/* What the caller keeps with a hash: a number, or with size > 0 the allocator's memory. */
typedef struct StatsxKept
{
	uintptr_t value;
	size_t size;
} StatsxKept;

typedef struct StatsxCounted
{
	uint64_t hash;
	int64_t count; /* a lower bound once the counter has overflowed */
	StatsxKept kept;
} StatsxCounted;

/* The memory that one more unit of capacity costs, at most. */
#define STATSX_COUNTER_ENTRY_BYTES 72

/*
 * A counter for capacity values, a power of two, that keeps at most max_bytes
 * with them.  With track_singles, statsx_counter_single_share() holds past overflow.
 */
extern StatsxCounter *statsx_counter_create(const StatsxAllocator *allocator, int capacity,
											size_t max_bytes, bool track_singles, uint64_t seed);
extern void statsx_counter_destroy(StatsxCounter *counter);

/*
 * Counts n hashes.  Those that it has no entry for but wants one, it leaves for
 * statsx_counter_admit(): it stores their positions and returns how many.
 * Until it overflows, that is every hash that it has not seen before.
 */
extern int statsx_counter_count(StatsxCounter *counter, const uint64_t *hashes, int n,
								uint16_t *wanted);

/* Adds count to a hash.  Returns true if that made an entry; then call statsx_counter_keep(). */
extern bool statsx_counter_admit(StatsxCounter *counter, uint64_t hash, int64_t count);

/* Gives the entry that was made last its value. */
extern void statsx_counter_keep(StatsxCounter *counter, StatsxKept kept);

/* What is kept with a hash; NULL if it has no entry. */
extern const StatsxKept *statsx_counter_find(const StatsxCounter *counter, uint64_t hash);

/*
 * To merge in a counter that had overflowed, pass its sketch and singles level
 * here.  Then, as for any other, admit its entries.
 */
extern void statsx_counter_absorb(StatsxCounter *counter, const StatsxHll *sketch, int level);

extern bool statsx_counter_is_exact(const StatsxCounter *counter);
extern int statsx_counter_capacity(const StatsxCounter *counter);
extern int statsx_counter_size(const StatsxCounter *counter);
extern int statsx_counter_level(const StatsxCounter *counter);

/* Steps through the entries; start with *cursor at 0. */
extern bool statsx_counter_next(const StatsxCounter *counter, int *cursor, StatsxCounted *entry);

/* How many distinct hashes it has seen, and what share of them only once. */
extern double statsx_counter_distinct(const StatsxCounter *counter);
extern double statsx_counter_single_share(const StatsxCounter *counter);

/* Merges the sketch of every hash that it has seen into another. */
extern void statsx_counter_sketch(const StatsxCounter *counter, StatsxHll *into);

#endif
