/*
 * force.c
 *    When a new version is a canary, and until when.
 */
#include "support.h"

#include "policy/force.h"

#define NOW 1000

static void
begins(void **state)
{
	static const struct
	{
		StatsxTrialRules rules;
		int64_t end;
		bool first;
	} cases[] = {
		{{.has_stable = true}, 0, false},
		{{.window = 60, .has_stable = true}, NOW + 60, false},
		{{.window = 60, .has_stock = true}, NOW + 60, false},
		{{.window = 60}, 0, false},
		{{.first_window = 90, .has_stock = true}, 0, false},
		{{.first_window = 90, .has_stock = true, .automatic = true}, NOW + 90, true},
		{{.first_window = 90, .has_stable = true, .automatic = true}, 0, false},
		{{.first_window = 90, .automatic = true}, 0, false},
		{{.window = 60, .first_window = 90, .has_stock = true, .automatic = true}, NOW + 60, false},
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
	{
		StatsxTrial trial = statsx_trial_begin(&cases[i].rules, NOW);

		assert_int_equal(trial.planned_end, cases[i].end);
		assert_int_equal(trial.first, cases[i].first);
	}
}

static void
ends(void **state)
{
	const StatsxTrial trial = {NOW, NOW + 60, false};
	const StatsxTrial first = {NOW, NOW + 60, true};

	assert_int_equal(statsx_trial_end(&trial, 60, true, NOW + 59), NOW + 60);
	assert_int_equal(statsx_trial_end(&trial, 60, true, NOW + 60), 0);
	assert_int_equal(statsx_trial_end(&trial, 600, true, NOW), NOW + 60);
	assert_int_equal(statsx_trial_end(&trial, 10, true, NOW), NOW + 10);
	assert_int_equal(statsx_trial_end(&trial, 0, true, NOW), 0);
	assert_int_equal(statsx_trial_end(&trial, 60, false, NOW), 0);
	assert_int_equal(statsx_trial_end(&first, 0, true, NOW), NOW + 60);
	assert_int_equal(statsx_trial_end(&(StatsxTrial){NOW, 0, false}, 60, true, NOW), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(begins), cmocka_unit_test(ends)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
