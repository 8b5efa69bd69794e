/*
 * hll.c
 *    HyperLogLog's estimate, merge and stored form.
 *
 * The estimator is Ertl's ("New cardinality estimation algorithms for
 * HyperLogLog sketches", 2017), which is unbiased from zero upwards and needs
 * no tables.
 *
 * The packed form begins with a byte that names one of two layouts:
 *
 *   sparse  three bytes per non-zero register: index low, index high, rank
 *   dense   the lowest rank; four bits per register with its excess over that;
 *           then the whole rank of each register whose four bits are all set
 */
#include <math.h>
#include <string.h>

#include "sketch/hll.h"

#define SPARSE 0
#define DENSE 1
#define SPARSE_ENTRY 3
#define NIBBLE_BYTES (STATSX_HLL_REGISTERS / 2)
#define ESCAPE 15

/* A small table's sketch is nearly empty, so loops skip this many registers at a time. */
#define WORD ((int) sizeof(uint64_t))

static inline bool
is_empty_word(const StatsxHll *hll, int first)
{
	uint64_t word;

	memcpy(&word, &hll->registers[first], sizeof(word));
	return word == 0;
}

/* Ertl's correction for empty registers: x + the sum over k of x^(2^k) * 2^(k-1). */
static double
sigma(double x)
{
	double weight = 1;
	double sum = x;
	double before;

	do
	{
		before = sum;
		x *= x;
		sum += x * weight;
		weight *= 2;
	} while (sum != before);
	return sum;
}

/*
 * The first registers are the sketch of their share of the hashes.  With 49 bits
 * of rank no register saturates, so that correction is left out.
 */
double
statsx_hll_estimate_from(const StatsxHll *hll, int nregisters)
{
	const double m = nregisters;
	int with_rank[STATSX_HLL_MAX_RANK + 1] = {0};
	double sum = 0;

	for (int first = 0; first < nregisters; first += WORD)
	{
		if (is_empty_word(hll, first))
			with_rank[0] += WORD;
		else
			for (int i = first; i < first + WORD; i++)
				with_rank[hll->registers[i]]++;
	}
	if (with_rank[0] == nregisters)
		return 0;
	for (int rank = STATSX_HLL_MAX_RANK; rank > 0; rank--)
		sum = (sum + with_rank[rank]) / 2;
	sum += m * sigma(with_rank[0] / m);
	return m * STATSX_HLL_REGISTERS / (2 * log(2) * sum);
}

double
statsx_hll_estimate(const StatsxHll *hll)
{
	return statsx_hll_estimate_from(hll, STATSX_HLL_REGISTERS);
}

static inline void
raise_register(StatsxHll *hll, int index, uint8_t rank)
{
	hll->registers[index] = rank > hll->registers[index] ? rank : hll->registers[index];
}

void
statsx_hll_merge(StatsxHll *restrict into, const StatsxHll *restrict from)
{
	for (int i = 0; i < STATSX_HLL_REGISTERS; i++)
		raise_register(into, i, from->registers[i]);
}

static size_t
pack_sparse(const StatsxHll *hll, uint8_t *bytes)
{
	size_t size = 0;

	bytes[size++] = SPARSE;
	for (int first = 0; first < STATSX_HLL_REGISTERS; first += WORD)
	{
		if (is_empty_word(hll, first))
			continue;
		/* The entry of an empty register is overwritten by the next. */
		for (int i = first; i < first + WORD; i++)
		{
			bytes[size] = (uint8_t) i;
			bytes[size + 1] = (uint8_t) (i >> 8);
			bytes[size + 2] = hll->registers[i];
			size += hll->registers[i] != 0 ? SPARSE_ENTRY : 0;
		}
	}
	return size;
}

static size_t
pack_dense(const StatsxHll *hll, uint8_t lowest, uint8_t *bytes)
{
	uint8_t *nibbles = bytes + 2;
	size_t size = 2 + NIBBLE_BYTES;

	bytes[0] = DENSE;
	bytes[1] = lowest;
	memset(nibbles, 0, NIBBLE_BYTES);
	for (int i = 0; i < STATSX_HLL_REGISTERS; i++)
	{
		int excess = hll->registers[i] - lowest;

		if (excess >= ESCAPE)
		{
			excess = ESCAPE;
			bytes[size++] = hll->registers[i];
		}
		nibbles[i / 2] |= (uint8_t) (excess << (i % 2 * 4));
	}
	return size;
}

size_t
statsx_hll_pack(const StatsxHll *hll, uint8_t *bytes)
{
	uint8_t lowest = STATSX_HLL_MAX_RANK;
	int used = 0;

	for (int i = 0; i < STATSX_HLL_REGISTERS; i++)
	{
		used += hll->registers[i] != 0;
		lowest = hll->registers[i] < lowest ? hll->registers[i] : lowest;
	}
	if (used * SPARSE_ENTRY < NIBBLE_BYTES)
		return pack_sparse(hll, bytes);
	return pack_dense(hll, lowest, bytes);
}

static bool
merge_sparse(StatsxHll *into, const uint8_t *entries, size_t size)
{
	if (size % SPARSE_ENTRY != 0)
		return false;
	for (size_t at = 0; at < size; at += SPARSE_ENTRY)
	{
		int index = entries[at] | entries[at + 1] << 8;

		if (index >= STATSX_HLL_REGISTERS || entries[at + 2] > STATSX_HLL_MAX_RANK)
			return false;
		raise_register(into, index, entries[at + 2]);
	}
	return true;
}

static bool
merge_dense(StatsxHll *into, const uint8_t *bytes, size_t size)
{
	const uint8_t *nibbles = bytes + 2;
	size_t next_escape = 2 + NIBBLE_BYTES;

	if (size < next_escape)
		return false;
	for (int i = 0; i < STATSX_HLL_REGISTERS; i++)
	{
		int excess = nibbles[i / 2] >> (i % 2 * 4) & ESCAPE;
		int rank = bytes[1] + excess;

		if (excess == ESCAPE)
		{
			if (next_escape == size)
				return false;
			rank = bytes[next_escape++];
		}
		if (rank > STATSX_HLL_MAX_RANK)
			return false;
		raise_register(into, i, (uint8_t) rank);
	}
	return next_escape == size;
}

bool
statsx_hll_merge_packed(StatsxHll *into, const uint8_t *bytes, size_t size)
{
	if (size > 0 && bytes[0] == SPARSE)
		return merge_sparse(into, bytes + 1, size - 1);
	return size > 0 && bytes[0] == DENSE && merge_dense(into, bytes, size);
}
