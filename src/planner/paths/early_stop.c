/*
 * early_stop.c
 *    Costs a path that stops early by the rows that it must pass before it has enough.
 *
 * Core charges a query that needs a fraction of a path's rows with its start-up
 * cost and that fraction of the rest.  Where more of the path must be run than
 * that, the excess is moved into the start-up cost.  The total stays, and core's
 * own arithmetic follows: for LIMIT, min() and max(), and up through joins,
 * Append and incremental sorts.
 *
 * A scan is corrected for its own filter.  The rows that joins drop are allowed
 * for once, in the paths of the complete join.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "common/settings.h"
#include "planner/correction.h"
#include "planner/paths/early_stop.h"
#include "planner/paths/rebuild.h"
#include "planner/paths/rows_needed.h"
#include "planner/paths/walk_path.h"
#include "planner/planning.h"

/* A walk that costs less than this to its very end, a millisecond or so, is not worth a look. */
#define MIN_RUN_COST 500

/* Nor are early matches, unless the plan that would be chosen without them costs this much. */
#define MIN_COST_TO_SAVE 2000

/* The correction of one relation's paths. */
typedef struct Correcting
{
	StatsxQueryRows *query;
	RelOptInfo *rel;
	double fraction;   /* of each path's run cost that core charges */
	Cost bounded_cost; /* of the best plan that does not depend on where matches lie */
	Cost min_run_cost;
	double match_pages; /* see StatsxWalkEstimate */
	List *estimates;	/* Estimated; several paths may be the same walk */
} Correcting;

typedef struct Estimated
{
	StatsxWalk walk;
	StatsxWalkEstimate estimate;
} Estimated;

static Cost
run_cost(const Path *path)
{
	return path->total_cost - path->startup_cost;
}

static Cost
expected_cost(const Correcting *correcting, const Path *path)
{
	return path->startup_cost + correcting->fraction * run_cost(path);
}

/* The list is in the order of total cost. */
static Path *
cheapest_path(const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->pathlist)
		if (((Path *) lfirst(cell))->param_info == NULL)
			return lfirst(cell);
	return NULL;
}

static Cost
cost_of_all_rows(PlannerInfo *root, const Path *path)
{
	double sorted = pathkeys_contained_in(root->query_pathkeys, path->pathkeys) ? 0 : path->rows;

	/* A sort for the first few rows takes a handful of comparisons for each. */
	return path->total_cost + 8 * cpu_operator_cost * sorted;
}

static bool
begin_correcting(PlannerInfo *root, RelOptInfo *rel, Correcting *correcting)
{
	const Path *cheapest;

	if (!statsx_may_stop_early(root) || !statsx_settings.correct_costs ||
		(cheapest = cheapest_path(rel)) == NULL)
		return false;
	*correcting = (Correcting){.query = statsx_query_rows(root),
							   .rel = rel,
							   .fraction = statsx_fraction_needed(root, rel),
							   .bounded_cost = cost_of_all_rows(root, cheapest),
							   .min_run_cost = MIN_RUN_COST};
	return correcting->query != NULL;
}

static bool
same_walk(const StatsxWalk *a, const StatsxWalk *b)
{
	return a->scan == b->scan && a->needed == b->needed && a->order.nkeys == b->order.nkeys &&
		   memcmp(a->order.keys, b->order.keys, a->order.nkeys * sizeof(StatsxSortKey)) == 0 &&
		   equal(a->bounds, b->bounds);
}

/*
 * A parallel path is delayed by as much as its serial twin, which comes first.
 * Starting workers takes milliseconds, and a walk may well end sooner than we fear.
 */
static StatsxWalkEstimate
estimate_walk(Correcting *correcting, StatsxWalk *walk, bool is_parallel)
{
	const RelOptInfo *rel = correcting->rel;
	Estimated *entry;
	ListCell *cell;

	foreach(cell, correcting->estimates)
	{
		entry = lfirst(cell);
		if (!same_walk(&entry->walk, walk))
			continue;
		if (is_parallel)
			walk->run_cost = Max(walk->run_cost, entry->walk.run_cost);
		return entry->estimate;
	}
	entry = palloc(sizeof(Estimated));
	entry->walk = *walk;
	entry->estimate = IS_JOIN_REL(rel) ?
						  statsx_estimate_join_walk(walk, correcting->query->graph, rel->rows) :
						  statsx_estimate_walk(walk);
	correcting->estimates = lappend(correcting->estimates, entry);
	correcting->match_pages = Max(correcting->match_pages, entry->estimate.pages);
	return entry->estimate;
}

static void
report(const Correcting *correcting, const Path *scan, const StatsxWalkEstimate *estimate)
{
	static const char *const names[] = {[STATSX_SPREAD_EARLY] = "early matches",
										[STATSX_SPREAD_LATE] = "late matches",
										[STATSX_SPREAD_UNKNOWN] = "few matches"};
	PlannerInfo *root = correcting->query->root;

	if (statsx_explaining_costs())
		statsx_report_correction(root, correcting->rel->relids, names[estimate->spread],
								 "%d of %d sampled rows match; %s is costed at %.2g%% of its rows",
								 estimate->hits, estimate->sampled, statsx_name_scan(root, scan),
								 100 * estimate->share);
}

/* Makes core's charge for that fraction of the path come to the estimated share of the walk. */
static bool
delay(const Correcting *correcting, Path *path, const Path *scan, const StatsxWalk *walk,
	  double fraction, const StatsxWalkEstimate *estimate)
{
	Cost whole = walk->run_cost + estimate->page_changes * walk->paging_cost;

	if ((estimate->spread != STATSX_SPREAD_LATE && estimate->spread != STATSX_SPREAD_UNKNOWN) ||
		estimate->share <= fraction)
		return false;
	statsx_delay_path(path, whole * (estimate->share - fraction) / (1 - fraction));
	report(correcting, scan, estimate);
	return true;
}

/*
 * No start-up cost can express less than the even share, so early matches must
 * lower the total.  That is sound only if nothing but the LIMIT reads the path.
 */
static bool
may_lower_total(const Correcting *correcting, const Path *path)
{
	const PlannerInfo *root = correcting->query->root;

	return correcting->bounded_cost >= MIN_COST_TO_SAVE && root->limit_tuples > 0 &&
		   statsx_is_top_rel(root, correcting->rel) && !path->parallel_aware &&
		   pathkeys_contained_in(root->query_pathkeys, path->pathkeys);
}

/*
 * A partition's walk is used if its table's is, however well another path would
 * serve this one partition.  So it is measured by the standards of the whole table.
 */
static void
allow_for_siblings(Correcting *correcting)
{
	const RelOptInfo *rel = correcting->rel;
	const RelOptInfo *table =
		correcting->query->root->simple_rel_array[bms_singleton_member(rel->top_parent_relids)];
	const StatsxTableScan *scan = statsx_table_scan(correcting->query, table);
	double density = scan != NULL ? Min(table->rows / Max(scan->tuples, 1), 1) : 1;

	correcting->bounded_cost += (density * rel->tuples + 2) * random_page_cost;
	correcting->min_run_cost /= Max(bms_num_members(table->live_parts), 1);
}

/* Would it matter if the path ran much longer than core thinks? */
static bool
is_long_walk(const Correcting *correcting, const Path *path)
{
	return run_cost(path) >= correcting->min_run_cost &&
		   statsx_path_streams(correcting->query->root, path);
}

/* Returns whether the path has become more expensive. */
static bool
correct_scan(Correcting *correcting, Path *path)
{
	RelOptInfo *rel = correcting->rel;
	StatsxWalk walk = {.scan = statsx_table_scan(correcting->query, rel),
					   .bounded_cost = correcting->bounded_cost};
	bool chosen = expected_cost(correcting, path) < correcting->bounded_cost;
	StatsxWalkEstimate estimate;

	if (!is_long_walk(correcting, path) || !(chosen || may_lower_total(correcting, path)) ||
		!statsx_describe_scan(path, &walk) || walk.run_cost < correcting->min_run_cost)
		return false;
	walk.needed = statsx_rows_needed(correcting->query, rel, path->pathkeys);
	if (walk.needed <= 0)
		return false;
	estimate = estimate_walk(correcting, &walk, path->parallel_workers > 0);
	if (estimate.spread == STATSX_SPREAD_EARLY && !chosen && estimate.share < correcting->fraction)
	{
		path->total_cost -= walk.run_cost * (1 - estimate.share / correcting->fraction);
		report(correcting, path, &estimate);
	}

	/* Core's fraction is of all partitions, or of a join, and says nothing of this scan's share. */
	return delay(correcting, path, path, &walk,
				 statsx_is_top_rel(correcting->query->root, rel) ? correcting->fraction : 0,
				 &estimate);
}

/* A scan that returns every row it reads costs what core says, wherever those lie. */
static void
find_bounded_cost(Correcting *correcting)
{
	ListCell *cell;

	foreach(cell, correcting->rel->pathlist)
	{
		const Path *path = lfirst(cell);
		StatsxWalk walk = {0};

		if (statsx_path_streams(correcting->query->root, path) &&
			expected_cost(correcting, path) < correcting->bounded_cost &&
			statsx_describe_scan(path, &walk) && walk.run_cost == 0)
			correcting->bounded_cost = expected_cost(correcting, path);
	}
}

/* Returns the paths that have become more expensive. */
static List *
correct_scans(Correcting *correcting, const List *paths)
{
	List *delayed = NIL;
	ListCell *cell;

	foreach(cell, paths)
		if (correct_scan(correcting, lfirst(cell)))
			delayed = lappend(delayed, lfirst(cell));
	return delayed;
}

/*
 * Matches that lie late mostly lie together, while core takes a bitmap scan to find
 * them all over the table.  Left at that, it would still lose to a much slower walk.
 */
static void
offer_clustered_bitmap(Correcting *correcting, Path *rival)
{
	RelOptInfo *rel = correcting->rel;
	PlannerInfo *root = correcting->query->root;
	const IndexPath *index = (IndexPath *) rival;
	Path *qual = IsA(rival, BitmapHeapPath) ? ((BitmapHeapPath *) rival)->bitmapqual : rival;
	Path *path;
	double fetched;
	double scattered;
	double pages;
	Cost reading;

	if (IsA(rival, IndexPath) && (index->indexclauses == NIL || !index->indexinfo->amhasgetbitmap))
		return;
	path = (Path *) create_bitmap_heap_path(root, rel, qual, NULL, 1, 0);
	scattered = compute_bitmap_pages(root, rel, qual, 1, NULL, &fetched);
	pages = correcting->match_pages + Max(fetched - rel->rows, 0);
	reading = run_cost(path) - fetched * (cpu_tuple_cost + rel->baserestrictcost.per_tuple);
	if (2 * pages > scattered || reading <= 0)
		return;
	path->total_cost -= reading * (1 - pages / scattered);
	statsx_report_correction(root, rel->relids, "clustered matches",
							 "a bitmap scan reads about %.0f pages, not %.0f", pages, scattered);
	correct_scan(correcting, path);
	add_path(rel, path);
}

/* add_path() has dropped the index paths that the delayed ones seemed to beat. */
static void
restore_rivals(Correcting *correcting, const List *delayed)
{
	RelOptInfo *rel = correcting->rel;
	List *indexes = list_copy(rel->indexlist);
	List *rivals;
	ListCell *cell;

	foreach(cell, delayed)
		if (IsA(lfirst(cell), IndexPath))
			indexes = list_delete_ptr(indexes, ((IndexPath *) lfirst(cell))->indexinfo);
	rivals = statsx_build_index_paths(correcting->query, rel, indexes);
	foreach(cell, rivals)
	{
		Path *rival = lfirst(cell);

		if (rival->param_info != NULL)
			continue;
		if (correcting->match_pages > 0)
			offer_clustered_bitmap(correcting, rival);
		correct_scan(correcting, rival);
		add_path(rel, rival);
	}
}

/* Core plans min() and max() as a level of their own with LIMIT 1, before it has the tables of theirs. */
static bool
is_min_or_max(const PlannerInfo *root)
{
	return root->parent_root != NULL && root->parent_root->parse->hasAggs &&
		   root->parent_root->simple_rel_array == NULL && root->limit_tuples == 1;
}

/*
 * An ordered Append walks every partition that has a path in its order.  One
 * without early matches should be sorted instead, while the others are walked.
 * Nor does core consider a sort for min() or max().
 */
static void
offer_sort(const Correcting *correcting, const Path *walk)
{
	PlannerInfo *root = correcting->query->root;
	Path *input = cheapest_path(correcting->rel);
	Size size = IsA(input, BitmapHeapPath) ? sizeof(BitmapHeapPath) :
				IsA(input, IndexPath)	   ? sizeof(IndexPath) :
				IsA(input, Path)		   ? sizeof(Path) :
											 0;

	if (size == 0 || pathkeys_contained_in(walk->pathkeys, input->pathkeys) ||
		!pathkeys_contained_in(walk->pathkeys, root->query_pathkeys))
		return;

	/* add_path() may free the input. */
	input = memcpy(palloc(size), input, size);
	add_path(correcting->rel,
			 (Path *) create_sort_path(root, correcting->rel, input, walk->pathkeys,
									   IS_OTHER_REL(correcting->rel) ? -1 : root->limit_tuples));
}

static bool
has_long_walk(const Correcting *correcting)
{
	ListCell *cell;

	foreach(cell, correcting->rel->pathlist)
		if (is_long_walk(correcting, lfirst(cell)))
			return true;
	return false;
}

/* Is a sequential scan the statement's only plan, whatever it costs? */
static bool
is_without_rival(const PlannerInfo *root, const RelOptInfo *rel)
{
	Bitmapset *attnums = NULL;
	ListCell *cell;

	if (root->parent_root != NULL || root->query_pathkeys != NIL || !statsx_is_top_rel(root, rel))
		return false;
	foreach(cell, rel->baserestrictinfo)
		attnums =
			bms_join(attnums, statsx_columns_in((Node *) ((RestrictInfo *) lfirst(cell))->clause,
												rel->relid));
	foreach(cell, rel->indexlist)
	{
		const IndexOptInfo *index = lfirst(cell);

		if (index->predOK || index->indexprs != NIL)
			return false;
		for (int column = 0; column < index->nkeycolumns; column++)
			if (index->indexkeys[column] > 0 && bms_is_member(index->indexkeys[column], attnums))
				return false;
	}
	return true;
}

static int
compare_total_costs(const ListCell *a, const ListCell *b)
{
	return compare_path_costs(lfirst(a), lfirst(b), TOTAL_COST);
}

/*
 * Core multiplies the selectivities of a BitmapAnd's indexes.  For correlated columns it
 * then pays for far fewer rows than it returns, and beats a walk that would stop at once.
 */
static void
correct_bitmap_and(Correcting *correcting)
{
	RelOptInfo *rel = correcting->rel;
	PlannerInfo *root = correcting->query->root;
	ListCell *cell;

	foreach(cell, rel->pathlist)
	{
		BitmapHeapPath *path = lfirst(cell);
		BitmapAndPath *qual = IsA(path, BitmapHeapPath) ? (BitmapAndPath *) path->bitmapqual : NULL;

		if (qual == NULL || !IsA(qual, BitmapAndPath) || path->path.param_info != NULL ||
			2 * qual->bitmapselectivity * rel->tuples > rel->rows)
			continue;
		statsx_report_correction(root, rel->relids, "correlated indexes",
								 "their bitmap has at least %.0f rows, not %.0f", rel->rows,
								 qual->bitmapselectivity * rel->tuples);
		qual->bitmapselectivity = rel->rows / Max(rel->tuples, rel->rows);
		cost_bitmap_heap_scan(&path->path, root, rel, NULL, path->bitmapqual, 1);
		list_sort(rel->pathlist, compare_total_costs);
		correcting->bounded_cost = cost_of_all_rows(root, cheapest_path(rel));
		return;
	}
}

void
statsx_cost_early_scan_stops(PlannerInfo *root, RelOptInfo *rel)
{
	Correcting correcting;
	const StatsxTableScan *scan;
	List *delayed;
	const Path *ordered = NULL;

	if (rel->baserestrictinfo == NIL || !begin_correcting(root, rel, &correcting) ||
		(scan = statsx_table_scan(correcting.query, rel)) == NULL || statsx_scan_is_parent(scan))
		return;

	/* If all rows are needed, core charges for the whole path already. */
	if (correcting.fraction >= 1 && bms_membership(root->all_baserels) == BMS_SINGLETON)
		return;
	if (IS_OTHER_REL(rel))
		allow_for_siblings(&correcting);
	if (!has_long_walk(&correcting) || is_without_rival(root, rel))
		return;
	if (statsx_is_top_rel(root, rel) && !statsx_planning->other_hooks.outer_rel_pathlist)
		correct_bitmap_and(&correcting);
	if (!IS_OTHER_REL(rel))
		find_bounded_cost(&correcting);
	delayed = correct_scans(&correcting, rel->pathlist);
	correct_scans(&correcting, rel->partial_pathlist);
	if (correcting.estimates != NIL)
		list_sort(rel->pathlist, compare_total_costs);
	if (delayed == NIL || !statsx_has_core_paths(root, rel, rel->rows))
		return;
	if ((IS_OTHER_REL(rel) || is_min_or_max(root)) && IsA(linitial(delayed), IndexPath))
		ordered = linitial(delayed);
	restore_rivals(&correcting, delayed);
	if (ordered != NULL)
		offer_sort(&correcting, ordered);
}

static void
correct_join(Correcting *correcting, Path *path)
{
	StatsxWalk walk = {.needed = correcting->fraction * correcting->rel->rows,
					   .run_cost = run_cost(path),
					   .bounded_cost = correcting->bounded_cost};
	StatsxWalkEstimate estimate;
	const Path *scan;

	if (!is_long_walk(correcting, path) ||
		expected_cost(correcting, path) >= correcting->bounded_cost)
		return;
	scan = statsx_outermost_scan(path, &walk.order);
	walk.scan = scan != NULL ? statsx_table_scan(correcting->query, scan->parent) : NULL;
	if (walk.scan == NULL)
		return;
	estimate = estimate_walk(correcting, &walk, path->parallel_workers > 0);
	delay(correcting, path, scan, &walk, correcting->fraction, &estimate);
}

void
statsx_cost_early_join_stops(PlannerInfo *root, RelOptInfo *rel)
{
	Correcting correcting;
	ListCell *cell;

	if (!IS_JOIN_REL(rel) || !begin_correcting(root, rel, &correcting) ||
		!statsx_is_top_rel(root, rel) || correcting.fraction >= 1)
		return;
	foreach(cell, list_concat_copy(rel->pathlist, rel->partial_pathlist))
		correct_join(&correcting, lfirst(cell));
	if (correcting.estimates != NIL)
		set_cheapest(rel);
}
