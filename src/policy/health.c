/*
 * health.c
 *    Computes health from change counts.
 */
#include <math.h>

#include "policy/health.h"

/* From this many changed partitions on, their share counts as well as that of the rows. */
#define MANY_PARTITIONS 10

/* Without counters, only the file's growth tells of rows that were added. */
static double
rows_in_new_pages(const StatsxHealthFacts *facts)
{
	if (!facts->lost || facts->pages_added <= 0)
		return 0;
	return facts->pages_added * (facts->pages > 0 ? facts->rows / facts->pages : 1);
}

static double
unchanged_share(double changed, double total)
{
	return fmax(0, 1 - changed / fmax(total, 1));
}

double
statsx_health_total_rows(const StatsxHealthFacts *facts)
{
	return facts->rows + fmax(0, facts->inserted - facts->deleted);
}

double
statsx_health_changed_rows(const StatsxHealthFacts *facts)
{
	double counted = facts->inserted + facts->updated + facts->deleted;

	if (facts->lost)
		counted += facts->seen_before_loss;
	return fmax(counted, rows_in_new_pages(facts));
}

double
statsx_health_of(const StatsxHealthFacts *facts)
{
	double health;

	if (!facts->collected || facts->rewritten)
		return 0;
	health = unchanged_share(statsx_health_changed_rows(facts), statsx_health_total_rows(facts));

	/* Any number of changes may have gone uncounted, so trust runs out within a day. */
	if (facts->lost)
		health = fmin(health, unchanged_share(facts->days_since_loss, 1));
	return health;
}

double
statsx_tree_health(const StatsxTreeChanges *tree)
{
	double health = unchanged_share(tree->changed_rows, tree->total_rows);

	if (tree->changed_partitions >= MANY_PARTITIONS)
		health = fmax(health, unchanged_share(tree->changed_partitions, tree->partitions));
	return health;
}
