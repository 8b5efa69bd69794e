/*
 * health.c
 *    The health of tables and of partition trees.
 */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "policy/health.h"

#define TABLE .collected = true, .rows = 1000, .pages = 10

static void
tables(void **state)
{
	static const struct
	{
		const char *name;
		StatsxHealthFacts facts;
		double health;
	} cases[] = {
		{"unchanged", {TABLE}, 1},
		{"never collected", {.rows = 1000}, 0},
		{"rewritten", {TABLE, .rewritten = true}, 0},
		{"updates", {TABLE, .updated = 100}, 0.9},
		{"deletes count against the rows that were", {TABLE, .deleted = 300}, 0.7},
		{"inserts count against the rows that are", {TABLE, .inserted = 250}, 0.8},
		{"all three add up", {TABLE, .inserted = 100, .updated = 100, .deleted = 100}, 0.7},
		{"more changes than rows", {TABLE, .updated = 5000}, 0},
		{"still empty", {.collected = true}, 1},
		{"filled since", {.collected = true, .inserted = 1}, 0},
		{"growth is no change while counters count", {TABLE, .pages_added = 5}, 1},
		{"lost: growth", {TABLE, .lost = true, .pages_added = 5}, 0.5},
		{"lost: growth from nothing", {.collected = true, .lost = true, .pages_added = 5}, 0},
		{"lost: shrinking", {TABLE, .lost = true, .pages_added = -5}, 1},
		{"lost: what was seen",
		 {TABLE, .lost = true, .seen_before_loss = 300, .updated = 100},
		 0.6},
		{"not lost: seen changes are in the counts", {TABLE, .seen_before_loss = 300}, 1},
		{"lost: trust fades", {TABLE, .lost = true, .days_since_loss = 0.25}, 0.75},
		{"lost: trust is gone", {TABLE, .lost = true, .days_since_loss = 3}, 0},
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
		if (!(fabs(statsx_health_of(&cases[i].facts) - cases[i].health) < 1e-9))
			fail_msg("%s: %g", cases[i].name, statsx_health_of(&cases[i].facts));
}

static void
trees(void **state)
{
	static const struct
	{
		const char *name;
		StatsxTreeChanges tree;
		double health;
	} cases[] = {
		{"no partitions", {0, 0, 0, 0}, 1},
		{"nine changed: by rows", {500, 1000, 9, 100}, 0.5},
		{"ten changed: by partitions, if fewer", {500, 1000, 10, 100}, 0.9},
		{"ten changed: by rows, if fewer", {10, 1000, 10, 20}, 0.99},
		{"everything", {1000, 1000, 20, 20}, 0},
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
		if (!(fabs(statsx_tree_health(&cases[i].tree) - cases[i].health) < 1e-9))
			fail_msg("%s: %g", cases[i].name, statsx_tree_health(&cases[i].tree));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(tables), cmocka_unit_test(trees)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
