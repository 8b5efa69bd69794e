/*
 * rowset.c
 *    A set of rows of a sample, as a bitmap.
 *
 * The loops over 64 rows have a fixed length so that compilers vectorize them.
 */
#include "postgres.h"

#include "port/pg_bswap.h"

#include "estimate/rowset.h"

static inline int
word_count(int nrows)
{
	return (nrows + 63) / 64;
}

static inline Size
set_size(int nrows)
{
	return offsetof(StatsxRowSet, words) + word_count(nrows) * sizeof(uint64);
}

StatsxRowSet *
statsx_rowset_empty(int nrows)
{
	StatsxRowSet *set = palloc0(set_size(nrows));

	set->nrows = nrows;
	return set;
}

StatsxRowSet *
statsx_rowset_full(int nrows)
{
	StatsxRowSet *set = memset(palloc(set_size(nrows)), 0xFF, set_size(nrows));

	set->nrows = nrows;
	statsx_rowset_truncate(set, nrows);
	return set;
}

StatsxRowSet *
statsx_rowset_copy(const StatsxRowSet *set)
{
	return memcpy(palloc(set_size(set->nrows)), set, set_size(set->nrows));
}

/* One bit for each of 64 flags.  The multiplication gathers eight at a time in the top byte. */
static inline uint64
pack_flags(const uint8 *flags)
{
	uint64 word = 0;

	for (int i = 0; i < 64; i += 8)
	{
		uint64 eight;

		memcpy(&eight, flags + i, sizeof(eight));
#ifdef WORDS_BIGENDIAN
		eight = pg_bswap64(eight);
#endif
		word =
			(word >> 8) | ((eight * UINT64CONST(0x0102040810204080)) & (UINT64CONST(0xFF) << 56));
	}
	return word;
}

StatsxRowSet *
statsx_rowset_of_range(const StatsxSampleColumn *column, int low, int high)
{
	StatsxRowSet *set = statsx_rowset_empty(column->nrows);
	uint16 start = low;
	uint16 width = high - low;
	int row = 0;

	if (high <= low)
		return set;
	for (; row + 64 <= column->nrows; row += 64)
	{
		const uint16 *codes = column->codes + row;
		uint8 flags[64];

		for (int i = 0; i < 64; i++)
			flags[i] = (uint16) (codes[i] - start) < width;
		set->words[row / 64] = pack_flags(flags);
	}
	for (; row < column->nrows; row++)
		if ((uint16) (column->codes[row] - start) < width)
			statsx_rowset_add(set, row);
	return set;
}

StatsxRowSet *
statsx_rowset_of_codes(const StatsxSampleColumn *column, const bool *wanted)
{
	StatsxRowSet *set = statsx_rowset_empty(column->nrows);

	for (int row = 0; row < column->nrows; row += 64)
	{
		uint64 word = 0;

		for (int i = Min(63, column->nrows - row - 1); i >= 0; i--)
			word = word * 2 + wanted[column->codes[row + i]];
		set->words[row / 64] = word;
	}
	return set;
}

void
statsx_rowset_truncate(StatsxRowSet *set, int nrows)
{
	set->nrows = Min(set->nrows, nrows);
	if (set->nrows % 64 != 0)
		set->words[set->nrows / 64] &= (UINT64CONST(1) << (set->nrows % 64)) - 1;
}

void
statsx_rowset_intersect(StatsxRowSet *set, const StatsxRowSet *other)
{
	set->nrows = Min(set->nrows, other->nrows);
	for (int i = 0, n = word_count(set->nrows); i < n; i++)
		set->words[i] &= other->words[i];
}

void
statsx_rowset_unite(StatsxRowSet *set, const StatsxRowSet *other)
{
	for (int i = 0, n = word_count(Min(set->nrows, other->nrows)); i < n; i++)
		set->words[i] |= other->words[i];
	statsx_rowset_truncate(set, other->nrows);
}

int
statsx_rowset_count(const StatsxRowSet *set)
{
	return (int) pg_popcount((const char *) set->words,
							 (int) (word_count(set->nrows) * sizeof(uint64)));
}

int
statsx_rowset_count_common(const StatsxRowSet *a, const StatsxRowSet *b)
{
	int count = 0;

	for (int i = 0, n = word_count(Min(a->nrows, b->nrows)); i < n; i++)
		count += pg_popcount64(a->words[i] & b->words[i]);
	return count;
}

int
statsx_rowset_list(const StatsxRowSet *set, int limit, uint16 *rows)
{
	int count = 0;

	for (int i = 0, n = word_count(set->nrows); i < n && count < limit; i++)
		for (uint64 word = set->words[i]; word != 0 && count < limit; word &= word - 1)
			rows[count++] = i * 64 + pg_rightmost_one_pos64(word);
	return count;
}
