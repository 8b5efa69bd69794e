/*
 * arm_balance.c
 *    The canary's share of executions, and how many plans that takes.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "policy/arm_balance.h"

#define PLAN_MS 0.1

typedef struct Outcome
{
	int canaries;
	int plans;
} Outcome;

static unsigned short seed[3] = {1, 2, 3};

static Outcome
run(double fraction, int executions, bool cached, double stable_ms, double canary_ms)
{
	StatsxArmBalance balance = {0};
	Outcome outcome = {0};
	StatsxArm arm = STATSX_ARM_STABLE;
	bool replan = true;

	for (int i = 0; i < executions; i++)
	{
		if (replan || !cached)
		{
			arm = statsx_arm_balance_choose(&balance, fraction, erand48(seed));
			outcome.plans++;
		}
		outcome.canaries += arm == STATSX_ARM_CANARY;
		replan = statsx_arm_balance_record(&balance, fraction, arm, PLAN_MS,
										   arm == STATSX_ARM_CANARY ? canary_ms : stable_ms);
	}
	return outcome;
}

static void
keeps_the_share_whichever_arm_is_slower(void **state)
{
	for (int trial = 0; trial < 200; trial++)
	{
		assert_in_range(run(0.2, 2000, false, 0.01, 0.01).canaries, 375, 425);
		assert_in_range(run(0.2, 2000, true, 0.01, 0.01).canaries, 375, 425);
		assert_in_range(run(0.2, 2000, true, 0.01, 100).canaries, 375, 425);
		assert_in_range(run(0.2, 2000, true, 100, 0.01).canaries, 375, 425);
	}
}

static void
keeps_to_one_arm_at_the_extremes(void **state)
{
	assert_int_equal(run(0, 1000, true, 1, 1).canaries, 0);
	assert_int_equal(run(1, 1000, true, 1, 1).canaries, 1000);
}

static void
gives_a_single_execution_its_chance(void **state)
{
	int canaries = 0;

	for (int session = 0; session < 10000; session++)
		canaries += run(0.2, 1, false, 1, 1).canaries;
	assert_in_range(canaries, 1850, 2150);
}

static void
seldom_replans_a_quick_statement(void **state)
{
	assert_in_range(run(0.2, 100000, true, 0.01, 0.01).plans, 100, 1000);
}

static void
leaves_a_barred_canary_at_once(void **state)
{
	StatsxArmBalance balance = {.barred = true};

	assert_true(statsx_arm_balance_record(&balance, 1, STATSX_ARM_CANARY, PLAN_MS, 0.01));
	assert_int_equal(statsx_arm_balance_choose(&balance, 1, 0), STATSX_ARM_STABLE);
	assert_false(statsx_arm_balance_record(&balance, 1, STATSX_ARM_STABLE, PLAN_MS, 0.01));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keeps_the_share_whichever_arm_is_slower),
		cmocka_unit_test(keeps_to_one_arm_at_the_extremes),
		cmocka_unit_test(gives_a_single_execution_its_chance),
		cmocka_unit_test(seldom_replans_a_quick_statement),
		cmocka_unit_test(leaves_a_barred_canary_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
