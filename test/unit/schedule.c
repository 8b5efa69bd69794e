/*
 * schedule.c
 *    When and how tables are collected, under the default settings.
 */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "policy/schedule.h"

#define GB 1e9
#define HOUR 3600
#define DAY (24 * HOUR)
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define NOT_WANTED \
	{ \
		false, 0, false \
	}
#define FULL_IN(seconds) \
	{ \
		true, seconds, false \
	}
#define SAMPLE_IN(seconds) \
	{ \
		true, seconds, true \
	}

#define RESTED .since_attempt = INFINITY
#define SMALL(value) .changed = true, .health = (value), .bytes = 5 * GB, .age = HOUR
#define LARGE(value, hours) \
	.changed = true, .health = (value), .bytes = 6 * GB, .age = (hours) *HOUR
#define FOREIGN(count, hours) .foreign = true, .rows = (count), .age = (hours) *HOUR, RESTED

typedef struct Case
{
	const char *name;
	StatsxFacts facts;
	StatsxDecision expected;
} Case;

static const StatsxRules defaults = {
	.follows_autovacuum = true,
	.ratio = 0.8,
	.sample_threshold = 0.3,
	.small_bytes = 5 * GB,
	.max_full_bytes = 100 * GB,
	.large_interval = 12 * HOUR,
	.foreign_small_rows = 1e7,
	.foreign_small_interval = 2 * HOUR,
	.min_interval = 60,
};

static void
check(const StatsxRules *rules, const Case *cases, size_t count)
{
	for (const Case *c = cases; c < cases + count; c++)
	{
		StatsxDecision got = statsx_decide(rules, &c->facts);

		if (got.wanted != c->expected.wanted || got.wait != c->expected.wait ||
			got.sample != c->expected.sample)
			fail_msg("%s: wanted %d, wait %g, sample %d", c->name, got.wanted, got.wait,
					 got.sample);
	}
}

static void
default_policy(void **state)
{
	static const Case cases[] = {
		{"unchanged", {.health = 0, RESTED}, NOT_WANTED},
		{"at the ratio", {SMALL(0.8), RESTED}, NOT_WANTED},
		{"below the ratio", {SMALL(0.79), RESTED}, FULL_IN(0)},
		{"small, however unhealthy", {SMALL(0), RESTED}, FULL_IN(0)},
		{"healthy but suspect", {SMALL(1), .suspect = true, RESTED}, FULL_IN(0)},
		{"large, inside its interval", {LARGE(0.5, 11), RESTED}, FULL_IN(HOUR)},
		{"large, at the threshold", {LARGE(0.3, 12), RESTED}, FULL_IN(0)},
		{"large, below the threshold", {LARGE(0.29, 12), RESTED}, SAMPLE_IN(0)},
		{"large and new", {LARGE(0, INFINITY), RESTED}, SAMPLE_IN(0)},
		{"huge",
		 {.changed = true, .health = 0.7, .bytes = 101 * GB, .age = DAY, RESTED},
		 SAMPLE_IN(0)},
		{"behind autovacuum", {SMALL(0.9), .autoanalyzed = true, RESTED}, FULL_IN(0)},
		{"... inside the interval", {LARGE(0.9, 1), .autoanalyzed = true, RESTED}, SAMPLE_IN(0)},
		{"... past the interval", {LARGE(0.9, 13), .autoanalyzed = true, RESTED}, FULL_IN(0)},
		{"foreign and new", {FOREIGN(0, INFINITY)}, SAMPLE_IN(0)},
		{"foreign and fresh", {FOREIGN(1e7, 1)}, NOT_WANTED},
		{"foreign and old", {FOREIGN(1e7, 2)}, FULL_IN(0)},
		{"foreign, large and fresh", {FOREIGN(2e7, 11)}, NOT_WANTED},
		{"foreign, large and old", {FOREIGN(2e7, 12)}, SAMPLE_IN(0)},
	};

	check(&defaults, cases, COUNT(cases));
}

static void
rests(void **state)
{
	static const Case cases[] = {
		{"the least rest", {SMALL(0), .since_attempt = 20}, FULL_IN(40)},
		{"is over", {SMALL(0), .since_attempt = 60}, FULL_IN(0)},
		{"after a long collection",
		 {SMALL(0), .since_attempt = 60, .last_duration = 30},
		 FULL_IN(240)},
		{"holds for autovacuum too", {SMALL(0.9), .autoanalyzed = true}, FULL_IN(60)},
		{"one failure", {SMALL(0), .failures = 1}, FULL_IN(120)},
		{"three failures", {SMALL(0), .failures = 3}, FULL_IN(480)},
		{"endless failures", {SMALL(0), .failures = 5000}, FULL_IN(DAY)},
		{"a rejection", {SMALL(0), RESTED, .rejections = 1, .since_rejection = 600}, FULL_IN(3000)},
		{"two rejections", {SMALL(0), RESTED, .rejections = 2}, FULL_IN(2 * HOUR)},
		{"endless rejections", {SMALL(0), RESTED, .rejections = 50}, FULL_IN(DAY)},
	};
	static const Case restless[] = {
		{"no rest", {SMALL(0)}, FULL_IN(0)},
		{"but after a failure", {SMALL(0), .failures = 1}, FULL_IN(2)},
	};
	StatsxRules rules = defaults;

	check(&rules, cases, COUNT(cases));
	rules.min_interval = 0;
	check(&rules, restless, COUNT(restless));
}

static void
jobs(void **state)
{
	static const Case full[] = {
		{"below the threshold", {LARGE(0, 12), RESTED}, FULL_IN(0)},
		{"huge", {.changed = true, .bytes = 101 * GB, .age = DAY, RESTED}, SAMPLE_IN(0)},
		{"foreign and new", {FOREIGN(0, INFINITY)}, FULL_IN(0)},
		{"ignores autovacuum", {SMALL(0.9), .autoanalyzed = true, RESTED}, NOT_WANTED},
	};
	static const Case sampled[] = {{"small", {SMALL(0.5), RESTED}, SAMPLE_IN(0)}};
	StatsxRules rules = defaults;

	rules.follows_autovacuum = false;
	rules.preference = STATSX_PREFER_FULL;
	check(&rules, full, COUNT(full));
	rules.preference = STATSX_ALWAYS_SAMPLE;
	check(&rules, sampled, COUNT(sampled));
}

static void
windows(void **state)
{
	/* start, end, now, wait */
	static const int cases[][4] = {
		{0, DAY - 1, 0, 0},	 {0, DAY - 1, DAY - 1, 0}, {100, 200, 99, 1},
		{100, 200, 100, 0},	 {100, 200, 200, 0},	   {100, 200, 201, DAY - 101},
		{200, 100, 200, 0},	 {200, 100, 0, 0},		   {200, 100, 100, 0},
		{200, 100, 101, 99}, {100, 100, 100, 0},	   {100, 100, 101, DAY - 1},
	};

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_int_equal(statsx_window_wait(cases[i][0], cases[i][1], cases[i][2]), cases[i][3]);
}

static void
merges(void **state)
{
	/* share of the leaves, rest after a merge of two seconds */
	static const double cases[][2] = {{3, 0}, {1, 0}, {0.5, 2}, {0.25, 6}, {0.001, 20}, {0, 20}};

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_true(fabs(statsx_merge_pause(2, cases[i][0]) - cases[i][1]) < 1e-9);
}

static void
harm(void **state)
{
	assert_true(statsx_harm(1, 0, 0) == 0);
	assert_true(statsx_harm(0.2, 0, 0) > statsx_harm(0.7, 0, 0));
	assert_true(statsx_harm(0.7, 1e4, 0) > statsx_harm(0.2, 0, 0));
	assert_true(statsx_harm(1, 0, 3) > statsx_harm(0, 1e18, 0));
	assert_true(statsx_harm(0.95, 10, 100) > statsx_harm(0.95, 10, 3));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(default_policy), cmocka_unit_test(rests),	cmocka_unit_test(jobs),
		cmocka_unit_test(windows),		  cmocka_unit_test(merges), cmocka_unit_test(harm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
