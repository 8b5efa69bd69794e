/*
 * histogram.c
 *    Bucket bounds, the length of frequent-value lists, and scaled distinct counts.
 */
#include "support.h"

#include "sketch/distinct.h"
#include "sketch/histogram.h"

#define VALUES 6000

static double counts[VALUES];

static void
each_bound_is_at_its_quantile(void **state)
{
	int picks[101];

	for (uint64_t seed = 0; seed < 50; seed++)
	{
		int buckets = 1 + (int) (uniform(seed, VALUES) * 100);
		double total = 0;

		for (int i = 0; i < VALUES; i++)
			total += counts[i] = pow(1000, uniform(seed, i));
		assert_int_equal(statsx_equi_depth(counts, VALUES, buckets, picks), buckets + 1);
		assert_int_equal(picks[0], 0);
		assert_int_equal(picks[buckets], VALUES - 1);
		for (int bucket = 1; bucket < buckets; bucket++)
		{
			double below = 0;

			for (int i = 0; i < picks[bucket]; i++)
				below += counts[i];
			assert_true(below <= total * bucket / buckets);
			assert_true(below + counts[picks[bucket]] > total * bucket / buckets);
		}
	}
}

static void
few_values_make_few_buckets(void **state)
{
	int picks[101];

	assert_int_equal(statsx_equi_depth((const double[]){5}, 1, 100, picks), 0);
	assert_int_equal(statsx_equi_depth((const double[]){1, 1, 1}, 3, 100, picks), 3);
	assert_int_equal(picks[1], 1);
}

/* The list's length for nheavy values of one count and the rest of another. */
static int
listed(int nheavy, double heavy, int nlight, double light, double noise)
{
	const StatsxFrequencies values = {
		counts,			nheavy + nlight, noise == 0, noise, nheavy * heavy + nlight * light,
		nheavy + nlight};

	for (int i = 0; i < nheavy + nlight; i++)
		counts[i] = i < nheavy ? heavy : light;
	return statsx_count_mcvs(&values, 1000, 100, 10000);
}

static void
lists_what_the_mean_would_get_wrong(void **state)
{
	assert_int_equal(listed(2, 1000000, 1, 3, 0), 3);
	assert_int_equal(listed(0, 0, 500, 1, 0), 0);
	assert_int_equal(listed(0, 0, 5000, 40, 0), 0);
	assert_int_equal(listed(2000, 400, 4000, 1, 0), 2000);
	assert_in_range(listed(3000, 2000, 500, 12, 0), 2990, 3000);
}

static void
a_sample_lists_no_chance_sightings(void **state)
{
	assert_int_equal(listed(10, 5000, 5, 100, 100), 10);
	assert_int_equal(listed(500, 300, 5000, 100, 100), 0);
	assert_int_equal(listed(500, 5000, 5000, 100, 100), 500);
}

static void
scales_a_sampled_distinct_count(void **state)
{
	assert_true(statsx_scale_distinct(1000, 1000, 1000, 50000) == 50000);
	assert_true(statsx_scale_distinct(20, 0, 1000, 50000) == 20);
	assert_true(statsx_scale_distinct(700, 500, 1000, 1000) == 700);
}

static void
common_values_do_not_hide_a_long_tail(void **state)
{
	StatsxOccurrences met = {0};

	for (int value = 0; value < 1100; value++)
		statsx_occurrences_add(&met, value < 100 ? 90 : 1);
	assert_near(statsx_occurrences_distinct(&met, 1000000), 100100, 0.2);
	assert_true(statsx_scale_distinct(1100, 1000, 10000, 1000000) < 1300);
}

/* One row in a hundred of 100,000 values with 5 rows each and 1,000 with 500. */
static void
middling_values_do_not_hide_it_either(void **state)
{
	StatsxOccurrences met = {0};

	for (int value = 0; value < 5900; value++)
		statsx_occurrences_add(&met, value < 4800 ? 1 : value < 4900 ? 2 : 5);
	assert_near(statsx_occurrences_distinct(&met, 1000000), 101000, 0.1);
	assert_true(statsx_scale_distinct(5900, 4800, 10000, 1000000) < 12000);
}

static void
one_stray_value_is_no_long_tail(void **state)
{
	StatsxOccurrences met = {0};

	statsx_occurrences_add(&met, 9999);
	statsx_occurrences_add(&met, 1);
	assert_true(statsx_occurrences_distinct(&met, 1000000) <= 3);
}

static void
unites_sampled_shares(void **state)
{
	const StatsxSubset sampled[] = {{2000, 10000}, {2000, 10000}, {2000, 10000}};
	const StatsxSubset full[] = {{2000, 2000}, {3000, 3000}};

	assert_near(statsx_union_distinct(sampled, 3, 6000), 30000, 0.001);
	/* Three fifths drawn from the same 10,000 values cover 1 - 0.8^3 of them. */
	assert_near(statsx_union_distinct(sampled, 3, 4880), 10000, 0.001);
	assert_near(statsx_union_distinct(full, 2, 4200), 4200, 0.001);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_bound_is_at_its_quantile),
		cmocka_unit_test(few_values_make_few_buckets),
		cmocka_unit_test(lists_what_the_mean_would_get_wrong),
		cmocka_unit_test(a_sample_lists_no_chance_sightings),
		cmocka_unit_test(scales_a_sampled_distinct_count),
		cmocka_unit_test(common_values_do_not_hide_a_long_tail),
		cmocka_unit_test(middling_values_do_not_hide_it_either),
		cmocka_unit_test(one_stray_value_is_no_long_tail),
		cmocka_unit_test(unites_sampled_shares),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
