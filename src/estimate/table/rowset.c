/*
 * rowset.c
 *    A set of rows of a sample, as a bitmap.
 */
#include "postgres.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "estimate/table/rowset.h"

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

void
statsx_write_rowset(StringInfo out, const StatsxRowSet *set)
{
	statsx_write_array(out, set, set != NULL ? (int) set_size(set->nrows) : 0, 1);
}

StatsxRowSet *
statsx_read_rowset(StatsxReader *in)
{
	int size;
	StatsxRowSet *set = statsx_read_array(in, &size, 1);

	return size > 0 ? set : NULL;
}

#ifdef __SSE2__
/* One bit for each of 64 codes.  SSE2 compares signed, so both sides are shifted by half the range. */
static inline uint64
codes_in_range(const uint16 *codes, uint16 start, uint16 width)
{
	__m128i offset = _mm_set1_epi16((int16) (start + 0x8000));
	__m128i limit = _mm_set1_epi16((int16) (width + 0x8000));
	uint64 word = 0;

	for (int i = 0; i < 64; i += 16)
	{
		__m128i low = _mm_sub_epi16(_mm_loadu_si128((const __m128i *) (codes + i)), offset);
		__m128i high = _mm_sub_epi16(_mm_loadu_si128((const __m128i *) (codes + i + 8)), offset);
		__m128i flags = _mm_packs_epi16(_mm_cmplt_epi16(low, limit), _mm_cmplt_epi16(high, limit));

		word = (word >> 16) | ((uint64) _mm_movemask_epi8(flags) << 48);
	}
	return word;
}
#else
static inline uint64
codes_in_range(const uint16 *codes, uint16 start, uint16 width)
{
	uint64 word = 0;

	for (int i = 63; i >= 0; i--)
		word = word * 2 + ((uint16) (codes[i] - start) < width);
	return word;
}
#endif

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
		set->words[row / 64] = codes_in_range(column->codes + row, start, width);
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
statsx_rowset_subtract(StatsxRowSet *set, const StatsxRowSet *other)
{
	statsx_rowset_truncate(set, other->nrows);
	for (int i = 0, n = word_count(set->nrows); i < n; i++)
		set->words[i] &= ~other->words[i];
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
