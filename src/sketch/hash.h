/*
 * hash.h
 *    The 64-bit hashes that feed the sketches.  They are never zero, which
 *    marks an empty slot, and must never change, for stored sketches hold them.
 */
#ifndef STATSX_SKETCH_HASH_H
#define STATSX_SKETCH_HASH_H

#include <stddef.h>
#include <stdint.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* SplitMix64 (Steele, Lea and Flood, 2014), which maps distinct keys to distinct hashes. */
static inline uint64_t
statsx_hash_integer(uint64_t key)
{
	key += UINT64_C(0x9e3779b97f4a7c15);
	key = (key ^ (key >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	key = (key ^ (key >> 27)) * UINT64_C(0x94d049bb133111eb);
	key ^= key >> 31;
	return key + (key == 0);
}

static inline uint64_t
statsx_hash_bytes(const void *bytes, size_t length)
{
	uint64_t hash = XXH3_64bits(bytes, length);

	return hash + (hash == 0);
}

/* Extends a hash by one more number; the order matters. */
static inline uint64_t
statsx_hash_combine(uint64_t hash, uint64_t more)
{
	return statsx_hash_integer(statsx_hash_integer(hash) ^ more);
}

/* A hash as a number in [0, 1). */
static inline double
statsx_hash_fraction(uint64_t hash)
{
	return (double) (hash >> 11) / (double) (UINT64_C(1) << 53);
}

#endif
