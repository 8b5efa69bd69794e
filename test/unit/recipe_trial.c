/*
 * recipe_trial.c
 *    Plays statements through suspicion, trial and the review of a pin.
 */
#include "support.h"

#include "policy/gain.h"
#include "policy/recipe_trial.h"

#define FAST_PLAN 1
#define SLOW_PLAN 3
#define SEEDS 200
#define DAY INT64_C(86400000000)

/* Around the change from version 1 to version 2. */
static const StatsxUseKey before = {.planid = FAST_PLAN, .versions = 1};
static const StatsxUseKey after = {.planid = SLOW_PLAN, .versions = 2};
static const StatsxUseKey heavy_before = {.planid = SLOW_PLAN, .versions = 1, .size_class = 5};
static const StatsxUseKey heavy_after = {.planid = SLOW_PLAN, .versions = 2, .size_class = 5};
static const StatsxUseKey previous = {
	.planid = FAST_PLAN, .versions = 1, .recipe = STATSX_PREVIOUS};

typedef struct Statement
{
	StatsxUses uses;
	StatsxRecipeTrial trial;
	StatsxTimeSum total;
	int64_t now;
	uint64_t seed;
	uint64_t rolls;
} Statement;

static double
roll(Statement *statement)
{
	return uniform(statement->seed, statement->rolls++);
}

/* A server on which one execution in 50 is held up for 20 ms. */
static double
noisy(Statement *statement, double ms)
{
	return ms * (0.7 + 0.6 * roll(statement)) + (roll(statement) < 0.02 ? 20 : 0);
}

static const StatsxPlanUse *
run(Statement *statement, StatsxUseKey key, double ms)
{
	const StatsxTiming timing = {.ms = ms, .plan_ms = 0.05, .calls = 1};
	int use = statsx_use_find(&statement->uses, &key);

	statement->now += (int64_t) (1000 * ms) + 1;
	if (use < 0)
		use = statsx_use_add(&statement->uses, &key, key.versions, statement->now);
	statsx_use_record(&statement->uses.uses[use], &timing, statement->now);
	statsx_time_sum_add(&statement->total, 1, ms);
	if (statement->trial.phase == STATSX_TRYING)
	{
		statsx_trial_add(&statement->trial, &key, &timing);
		statsx_trial_judge(&statement->trial, &statement->total, statement->now);
	}
	return &statement->uses.uses[use];
}

static StatsxSuspicion
suspicion_after(Statement *statement, StatsxUseKey key, double ms, int calls)
{
	const StatsxPlanUse *use = NULL;

	for (int i = 0; i < calls; i++)
		use = run(statement, key, ms);
	return statsx_suspect(&statement->uses, use);
}

/* Returns how many executions the current recipe has had. */
static int
play_trial(Statement *statement, double current_ms, double remedy_ms)
{
	int current = 0;

	while (statement->trial.phase == STATSX_TRYING)
		if (statsx_trial_draw(&statement->trial, roll(statement), statement->now) ==
			STATSX_CURRENT_SIDE)
		{
			run(statement, after, noisy(statement, current_ms));
			current++;
		}
		else
			run(statement, previous, noisy(statement, remedy_ms));
	return current;
}

static void
regress(Statement *statement, int seed, double slow_ms)
{
	StatsxSuspicion suspicion;

	*statement = (Statement){.seed = seed};
	suspicion_after(statement, before, 5, 20);
	suspicion = suspicion_after(statement, after, slow_ms, 3);
	assert_int_equal(suspicion.recipes, STATSX_RECIPE_BIT(STATSX_PREVIOUS));
	assert_int_equal(suspicion.as_of, 1);
	assert_true(statsx_try_recipes(&statement->trial, &suspicion, &statement->total));
	assert_int_equal(statsx_trial_draw(&statement->trial, 0, DAY), STATSX_SCREENING);
	assert_int_equal(statsx_trial_draw(&statement->trial, 0, DAY), STATSX_NO_SIDE);
	statsx_trial_screened(&statement->trial, STATSX_DRY_COMPLETED, &statement->total);
}

static void
a_heavier_value_or_a_busy_server_is_not_suspected(void **state)
{
	Statement statement = {0};

	suspicion_after(&statement, before, 1, 20);
	assert_false(suspicion_after(&statement, before, 50, 100).recipes);
	assert_false(suspicion_after(&statement, heavy_before, 500, 9).recipes);
	assert_false(suspicion_after(&statement, heavy_after, 5000, 9).recipes);
}

static void
a_class_that_new_statistics_have_moved_is_suspected(void **state)
{
	Statement statement = {0};

	suspicion_after(&statement, before, 1, 20);
	assert_true(suspicion_after(&statement, heavy_after, 10, 3).recipes);
}

static void
ten_times_slower_is_pinned_within_ten_executions(void **state)
{
	for (int seed = 0; seed < SEEDS; seed++)
	{
		Statement statement;

		regress(&statement, seed, 50);
		assert_in_range(4 + play_trial(&statement, 50, 5), 0, 10);
		assert_int_equal(statement.trial.phase, STATSX_TO_PIN);
	}
}

static void
a_recipe_that_is_no_faster_is_not_pinned(void **state)
{
	for (int seed = 0; seed < SEEDS; seed++)
	{
		Statement statement;

		regress(&statement, seed, 12);
		play_trial(&statement, 5, 5);
		assert_int_equal(statement.trial.phase, STATSX_WATCHING);
	}
}

static void
a_far_slower_recipe_runs_once_and_is_paid_for(void **state)
{
	StatsxSuspicion again = {.recipes = STATSX_RECIPE_BIT(STATSX_STOCK), .slow_ms = 50};
	Statement statement;

	regress(&statement, 0, 50);
	assert_int_equal(statsx_trial_draw(&statement.trial, 0, 0), STATSX_REMEDY_SIDE);
	assert_int_equal(statsx_trial_draw(&statement.trial, 0, 0), STATSX_NO_SIDE);
	run(&statement, previous, 400 * 50);
	assert_int_equal(statement.trial.phase, STATSX_WATCHING);
	while (!statsx_try_recipes(&statement.trial, &again, &statement.total))
		run(&statement, after, 50);
	assert_true(statement.trial.lost_ms <= 0.05 * statement.total.ms);
}

static void
a_pin_lasts_as_long_as_it_helps(void **state)
{
	const StatsxRemedy pin = {STATSX_PREVIOUS, 1, SLOW_PLAN, 50};
	Statement statement = {.total = {1000, 50000}, .now = 100000000};
	StatsxRecipeTrial *trial = &statement.trial;

	statsx_review_pin(trial, &pin, 10, 2, 5, &statement.total, statement.now);
	assert_int_equal(trial->phase, STATSX_WATCHING);

	statsx_review_pin(trial, &pin, 10, 11, 5, &statement.total, statement.now);
	assert_true(trial->phase == STATSX_TRYING && trial->avoids);
	play_trial(&statement, 50, 5);
	statsx_review_pin(trial, &pin, 10, 11, 5, &statement.total, statement.now);
	assert_int_equal(trial->phase, STATSX_WATCHING);

	for (int i = 0; i < 20 && trial->phase == STATSX_WATCHING; i++)
		statsx_review_pin(trial, &pin, 10, 11, 60, &statement.total, statement.now += 1000000);
	assert_true(trial->phase == STATSX_TRYING && !trial->avoids);
	play_trial(&statement, 50, 60);
	assert_int_equal(trial->phase, STATSX_TO_UNPIN);
}

static void
runs_of_stock_stay_within_the_budget(void **state)
{
	for (int overruns = 0; overruns <= 1; overruns++)
	{
		StatsxRecipeTrial trial = {0};
		StatsxTimeSum total = {0};
		StatsxGain gain = {0};
		int completed = 0;

		while (total.count < 100000)
		{
			double limit_ms = statsx_dry_run_limit(
				&gain, &total, statsx_trial_allowance(&trial, &total), overruns);
			double spent_ms = limit_ms < 400 ? limit_ms : 400;

			if (limit_ms > 0)
			{
				statsx_dry_run_begin(&gain, &total);
				gain.cut_off_ms = limit_ms < 400 ? limit_ms : 0;
				completed += limit_ms >= 400;
			}
			trial.lost_ms += spent_ms;
			statsx_time_sum_add(&total, 1, 1 + spent_ms);
			assert_true(trial.lost_ms <= 0.05 * total.ms);
		}
		assert_true(completed > 0);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_heavier_value_or_a_busy_server_is_not_suspected),
		cmocka_unit_test(a_class_that_new_statistics_have_moved_is_suspected),
		cmocka_unit_test(ten_times_slower_is_pinned_within_ten_executions),
		cmocka_unit_test(a_recipe_that_is_no_faster_is_not_pinned),
		cmocka_unit_test(a_far_slower_recipe_runs_once_and_is_paid_for),
		cmocka_unit_test(a_pin_lasts_as_long_as_it_helps),
		cmocka_unit_test(runs_of_stock_stay_within_the_budget),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
