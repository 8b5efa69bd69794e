/*
 * retention.c
 *    Which versions and samples a history keeps.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "policy/retention.h"

#define MINUTE 60.0
#define HOUR 3600.0
#define DAY (24 * HOUR)
#define MOST 32

/*
 * In "roles", F is in force, P the previous stable version and a dot any other.
 * In "kept", S keeps its sample, k is kept without, and a dash is removed.
 */
static void
histories(void **state)
{
	static const struct
	{
		const char *roles;
		double ages[8];
		int max_versions;
		double retention;
		const char *kept;
	} cases[] = {
		{"FP..", {0, 1, 2, 3}, 10, DAY, "SSkk"},
		{"FP...", {0, 1, 2, 3, 4}, 3, DAY, "SSk--"},
		{"FFP.", {0, 1, 2, 3}, 0, DAY, "SS--"},
		{"..FP", {0, 1, 2, 3}, 2, DAY, "k-S-"},
		{"FP.", {0, 100, 200}, 10, 50, "SS-"},
		{"FP", {90 * DAY, 91 * DAY}, 10, 31 * DAY, "S-"},
		{"FP", {0, 91 * DAY}, 10, 31 * DAY, "SS"},
		{"F....", {0, 10 * MINUTE, 50 * MINUTE, 70 * MINUTE, 3 * DAY}, 1, DAY, "S-kkk"},
		{"F....", {0, 25 * HOUR, 26 * HOUR, 8 * DAY, 9 * DAY}, 1, 0, "Skkk-"},
		{"F.", {0, 20 * DAY}, 1, 31 * DAY, "S-"},
	};

	for (size_t c = 0; c < sizeof(cases) / sizeof(cases[0]); c++)
	{
		int count = (int) strlen(cases[c].roles);
		StatsxRetention versions[MOST];
		char kept[MOST] = "";

		for (int i = 0; i < count; i++)
			versions[i] = (StatsxRetention){.age = cases[c].ages[i],
											.replaced = cases[c].ages[i > 0 ? i - 1 : 0],
											.in_force = cases[c].roles[i] == 'F',
											.previous_stable = cases[c].roles[i] == 'P'};
		statsx_retain(versions, count, cases[c].max_versions, cases[c].retention);
		for (int i = 0; i < count; i++)
			kept[i] = "-kS"[versions[i].keep ? 1 + versions[i].keep_sample : 0];
		assert_string_equal(kept, cases[c].kept);
	}
}

static bool
has_one_about(const StatsxRetention *versions, int count, double age)
{
	for (int i = 0; i < count; i++)
		if (versions[i].age >= age / 2 && versions[i].age <= age * 2)
			return true;
	return false;
}

/* A month of one collection a minute. */
static void
landmarks_survive_churn(void **state)
{
	StatsxRetention versions[MOST];
	int count = 0;

	for (int minute = 0; minute < 30 * 24 * 60; minute++)
	{
		int kept = 0;

		memmove(versions + 1, versions, count++ * sizeof(versions[0]));
		versions[0] = (StatsxRetention){.in_force = true};
		statsx_retain(versions, count, 10, 31 * DAY);
		for (int i = 0; i < count; i++)
			if (versions[i].keep)
				versions[kept++] = (StatsxRetention){.age = versions[i].age + MINUTE};
		count = kept;
		assert_in_range(count, 1, 16);
		assert_true(minute * MINUTE < HOUR || has_one_about(versions, count, HOUR));
		assert_true(minute * MINUTE < DAY || has_one_about(versions, count, DAY));
		assert_true(minute * MINUTE < 7 * DAY || has_one_about(versions, count, 7 * DAY));
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(histories),
									   cmocka_unit_test(landmarks_survive_churn)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
