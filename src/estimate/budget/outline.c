/*
 * outline.c
 *    Rough plans for a query level, made before it has any path.
 *
 * Each starts at one relation, and goes on to whichever other looks cheapest to
 * join next.  The worst plans look cheap, so all that come near the best count.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "estimate/budget/outline.h"

/* A join of more relations is started at the cheapest ones only, and has no known worst case. */
#define MAX_STARTS 10

typedef struct Outlining
{
	const PlannerInfo *root;
	const List *accesses;
	Cost fetch_cost;
} Outlining;

/* All rows of an outer join's preserved side are read, whatever the other side has. */
static bool
may_come_next(const PlannerInfo *root, const RelOptInfo *rel, Relids before)
{
	ListCell *cell;

	if (bms_is_member((int) rel->relid, before))
		return false;
	foreach(cell, root->join_info_list)
	{
		const SpecialJoinInfo *special = lfirst(cell);

		if (special->jointype != JOIN_SEMI && bms_overlap(rel->relids, special->min_righthand) &&
			!bms_overlap(special->min_lefthand, before))
			return false;
	}
	return true;
}

/* A small table that no index leads to yet is cheap, but would multiply the rows: it must wait. */
static bool
join_cheapest(const Outlining *outlining, StatsxProgress *progress)
{
	const StatsxAccess *chosen = NULL;
	bool chosen_is_linked = false;
	StatsxProgress best = *progress;
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	foreach(cell, outlining->accesses)
	{
		const StatsxAccess *access = lfirst(cell);
		bool linked = bms_overlap(access->partners, progress->relids);
		StatsxProgress next;

		if (linked < chosen_is_linked ||
			!may_come_next(outlining->root, access->rel, progress->relids))
			continue;
		next = statsx_access_next(access, progress, outlining->fetch_cost);
		if (chosen == NULL || linked > chosen_is_linked || next.work.expected < best.work.expected)
		{
			chosen = access;
			chosen_is_linked = linked;
			best = next;
		}
	}
	if (chosen == NULL)
		return false;
	best.relids = bms_add_member(best.relids, (int) chosen->rel->relid);
	*progress = best;
	return true;
}

static int
by_expected_work(const void *a, const void *b)
{
	Cost first = ((const StatsxProgress *) a)->work.expected;
	Cost second = ((const StatsxProgress *) b)->work.expected;

	return (first > second) - (first < second);
}

/* Returns how many there are.  The cheapest comes first. */
static int
start_plans(const Outlining *outlining, StatsxProgress *plans)
{
	const StatsxProgress nothing = {.rows = {1, 1}};
	int nplans = 0;
	ListCell *cell;

	foreach(cell, outlining->accesses)
	{
		const StatsxAccess *access = lfirst(cell);

		if (!may_come_next(outlining->root, access->rel, NULL))
			continue;
		plans[nplans] = statsx_access_next(access, &nothing, outlining->fetch_cost);
		plans[nplans++].relids = bms_copy(access->rel->relids);
	}
	if (nplans > 1)
		qsort(plans, nplans, sizeof(StatsxProgress), by_expected_work);
	return nplans;
}

StatsxProgress
statsx_outline(const PlannerInfo *root, const List *accesses, Cost fetch_cost)
{
	const Outlining outlining = {root, accesses, fetch_cost};
	StatsxProgress *plans = palloc(list_length(accesses) * sizeof(StatsxProgress));
	int nplans = start_plans(&outlining, plans);
	StatsxProgress best = {.work = {INFINITY, INFINITY}};

	for (int i = 0; i < Min(nplans, MAX_STARTS); i++)
	{
		while (statsx_is_contender(plans[i].work.expected, best.work.expected) &&
			   join_cheapest(&outlining, &plans[i]))
			continue;
		if (plans[i].work.expected < best.work.expected)
			best = plans[i];
	}
	for (int i = 0; i < nplans; i++)
		if (statsx_is_contender(plans[i].work.expected, best.work.expected))
			best.work.worst = i < MAX_STARTS ? Max(best.work.worst, plans[i].work.worst) : INFINITY;
	return best;
}
