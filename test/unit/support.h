/*
 * support.h
 *    cmocka, and an allocator through which it reports what a sketch leaks.
 */
#ifndef STATSX_TEST_SUPPORT_H
#define STATSX_TEST_SUPPORT_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "sketch/allocator.h"
#include "sketch/hash.h"

static inline void *
checked_allocate(void *state, size_t size)
{
	return test_calloc(1, size);
}

static inline void
checked_release(void *memory)
{
	test_free(memory);
}

#define CHECKED_ALLOCATOR (&(const StatsxAllocator){checked_allocate, checked_release, NULL})

#define assert_near(value, truth, share) assert_true(fabs((value) - (truth)) <= (share) * (truth))

/* The nth number in [0, 1) of a seeded stream. */
static inline double
uniform(uint64_t seed, uint64_t n)
{
	return statsx_hash_fraction(statsx_hash_combine(seed, n));
}

#endif
