/*
 * reservoir.c
 *    The sample is uniform, bounded, and the same however its input is split.
 */
#include "support.h"

#include "sketch/reservoir.h"

#define ITEMS 200000
#define CAPACITY 2000

static void
offer(StatsxReservoir *reservoir, uint64_t priority, StatsxKept kept)
{
	if (statsx_reservoir_wants(reservoir, priority))
		statsx_reservoir_add(reservoir, priority, kept);
}

static StatsxReservoir
sample_of(uint64_t seed, int first, int end)
{
	StatsxReservoir reservoir;

	statsx_reservoir_init(&reservoir, CHECKED_ALLOCATOR, CAPACITY, SIZE_MAX / 2);
	for (int item = first; item < end; item++)
		offer(&reservoir, statsx_hash_combine(seed, item), (StatsxKept){item, 0});
	return reservoir;
}

static void
every_prefix_is_uniform(void **state)
{
	for (uint64_t seed = 0; seed < 20; seed++)
	{
		StatsxReservoir reservoir = sample_of(seed, 0, ITEMS);
		double early = 0;

		statsx_reservoir_finish(&reservoir);
		assert_int_equal(reservoir.nitems, CAPACITY);
		for (int n = 1; n <= CAPACITY; n++)
		{
			early += reservoir.items[n - 1].kept.value < ITEMS / 2;
			/* Four standard deviations. */
			if (n % 250 == 0)
				assert_true(fabs(early - n / 2.0) <= 2 * sqrt(n));
		}
		test_free(reservoir.items);
	}
}

static void
a_merge_equals_one_pass(void **state)
{
	for (uint64_t seed = 0; seed < 20; seed++)
	{
		int split = 1 + (int) pow(ITEMS - 2, uniform(seed, 0));
		StatsxReservoir whole = sample_of(seed, 0, ITEMS);
		StatsxReservoir left = sample_of(seed, 0, split);
		StatsxReservoir right = sample_of(seed, split, ITEMS);

		statsx_reservoir_limit(&left, right.threshold);
		for (int i = 0; i < right.nitems; i++)
			offer(&left, right.items[i].priority, right.items[i].kept);
		statsx_reservoir_finish(&left);
		statsx_reservoir_finish(&whole);
		assert_int_equal(left.nitems, CAPACITY);
		assert_memory_equal(left.items, whole.items, CAPACITY * sizeof(StatsxSampled));
		test_free(whole.items);
		test_free(left.items);
		test_free(right.items);
	}
}

static void
wide_items_make_it_smaller(void **state)
{
	StatsxReservoir reservoir;

	statsx_reservoir_init(&reservoir, CHECKED_ALLOCATOR, CAPACITY, 50000);
	for (int item = 0; item < ITEMS; item++)
		if (statsx_reservoir_wants(&reservoir, statsx_hash_integer(item)))
		{
			statsx_reservoir_add(&reservoir, statsx_hash_integer(item),
								 (StatsxKept){(uintptr_t) test_malloc(100), 100});
			assert_in_range(reservoir.bytes, 0, 62500);
		}
	statsx_reservoir_finish(&reservoir);
	assert_int_equal(reservoir.nitems, 500);
	statsx_reservoir_limit(&reservoir, 0);
	test_free(reservoir.items);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_prefix_is_uniform),
		cmocka_unit_test(a_merge_equals_one_pass),
		cmocka_unit_test(wide_items_make_it_smaller),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
