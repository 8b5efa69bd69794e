/*
 * counter.c
 *    Exact counts that degrade into heavy hitters.
 *
 * The table is open-addressed and at most half full.  When it overflows it keeps
 * only the values that stand out from the rest, and from then on admits one
 * unknown hash in "stride" on trial (sample and hold: Estan and Varghese, 2002).
 * Whenever the trials fill their room, the table is purged in the same way.  A
 * column without frequent values thus ends up with a table that is tiny and
 * hardly ever touched, where Space-Saving would insert at every row.
 *
 * An entry counts exactly from its admission, so a count is low by about one
 * stride, 2 * rows / capacity, and not at all for a value that stood out from
 * the start.
 *
 * Scaling a sample's distinct count needs the share of values seen just once,
 * which purging destroys.  With track_singles, the hashes whose low "level"
 * bits are zero are therefore always admitted and never dropped: an exactly
 * counted uniform sample of the distinct values (Gibbons, 2001).
 *
 * The batch loops take 64 hashes at a time and do not branch on the data.  Each
 * step instead sets a bit for the hashes that the next step must look at, which
 * lets the processor overlap their cache misses.
 */
#include <math.h>

#include "sketch/counter.h"
#include "sketch/hash.h"
#include "sketch/vectorized.h"

#define INITIAL_SLOTS 64
#define SMALL_SLOTS 1024
#define FEW_VALUES_SLOTS 4096
#define MANY_ROWS 100000
#define RECURRING 4
#define FILTER_BITS_PER_SLOT 16
#define COUNT_CLASSES 256
#define MARKS 64
#define REGISTERS_PER_ENTRY 16
#define ROUGH_REGISTERS 4096

/* A purge keeps at most this many sixteenths of the capacity, and leaves one for trials. */
#define SURVIVING_SIXTEENTHS 5

/*
 * A value stands out if it is this many times as frequent as the mean of the
 * rarer ones.  Past the first few, more is asked: every entry takes a cache line.
 */
#define OUTSTANDING 1.5
#define FIRST_FEW 1024
#define FAR_OUTSTANDING 4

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
	int limit; /* of entries until the next purge */
	size_t max_bytes;
	int64_t rows;
	bool counts_batches;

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
	if (counter->sketch != NULL)
	{
		release(counter, counter->filter);
		counter->filter = allocate(counter, nslots * FILTER_BITS_PER_SLOT / 8);
		counter->filter_mask = nslots * FILTER_BITS_PER_SLOT - 1;
	}
}

StatsxCounter *
statsx_counter_create(const StatsxAllocator *allocator, int capacity, size_t max_bytes,
					  bool track_singles, uint64_t seed)
{
	StatsxCounter *counter = allocator->allocate(allocator->state, sizeof(StatsxCounter));

	counter->allocator = *allocator;
	counter->capacity = counter->limit = capacity;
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
	for (uint32_t i = 0; i <= counter->mask && counter->bytes > 0; i++)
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
	StatsxHll *sketch = allocate(counter, sizeof(StatsxHll));

	statsx_counter_sketch(counter, sketch);
	counter->sketch = sketch;
}

/* Raises the level until the pinned entries take an eighth of the room at most.  Counts them. */
static int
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
			return pinned;
	}
	return 0;
}

typedef struct ClassTotal
{
	int entries;
	size_t bytes;
	double rows;
} ClassTotal;

/* Reads as much of the sketch as keeps the cost of a purge in proportion to the capacity. */
static double
rough_distinct(const StatsxCounter *counter)
{
	int nregisters = counter->capacity * REGISTERS_PER_ENTRY;

	return statsx_hll_estimate_from(counter->sketch,
									nregisters < ROUGH_REGISTERS ? nregisters : ROUGH_REGISTERS);
}

/* The highest count class to drop; *survivors are in those above it. */
static int
purge_cutoff(const StatsxCounter *counter, int *survivors)
{
	ClassTotal classes[COUNT_CLASSES] = {0};
	ClassTotal above = {0};
	double distinct = rough_distinct(counter);
	int cutoff = COUNT_CLASSES - 1;

	for (uint32_t i = 0; i <= counter->mask; i++)
	{
		ClassTotal *class = &classes[count_class(counter->slots[i].count)];

		class->entries += counter->slots[i].hash != 0;
		class->bytes += counter->kept[i].size;
		class->rows += (double) counter->slots[i].count;
	}
	for (; cutoff > 0; cutoff--)
	{
		const ClassTotal *class = &classes[cutoff];
		double mean = ((double) counter->rows - above.rows) / fmax(distinct - above.entries, 1);

		if (above.entries + class->entries > counter->capacity / 16 * SURVIVING_SIXTEENTHS ||
			above.bytes + class->bytes > counter->max_bytes / 2 ||
			class->rows <
				class->entries * mean * (above.entries < FIRST_FEW ? OUTSTANDING : FAR_OUTSTANDING))
			break;
		above = (ClassTotal){above.entries + class->entries, above.bytes + class->bytes,
							 above.rows + class->rows};
	}
	*survivors = above.entries;
	return cutoff;
}

static void
purge(StatsxCounter *counter)
{
	uint32_t nslots = INITIAL_SLOTS;
	int survivors;
	int cutoff;

	if (counter->sketch == NULL)
		begin_overflow(counter);
	cutoff = purge_cutoff(counter, &survivors);
	counter->limit = survivors + thin_pinned(counter) + counter->capacity / 16;
	/* Where nothing is counted, all hashes are admitted and a small table would only thrash. */
	if (!counter->counts_batches)
		counter->limit = counter->capacity;
	while (nslots < 2 * (uint32_t) counter->limit)
		nslots *= 2;
	rebuild(counter, nslots, cutoff);
	counter->stride = 2 * counter->rows / counter->capacity + 1;
}

/*
 * A sparse table keeps nearly every value in its home slot, which pays once values
 * recur.  Of a few values each is a large share of the rows, so they get more room still.
 */
static uint32_t
slots_per_entry(const StatsxCounter *counter)
{
	uint32_t nslots = counter->mask + 1;

	if (nslots < FEW_VALUES_SLOTS && counter->rows > MANY_ROWS)
		return 128;
	return nslots < SMALL_SLOTS || counter->rows > (int64_t) RECURRING * counter->used ? 8 : 2;
}

static bool
needs_growth(const StatsxCounter *counter)
{
	uint32_t nslots = counter->mask + 1;

	return nslots < 2 * (uint32_t) counter->limit &&
		   (uint32_t) counter->used * slots_per_entry(counter) >= nslots;
}

bool
statsx_counter_admit(StatsxCounter *counter, uint64_t hash, int64_t count)
{
	uint32_t at = probe(counter, hash);

	/* A hash that statsx_counter_count() has asked for is among the rows already. */
	counter->rows += count - 1;
	if (counter->slots[at].hash == hash)
	{
		counter->slots[at].count += count;
		return false;
	}
	if (counter->used >= counter->limit || counter->bytes > counter->max_bytes)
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

/* Counts the hash if it is in the first slot that it may be in, as most are. */
static inline bool
count_at_home(Slot *slots, uint32_t mask, uint64_t hash)
{
	Slot *slot = &slots[POSITION(hash) & mask];
	bool at_home = slot->hash == hash;

	slot->count += at_home;
	return at_home;
}

/* Counts the hashes that are marked and have an entry.  Returns the marks of the others. */
static uint64_t
count_displaced(StatsxCounter *counter, const uint64_t *hashes, uint64_t marks)
{
	uint64_t unknown = 0;

	for (; marks != 0; marks &= marks - 1)
	{
		int i = __builtin_ctzll(marks);
		Slot *slot = &counter->slots[probe(counter, hashes[i])];

		slot->count += slot->hash != 0;
		unknown |= (uint64_t) (slot->hash == 0) << i;
	}
	return unknown;
}

static int
count_exactly(StatsxCounter *counter, const uint64_t *hashes, int n, uint16_t *wanted)
{
	Slot *slots = counter->slots;
	uint32_t mask = counter->mask;
	int nwanted = 0;

	for (int first = 0; first < n; first += MARKS)
	{
		uint64_t marks = 0;

		for (int i = (n - first < MARKS ? n - first : MARKS) - 1; i >= 0; i--)
			marks = marks * 2 + !count_at_home(slots, mask, hashes[first + i]);
		for (marks = count_displaced(counter, hashes + first, marks); marks != 0;
			 marks &= marks - 1)
			wanted[nwanted++] = (uint16_t) (first + __builtin_ctzll(marks));
	}
	return nwanted;
}

/* Sketches at most MARKS hashes, and marks those that may have an entry. */
VECTORIZED static uint64_t
sketch_and_filter(const StatsxCounter *counter, const uint64_t *hashes, int n)
{
	StatsxHll *sketch = counter->sketch;
	const uint64_t *filter = counter->filter;
	uint32_t filter_mask = counter->filter_mask;
	uint64_t marks = 0;

	for (int i = n - 1; i >= 0; i--)
	{
		uint64_t hash = hashes[i];
		uint32_t bit = POSITION(hash) & filter_mask;

		statsx_hll_add(sketch, hash);
		marks = marks * 2 + (filter[bit / 64] >> bit % 64 & 1);
	}
	return marks;
}

static void
count_marked(StatsxCounter *counter, const uint64_t *hashes, uint64_t marks)
{
	Slot *slots = counter->slots;
	uint32_t mask = counter->mask;
	uint64_t displaced = 0;

	for (; marks != 0; marks &= marks - 1)
	{
		int i = __builtin_ctzll(marks);

		displaced |= (uint64_t) !count_at_home(slots, mask, hashes[i]) << i;
	}
	count_displaced(counter, hashes, displaced);
}

static int
count_frequent(StatsxCounter *counter, const uint64_t *hashes, int n, uint16_t *wanted)
{
	int nwanted = 0;

	for (int first = 0; first < n; first += MARKS)
		count_marked(
			counter, hashes + first,
			sketch_and_filter(counter, hashes + first, n - first < MARKS ? n - first : MARKS));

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
	counter->rows += n;
	counter->counts_batches = true;
	if (counter->sketch != NULL)
		return count_frequent(counter, hashes, n, wanted);
	if (needs_growth(counter))
		rebuild(counter, 2 * (counter->mask + 1), -1);
	return count_exactly(counter, hashes, n, wanted);
}

void
statsx_counter_absorb(StatsxCounter *counter, const StatsxHll *sketch, int level)
{
	if (counter->sketch == NULL)
		begin_overflow(counter);
	/* Makes room for the other's entries, which have stood their trial, and fills the filter. */
	counter->limit = counter->capacity;
	rebuild(counter, counter->mask + 1, -1);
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
statsx_counter_capacity(const StatsxCounter *counter)
{
	return counter->capacity;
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
