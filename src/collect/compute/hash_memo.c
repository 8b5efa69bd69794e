/*
 * hash_memo.c
 *    Remembers the hashes of a column's few short values.
 *
 * A hash function branches on the length of its input, which in a column of
 * states or kinds the processor cannot foresee.  Here a value is recognized by
 * its stored bytes, without a branch.  They are read as the two words that end
 * with the value: a tuple's header is longer than that, so both lie in the tuple.
 */
#include "postgres.h"

#include "access/htup_details.h"

#include "collect/compute/hash_memo.h"

#define SLOT_BITS 9

/* Odd, and 2^64 divided by the golden ratio: Knuth's multiplicative hashing. */
#define MULTIPLIER UINT64CONST(0x9e3779b97f4a7c15)

/* A value with its header, padded with zeros in front. */
typedef struct Image
{
	uint64 first;
	uint64 last;
} Image;

StaticAssertDecl(sizeof(Image) <= SizeofHeapTupleHeader, "an image must lie within its tuple");

typedef struct Slot
{
	Image image; /* all zeros if empty, which no value is */
	uint64 hash;
} Slot;

struct StatsxHashMemo
{
	uint8 masks[2 * sizeof(Image)]; /* those from offset n keep an image's last n bytes */
	Slot slots[1 << SLOT_BITS];
};

StatsxHashMemo *
statsx_hash_memo_create(MemoryContext context)
{
	StatsxHashMemo *memo = MemoryContextAllocZero(context, sizeof(StatsxHashMemo));

	memset(memo->masks + sizeof(Image), PG_UINT8_MAX, sizeof(Image));
	return memo;
}

static inline uint64
word_at(const void *bytes, ptrdiff_t offset)
{
	uint64 word;

	memcpy(&word, (const char *) bytes + offset, sizeof(word));
	return word;
}

static inline Image
image_of(const StatsxHashMemo *memo, const char *value, ptrdiff_t size)
{
	const ptrdiff_t word = sizeof(uint64);

	return (Image){word_at(value, size - 2 * word) & word_at(memo->masks, size),
				   word_at(value, size - word) & word_at(memo->masks, size + word)};
}

static pg_noinline void
remember(Slot *slot, Image image, StatsxOps *ops, Datum value)
{
	*slot = (Slot){image, ops->hash(ops, value)};
}

static inline uint64
hash_short(StatsxHashMemo *memo, StatsxOps *ops, Datum value)
{
	const char *bytes = DatumGetPointer(value);
	Image image = image_of(memo, bytes, VARSIZE_1B(bytes));
	Slot *slot = &memo->slots[(image.first ^ image.last ^ image.last >> 29) * MULTIPLIER >>
							  (64 - SLOT_BITS)];

	if (unlikely(((slot->image.first ^ image.first) | (slot->image.last ^ image.last)) != 0))
		remember(slot, image, ops, value);
	return slot->hash;
}

void
statsx_hash_memo_hash_all(StatsxHashMemo *memo, StatsxOps *ops, const Datum *values, int n,
						  uint64 *hashes)
{
	for (int i = 0; i < n; i++)
	{
		const char *bytes = DatumGetPointer(values[i]);

		if (likely(VARATT_IS_1B(bytes) && VARSIZE_1B(bytes) <= sizeof(Image)))
			hashes[i] = hash_short(memo, ops, values[i]);
		else
			hashes[i] = ops->hash(ops, values[i]);
	}
}
