/*
 * guessed_loop.c
 *    Replaces the nested loops that are cheap only if a guess of few rows holds.
 *
 * With one row on either side, a loop over an inner side without an index is a
 * hair cheaper than a hash join.  With more it is quadratic.  A higher cost
 * would not keep it out, since add_path() ignores differences under 1%.  So the
 * join search runs undisturbed, and such loops in the paths that come out of it
 * become hash joins of the same inputs, where that costs little more.
 *
 * Paths are shared, so one whose input changes is copied.
 */
#include "postgres.h"

#include <math.h>

#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "utils/lsyscache.h"

#include "common/settings.h"
#include "estimate/relation/relation.h"
#include "estimate/table/lookup.h"
#include "planner/correction.h"
#include "planner/paths/derived_rows.h"
#include "planner/paths/guessed_loop.h"
#include "planner/paths/rebuild.h"

/* With so few rows on one side, a loop takes a small multiple of the time to read the other. */
#define FEW_ROWS 20

/* Unless its inner side costs more than a few index lookups each time. */
#define CHEAP_RESCAN 50

/* The loop may have to compare this many times the pairs that it expects. */
#define MIN_DOUBT 10

/* What a replacement may cost if the guess holds: a share of the loop's cost, and a constant. */
#define HASH_PREMIUM 0.5
#define MATERIAL_PREMIUM 0.05
#define FREE_COST 1

/* An order is given up only if sorting the expected rows takes no time. */
#define MAX_SORTED_ROWS 1000

/* The plan will take no path that costs more than this many times the best. */
#define CONTENDER_FACTOR 2

typedef struct Search
{
	StatsxQueryRows *query;
	double fraction; /* of the rows that will be fetched */
} Search;

static Path *replace_loops(const Search *search, Path *path, bool ordered);

/* Were its rows counted, are they one column's, or has the sample seen most of the table? */
static bool
is_well_founded(StatsxTableScan *scan)
{
	const StatsxVersion *version = scan->rel_stats->version;
	const StatsxPredicate *only;

	statsx_scan_parse(scan);
	only = list_length(scan->clauses) == 1 ? ((StatsxClause *) linitial(scan->clauses))->predicate :
											 NULL;
	if (scan->method == STATSX_BY_PROBE ||
		(only != NULL && statsx_predicate_shape(only) != STATSX_COMPOUND))
		return true;
	return scan->method == STATSX_BY_SAMPLE && version != NULL &&
		   version->header.sample_rows >= scan->tuples / 2;
}

static double
most_table_rows(const StatsxQueryRows *query, RelOptInfo *rel)
{
	StatsxTableScan *scan = statsx_table_scan(query, rel);

	if (rel->baserestrictinfo == NIL || statsx_is_unique_lookup(rel) ||
		(scan != NULL && is_well_founded(scan)))
		return rel->rows;
	return Max(scan != NULL ? scan->tuples : rel->tuples, rel->rows);
}

/* A subquery that reads one relation has no more rows than that.  Its joins are not looked into. */
static double
most_base_rows(const StatsxQueryRows *query, RelOptInfo *rel)
{
	PlannerInfo *level = statsx_relation_level(query->root, rel);
	double limit = level != NULL && level->limit_tuples > 0 ? level->limit_tuples : INFINITY;
	int only;

	check_stack_depth();
	if (rel->rtekind == RTE_RELATION)
		return most_table_rows(query, rel);
	if (statsx_rows_are_guessed(query, rel))
		return limit;
	if (level == NULL || (level->parse->hasAggs && level->parse->groupClause == NIL))
		return rel->rows;
	if (statsx_query_rows(level) == NULL || !bms_get_singleton_member(level->all_baserels, &only))
		return limit;
	return fmin(limit, most_base_rows(statsx_query_rows(level), find_base_rel(level, only)));
}

/* The rows that the path's relation may well have. */
static double
most_rows(const StatsxQueryRows *query, const Path *path)
{
	const JoinPath *join = (const JoinPath *) path;
	RelOptInfo *rel = path->parent;

	check_stack_depth();
	if (IS_SIMPLE_REL(rel))
		return most_base_rows(query, rel);
	if (IsA(path, MaterialPath))
		return most_rows(query, ((const MaterialPath *) path)->subpath);
	if (!IsA(path, NestPath) && !IsA(path, HashPath) && !IsA(path, MergePath))
		return INFINITY;
	if (join->jointype == JOIN_SEMI || join->jointype == JOIN_ANTI ||
		(join->inner_unique && (join->jointype == JOIN_INNER || join->jointype == JOIN_LEFT)))
		return most_rows(query, join->outerjoinpath);
	return most_rows(query, join->outerjoinpath) * most_rows(query, join->innerjoinpath);
}

static bool
is_costly_to_rescan(const Path *inner)
{
	return !ExecMaterializesOutput(inner->pathtype) && inner->total_cost > CHEAP_RESCAN;
}

static bool
rests_on_guess(const StatsxQueryRows *query, const JoinPath *loop)
{
	const Path *outer = loop->outerjoinpath;
	const Path *inner = loop->innerjoinpath;
	double most_outer = most_rows(query, outer);
	double most_inner = most_rows(query, inner);

	return most_outer > FEW_ROWS && (most_inner > FEW_ROWS || is_costly_to_rescan(inner)) &&
		   most_outer * most_inner > MIN_DOUBT * outer->parent->rows * inner->parent->rows;
}

/* As hash_inner_and_outer(), which is static.  These serve for the inputs in either order. */
static List *
hash_clauses(const JoinPath *loop)
{
	Relids outer = loop->outerjoinpath->parent->relids;
	Relids inner = loop->innerjoinpath->parent->relids;
	List *clauses = NIL;
	ListCell *cell;

	foreach(cell, loop->joinrestrictinfo)
	{
		RestrictInfo *rinfo = lfirst(cell);

		if (!rinfo->can_join || !OidIsValid(rinfo->hashjoinoperator) ||
			!OidIsValid(get_commutator(rinfo->hashjoinoperator)) ||
			(IS_OUTER_JOIN(loop->jointype) &&
			 RINFO_IS_PUSHED_DOWN(rinfo, loop->path.parent->relids)))
			continue;
		if ((bms_is_subset(rinfo->left_relids, outer) &&
			 bms_is_subset(rinfo->right_relids, inner)) ||
			(bms_is_subset(rinfo->left_relids, inner) && bms_is_subset(rinfo->right_relids, outer)))
			clauses = lappend(clauses, rinfo);
	}
	return clauses;
}

static Path *
hash_join(PlannerInfo *root, const JoinPath *loop, List *clauses, bool swapped)
{
	Path *outer = loop->outerjoinpath;
	Path *inner = IsA(loop->innerjoinpath, MaterialPath) ?
					  ((MaterialPath *) loop->innerjoinpath)->subpath :
					  loop->innerjoinpath;
	Path *probing = swapped ? inner : outer;
	Path *hashed = swapped ? outer : inner;
	JoinType type = swapped && loop->jointype == JOIN_LEFT ? JOIN_RIGHT : loop->jointype;
	JoinPathExtraData extra = {.restrictlist = loop->joinrestrictinfo,
							   .inner_unique = loop->inner_unique && !swapped,
							   .semifactors = {.outer_match_frac = 1, .match_count = 1}};
	JoinCostWorkspace costs;

	initial_cost_hashjoin(root, &costs, type, clauses, probing, hashed, &extra, false);
	return (Path *) create_hashjoin_path(root, loop->path.parent, type, &costs, &extra, probing,
										 hashed, false, loop->joinrestrictinfo, NULL, clauses);
}

static Cost
cost_of(const Search *search, const Path *path)
{
	return path->startup_cost + search->fraction * (path->total_cost - path->startup_cost);
}

/* NULL if there is none, or it costs too much.  A partial path must keep its outer side. */
static Path *
affordable_hash_join(const Search *search, const JoinPath *loop)
{
	List *clauses = enable_hashjoin ? hash_clauses(loop) : NIL;
	Path *best;

	if (clauses == NIL)
		return NULL;
	best = hash_join(search->query->root, loop, clauses, false);
	if (loop->path.parallel_workers == 0 &&
		(loop->jointype == JOIN_INNER || loop->jointype == JOIN_LEFT))
	{
		Path *swapped = hash_join(search->query->root, loop, clauses, true);

		if (cost_of(search, swapped) < cost_of(search, best))
			best = swapped;
	}
	if (cost_of(search, best) > (1 + HASH_PREMIUM) * cost_of(search, &loop->path) + FREE_COST)
		return NULL;
	return best;
}

/* The path with another input in the place of *input, which is one of its fields. */
static Path *
with_input(Path *path, Path *const *input, Path *replacement)
{
	Path *copy;

	if (replacement == *input)
		return path;
	copy = statsx_copy_path(path);
	*(Path **) ((char *) copy + ((const char *) input - (char *) path)) = replacement;
	copy->total_cost += replacement->total_cost - (*input)->total_cost;
	copy->startup_cost =
		Min(copy->startup_cost + Max(replacement->startup_cost - (*input)->startup_cost, 0),
			copy->total_cost);
	return copy;
}

/* Where no hash join will do, a costly inner side is at least computed only once. */
static Path *
materialized(JoinPath *loop)
{
	Path *inner = loop->innerjoinpath;
	Path *material;

	if (!enable_material || !is_costly_to_rescan(inner))
		return NULL;
	material = (Path *) create_material_path(inner->parent, inner);
	if (material->total_cost > (1 + MATERIAL_PREMIUM) * inner->total_cost)
		return NULL;
	return with_input(&loop->path, &loop->innerjoinpath, material);
}

static Path *
replace_loop(const Search *search, JoinPath *loop, bool ordered)
{
	Path *path;

	if (loop->innerjoinpath->param_info != NULL || !rests_on_guess(search->query, loop))
		return &loop->path;
	path = ordered ? NULL : affordable_hash_join(search, loop);
	if (path == NULL && (path = materialized(loop)) == NULL)
		return &loop->path;
	statsx_report_correction(search->query->root, path->parent->relids, "guessed rows",
							 "a nested loop over %.0f by %.0f rows could be far larger",
							 loop->outerjoinpath->parent->rows, loop->innerjoinpath->parent->rows);
	return path;
}

static Path *
replace_in_join(const Search *search, JoinPath *join, bool ordered)
{
	bool merges = IsA(join, MergePath);

	join = (JoinPath *) with_input(&join->path, &join->outerjoinpath,
								   replace_loops(search, join->outerjoinpath, merges || ordered));
	join = (JoinPath *) with_input(&join->path, &join->innerjoinpath,
								   replace_loops(search, join->innerjoinpath, merges));
	return IsA(join, NestPath) ? replace_loop(search, join, ordered) : &join->path;
}

/* Unless "ordered", the result may lack the path's order. */
static Path *
replace_loops(const Search *search, Path *path, bool ordered)
{
	Path *result = path;

	check_stack_depth();
	if (path->param_info != NULL || path->parent->reloptkind != RELOPT_JOINREL)
		return path;
	ordered &= path->pathkeys != NIL;
	if (IsA(path, NestPath) || IsA(path, HashPath) || IsA(path, MergePath))
		result = replace_in_join(search, (JoinPath *) path, ordered);
	else if (IsA(path, MaterialPath) || IsA(path, GatherPath))
	{
		Path **input = IsA(path, MaterialPath) ? &((MaterialPath *) path)->subpath :
												 &((GatherPath *) path)->subpath;

		result = with_input(path, input, replace_loops(search, *input, ordered));
	}
	if (result != path && !ordered)
		result->pathkeys = NIL;
	return result;
}

static double
fetched_fraction(const PlannerInfo *root, const RelOptInfo *rel)
{
	if (!statsx_may_be_cut_short(root))
		return 1;
	return Min(root->tuple_fraction / (root->tuple_fraction >= 1 ? rel->rows : 1), 1);
}

static void
replace_in_paths(const Search *search, List *paths, bool ordered)
{
	Cost least_total = INFINITY;
	Cost least = INFINITY;
	ListCell *cell;

	foreach(cell, paths)
	{
		const Path *path = lfirst(cell);

		if (path->param_info != NULL)
			continue;
		least_total = Min(least_total, path->total_cost);
		least = Min(least, cost_of(search, path));
	}
	foreach(cell, paths)
	{
		Path *path = lfirst(cell);

		if (path->total_cost <= CONTENDER_FACTOR * least_total ||
			cost_of(search, path) <= CONTENDER_FACTOR * least)
			lfirst(cell) = replace_loops(search, path, ordered);
	}
}

void
statsx_replace_guessed_loops(PlannerInfo *root, RelOptInfo *rel)
{
	Search search = {statsx_query_rows(root), fetched_fraction(root, rel)};
	bool ordered = root->query_pathkeys != NIL &&
				   (statsx_may_be_cut_short(root) || rel->rows > MAX_SORTED_ROWS);

	if (search.query == NULL || !search.query->sampler->enabled || !search.query->may_size_joins ||
		!statsx_settings.correct_costs)
		return;
	replace_in_paths(&search, rel->pathlist, ordered);
	replace_in_paths(&search, rel->partial_pathlist, ordered);
	set_cheapest(rel);
}
