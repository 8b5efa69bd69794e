/*
 * hll.h
 *    HyperLogLog: a distinct count in 32 kB, with a standard error of 0.57%.
 *
 * That puts an error of 2% at 3.5 standard deviations.  Merging loses nothing:
 * the union of two sketches is the sketch of the union.
 */
#ifndef STATSX_SKETCH_HLL_H
#define STATSX_SKETCH_HLL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STATSX_HLL_BITS 15
#define STATSX_HLL_REGISTERS (1 << STATSX_HLL_BITS)
#define STATSX_HLL_MAX_RANK (64 - STATSX_HLL_BITS + 1)
#define STATSX_HLL_MAX_PACKED (2 + STATSX_HLL_REGISTERS / 2 + STATSX_HLL_REGISTERS)

/* All zeros is the empty sketch. */
typedef struct StatsxHll
{
	uint8_t registers[STATSX_HLL_REGISTERS];
} StatsxHll;

/* The top bits choose a register, which keeps the longest run of low zero bits. */
static inline void
statsx_hll_add(StatsxHll *hll, uint64_t hash)
{
	uint8_t *slot = &hll->registers[hash >> (64 - STATSX_HLL_BITS)];

	if (__builtin_expect((hash & ((UINT64_C(1) << *slot) - 1)) == 0, 0))
		*slot = (uint8_t) (__builtin_ctzll(hash | UINT64_C(1) << (STATSX_HLL_MAX_RANK - 1)) + 1);
}

extern double statsx_hll_estimate(const StatsxHll *hll);

/* A rougher and quicker estimate, from the first nregisters: a power of two, at least 1,024. */
extern double statsx_hll_estimate_from(const StatsxHll *hll, int nregisters);

extern void statsx_hll_merge(StatsxHll *into, const StatsxHll *from);

/* Writes at most STATSX_HLL_MAX_PACKED bytes, typically 16 kB or fewer.  Returns how many. */
extern size_t statsx_hll_pack(const StatsxHll *hll, uint8_t *bytes);

/* Merges a packed sketch in.  Returns false, having merged some of it, if it is malformed. */
extern bool statsx_hll_merge_packed(StatsxHll *into, const uint8_t *bytes, size_t size);

#endif
