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
rows_in_new_pages(const StatsxWear *wear)
{
	if (!wear->lost || wear->pages_added <= 0)
		return 0;
	return wear->pages_added * (wear->pages > 0 ? wear->rows / wear->pages : 1);
}

static double
unchanged_share(double changed, double total)
{
	return fmax(0, 1 - changed / fmax(total, 1));
}

double
statsx_wear_total_rows(const StatsxWear *wear)
{
	return wear->rows + fmax(0, wear->inserted - wear->deleted);
}

double
statsx_wear_changed_rows(const StatsxWear *wear)
{
	double counted = wear->inserted + wear->updated + wear->deleted;

	if (wear->lost)
		counted += wear->seen_before_loss;
	return fmax(counted, rows_in_new_pages(wear));
}

double
statsx_wear_health(const StatsxWear *wear)
{
	double health;

	if (!wear->collected || wear->rewritten)
		return 0;
	health = unchanged_share(statsx_wear_changed_rows(wear), statsx_wear_total_rows(wear));

	/* Any number of changes may have gone uncounted, so trust runs out within a day. */
	if (wear->lost)
		health = fmin(health, unchanged_share(wear->days_since_loss, 1));
	return health;
}

double
statsx_tree_health(const StatsxTreeWear *tree)
{
	double health = unchanged_share(tree->changed_rows, tree->total_rows);

	if (tree->changed_partitions >= MANY_PARTITIONS)
		health = fmax(health, unchanged_share(tree->changed_partitions, tree->partitions));
	return health;
}
