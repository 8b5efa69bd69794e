/*
 * memoize.c
 *    Prices Memoize by how often the outer side really repeats a key.
 *
 * Core's hit rate comes from estimate_num_groups().  That takes a key of several
 * columns to repeat ten times at least, and knows nothing of a filter or a join
 * that leaves few keys.  Nothing tells us beforehand which inputs core is about
 * to join, so where its count proves wrong, the pair's nested loops are built
 * again while ours is served.  Core still decides whether Memoize is allowed.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"

#include "common/settings.h"
#include "estimate/join/key_count.h"
#include "planner/correction.h"
#include "planner/costs/fallback.h"
#include "planner/costs/row_cost.h"
#include "planner/costs/memoize.h"
#include "planner/paths/served_count.h"

/*
 * What core's model leaves out, in units of cpu_tuple_cost: hashing the key, and
 * allocating an entry and its rows.  With few hits these decide.
 */
#define LOOKUP_COST 1
#define ENTRY_COST 10
#define STORED_ROW_COST 2

/* A parameterized path of the inner side, and the values that it takes from the outer. */
typedef struct Lookup
{
	Path *path;
	List *vars;
	double keys;
	double core_keys;
	double misses; /* the keys, and as many more as cost what the cache does */
} Lookup;

static bool
is_memoized(const Path *path, const StatsxJoinPair *pair, const Path *inner)
{
	const JoinPath *join = (const JoinPath *) path;

	return IsA(path, NestPath) && IsA(join->innerjoinpath, MemoizePath) &&
		   join->outerjoinpath->parent == pair->outer &&
		   join->innerjoinpath->parent == pair->inner &&
		   (inner == NULL || ((MemoizePath *) join->innerjoinpath)->subpath == inner);
}

static bool
has_memoized(const List *paths, const StatsxJoinPair *pair, const Path *inner)
{
	ListCell *cell;

	foreach(cell, paths)
		if (is_memoized(lfirst(cell), pair, inner))
			return true;
	return false;
}

static List *
without_memoized(List *paths, const StatsxJoinPair *pair)
{
	ListCell *cell;

	foreach(cell, paths)
		if (is_memoized(lfirst(cell), pair, NULL))
			paths = foreach_delete_current(paths, cell);
	return paths;
}

/* Has core kept a loop that memoizes this path? */
static bool
is_in_use(const StatsxJoinPair *pair, const Path *inner)
{
	return has_memoized(pair->rel->pathlist, pair, inner) ||
		   has_memoized(pair->rel->partial_pathlist, pair, inner);
}

/* Would a loop with so many misses be the cheapest path, or the cheapest to start? */
static bool
might_win(const StatsxJoinPair *pair, const Path *inner, double misses)
{
	const Path *outer = pair->outer->cheapest_total_path;
	Cost cost = outer->total_cost + misses * inner->total_cost +
				cpu_tuple_cost * (outer->rows + pair->rel->rows);
	const Path *rival = statsx_cheapest_so_far(pair->rel);

	return rival == NULL || pair->rel->consider_startup || cost < rival->total_cost;
}

/* The classes of the path's clauses; empty unless each equates a column of the outer side. */
static StatsxClassSet
find_key(const StatsxJoinGraph *graph, const StatsxJoinPair *pair, Lookup *lookup)
{
	StatsxClassSet classes = 0;
	ListCell *cell;

	foreach(cell, lookup->path->param_info->ppi_clauses)
	{
		const RestrictInfo *rinfo = lfirst(cell);
		StatsxClassSet class = statsx_graph_class_of(graph, rinfo);
		Node *key;

		if (class == 0)
			return 0;
		key = bms_is_subset(rinfo->left_relids, pair->outer->relids) ? get_leftop(rinfo->clause) :
																	   get_rightop(rinfo->clause);
		if (IsA(key, RelabelType))
			key = (Node *) ((RelabelType *) key)->arg;
		if (!IsA(key, Var) || !bms_is_member(((Var *) key)->varno, pair->outer->relids))
			return 0;
		lookup->vars = lappend(lookup->vars, key);
		classes |= class;
	}
	return classes;
}

/* NULL if the path's keys cannot be counted, or are not worth counting. */
static Lookup *
count_keys(StatsxJoinGraph *graph, const StatsxJoinPair *pair, Path *path)
{
	double calls = pair->outer->rows;
	Lookup lookup = {.path = path};
	StatsxClassSet classes;
	Cost cache_cost;

	if (path->param_info == NULL || !statsx_is_at_stake(pair->rel, calls * path->total_cost) ||
		!bms_is_subset(PATH_REQ_OUTER(path), pair->outer->relids) ||
		!(is_in_use(pair, path) || might_win(pair, path, 0)))
		return NULL;
	classes = find_key(graph, pair, &lookup);
	if (classes == 0)
		return NULL;
	lookup.keys =
		statsx_distinct_keys(graph, statsx_graph_tables(graph, pair->outer->relids), calls,
							 statsx_graph_table_number(graph, (int) pair->inner->relid), classes);
	if (lookup.keys < 0)
		return NULL;
	lookup.core_keys = estimate_num_groups(pair->root, lookup.vars, calls, NULL, NULL);
	cache_cost = calls * LOOKUP_COST + lookup.keys * (ENTRY_COST + path->rows * STORED_ROW_COST);
	lookup.misses = lookup.keys + cache_cost * cpu_tuple_cost / path->total_cost;
	return memcpy(palloc(sizeof(Lookup)), &lookup, sizeof(Lookup));
}

static void
report(const StatsxJoinPair *pair, const Lookup *lookup)
{
	statsx_report_correction(pair->root, pair->rel->relids, "memoize",
							 "%.0f lookups have %.0f different keys, not %.0f", pair->outer->rows,
							 lookup->keys, lookup->core_keys);
}

/* The first column carries the count.  The others may be of other tables. */
static List *
served_counts(PlannerInfo *root, const Lookup *lookup)
{
	List *counts = NIL;
	ListCell *cell;

	foreach(cell, lookup->vars)
	{
		Var *var = lfirst(cell);

		counts =
			lappend(counts, statsx_served_count(find_base_rel(root, var->varno), list_make1(var),
												counts == NIL ? lookup->misses : 1));
	}
	return counts;
}

static void
add_memoized_loops(const StatsxJoinPair *pair, const Lookup *lookup)
{
	StatsxPlannerSettings settings = statsx_session_settings();
	List *inner_paths = pair->inner->cheapest_parameterized_paths;

	/* Core caches this, and must not work it out from the served counts. */
	clauselist_selectivity(pair->root, lookup->path->param_info->ppi_clauses, 0,
						   pair->extra->sjinfo->jointype, pair->extra->sjinfo);

	settings.enable_hashjoin = settings.enable_mergejoin = false;
	pair->inner->cheapest_parameterized_paths = list_make1(lookup->path);
	statsx_serve_counts(served_counts(pair->root, lookup));
	statsx_add_join_paths(pair, &settings);
	statsx_serve_counts(NIL);
	pair->inner->cheapest_parameterized_paths = inner_paths;
}

/* The loops that were too cheap have crowded out other paths. */
static void
remove_memoized_loops(const StatsxQueryRows *query, const StatsxJoinPair *pair)
{
	StatsxPlannerSettings settings = statsx_session_settings();

	settings.enable_memoize = false;
	pair->rel->pathlist = without_memoized(pair->rel->pathlist, pair);
	pair->rel->partial_pathlist = without_memoized(pair->rel->partial_pathlist, pair);
	statsx_restore_fallback(query, pair->rel);
	statsx_add_join_paths(pair, &settings);
	statsx_correct_row_costs(query, pair, settings);
}

static void
correct_loops(const StatsxQueryRows *query, const StatsxJoinPair *pair)
{
	List *lookups = NIL;
	bool too_cheap = false;
	ListCell *cell;

	foreach(cell, pair->inner->cheapest_parameterized_paths)
	{
		Lookup *lookup = count_keys(query->graph, pair, lfirst(cell));

		if (lookup == NULL)
			continue;
		lookups = lappend(lookups, lookup);
		if (is_in_use(pair, lookup->path) &&
			statsx_is_at_stake(pair->rel,
							   (lookup->misses - lookup->core_keys) * lookup->path->total_cost))
		{
			report(pair, lookup);
			too_cheap = true;
		}
	}
	if (too_cheap)
		remove_memoized_loops(query, pair);
	foreach(cell, lookups)
	{
		const Lookup *lookup = lfirst(cell);
		bool too_dear = statsx_is_at_stake(pair->rel, (lookup->core_keys - lookup->misses) *
														  lookup->path->total_cost);

		if (!(too_cheap || too_dear) || lookup->misses >= pair->outer->rows ||
			!might_win(pair, lookup->path, lookup->misses))
			continue;
		if (too_dear)
			report(pair, lookup);
		add_memoized_loops(pair, lookup);
	}
}

static bool
may_memoize(const StatsxJoinGraph *graph, const StatsxJoinPair *pair)
{
	return (pair->type == JOIN_INNER || pair->type == JOIN_LEFT || pair->type == JOIN_SEMI ||
			pair->type == JOIN_ANTI) &&
		   pair->inner->reloptkind == RELOPT_BASEREL && pair->inner->lateral_relids == NULL &&
		   statsx_graph_table_number(graph, (int) pair->inner->relid) >= 0;
}

void
statsx_correct_memoize(const StatsxQueryRows *query, const StatsxJoinPair *pair)
{
	if (enable_memoize && enable_nestloop && may_memoize(query->graph, pair))
		correct_loops(query, pair);
}
