/*
 * shared_cache.h
 *    Immutable items in shared memory, which all backends use in place.
 *
 * The cache lies in the main segment, which every process maps at the same
 * address, so an item may hold pointers into itself.  It holds no others.
 *
 * An item stays where it is while some backend has it pinned.  A backend drops
 * all its pins when planning ends, but may keep its pointers: they are good
 * again once statsx_pins_renew() has succeeded.
 */
#ifndef STATSX_COMMON_SHARED_CACHE_H
#define STATSX_COMMON_SHARED_CACHE_H

/* The items that one object of this backend points into. */
typedef struct StatsxPins
{
	Oid relid;	  /* the table that they describe */
	uint32 group; /* if not 0, items that are added go when the group is retired */
	bool closed;  /* what they are made from may have changed, so add no more */

	/* private */
	uint64 epoch;
	uint64 checked;
	int count;
	int capacity;
	struct RunRef *refs;
} StatsxPins;

/* Keys are unique within a scope, whose id must be a hash of all that its items depend on. */
typedef struct StatsxScope
{
	StatsxPins *pins; /* NULL if nothing in it may be shared */
	uint64 id;
} StatsxScope;

typedef struct StatsxCacheUsage
{
	int64 size;
	int64 used;
	int64 items;
	int64 hits;
	int64 misses;
	int64 evictions;
	int64 overflows; /* items for which no room could be made */
} StatsxCacheUsage;

extern void statsx_shared_cache_init(void);
extern StatsxCacheUsage statsx_shared_cache_usage(void);

/* An empty set in the current memory context. */
extern StatsxPins *statsx_pins_create(Oid relid, uint32 group);

/* Pins the items again.  False if one has gone, and all pointers into any must be forgotten. */
extern bool statsx_pins_renew(StatsxPins *pins);

extern void statsx_pins_release_all(void);

/* The scope of what is made from the item of that key. */
extern StatsxScope statsx_subscope(StatsxScope scope, uint64 key);

/* Pins the item; NULL if there is none. */
extern void *statsx_shared_find(StatsxScope scope, uint64 key);

/* Room for a new item, which is given back unless it is published; NULL if there is none. */
extern void *statsx_shared_reserve(StatsxScope scope, Size size);

/*
 * Makes a filled item known.  If the key is taken, it returns the item that has
 * it; unless that one has another group, which is then retired.
 */
extern void *statsx_shared_publish(StatsxScope scope, uint64 key, void *data);

#endif
