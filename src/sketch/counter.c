/*
 * counter.c
 *    Exact counts that degrade into heavy hitters.
 *
 * The table is open-addressed and at most half full.  When it has no room for
 * another value it drops the less frequent half of its entries, and from then
 * on admits only one unknown hash in "stride", which doubles at each such purge
 * (sample and hold: Estan and Varghese, 2002).  A column of unique values thus
 * costs a few insertions per thousand rows, not one per row as it would with
 * Space-Saving.  An entry counts exactly from its admission, so a count is low
 * by about one stride, which stays near 4 * rows / capacity, and a value that
 * was frequent from the start is not low at all.
 *
 * Scaling a sample's distinct count needs the share of values seen just once,
 * which purging destroys.  With track_singles, the hashes whose low "level"
 * bits are zero are therefore always admitted and never dropped: an exactly
 * counted uniform sample of the distinct values (Gibbons, 2001).
 *
 * The batch loops avoid branches that depend on the data.  Each step that would
 * branch instead appends to a list for the next step.
 */
#include <stdlib.h>
#include <string.h>

#include "sketch/counter.h"
#include "sketch/hash.h"

#define INITIAL_SLOTS 64
#define FILTER_BITS_PER_SLOT 4
#define COUNT_CLASSES 256

/* The singles level uses a hash's lowest bits and the sketch its highest. */
#define POSITION(hash) ((uint32_t) ((hash) >> 28))

typedef struct Slot
{
	uint64_t hash; /* 0 if empty */
	int64_t count;
} Slot;

struct StatsxCounter
{
	StatsxAllocator allocator;
	int capacity;
	size_t max_bytes;

	Slot *slots;
	StatsxKept *kept; /* beside the slots, out of the counting loop's cache lines */
	uint32_t mask;
	int used;
	size_t bytes;
	uint32_t last_made;

	/* Only after overflow */
	StatsxHll *sketch;
	uint64_t *filter; /* a bit per entry, so that most unknown hashes need no probe */
	uint32_t filter_mask;
	int64_t stride;
	int64_t until_admission;
	uint64_t random;

	bool track_singles;
	int level;
};

static void *
allocate(const StatsxCounter *counter, size_t size)
{
	return counter->allocator.allocate(counter->allocator.state, size);
}

static void
release(const StatsxCounter *counter, void *memory)
{
	if (memory != NULL)
		counter->allocator.release(memory);
}

static void
release_kept(const StatsxCounter *counter, StatsxKept kept)
{
	if (kept.size > 0)
		release(counter, (void *) kept.value);
}

static void
allocate_slots(StatsxCounter *counter, uint32_t nslots)
{
	counter->slots = allocate(counter, nslots * sizeof(Slot));
	counter->kept = allocate(counter, nslots * sizeof(StatsxKept));
	counter->mask = nslots - 1;
	counter->used = 0;
	counter->bytes = 0;
}

StatsxCounter *
statsx_counter_create(const StatsxAllocator *allocator, int capacity, size_t max_bytes,
					  bool track_singles, uint64_t seed)
{
	StatsxCounter *counter = allocator->allocate(allocator->state, sizeof(StatsxCounter));

	counter->allocator = *allocator;
	counter->capacity = capacity;
	counter->max_bytes = max_bytes;
	counter->track_singles = track_singles;
	counter->stride = 1;
	counter->random = seed;
	allocate_slots(counter, INITIAL_SLOTS);
	return counter;
}

void
statsx_counter_destroy(StatsxCounter *counter)
{
	for (uint32_t i = 0; i <= counter->mask; i++)
		release_kept(counter, counter->kept[i]);
	release(counter, counter->slots);
	release(counter, counter->kept);
	release(counter, counter->sketch);
	release(counter, counter->filter);
	release(counter, counter);
}

/* The slot that holds the hash, or the empty one where it belongs. */
static inline uint32_t
probe(const StatsxCounter *counter, uint64_t hash)
{
	uint32_t at = POSITION(hash) & counter->mask;

	while (counter->slots[at].hash != hash && counter->slots[at].hash != 0)
		at = (at + 1) & counter->mask;
	return at;
}

static inline bool
is_pinned(const StatsxCounter *counter, uint64_t hash)
{
	return counter->track_singles && (hash & ((UINT64_C(1) << counter->level) - 1)) == 0;
}

static void
place(StatsxCounter *counter, uint32_t at, Slot slot, StatsxKept kept)
{
	counter->slots[at] = slot;
	counter->kept[at] = kept;
	counter->used++;
	counter->bytes += kept.size;
	if (counter->filter != NULL)
	{
		uint32_t bit = POSITION(slot.hash) & counter->filter_mask;

		counter->filter[bit / 64] |= UINT64_C(1) << bit % 64;
	}
}

/* Classes grow geometrically, eight to each doubling, so that 256 cover every count. */
static int
count_class(int64_t count)
{
	int shift = count < 16 ? 0 : 60 - __builtin_clzll((uint64_t) count);
	int64_t class = shift * 8 + (count >> shift);

	return class < COUNT_CLASSES ? (int) class : COUNT_CLASSES - 1;
}

/* Moves the entries of count classes above cutoff, and the pinned ones, to a new table. */
static void
rebuild(StatsxCounter *counter, uint32_t nslots, int cutoff)
{
	Slot *slots = counter->slots;
	StatsxKept *kept = counter->kept;
	uint32_t old_nslots = counter->mask + 1;

	allocate_slots(counter, nslots);
	if (counter->filter != NULL)
		memset(counter->filter, 0, (counter->filter_mask + 1) / 8);
	for (uint32_t i = 0; i < old_nslots; i++)
	{
		if (slots[i].hash == 0)
			continue;
		if (count_class(slots[i].count) > cutoff || is_pinned(counter, slots[i].hash))
			place(counter, probe(counter, slots[i].hash), slots[i], kept[i]);
		else
			release_kept(counter, kept[i]);
	}
	release(counter, slots);
	release(counter, kept);
}

static void
begin_overflow(StatsxCounter *counter)
{
	uint32_t nbits = 2 * (uint32_t) counter->capacity * FILTER_BITS_PER_SLOT;
	StatsxHll *sketch = allocate(counter, sizeof(StatsxHll));

	statsx_counter_sketch(counter, sketch);
	counter->sketch = sketch;
	counter->filter = allocate(counter, nbits / 8);
	counter->filter_mask = nbits - 1;
}

/* Raises the level until the pinned entries take an eighth of the room at most. */
static void
thin_pinned(StatsxCounter *counter)
{
	for (; counter->track_singles && counter->level < 63; counter->level++)
	{
		int pinned = 0;
		size_t bytes = 0;

		for (uint32_t i = 0; i <= counter->mask; i++)
			if (counter->slots[i].hash != 0 && is_pinned(counter, counter->slots[i].hash))
			{
				pinned++;
				bytes += counter->kept[i].size;
			}
		if (pinned <= counter->capacity / 8 && bytes <= counter->max_bytes / 8)
			return;
	}
}

/* The lowest count class whose removal, with those below, leaves half of the room. */
static int
purge_cutoff(const StatsxCounter *counter)
{
	int entries[COUNT_CLASSES] = {0};
	size_t bytes[COUNT_CLASSES] = {0};
	int entries_above = 0;
	size_t bytes_above = 0;
	int cutoff = COUNT_CLASSES - 1;

	for (uint32_t i = 0; i <= counter->mask; i++)
	{
		int class = count_class(counter->slots[i].count);

		entries[class] += counter->slots[i].hash != 0;
		bytes[class] += counter->kept[i].size;
	}
	for (; cutoff > 0; cutoff--)
	{
		entries_above += entries[cutoff];
		bytes_above += bytes[cutoff];
		if (entries_above > counter->capacity / 2 || bytes_above > counter->max_bytes / 2)
			break;
	}
	return cutoff;
}

static void
purge(StatsxCounter *counter)
{
	if (counter->sketch == NULL)
		begin_overflow(counter);
	thin_pinned(counter);
	rebuild(counter, counter->mask + 1, purge_cutoff(counter));
	if (counter->stride < INT32_MAX)
		counter->stride *= 2;
}

/* Small tables stay sparse, which keeps nearly every value in its home slot. */
static bool
needs_growth(const StatsxCounter *counter)
{
	uint32_t nslots = counter->mask + 1;

	return nslots < 2 * (uint32_t) counter->capacity && (uint32_t) counter->used >= nslots / 8;
}

bool
statsx_counter_admit(StatsxCounter *counter, uint64_t hash, int64_t count)
{
	uint32_t at = probe(counter, hash);

	if (counter->slots[at].hash == hash)
	{
		counter->slots[at].count += count;
		return false;
	}
	if (counter->used >= counter->capacity || counter->bytes > counter->max_bytes)
		purge(counter);
	else if (needs_growth(counter))
		rebuild(counter, 2 * (counter->mask + 1), -1);
	if (counter->sketch != NULL)
		statsx_hll_add(counter->sketch, hash);
	counter->last_made = probe(counter, hash);
	place(counter, counter->last_made, (Slot){hash, count}, (StatsxKept){0});
	return true;
}

void
statsx_counter_keep(StatsxCounter *counter, StatsxKept kept)
{
	counter->kept[counter->last_made] = kept;
	counter->bytes += kept.size;
}

const StatsxKept *
statsx_counter_find(const StatsxCounter *counter, uint64_t hash)
{
	uint32_t at = probe(counter, hash);

	return counter->slots[at].hash == hash ? &counter->kept[at] : NULL;
}

/* Counts those of the listed hashes that have an entry, and keeps the others listed. */
static int
count_listed(StatsxCounter *counter, const uint64_t *hashes, uint16_t *listed, int n)
{
	int unknown = 0;

	for (int i = 0; i < n; i++)
	{
		Slot *slot = &counter->slots[probe(counter, hashes[listed[i]])];
		bool known = slot->hash != 0;

		slot->count += known;
		listed[unknown] = listed[i];
		unknown += !known;
	}
	return unknown;
}

static int
count_exactly(StatsxCounter *counter, const uint64_t *hashes, int n, uint16_t *wanted)
{
	Slot *slots = counter->slots;
	uint32_t mask = counter->mask;
	int displaced = 0;

	for (int i = 0; i < n; i++)
	{
		Slot *slot = &slots[POSITION(hashes[i]) & mask];
		bool at_home = slot->hash == hashes[i];

		slot->count += at_home;
		wanted[displaced] = (uint16_t) i;
		displaced += !at_home;
	}
	return count_listed(counter, hashes, wanted, displaced);
}

/* Sketches every hash, and lists those that may have an entry. */
static int
sketch_and_filter(const StatsxCounter *counter, const uint64_t *restrict hashes, int n,
				  uint16_t *restrict listed)
{
	StatsxHll *sketch = counter->sketch;
	const uint64_t *filter = counter->filter;
	uint32_t filter_mask = counter->filter_mask;
	int nlisted = 0;

	for (int i = 0; i < n; i++)
	{
		uint64_t hash = hashes[i];
		uint32_t bit = POSITION(hash) & filter_mask;

		statsx_hll_add(sketch, hash);
		listed[nlisted] = (uint16_t) i;
		nlisted += (int) (filter[bit / 64] >> bit % 64 & 1);
	}
	return nlisted;
}

static int
count_frequent(StatsxCounter *counter, const uint64_t *hashes, int n, uint16_t *wanted)
{
	int nwanted = 0;

	count_listed(counter, hashes, wanted, sketch_and_filter(counter, hashes, n, wanted));

	/* Random gaps, for a fixed one could fall into step with the data. */
	while (counter->until_admission < n)
	{
		uint64_t hash = hashes[counter->until_admission];

		if (!is_pinned(counter, hash) && statsx_counter_find(counter, hash) == NULL)
			wanted[nwanted++] = (uint16_t) counter->until_admission;
		counter->until_admission +=
			1 + (int64_t) (statsx_hash_integer(counter->random++) % (2 * counter->stride - 1));
	}
	counter->until_admission -= n;

	for (int i = 0; counter->track_singles && i < n; i++)
		if (is_pinned(counter, hashes[i]) && statsx_counter_find(counter, hashes[i]) == NULL)
			wanted[nwanted++] = (uint16_t) i;
	return nwanted;
}

int
statsx_counter_count(StatsxCounter *counter, const uint64_t *hashes, int n, uint16_t *wanted)
{
	if (counter->sketch == NULL)
		return count_exactly(counter, hashes, n, wanted);
	return count_frequent(counter, hashes, n, wanted);
}

void
statsx_counter_absorb(StatsxCounter *counter, const StatsxHll *sketch, int level)
{
	if (counter->sketch == NULL)
	{
		begin_overflow(counter);
		rebuild(counter, counter->mask + 1, -1); /* fills the filter */
	}
	statsx_hll_merge(counter->sketch, sketch);
	if (level > counter->level)
		counter->level = level;
}

bool
statsx_counter_is_exact(const StatsxCounter *counter)
{
	return counter->sketch == NULL;
}

int
statsx_counter_size(const StatsxCounter *counter)
{
	return counter->used;
}

int
statsx_counter_level(const StatsxCounter *counter)
{
	return counter->level;
}

bool
statsx_counter_next(const StatsxCounter *counter, int *cursor, StatsxCounted *entry)
{
	while ((uint32_t) *cursor <= counter->mask)
	{
		int at = (*cursor)++;

		if (counter->slots[at].hash == 0)
			continue;
		*entry =
			(StatsxCounted){counter->slots[at].hash, counter->slots[at].count, counter->kept[at]};
		return true;
	}
	return false;
}

double
statsx_counter_distinct(const StatsxCounter *counter)
{
	return counter->sketch ? statsx_hll_estimate(counter->sketch) : counter->used;
}

double
statsx_counter_single_share(const StatsxCounter *counter)
{
	StatsxCounted entry;
	double known = 0;
	double singles = 0;

	for (int cursor = 0; statsx_counter_next(counter, &cursor, &entry);)
		if (counter->sketch == NULL || is_pinned(counter, entry.hash))
		{
			known++;
			singles += entry.count == 1;
		}
	return known > 0 ? singles / known : 0;
}

void
statsx_counter_sketch(const StatsxCounter *counter, StatsxHll *into)
{
	StatsxCounted entry;

	if (counter->sketch != NULL)
		statsx_hll_merge(into, counter->sketch);
	else
		for (int cursor = 0; statsx_counter_next(counter, &cursor, &entry);)
			statsx_hll_add(into, entry.hash);
}
