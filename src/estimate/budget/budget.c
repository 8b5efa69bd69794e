/*
 * budget.c
 *    Decides how hard the planning of one query level may look.
 *
 * Every level gets the column statistics, which cost no more than stock's.  Samples
 * and corrected costs take tens of microseconds for each table, so a level does
 * without if none of the plans that it may get could take much longer than that.
 * Probes take milliseconds, and get a small share of the work that is expected.
 *
 * All this is reckoned in work and not in time, so that plans can be repeated.
 */
#include "postgres.h"

#include "catalog/pg_am.h"
#include "optimizer/optimizer.h"

#include "common/settings.h"
#include "estimate/budget/budget.h"
#include "estimate/budget/outline.h"
#include "estimate/table/rel_stats.h"

/* For each table of a small level, at worst: some 300 rows, or a third of a millisecond. */
#define SMALL_WORK 100

/* A lookup finds this share of a table, or these few rows.  At fifty times that, its index still wins. */
#define MAX_LOOKUP_SHARE 0.001
#define FEW_ROWS 25

/* Core's estimate of a join's rows may be so many times ours. */
#define ROWS_MARGIN 4

/* Correcting a pair of a join's inputs takes about a unit of work, a few percent of this. */
#define WORK_PER_PAIR 25

/* So many pairs, those of four or five tables, take less than any level that is not small can lose. */
#define FREE_PAIRS 64

/* Three in four of a probe's pages are an index's, and cached: so it costs a few percent. */
#define WORK_PER_PAGE 8

/* A recursion multiplies any error in its seed, whose own cost says nothing of the rounds. */
#define RECURSION_WORK 10000

typedef struct Terms
{
	Cost min_work; /* that the level must be expected to take */
	bool needs_whole_run;
	int max_pages;
} Terms;

/* A value takes as long as ten rows through an index, the others as some hundreds. */
static const Terms terms_by_purpose[] = {
	[STATSX_PROBE_SUBQUERY_VALUE] = {1000, false, 200},
	[STATSX_PROBE_RARE_FILTER] = {10000, true, 1000},
	[STATSX_PROBE_JOIN_KEYS] = {10000, true, STATSX_PLAN_PROBE_PAGES},
	[STATSX_PROBE_RECURSION] = {0, false, 1000}};

/* An empty table may be a parent that another extension has yet to expand. */
static bool
is_plain_table(const RelOptInfo *rel, const RangeTblEntry *rte)
{
	return rte->rtekind == RTE_RELATION && rte->tablesample == NULL && rel->fdwroutine == NULL &&
		   (rte->inh || rel->pages > 0 || rel->reloptkind != RELOPT_BASEREL);
}

/* The level runs once, its estimates steer no other, and it reads nothing but tables. */
static bool
is_self_contained(const PlannerInfo *root)
{
	if (root->parent_root != NULL || root->glob->subplans != NIL)
		return false;
	for (int rti = 1; rti < root->simple_rel_array_size; rti++)
		if (root->simple_rel_array[rti] != NULL &&
			!is_plain_table(root->simple_rel_array[rti], root->simple_rte_array[rti]))
			return false;
	return true;
}

/*
 * Nothing bounds the rows of a pattern or of "contains".  But if its index is the only
 * one that can serve a single table, and core finds it rare, no count would change the plan.
 */
static bool
has_one_good_plan(const List *accesses, const RelOptInfo *first)
{
	const Path *path = first->pathlist != NIL ? linitial(first->pathlist) : NULL;
	const IndexPath *scan;
	const IndexClause *clause;

	if (path != NULL && IsA(path, BitmapHeapPath))
		path = ((const BitmapHeapPath *) path)->bitmapqual;
	if (path == NULL || !IsA(path, IndexPath) || list_length(accesses) > 1 ||
		list_length(((const StatsxAccess *) linitial(accesses))->routes) > 1)
		return false;
	scan = (const IndexPath *) path;
	if (list_length(scan->indexclauses) != 1 || scan->indexselectivity > MAX_LOOKUP_SHARE)
		return false;
	clause = linitial(scan->indexclauses);
	return clause->lossy || scan->indexinfo->relam != BTREE_AM_OID ||
		   scan->indexinfo->indexkeys[clause->indexcol] == 0;
}

/* Might the planner run through a large table, in the hope that a LIMIT stops the join early? */
static bool
may_choose_walk(PlannerInfo *root, const List *accesses, const StatsxProgress *best, Cost most)
{
	double share = root->tuple_fraction;
	ListCell *cell;

	if (share >= 1)
		share /= best->rows.expected * ROWS_MARGIN;
	foreach(cell, accesses)
	{
		const StatsxAccess *access = lfirst(cell);

		if (access->scan_work > most &&
			statsx_is_contender(access->scan_work * share, best->work.expected) &&
			(root->query_pathkeys == NIL ||
			 statsx_access_has_long_walk(root, access, most / STATSX_FETCH_WORK)))
			return true;
	}
	return false;
}

/* A level that reads a fair part of each table can afford their samples, which are no larger. */
static bool
starts_with_lookup(const List *accesses)
{
	ListCell *cell;

	foreach(cell, accesses)
	{
		const StatsxAccess *access = lfirst(cell);

		if (statsx_access_lookup_rows(access) <= Max(MAX_LOOKUP_SHARE * access->tuples, FEW_ROWS))
			return true;
	}
	return false;
}

static bool
is_small_at_worst(PlannerInfo *root, const List *accesses, bool may_walk)
{
	Cost most = SMALL_WORK * list_length(accesses);
	StatsxProgress best;

	if (!starts_with_lookup(accesses))
		return false;
	best = statsx_outline(root, accesses, random_page_cost);
	return best.work.worst <= most && (may_walk || !statsx_may_be_cut_short(root) ||
									   !may_choose_walk(root, accesses, &best, most));
}

/* A single table's walk is checked once it has a path, which is cheaper than guessing here. */
void
statsx_assess_level(StatsxBudget *budget, const RelOptInfo *first)
{
	const List *accesses;

	if (!is_self_contained(budget->root))
		return;
	accesses = statsx_describe_accesses(budget->root, *budget->all_rel_stats, false);
	budget->is_small = has_one_good_plan(accesses, first) ||
					   is_small_at_worst(budget->root, accesses, list_length(accesses) == 1);
}

/* Other values would prune other partitions.  min() and max() may yet become walks. */
bool
statsx_is_small_for_any_values(const StatsxBudget *budget)
{
	PlannerInfo *root = budget->root;

	return root->append_rel_list == NIL && root->minmax_aggs == NIL &&
		   is_small_at_worst(root, statsx_describe_accesses(root, *budget->all_rel_stats, true),
							 false);
}

/* A probe of pages that are not in memory takes longer, but then so does the query. */
static Cost
measure_work(const StatsxBudget *budget)
{
	PlannerInfo *root = budget->root;
	const List *accesses = statsx_describe_accesses(root, *budget->all_rel_stats, false);
	Cost work =
		accesses != NIL ? statsx_outline(root, accesses, STATSX_FETCH_WORK).work.expected : 0;

	if (root->parent_root != NULL && root->parent_root->hasRecursion)
		return Max(work, RECURSION_WORK);
	return work;
}

static Cost
expected_work(StatsxBudget *budget)
{
	if (!budget->measured)
		budget->work = measure_work(budget);
	budget->measured = true;
	return budget->work;
}

bool
statsx_affords_join_pairs(StatsxBudget *budget, double pairs)
{
	return pairs <= FREE_PAIRS || pairs * WORK_PER_PAIR <= expected_work(budget);
}

/* Under a lock on statistics, or as a canary's control, a plan must not follow today's rows. */
static bool
may_read_pages(const StatsxBudget *budget)
{
	ListCell *cell;

	foreach(cell, *budget->all_rel_stats)
		if (!statsx_rel_stats_may_read_pages(lfirst(cell)))
			return false;
	return statsx_settings.enabled && statsx_settings.enable_row_estimates &&
		   statsx_settings.enable_dynamic_sampling;
}

int
statsx_allowed_pages(StatsxBudget *budget, StatsxProbePurpose purpose)
{
	const Terms *terms = &terms_by_purpose[purpose];
	int most = Min(terms->max_pages, *budget->plan_pages);

	if ((terms->needs_whole_run && statsx_may_be_cut_short(budget->root)) ||
		!may_read_pages(budget) || expected_work(budget) < terms->min_work)
		return 0;
	return (int) Max(Min(budget->work / WORK_PER_PAGE - budget->spent, most), 0);
}

void
statsx_spend_pages(StatsxBudget *budget, int pages)
{
	budget->spent += pages;
	*budget->plan_pages -= pages;
}

bool
statsx_may_be_cut_short(const PlannerInfo *root)
{
	return root->tuple_fraction > 0 && (!root->parse->hasAggs || root->parse->groupClause != NIL);
}
