/*
 * counter.c
 *    Counts are exact while they fit; beyond that they are lower bounds that
 *    are near the truth for frequent values.  The same holds after a merge.
 */
#include <string.h>

#include "support.h"

#include "sketch/counter.h"

#define CAPACITY 1024
#define BATCH 100
#define MAX_KEYS 200000

static int64_t truth[MAX_KEYS];

typedef int (*Draw)(uint64_t seed, int row);

static int
few_keys(uint64_t seed, int row)
{
	return (int) (uniform(seed, row) * CAPACITY);
}

static int
skewed_keys(uint64_t seed, int row)
{
	return (int) pow(MAX_KEYS, uniform(seed, row)) - 1;
}

/* Unique values, until ten frequent ones set in near the end. */
static int
late_frequent_keys(uint64_t seed, int row)
{
	return row > 150000 && row % 2 == 0 ? row / 2 % 10 : 10 + row % (MAX_KEYS - 10);
}

static StatsxCounter *
count_rows(Draw draw, uint64_t seed, int first, int end, bool track_singles)
{
	StatsxCounter *counter =
		statsx_counter_create(CHECKED_ALLOCATOR, CAPACITY, 0, track_singles, seed);

	for (int row = first; row < end; row += BATCH)
	{
		int keys[BATCH];
		uint64_t hashes[BATCH];
		uint16_t wanted[BATCH];
		int nwanted;

		for (int i = 0; i < BATCH; i++)
		{
			truth[keys[i] = draw(seed, row + i)]++;
			hashes[i] = statsx_hash_integer((seed << 32) + keys[i]);
		}
		nwanted = statsx_counter_count(counter, hashes, BATCH, wanted);
		for (int i = 0; i < nwanted; i++)
			if (statsx_counter_admit(counter, hashes[wanted[i]], 1))
				statsx_counter_keep(counter, (StatsxKept){keys[wanted[i]], 0});
	}
	return counter;
}

static void
merge(StatsxCounter *into, StatsxCounter *from)
{
	StatsxHll sketch = {0};
	StatsxCounted entry;

	statsx_counter_sketch(from, &sketch);
	if (!statsx_counter_is_exact(from))
		statsx_counter_absorb(into, &sketch, statsx_counter_level(from));
	for (int cursor = 0; statsx_counter_next(from, &cursor, &entry);)
		if (statsx_counter_admit(into, entry.hash, entry.count))
			statsx_counter_keep(into, entry.kept);
	statsx_counter_destroy(from);
}

static StatsxCounter *
count_in_parts(Draw draw, uint64_t seed, int rows, int nparts, bool track_singles)
{
	StatsxCounter *counter;

	memset(truth, 0, sizeof(truth));
	counter = count_rows(draw, seed, 0, rows / nparts, track_singles);
	for (int part = 1; part < nparts; part++)
		merge(counter, count_rows(draw, seed, rows / nparts * part, rows / nparts * (part + 1),
								  track_singles));
	return counter;
}

/* No count is above the truth or more than shortfall below it; an absent one counts as 0. */
static void
check_counts(const StatsxCounter *counter, int64_t shortfall)
{
	static int64_t counted[MAX_KEYS];
	StatsxCounted entry;
	double distinct = 0;

	memset(counted, 0, sizeof(counted));
	for (int cursor = 0; statsx_counter_next(counter, &cursor, &entry);)
		counted[entry.kept.value] = entry.count;
	for (int key = 0; key < MAX_KEYS; key++)
	{
		assert_in_range(truth[key] - counted[key], 0, shortfall);
		distinct += truth[key] > 0;
	}
	assert_near(statsx_counter_distinct(counter), distinct, shortfall == 0 ? 0 : 0.02);
	assert_in_range(statsx_counter_size(counter), 1, CAPACITY);
}

static void
check_over_seeds(Draw draw, int rows, bool exact)
{
	for (uint64_t seed = 0; seed < 10; seed++)
		for (int nparts = 1; nparts <= 4; nparts *= 2)
		{
			StatsxCounter *counter = count_in_parts(draw, seed, rows, nparts, false);

			assert_true(statsx_counter_is_exact(counter) == exact);
			check_counts(counter, exact ? 0 : 16 * rows / CAPACITY);
			statsx_counter_destroy(counter);
		}
}

static void
is_exact_up_to_its_capacity(void **state)
{
	check_over_seeds(few_keys, 40000, true);
}

static void
finds_the_frequent_values_of_a_skewed_stream(void **state)
{
	check_over_seeds(skewed_keys, 400000, false);
}

static void
finds_values_that_become_frequent_late(void **state)
{
	check_over_seeds(late_frequent_keys, 240000, false);
}

static void
knows_the_share_of_singles_after_overflow(void **state)
{
	for (uint64_t seed = 0; seed < 10; seed++)
	{
		StatsxCounter *counter = count_in_parts(skewed_keys, seed, 100000, 1, true);
		double singles = 0;
		double distinct = 0;

		for (int key = 0; key < MAX_KEYS; key++)
		{
			singles += truth[key] == 1;
			distinct += truth[key] > 0;
		}
		assert_false(statsx_counter_is_exact(counter));
		assert_near(statsx_counter_single_share(counter), singles / distinct, 0.2);
		statsx_counter_destroy(counter);
	}
}

static void
keeps_its_values_within_the_byte_limit(void **state)
{
	StatsxCounter *counter = statsx_counter_create(CHECKED_ALLOCATOR, CAPACITY, 10000, false, 0);

	for (int key = 0; key < 5000; key++)
	{
		assert_true(statsx_counter_admit(counter, statsx_hash_integer(key), 1));
		statsx_counter_keep(counter, (StatsxKept){(uintptr_t) test_malloc(100), 100});
		assert_in_range(statsx_counter_size(counter), 1, 101);
	}
	assert_near(statsx_counter_distinct(counter), 5000, 0.02);
	statsx_counter_destroy(counter);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(is_exact_up_to_its_capacity),
		cmocka_unit_test(finds_the_frequent_values_of_a_skewed_stream),
		cmocka_unit_test(finds_values_that_become_frequent_late),
		cmocka_unit_test(knows_the_share_of_singles_after_overflow),
		cmocka_unit_test(keeps_its_values_within_the_byte_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
