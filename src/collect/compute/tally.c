/*
 * tally.c
 *    Counts the values of one type.
 *
 * Two values are taken as equal if their 64-bit hashes are.  Core's own hash
 * functions are too weak for that (-1 and 1 collide inside ranges and rows),
 * so where they are used a hit is confirmed, and a collision is rehashed.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "utils/datum.h"

#include "collect/compute/batch.h"
#include "collect/compute/tally.h"
#include "datum/distribution.h"
#include "sketch/distinct.h"
#include "sketch/hash.h"
#include "store/format/codec.h"

/* The maximum is three times the longest MCV list, and keeps the slots within 1 MB. */
#define MAX_CAPACITY 32768
#define MIN_CAPACITY 64

#define PAGE_SLOTS (2 * STATSX_BATCH_ROWS)

/* What palloc adds to a small value, about. */
#define CHUNK_OVERHEAD 24

static void *
allocate(void *context, size_t size)
{
	return MemoryContextAllocExtended(context, size, MCXT_ALLOC_ZERO | MCXT_ALLOC_HUGE);
}

StatsxAllocator
statsx_allocator(MemoryContext context)
{
	return (StatsxAllocator){allocate, pfree, context};
}

StatsxKept
statsx_keep(const StatsxType *type, Datum value, MemoryContext context)
{
	Size size;

	if (type->byval)
		return (StatsxKept){value, 0};
	size = datumGetSize(value, false, type->len);
	return (StatsxKept){
		PointerGetDatum(memcpy(MemoryContextAlloc(context, size), DatumGetPointer(value), size)),
		size + CHUNK_OVERHEAD};
}

void
statsx_tally_init(StatsxTally *tally, StatsxOps *ops, Size memory, bool of_sample)
{
	const StatsxAllocator allocator = statsx_allocator(CurrentMemoryContext);
	Size for_slots = ops->type.byval ? memory : memory / 2;
	Size fitting = Min(for_slots / STATSX_COUNTER_ENTRY_BYTES, MAX_CAPACITY);
	int capacity = pg_prevpower2_32(Max(fitting, MIN_CAPACITY));
	Size for_values = memory - Min(memory, (Size) capacity * STATSX_COUNTER_ENTRY_BYTES);

	*tally = (StatsxTally){.ops = ops, .context = CurrentMemoryContext};
	tally->counter = statsx_counter_create(
		&allocator, capacity, Max(for_values, 2 * STATSX_MAX_KEPT_BYTES), of_sample, 0);
}

static bool
has_value(const StatsxTally *tally, StatsxKept kept)
{
	return tally->ops->type.byval || kept.size > 0;
}

static uint64
resolve_collisions(const StatsxTally *tally, Datum value, uint64 hash)
{
	const StatsxKept *kept;

	if (!tally->ops->may_collide)
		return hash;
	while ((kept = statsx_counter_find(tally->counter, hash)) != NULL && has_value(tally, *kept) &&
		   !statsx_ops_confirm(tally->ops, value, kept->value))
		hash = statsx_hash_integer(hash);
	return hash;
}

static bool
admit(StatsxTally *tally, Datum value, uint64 hash, int64 count)
{
	const StatsxType *type = &tally->ops->type;

	if (!statsx_counter_admit(tally->counter, hash, count))
		return false;
	if (type->len != -1 || statsx_value_size(type, value) <= STATSX_MAX_KEPT_BYTES)
		statsx_counter_keep(tally->counter, statsx_keep(type, value, tally->context));
	return true;
}

void
statsx_tally_add(StatsxTally *tally, Datum value, uint64 hash, int64 count)
{
	admit(tally, value, resolve_collisions(tally, value, hash), count);
}

static int
count_singly(StatsxTally *tally, const Datum *values, const uint64 *hashes, int n, uint16 *fresh)
{
	int nfresh = 0;

	for (int i = 0; i < n; i++)
	{
		uint64 hash = resolve_collisions(tally, values[i], hashes[i]);
		uint16 wanted;

		if (statsx_counter_count(tally->counter, &hash, 1, &wanted) > 0 &&
			admit(tally, values[i], hash, 1))
			fresh[nfresh++] = i;
	}
	return nfresh;
}

int
statsx_tally_count(StatsxTally *tally, const Datum *values, const uint64 *hashes, int n,
				   uint16 *fresh)
{
	int nwanted;
	int nfresh = 0;

	if (tally->ops->may_collide)
		return count_singly(tally, values, hashes, n, fresh);
	nwanted = statsx_counter_count(tally->counter, hashes, n, fresh);
	for (int i = 0; i < nwanted; i++)
		if (admit(tally, values[fresh[i]], hashes[fresh[i]], 1))
			fresh[nfresh++] = fresh[i];
	return nfresh;
}

StatsxPoint *
statsx_tally_points(const StatsxTally *tally, double scale, int *npoints)
{
	StatsxPoint *points = palloc(statsx_counter_size(tally->counter) * sizeof(StatsxPoint));
	StatsxCounted entry;

	*npoints = 0;
	for (int cursor = 0; statsx_counter_next(tally->counter, &cursor, &entry);)
		if (has_value(tally, entry.kept))
			points[(*npoints)++] = (StatsxPoint){entry.kept.value, (double) entry.count * scale};
	return points;
}

void
statsx_tally_count_page(StatsxTally *tally, const uint64 *hashes, int n)
{
	uint64 seen[PAGE_SLOTS] = {0};
	uint64 distinct[STATSX_BATCH_ROWS];
	uint16 wanted[STATSX_BATCH_ROWS];
	int ndistinct = 0;

	if (tally->by_page == NULL)
	{
		const StatsxAllocator allocator = statsx_allocator(tally->context);

		tally->by_page =
			statsx_counter_create(&allocator, statsx_counter_capacity(tally->counter), 0, true, 0);
	}
	for (int i = 0; i < n; i++)
	{
		int at = (int) (hashes[i] % PAGE_SLOTS);

		while (seen[at] != 0 && seen[at] != hashes[i])
			at = (at + 1) % PAGE_SLOTS;
		if (seen[at] == 0)
			distinct[ndistinct++] = seen[at] = hashes[i];
	}
	tally->page_hits += ndistinct;
	for (int i = statsx_counter_count(tally->by_page, distinct, ndistinct, wanted); i > 0; i--)
		statsx_counter_admit(tally->by_page, distinct[wanted[i - 1]], 1);
}

double
statsx_tally_cluster_rows(const StatsxTally *tally, double counted)
{
	return tally->page_hits > 0 ? counted / tally->page_hits : 1;
}

static const StatsxCounter *
independent_counter(const StatsxTally *tally)
{
	return tally->by_page ? tally->by_page : tally->counter;
}

bool
statsx_tally_is_saturated(const StatsxTally *tally)
{
	return statsx_counter_single_share(independent_counter(tally)) == 0;
}

double
statsx_tally_distinct(const StatsxTally *tally, double counted, double total)
{
	const StatsxCounter *counter = independent_counter(tally);
	double cluster = statsx_tally_cluster_rows(tally, counted);
	StatsxOccurrences met = {0};
	StatsxCounted entry;

	for (int cursor = 0; statsx_counter_next(counter, &cursor, &entry);)
		statsx_occurrences_add(&met, (double) entry.count);
	/* After overflow, the entries tell only of the common values. */
	met.rows = counted / cluster;
	met.distinct = Max(Min(statsx_counter_distinct(counter), met.rows), met.distinct);
	met.singles = statsx_counter_single_share(counter) * met.distinct;
	if (!statsx_counter_is_exact(counter))
		met.doubles = Max(met.distinct - met.singles - met.common, 0);
	return statsx_occurrences_distinct(&met, total / cluster);
}

StatsxPackedSketch
statsx_pack_sketch(const StatsxHll *sketch)
{
	uint8 *scratch = palloc(STATSX_HLL_MAX_PACKED);
	StatsxPackedSketch packed = {(int) statsx_hll_pack(sketch, scratch), NULL};

	packed.bytes = memcpy(palloc(packed.size), scratch, packed.size);
	pfree(scratch);
	return packed;
}

StatsxPackedSketch
statsx_tally_sketch(const StatsxTally *tally)
{
	StatsxHll *sketch = palloc0(sizeof(StatsxHll));
	StatsxPackedSketch packed;

	statsx_counter_sketch(tally->counter, sketch);
	packed = statsx_pack_sketch(sketch);
	pfree(sketch);
	return packed;
}

void
statsx_tally_write(const StatsxTally *tally, StringInfo out)
{
	StatsxPackedSketch sketch = {0};
	StatsxCounted entry;

	if (!statsx_counter_is_exact(tally->counter))
		sketch = statsx_tally_sketch(tally);
	statsx_write_array(out, sketch.bytes, sketch.size, 1);
	statsx_write_int(out, statsx_counter_level(tally->counter));
	statsx_write_int(out, statsx_counter_size(tally->counter));
	for (int cursor = 0; statsx_counter_next(tally->counter, &cursor, &entry);)
	{
		statsx_write_int(out, (int64) entry.hash);
		statsx_write_int(out, entry.count);
		statsx_write_values(out, &tally->ops->type, &entry.kept.value,
							has_value(tally, entry.kept));
	}
}

static void
absorb_entry(StatsxTally *tally, StatsxReader *in)
{
	uint64 hash = statsx_read_int(in, PG_INT64_MIN, PG_INT64_MAX);
	int64 count = statsx_read_int(in, 1, PG_INT64_MAX);
	int nvalues;
	Datum *value = statsx_read_values(in, &tally->ops->type, &nvalues);

	if (nvalues == 0)
		statsx_counter_admit(tally->counter, hash, count);
	else if (tally->ops->may_collide)
		statsx_tally_add(tally, *value, tally->ops->hash(tally->ops, *value), count);
	else
		statsx_tally_add(tally, *value, hash, count);
	pfree(value);
}

void
statsx_tally_absorb(StatsxTally *tally, StatsxReader *in)
{
	int size;
	const uint8 *packed = statsx_read_array(in, &size, 1);
	int level = (int) statsx_read_int(in, 0, 63);

	if (size > 0)
	{
		StatsxHll *sketch = palloc0(sizeof(StatsxHll));

		statsx_hll_merge_packed(sketch, packed, size);
		statsx_counter_absorb(tally->counter, sketch, level);
		pfree(sketch);
	}
	for (int64 left = statsx_read_int(in, 0, MAX_CAPACITY); left > 0; left--)
		absorb_entry(tally, in);
}
