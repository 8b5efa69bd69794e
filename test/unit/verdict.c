/*
 * verdict.c
 *    The canary verdict on made-up executions, and in seeded simulations.
 */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "policy/arm_balance.h"

#define STABLE STATSX_ARM_STABLE
#define CANARY STATSX_ARM_CANARY

/* A statement under a canary that changes its plan. */
typedef struct Workload
{
	double fraction;
	double median_ms;
	double slowdown;   /* of the canary's plan */
	double affected;   /* the share of the parameter values that get that plan */
	double timeout_ms; /* 0 for none */
	bool cached;	   /* the plan is reused until the balance drops it */
} Workload;

static unsigned short seed[3];

static int
reseed(void **state)
{
	seed[0] = seed[1] = seed[2] = 42;
	return 0;
}

static double
uniform(void)
{
	return erand48(seed);
}

/* Log-normal, and one time in twenty multiplied by a Pareto tail that has no variance. */
static double
noise(void)
{
	double normal = sqrt(-2 * log(1 - uniform())) * cos(2 * M_PI * uniform());

	return exp(0.5 * normal) * (uniform() < 0.05 ? 3 * pow(1 - uniform(), -1 / 1.1) : 1);
}

/*
 * Runs the statement and looks for a verdict as the server does.  Now and then
 * the machine is ten times slower for twenty executions in a row.  Returns the
 * executions of the canary's plan up to a rejection, or 0 if there is none.
 */
static int
simulate(const Workload *workload, int executions)
{
	StatsxTimes times = {0};
	StatsxArmBalance balance = {0};
	StatsxArm arm = STABLE;
	bool replan = true;
	int busy_until = 0;

	for (int i = 0; i < executions; i++)
	{
		double ms = workload->median_ms * noise();
		bool timed_out;
		int shape;

		if (replan || !workload->cached)
			arm = statsx_arm_balance_choose(&balance, workload->fraction, uniform());
		if (uniform() < 0.002)
			busy_until = i + 20;
		shape = arm == CANARY && uniform() < workload->affected;
		ms *= (shape ? workload->slowdown : 1) * (i < busy_until ? 10 : 1);
		timed_out = workload->timeout_ms > 0 && ms >= workload->timeout_ms;
		ms = timed_out ? workload->timeout_ms : ms;

		statsx_times_add(&times, arm, shape, ms, timed_out);
		replan = statsx_arm_balance_record(&balance, workload->fraction, arm, 0.1, ms);
		if (((arm == CANARY && statsx_may_tip_verdict(&times, shape, ms, timed_out)) ||
			 i % 50 == 0) &&
			statsx_verdict(&times).harm != STATSX_NO_HARM)
			return (int) times.arms[CANARY].by_shape[1].count;
	}
	return 0;
}

static void
add(StatsxTimes *times, StatsxArm arm, int shape, int count, double ms)
{
	while (count-- > 0)
		statsx_times_add(times, arm, shape, ms, false);
}

/* The harm found in executions of one time for each arm, where the canary has its own plan. */
static StatsxHarm
harm_of(int stable_count, double stable_ms, int canary_count, double canary_ms)
{
	StatsxTimes times = {0};

	add(&times, STABLE, 0, stable_count, stable_ms);
	add(&times, CANARY, 1, canary_count, canary_ms);
	return statsx_verdict(&times).harm;
}

static void
needs_evidence(void **state)
{
	assert_int_equal(harm_of(0, 0, 0, 0), STATSX_NO_HARM);
	assert_int_equal(harm_of(0, 0, 1000, 500), STATSX_NO_HARM);
	assert_int_equal(harm_of(18, 1, 2, 10), STATSX_NO_HARM);
	assert_int_equal(harm_of(45, 1, 5, 10), STATSX_SLOWER);
}

static void
needs_a_loss_that_matters(void **state)
{
	assert_int_equal(harm_of(90000, 10, 10000, 13), STATSX_NO_HARM);
	assert_int_equal(harm_of(90000, 0.01, 10000, 0.04), STATSX_NO_HARM);
	assert_int_equal(harm_of(90000, 10, 10000, 1), STATSX_NO_HARM);
	assert_int_equal(harm_of(900, 10, 100, 21), STATSX_SLOWER);
}

static void
needs_another_plan(void **state)
{
	StatsxTimes times = {0};

	add(&times, STABLE, 0, 900, 1);
	add(&times, CANARY, 0, 100, 50);
	assert_int_equal(statsx_verdict(&times).harm, STATSX_NO_HARM);

	/* A new plan that is quick is not to blame either. */
	add(&times, CANARY, 1, 20, 1);
	assert_int_equal(statsx_verdict(&times).harm, STATSX_NO_HARM);
}

static void
spares_a_plan_that_takes_the_hard_parameters(void **state)
{
	StatsxTimes times = {0};

	add(&times, STABLE, 0, 8100, 1);
	add(&times, STABLE, 0, 900, 200);
	add(&times, CANARY, 0, 900, 1);
	add(&times, CANARY, 1, 100, 50);
	assert_int_equal(statsx_verdict(&times).harm, STATSX_NO_HARM);
}

static void
spares_a_canary_that_cures_the_tail(void **state)
{
	StatsxTimes times = {0};

	add(&times, STABLE, 0, 850, 1);
	add(&times, STABLE, 0, 50, 500);
	add(&times, CANARY, 1, 100, 4);
	assert_int_equal(statsx_verdict(&times).harm, STATSX_NO_HARM);
}

static void
looks_past_an_accident_in_either_arm(void **state)
{
	StatsxTimes slow = {0};
	StatsxTimes unlucky = {0};

	add(&slow, STABLE, 0, 90, 1);
	add(&slow, STABLE, 0, 1, 60000);
	add(&slow, CANARY, 1, 10, 10);
	assert_int_equal(statsx_verdict(&slow).harm, STATSX_SLOWER);

	add(&unlucky, STABLE, 0, 900, 1);
	add(&unlucky, CANARY, 1, 100, 1);
	add(&unlucky, CANARY, 1, 1, 60000);
	assert_int_equal(statsx_verdict(&unlucky).harm, STATSX_NO_HARM);
}

static void
counts_runaways_early(void **state)
{
	assert_int_equal(harm_of(18, 1, 2, 2000), STATSX_SLOWER);
	assert_int_equal(harm_of(9, 1, 1, 2000), STATSX_NO_HARM);
	assert_int_equal(harm_of(9, 1, 1, 15000), STATSX_SLOWER);
	assert_int_equal(harm_of(9, 1000, 1, 15000), STATSX_NO_HARM);
}

static void
counts_timeouts_however_near_the_usual_time(void **state)
{
	StatsxTimes times = {0};
	StatsxVerdict verdict;

	add(&times, STABLE, 0, 27, 90);
	for (int i = 0; i < 3; i++)
		statsx_times_add(&times, CANARY, 1, 100, true);
	verdict = statsx_verdict(&times);
	assert_int_equal(verdict.harm, STATSX_TIMES_OUT);
	assert_int_equal(verdict.timeouts[CANARY], 3);
	assert_int_equal(verdict.executions[STABLE].count, 27);
}

static void
seldom_rejects_a_harmless_canary(void **state)
{
	static const Workload harmless[] = {
		{0.1, 1, 1, 1, 0, false},	{0.2, 1, 1, 1, 0, true},	 {0.5, 1, 1, 1, 0, false},
		{0.1, 0.1, 1, 1, 0, true},	{0.1, 500, 1, 1, 0, false},	 {0.1, 10, 1, 1, 100, false},
		{0.2, 10, 1, 1, 100, true}, {0.2, 1, 1, 0.1, 20, false},
	};
	const int trials = 500;

	for (size_t w = 0; w < sizeof(harmless) / sizeof(harmless[0]); w++)
	{
		int rejected = 0;

		for (int trial = 0; trial < trials; trial++)
			rejected += simulate(&harmless[w], 3000) > 0;
		print_message("harmless workload %zu: %d of %d rejected\n", w, rejected, trials);
		assert_true(rejected < trials / 100);
	}
}

static void
rejects_a_slow_canary_within_30_executions(void **state)
{
	static const Workload harmful[] = {
		{0.1, 1, 10, 1, 0, false},	   {0.2, 1, 10, 1, 0, false},	  {0.2, 1, 10, 1, 0, true},
		{0.1, 1, 1000, 1, 100, false}, {0.1, 1, 1000, 0.1, 0, false},
	};
	const int trials = 500;

	for (size_t w = 0; w < sizeof(harmful) / sizeof(harmful[0]); w++)
	{
		int in_time = 0;
		int total = 0;

		for (int trial = 0; trial < trials; trial++)
		{
			int slow = simulate(&harmful[w], 20000);

			assert_true(slow > 0);
			in_time += slow <= 30;
			total += slow;
		}
		print_message("harmful workload %zu: %d of %d in time, after %.1f slow executions\n", w,
					  in_time, trials, (double) total / trials);
		assert_true(in_time >= trials * 95 / 100);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(needs_evidence),
		cmocka_unit_test(needs_a_loss_that_matters),
		cmocka_unit_test(needs_another_plan),
		cmocka_unit_test(spares_a_plan_that_takes_the_hard_parameters),
		cmocka_unit_test(spares_a_canary_that_cures_the_tail),
		cmocka_unit_test(looks_past_an_accident_in_either_arm),
		cmocka_unit_test(counts_runaways_early),
		cmocka_unit_test(counts_timeouts_however_near_the_usual_time),
		cmocka_unit_test_setup(seldom_rejects_a_harmless_canary, reseed),
		cmocka_unit_test_setup(rejects_a_slow_canary_within_30_executions, reseed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
