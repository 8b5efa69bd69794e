/*
 * join_rows.c
 *    Gives the planner the row counts of joins.
 *
 * Core sizes a join once, from the first pair of inputs, and the hook follows
 * that pair's paths.  Sizes are remembered by the set of relations rather than
 * by the RelOptInfo, which GEQO builds again and again.
 */
#include "postgres.h"

#include <math.h>

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "common/settings.h"
#include "compat.h"
#include "estimate/join/join_size.h"
#include "estimate/join/key_count.h"
#include "planner/correction.h"
#include "planner/hints.h"
#include "planner/paths/join_rows.h"
#include "planner/planning.h"

/* With fewer rows in all, counting the keys would take longer than any hash join. */
#define MIN_HASHED_ROWS 500

/* About so many orders of its inputs are tried by GEQO, each from both sides. */
#define GENETIC_ORDERS 1000

/* Paths are built again only if the new size changes their cost by this share; in a thin search, that. */
#define MIN_COST_CHANGE 0.01
#define MIN_THIN_COST_CHANGE 0.1

typedef struct JoinEntry
{
	Relids relids;
	double rows; /* negative to leave core's */
	uint32 hash;
	char status;
} JoinEntry;

#define SH_PREFIX JoinIndex
#define SH_ELEMENT_TYPE JoinEntry
#define SH_KEY_TYPE Relids
#define SH_KEY relids
#define SH_HASH_KEY(table, key) bms_hash_value(key)
#define SH_EQUAL(table, a, b) bms_equal(a, b)
#define SH_STORE_HASH
#define SH_GET_HASH(table, entry) (entry)->hash
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

/* Core sizes the buckets for a key of several columns as if only the best of them were hashed. */
static void
preset_buckets(StatsxJoinGraph *graph, const StatsxJoinPair *pair, const List *clauses)
{
	const RelOptInfo *const sides[] = {pair->outer, pair->inner};
	StatsxClassSet classes = 0;
	ListCell *cell;

	foreach(cell, clauses)
		classes |= statsx_graph_class_of(graph, lfirst(cell));
	for (int i = 0; i < 2; i++)
	{
		const RelOptInfo *rel = sides[i];
		int table = statsx_graph_table_number(graph, (int) rel->relid);
		int partner = statsx_graph_table_number(graph, (int) sides[1 - i]->relid);
		Selectivity share = statsx_key_share(graph, table, partner, classes);

		statsx_preset_bucket_size(pair->root, clauses, rel->relids, share);
		statsx_report_correction(pair->root, pair->rel->relids, "hash buckets",
								 "a key of %d columns has %.1f rows of %s", list_length(clauses),
								 share * rel->rows,
								 pair->root->simple_rte_array[rel->relid]->eref->aliasname);
	}
}

static void
preset_clauses(StatsxJoinGraph *graph, const StatsxJoinPair *pair, const List *clauses,
			   const StatsxJoinSize *size)
{
	JoinType type = pair->extra->sjinfo->jointype;

	/* For an inner join with a unique side, core derives both from the same figure. */
	statsx_preset_join_clauses(clauses, size->selectivity,
							   type == JOIN_SEMI || type == JOIN_ANTI ? size->matched :
																		size->selectivity);
	if (list_length(clauses) > 1 && statsx_settings.correct_costs &&
		pair->outer->rows + pair->inner->rows > MIN_HASHED_ROWS)
		preset_buckets(graph, pair, clauses);
}

/* The same equalities, as core states them for the inputs in the other order. */
static List *
mirrored_clauses(const StatsxJoinPair *pair, const List *clauses)
{
	List *mirrored = NIL;
	List *candidates = statsx_mirrored_equalities(pair->root, pair->rel, pair->outer, pair->inner);
	ListCell *candidate;
	ListCell *cell;

	foreach(candidate, candidates)
		foreach(cell, clauses)
			if (((RestrictInfo *) lfirst(candidate))->parent_ec ==
				((RestrictInfo *) lfirst(cell))->parent_ec)
				mirrored = lappend(mirrored, lfirst(candidate));
	return mirrored;
}

static bool
is_of_two_tables(const StatsxJoinPair *pair)
{
	return IS_SIMPLE_REL(pair->outer) && IS_SIMPLE_REL(pair->inner);
}

static double
size_join(StatsxJoinGraph *graph, const StatsxJoinPair *pair)
{
	StatsxJoinSize size;

	if (!statsx_join_size(graph, pair->rel, pair->outer, pair->inner, pair->extra->sjinfo,
						  pair->extra->restrictlist, &size) ||
		isnan(size.rows))
		return -1;

	/* A clause is shared by every join above its two tables, so only they may speak for it. */
	if (is_of_two_tables(pair))
	{
		preset_clauses(graph, pair, size.clauses, &size);
		if (pair->extra->sjinfo->jointype == JOIN_INNER)
			preset_clauses(graph, pair, mirrored_clauses(pair, size.clauses), &size);
	}
	return clamp_row_est(size.rows);
}

static double
share_of_parent(PlannerInfo *root, const RelOptInfo *child)
{
	const RelOptInfo *parent;
	int relid;

	if (bms_get_singleton_member(child->top_parent_relids, &relid))
		parent = find_base_rel(root, relid);
	else
		parent = find_join_rel(root, child->top_parent_relids);
	return parent != NULL && parent->rows > 0 ? Min(child->rows / parent->rows, 1) : -1;
}

/* A join of partitions gets its inputs' share of the parents' join, so that the parts add up. */
static double
size_child_join(const StatsxQueryRows *query, const StatsxJoinPair *pair)
{
	const JoinEntry *parent = JoinIndex_lookup(query->join_rows, pair->rel->top_parent_relids);
	double outer = share_of_parent(pair->root, pair->outer);
	double inner = share_of_parent(pair->root, pair->inner);

	if (parent == NULL || parent->rows < 0 || outer < 0 || inner < 0)
		return -1;
	return clamp_row_est(parent->rows * (pair->type == JOIN_INNER ? (outer + inner) / 2 : outer));
}

static double
target_rows(StatsxQueryRows *query, const StatsxJoinPair *pair)
{
	JoinEntry *entry;
	MemoryContext caller;
	double rows;
	bool found;

	if (query->join_rows == NULL)
		query->join_rows = JoinIndex_create(query->context, 16, NULL);
	entry = JoinIndex_lookup(query->join_rows, pair->rel->relids);
	if (entry != NULL)
		return entry->rows;

	rows = IS_OTHER_REL(pair->rel) ? size_child_join(query, pair) : size_join(query->graph, pair);
	caller = MemoryContextSwitchTo(query->context);
	JoinIndex_insert(query->join_rows, bms_copy(pair->rel->relids), &found)->rows = rows;
	MemoryContextSwitchTo(caller);
	return rows;
}

/* A join is sized once, so that an extension that does so after us has the last word. */
static bool
is_first_call(StatsxQueryRows *query, const StatsxJoinPair *pair)
{
	if (pair->rel == query->newest_join || pair->rel != llast(query->root->join_rel_list))
		return false;
	query->newest_join = pair->rel;
	return true;
}

/* False if an extension has sized it before us. */
static bool
has_core_size(const StatsxJoinPair *pair)
{
	double rows = pair->rel->rows;
	bool same;

	set_joinrel_size_estimates(pair->root, pair->rel, pair->outer, pair->inner, pair->extra->sjinfo,
							   pair->extra->restrictlist);
	same = !statsx_rows_differ(rows, pair->rel->rows);
	pair->rel->rows = rows;
	return same;
}

/* Nearly each of GEQO's joins is a new one.  Where that is too much, core multiplies our pairs. */
static bool
is_ours_to_size(StatsxQueryRows *query, const StatsxJoinPair *pair)
{
	if (query->thin_search && query->genetic_search && !is_of_two_tables(pair))
		return false;
	return query->graph != NULL && query->may_size_joins && pair->rel->fdwroutine == NULL &&
		   is_first_call(query, pair) && has_core_size(pair);
}

/*
 * Roughly: an input is joined with each set of its neighbors, from either side.
 * A chain has the fewest pairs that a connected graph can have (Ono and Lohman, 1990).
 */
static double
count_pairs(const StatsxQueryRows *query, const List *inputs)
{
	const StatsxJoinGraph *graph = query->graph;
	double n = list_length(inputs);
	double pairs = 0;
	ListCell *cell;
	ListCell *other;

	if (query->genetic_search)
		return n * fmin(GENETIC_ORDERS, exp2(n));
	foreach(cell, inputs)
	{
		StatsxTableSet neighbors = 0;
		int degree = 0;

		statsx_foreach_bit(t, statsx_graph_tables(graph, ((RelOptInfo *) lfirst(cell))->relids))
			neighbors |= graph->tables[t]->neighbors;
		foreach(other, inputs)
			degree +=
				other != cell &&
				(statsx_graph_tables(graph, ((RelOptInfo *) lfirst(other))->relids) & neighbors);
		pairs += ldexp(degree, degree);
	}
	return Max(pairs, (n * n * n - n) / 3);
}

/* Beyond the collapse limits a level has several searches, which share its budget. */
static bool
affords_search(StatsxQueryRows *query, const List *inputs)
{
	double searches = (query->graph->ntables - 1.0) / Max(list_length(inputs) - 1, 1);

	return statsx_affords_join_pairs(&query->budget, Max(searches, 1) * count_pairs(query, inputs));
}

/* All joins of one search are corrected alike, or those that were not would look cheaper. */
void
statsx_begin_join_search(PlannerInfo *root, const List *inputs)
{
	StatsxQueryRows *query = statsx_query_rows(root);

	if (query == NULL)
		return;
	query->may_size_joins = !statsx_has_inner_hints();
	statsx_planning->in_small_join = query->budget.is_small;
	query->genetic_search = enable_geqo && list_length(inputs) >= geqo_threshold;
	query->thin_search = query->graph != NULL && !affords_search(query, inputs);
}

/* Two tables also have new selectivities for their clauses. */
static bool
deserves_new_paths(const StatsxQueryRows *query, const StatsxJoinPair *pair, double core_rows)
{
	const List *paths = pair->rel->pathlist;
	double least = query->thin_search ? MIN_THIN_COST_CHANGE : MIN_COST_CHANGE;

	/* Nothing else would resize a parameterized path. */
	if (!query->thin_search && pair->rel->ppilist != NIL)
		return true;
	return paths == NIL || is_of_two_tables(pair) ||
		   fabs(pair->rel->rows - core_rows) * cpu_tuple_cost >
			   least * ((const Path *) linitial(paths))->total_cost;
}

bool
statsx_correct_join_rows(const StatsxJoinPair *pair)
{
	StatsxQueryRows *query = statsx_query_rows(pair->root);
	double core_rows = pair->rel->rows;
	double rows;

	if (query == NULL || !is_ours_to_size(query, pair))
		return false;
	rows = target_rows(query, pair);
	if (rows < 0 || !statsx_rows_differ(rows, core_rows))
		return false;
	pair->rel->rows = rows;
	if (deserves_new_paths(query, pair, core_rows) && statsx_rebuild_join_paths(pair))
		return true;
	statsx_scale_path_rows(pair->rel, rows / core_rows);
	return false;
}

bool
statsx_join_was_sampled(const StatsxQueryRows *query, Relids relids)
{
	const JoinEntry *entry = query->join_rows ? JoinIndex_lookup(query->join_rows, relids) : NULL;

	return entry != NULL && entry->rows >= 0;
}
