/*
 * hll.c
 *    The distinct-value sketch keeps its error bound, also through merges and storage.
 */
#include <string.h>

#include "support.h"

#include "sketch/hll.h"

static uint8_t packed[STATSX_HLL_MAX_PACKED];

static void
add_range(StatsxHll *hll, uint64_t seed, int64_t first, int64_t end)
{
	for (int64_t i = first; i < end; i++)
		statsx_hll_add(hll, statsx_hash_integer((seed << 32) + i));
}

static void
is_within_two_percent_at_every_size(void **state)
{
	for (uint64_t seed = 0; seed < 20; seed++)
	{
		StatsxHll hll = {0};

		assert_true(statsx_hll_estimate(&hll) == 0);
		for (int64_t n = 200, added = 0; n < 3000000; added = n, n = n * 3 / 2)
		{
			add_range(&hll, seed, added, n);
			assert_near(statsx_hll_estimate(&hll), (double) n, 0.02);
		}
	}
}

static void
a_slice_gives_a_rough_estimate(void **state)
{
	for (int64_t n = 5000; n < 3000000; n *= 5)
	{
		StatsxHll hll = {0};

		add_range(&hll, 1, 0, n);
		assert_near(statsx_hll_estimate_from(&hll, 1024), (double) n, 0.25);
	}
}

static void
any_merge_equals_the_sketch_of_the_union(void **state)
{
	for (uint64_t seed = 0; seed < 20; seed++)
	{
		StatsxHll whole = {0};
		StatsxHll merged = {0};
		StatsxHll through_storage = {0};

		for (int piece = 0; piece < 12; piece++)
		{
			int64_t first = (int64_t) (uniform(seed, piece) * 300000);
			int64_t end = first + (int64_t) pow(400000, uniform(~seed, piece));
			StatsxHll part = {0};

			add_range(&part, seed, first, end);
			add_range(&whole, seed, first, end);
			statsx_hll_merge(&merged, &part);
			assert_true(
				statsx_hll_merge_packed(&through_storage, packed, statsx_hll_pack(&part, packed)));
		}
		assert_memory_equal(&merged, &whole, sizeof(whole));
		assert_memory_equal(&through_storage, &whole, sizeof(whole));
	}
}

static void
packs_small(void **state)
{
	StatsxHll hll = {0};

	add_range(&hll, 1, 0, 100);
	assert_in_range(statsx_hll_pack(&hll, packed), 290, 301);
	add_range(&hll, 1, 0, 5000000);
	assert_in_range(statsx_hll_pack(&hll, packed), 16384, 17500);
}

static void
refuses_malformed_bytes(void **state)
{
	StatsxHll hll = {0};
	size_t size;

	assert_false(statsx_hll_merge_packed(&hll, packed, 0));
	assert_false(statsx_hll_merge_packed(&hll, (const uint8_t[]){7}, 1));
	assert_false(statsx_hll_merge_packed(&hll, (const uint8_t[]){0, 1, 1}, 3));
	assert_false(statsx_hll_merge_packed(&hll, (const uint8_t[]){0, 1, 128, 1}, 4));
	assert_false(statsx_hll_merge_packed(&hll, (const uint8_t[]){0, 1, 1, 51}, 4));

	add_range(&hll, 1, 0, 1000000);
	size = statsx_hll_pack(&hll, packed);
	assert_false(statsx_hll_merge_packed(&hll, packed, size - 1));
	assert_false(statsx_hll_merge_packed(&hll, packed, size + 1));
	packed[1] = 49;
	assert_false(statsx_hll_merge_packed(&hll, packed, size));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(is_within_two_percent_at_every_size),
		cmocka_unit_test(a_slice_gives_a_rough_estimate),
		cmocka_unit_test(any_merge_equals_the_sketch_of_the_union),
		cmocka_unit_test(packs_small),
		cmocka_unit_test(refuses_malformed_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
