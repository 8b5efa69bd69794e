/*
 * misestimate.c
 *    The arithmetic of row-count feedback.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "policy/misestimate.h"

static void
thresholds(void **state)
{
	assert_true(statsx_q_error(10, 50) == 5 && statsx_q_error(50, 10) == 5);
	assert_true(statsx_q_error(40, 0) == 40 && statsx_q_error(0, 0.5) == 1);
	assert_false(statsx_is_misestimate(100, 200));
	assert_true(statsx_is_misestimate(100, 201));
	assert_false(statsx_is_misestimate(1, 10));
	assert_true(statsx_is_misestimate(11, 0));
}

static void
inputs_explain_only_their_share(void **state)
{
	StatsxInputError larger =
		statsx_add_input_error(statsx_add_input_error(STATSX_NO_INPUT_ERROR, 10), 2);
	StatsxInputError mixed =
		statsx_add_input_error(statsx_add_input_error(STATSX_NO_INPUT_ERROR, 10), 0.5);

	assert_true(statsx_corrected_estimate(100, 700, larger) == 700);
	assert_true(statsx_corrected_estimate(100, 9000, larger) == 2000);
	assert_true(statsx_corrected_estimate(100, 5, larger) == 100);
	assert_true(statsx_corrected_estimate(100, 5, mixed) == 50);
}

static void
cool_down_doubles_up_to_a_day(void **state)
{
	assert_true(statsx_cool_down(60, 0) == 0);
	assert_true(statsx_cool_down(60, 1) == 600);
	assert_true(statsx_cool_down(60, 3) == 2400);
	assert_true(statsx_cool_down(60, 5000) == 86400);
	assert_true(statsx_cool_down(0, 1) > 0);
}

static void
groups(void **state)
{
	static const struct
	{
		const char *name;
		StatsxGroupFacts facts;
		bool helpful;
	} cases[] = {
		{"independent", {1e5, 400, 280, 400, 1 / 400.0}, false},
		{"independent, with as many combinations as rows", {1e4, 6321, 6, 1e4, 1e-4}, false},
		{"one column is unique", {1e9, 1e9, 0, 1e27, 1e-27}, false},
		{"one column implies the other", {1e5, 20, 5000, 400, 1 / 400.0}, true},
		{"all combinations occur, but one stands out", {1e5, 400, 2000, 400, 1 / 200.0}, true},
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
		if (statsx_group_is_helpful(&cases[i].facts) != cases[i].helpful)
			fail_msg("%s", cases[i].name);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(thresholds), cmocka_unit_test(inputs_explain_only_their_share),
		cmocka_unit_test(cool_down_doubles_up_to_a_day), cmocka_unit_test(groups)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
