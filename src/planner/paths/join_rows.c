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

#include "compat.h"
#include "estimate/join/join_size.h"
#include "planner/hints.h"
#include "planner/paths/join_rows.h"
#include "planner/paths/rebuild.h"
#include "planner/planning.h"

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

/* One call of the hook. */
typedef struct JoinStep
{
	StatsxQueryRows *query;
	RelOptInfo *rel;
	RelOptInfo *outer;
	RelOptInfo *inner;
	JoinType type;
	JoinPathExtraData *extra;
} JoinStep;

/*
 * The cost of a join also counts the pairs that pass its clauses, from their
 * cached selectivities.  Core reads outer_selec only for all clauses together,
 * so each takes an equal share.  But a merge join may use just some clauses of
 * a key, and then reads their norm_selec: a share would be false there.
 */
static void
correct_clauses(const JoinStep *join, List *clauses, const StatsxJoinSize *size)
{
	JoinType type = join->extra->sjinfo->jointype;

	/* For an inner join with a unique side, core derives both from the same figure. */
	Selectivity outer = type == JOIN_SEMI || type == JOIN_ANTI ? size->matched : size->selectivity;
	ListCell *cell;

	foreach(cell, clauses)
	{
		RestrictInfo *rinfo = lfirst(cell);

		rinfo->outer_selec = pow(outer, 1.0 / list_length(clauses));
		if (list_length(clauses) == 1)
			rinfo->norm_selec = size->selectivity;
	}
}

static List *
mirrored_clauses(const JoinStep *join, const List *clauses)
{
	List *mirrored = NIL;
	List *candidates =
		statsx_mirrored_equalities(join->query->root, join->rel, join->outer, join->inner);
	ListCell *candidate;
	ListCell *cell;

	foreach(candidate, candidates)
		foreach(cell, clauses)
			if (((RestrictInfo *) lfirst(candidate))->parent_ec ==
				((RestrictInfo *) lfirst(cell))->parent_ec)
				mirrored = lappend(mirrored, lfirst(candidate));
	return mirrored;
}

static double
size_join(const JoinStep *join)
{
	StatsxJoinSize size;

	if (!statsx_join_size(join->query->graph, join->rel, join->outer, join->inner,
						  join->extra->sjinfo, join->extra->restrictlist, &size) ||
		isnan(size.rows))
		return -1;

	/* A clause is shared by every join above its two tables, so only they may speak for it. */
	if (IS_SIMPLE_REL(join->outer) && IS_SIMPLE_REL(join->inner))
	{
		correct_clauses(join, size.clauses, &size);
		if (join->extra->sjinfo->jointype == JOIN_INNER)
			correct_clauses(join, mirrored_clauses(join, size.clauses), &size);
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
size_child_join(const JoinStep *join)
{
	const JoinEntry *parent =
		JoinIndex_lookup(join->query->join_rows, join->rel->top_parent_relids);
	double outer = share_of_parent(join->query->root, join->outer);
	double inner = share_of_parent(join->query->root, join->inner);

	if (parent == NULL || parent->rows < 0 || outer < 0 || inner < 0)
		return -1;
	return clamp_row_est(parent->rows * (join->type == JOIN_INNER ? (outer + inner) / 2 : outer));
}

static double
target_rows(const JoinStep *join)
{
	StatsxQueryRows *query = join->query;
	JoinEntry *entry;
	MemoryContext caller;
	double rows;
	bool found;

	if (query->join_rows == NULL)
		query->join_rows = JoinIndex_create(query->context, 16, NULL);
	entry = JoinIndex_lookup(query->join_rows, join->rel->relids);
	if (entry != NULL)
		return entry->rows;

	rows = IS_OTHER_REL(join->rel) ? size_child_join(join) : size_join(join);
	caller = MemoryContextSwitchTo(query->context);
	JoinIndex_insert(query->join_rows, bms_copy(join->rel->relids), &found)->rows = rows;
	MemoryContextSwitchTo(caller);
	return rows;
}

/*
 * Only core's paths of this pair of inputs can be built again from here.  Core
 * skips the hook for some pairs, and other extensions have paths of their own.
 */
static bool
can_rebuild_paths(const JoinStep *join)
{
	ListCell *cell;

	foreach(cell, list_concat_copy(join->rel->pathlist, join->rel->partial_pathlist))
	{
		const JoinPath *path = lfirst(cell);

		if (!(IsA(path, NestPath) || IsA(path, MergePath) || IsA(path, HashPath)) ||
			path->outerjoinpath->parent != join->outer ||
			path->innerjoinpath->parent != join->inner)
			return false;
	}
	return true;
}

/* Returns whether the paths were built again, which has called the hook again. */
static bool
resize_join(const JoinStep *join, double rows)
{
	RelOptInfo *rel = join->rel;
	double factor = rows / rel->rows;

	rel->rows = rows;
	if (!can_rebuild_paths(join))
	{
		statsx_scale_path_rows(rel, factor);
		return false;
	}
	rel->pathlist = rel->partial_pathlist = rel->ppilist = NIL;
	add_paths_to_joinrel(join->query->root, rel, join->outer, join->inner, join->type,
						 join->extra->sjinfo, join->extra->restrictlist);
	return true;
}

/* A join is sized once, so that an extension that does so after us has the last word. */
static bool
is_first_call(const JoinStep *join)
{
	StatsxQueryRows *query = join->query;

	if (join->rel == query->newest_join || join->rel != llast(query->root->join_rel_list))
		return false;
	query->newest_join = join->rel;
	return true;
}

/* False if an extension has sized it before us. */
static bool
has_core_size(const JoinStep *join)
{
	double rows = join->rel->rows;
	bool same;

	set_joinrel_size_estimates(join->query->root, join->rel, join->outer, join->inner,
							   join->extra->sjinfo, join->extra->restrictlist);
	same = !statsx_rows_differ(rows, join->rel->rows);
	join->rel->rows = rows;
	return same;
}

static bool
is_ours_to_size(const JoinStep *join)
{
	return join->query->graph != NULL && join->query->may_size_joins &&
		   join->rel->fdwroutine == NULL && is_first_call(join) && has_core_size(join);
}

void
statsx_begin_join_search(PlannerInfo *root)
{
	StatsxQueryRows *query = statsx_query_rows(root);

	if (query != NULL)
		query->may_size_joins = !statsx_has_inner_hints();
}

bool
statsx_correct_join_rows(PlannerInfo *root, RelOptInfo *joinrel, RelOptInfo *outer,
						 RelOptInfo *inner, JoinType type, JoinPathExtraData *extra)
{
	JoinStep join = {statsx_query_rows(root), joinrel, outer, inner, type, extra};
	double rows;

	if (join.query == NULL || !is_ours_to_size(&join))
		return false;
	rows = target_rows(&join);
	return rows >= 0 && statsx_rows_differ(rows, joinrel->rows) && resize_join(&join, rows);
}

bool
statsx_join_was_sampled(const StatsxQueryRows *query, Relids relids)
{
	const JoinEntry *entry = query->join_rows ? JoinIndex_lookup(query->join_rows, relids) : NULL;

	return entry != NULL && entry->rows >= 0;
}
