/*
 * trial.c
 *    When a new version is a canary, and until when.
 */
#include "support.h"

#include "policy/trial.h"

#define NOW 1000

static void
begins(void **state)
{
	static const struct
	{
		StatsxTrialRules rules;
		int64_t length;
		bool windowless;
	} cases[] = {
		{{.has_stable = true}, 0, false},
		{{.window = 60, .has_stable = true}, 60, false},
		{{.window = 60, .local_window = true, .has_stable = true}, 60, true},
		{{.window = 60, .has_stock = true}, 60, false},
		{{.window = 60}, 0, false},
		{{.first_window = 90, .has_stock = true}, 0, false},
		{{.first_window = 90, .has_stock = true, .automatic = true}, 90, true},
		{{.first_window = 90, .has_stable = true, .automatic = true}, 0, false},
		{{.first_window = 90, .automatic = true}, 0, false},
		{{.window = 60, .first_window = 90, .has_stock = true, .automatic = true}, 60, false},
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
	{
		StatsxTrialRules rules = cases[i].rules;
		StatsxTrial trial;

		assert_int_equal(statsx_trial_begin(&rules, NOW).end, 0);
		rules.has_traffic = true;
		trial = statsx_trial_begin(&rules, NOW);
		assert_int_equal(trial.end, cases[i].length > 0 ? NOW + cases[i].length : 0);
		assert_int_equal(trial.left, cases[i].length);
		assert_int_equal(trial.windowless, cases[i].windowless);
	}
}

static const StatsxTrial fresh = {NOW + 60, 60, 60, false};

static void
ends_unattended(void **state)
{
	StatsxTrial trial = fresh;

	assert_int_equal(statsx_trial_end(&trial, 0, NOW + 59), NOW + 60);
	assert_int_equal(statsx_trial_end(&trial, 0, NOW + 60), 0);

	/* Neither a stop nor a restart brings it back. */
	statsx_trial_advance(&trial, false, 0, NOW + 70);
	assert_int_equal(statsx_trial_end(&trial, NOW + 80, NOW + 90), 0);
}

static void
stands_still(void **state)
{
	StatsxTrial trial = fresh;

	statsx_trial_advance(&trial, true, 0, NOW + 10);
	statsx_trial_advance(&trial, false, 0, NOW + 15);
	assert_int_equal(statsx_trial_end(&trial, 0, NOW + 500), STATSX_NO_END);
	statsx_trial_advance(&trial, true, 0, NOW + 500);
	assert_int_equal(statsx_trial_end(&trial, 0, NOW + 500), NOW + 550);
}

static void
skips_downtime(void **state)
{
	StatsxTrial trial = fresh;

	statsx_trial_advance(&trial, true, 0, NOW + 10);
	assert_int_equal(statsx_trial_end(&trial, NOW + 400, NOW + 401), STATSX_NO_END);
	statsx_trial_advance(&trial, true, NOW + 400, NOW + 402);
	assert_int_equal(statsx_trial_end(&trial, NOW + 400, NOW + 402), NOW + 452);
	assert_int_equal(statsx_trial_end(&trial, NOW + 400, NOW + 452), 0);
}

static void
shortens(void **state)
{
	StatsxTrial trial = fresh;

	statsx_trial_advance(&trial, true, 0, NOW + 10);
	statsx_trial_shorten(&trial, 600, NOW + 10);
	assert_int_equal(trial.end, NOW + 60);
	statsx_trial_shorten(&trial, 30, NOW + 10);
	assert_int_equal(trial.end, NOW + 30);
	statsx_trial_advance(&trial, false, 0, NOW + 10);
	statsx_trial_shorten(&trial, 20, NOW + 100);
	assert_int_equal(trial.end, STATSX_NO_END);
	statsx_trial_shorten(&trial, 10, NOW + 100);
	assert_int_equal(statsx_trial_end(&trial, 0, NOW + 100), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(begins), cmocka_unit_test(ends_unattended), cmocka_unit_test(stands_still),
		cmocka_unit_test(skips_downtime), cmocka_unit_test(shortens)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
