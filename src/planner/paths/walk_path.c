/*
 * walk_path.c
 *    Describes a path as a walk: in which order it reads which rows.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "planner/paths/walk_path.h"

/* Returning to a page in shared buffers, in units of cpu_tuple_cost.  Core charges for a page once. */
#define PAGE_CHANGE_COST 10

static bool
add_key(StatsxScanOrder *order, AttrNumber attnum, bool descending, bool nulls_first)
{
	if (order->nkeys == STATSX_MAX_SORT_KEYS)
		return false;
	order->keys[order->nkeys++] = (StatsxSortKey){attnum, descending, nulls_first};
	return true;
}

/* Is that the order of the column's dictionary in the sample? */
static bool
is_default_order(const Var *column, Oid family, Oid collation)
{
	return column != NULL && collation == column->varcollid &&
		   family == lookup_type_cache(column->vartype, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
}

/* A clause that is only ever evaluated on the sample. */
static RestrictInfo *
make_bound(Expr *clause)
{
	RestrictInfo *bound = makeNode(RestrictInfo);

	bound->clause = clause;
	return bound;
}

/* Of a row comparison, its condition on the first column.  That is where the scan starts. */
static RestrictInfo *
as_bound(RestrictInfo *rinfo)
{
	const RowCompareExpr *row = (RowCompareExpr *) rinfo->clause;

	if (!IsA(row, RowCompareExpr))
		return rinfo;
	return make_bound(make_opclause(linitial_oid(row->opnos), BOOLOID, false, linitial(row->largs),
									linitial(row->rargs), InvalidOid,
									linitial_oid(row->inputcollids)));
}

/*
 * Makes a partial index's predicate a bound, and returns the clauses that its rows can
 * still fail.  Under FOR UPDATE, core keeps the others too, for the sake of rechecks.
 */
static List *
bound_by_predicate(const IndexOptInfo *index, StatsxWalk *walk)
{
	List *filter = list_copy(index->indrestrictinfo);
	ListCell *cell;

	foreach(cell, index->indpred)
		walk->bounds = lappend(walk->bounds, make_bound(lfirst(cell)));
	foreach(cell, filter)
		if (index->indpred != NIL &&
			predicate_implied_by(list_make1(((RestrictInfo *) lfirst(cell))->clause),
								 index->indpred, false))
			filter = foreach_delete_current(filter, cell);
	return filter;
}

static void
add_bounds(StatsxWalk *walk, const IndexClause *clause)
{
	ListCell *cell;

	foreach(cell, clause->lossy ? clause->indexquals : list_make1(clause->rinfo))
		walk->bounds = lappend(walk->bounds, as_bound(lfirst(cell)));
}

/* What a B-tree's conditions leave of one of its columns. */
typedef enum Restriction
{
	ANY_VALUES,
	SOME_VALUES,
	ONE_VALUE
} Restriction;

static Restriction
restriction_by(const IndexOptInfo *index, const IndexClause *clause)
{
	const Expr *qual = linitial_node(RestrictInfo, clause->indexquals)->clause;
	Oid family = index->opfamily[clause->indexcol];

	if (IsA(qual, NullTest) && ((const NullTest *) qual)->nulltesttype == IS_NULL)
		return ONE_VALUE;
	if (IsA(qual, OpExpr) &&
		get_op_opfamily_strategy(((const OpExpr *) qual)->opno, family) == BTEqualStrategyNumber)
		return ONE_VALUE;
	if (IsA(qual, ScalarArrayOpExpr) &&
		get_op_opfamily_strategy(((const ScalarArrayOpExpr *) qual)->opno, family) ==
			BTEqualStrategyNumber)
		return SOME_VALUES;
	return ANY_VALUES;
}

/* Adds the conditions on one column to the bounds, and returns the narrowest. */
static Restriction
bound_column(const IndexPath *path, int column, StatsxWalk *walk, List **filter)
{
	Restriction narrowest = ANY_VALUES;
	ListCell *cell;

	foreach(cell, path->indexclauses)
	{
		const IndexClause *clause = lfirst(cell);

		if (clause->indexcol != column)
			continue;
		add_bounds(walk, clause);
		if (!clause->lossy)
			*filter = list_delete_ptr(*filter, clause->rinfo);
		if (path->indexinfo->relam == BTREE_AM_OID)
			narrowest = Max(narrowest, restriction_by(path->indexinfo, clause));
	}
	return narrowest;
}

static bool
add_index_key(StatsxScanOrder *order, const IndexPath *path, int column)
{
	const IndexOptInfo *index = path->indexinfo;
	const TargetEntry *entry = list_nth(index->indextlist, column);
	const Var *var = statsx_column_of((Node *) entry->expr, index->rel->relid);
	bool backward = ScanDirectionIsBackward(path->indexscandir);

	return is_default_order(var, index->sortopfamily[column], index->indexcollations[column]) &&
		   add_key(order, var->varattno, index->reverse_sort[column] != backward,
				   index->nulls_first[column] != backward);
}

/*
 * Returns the clauses that are tested row by row.  A B-tree is bounded by the
 * conditions up to its first column without an equality, and keeps equal keys in heap order.
 */
static List *
describe_index(const IndexPath *path, StatsxWalk *walk)
{
	const IndexOptInfo *index = path->indexinfo;
	List *filter = bound_by_predicate(index, walk);
	bool is_btree = index->relam == BTREE_AM_OID;
	bool ordered = is_btree;
	bool bounded = true;

	for (int column = 0; column < index->nkeycolumns; column++)
	{
		Restriction restriction = bounded ? bound_column(path, column, walk, &filter) : ANY_VALUES;

		bounded = !is_btree || restriction != ANY_VALUES;
		if (ordered && restriction != ONE_VALUE)
			ordered = add_index_key(&walk->order, path, column);
	}
	if (ordered)
		add_key(&walk->order, STATSX_HEAP_ORDER, ScanDirectionIsBackward(path->indexscandir),
				false);
	return filter;
}

static bool
has_heap_filter(const IndexPath *path, const List *filter)
{
	ListCell *cell;

	foreach(cell, filter)
		if (!is_redundant_with_indexclauses(lfirst(cell), path->indexclauses))
			return true;
	return false;
}

/* Rows that fail a condition of the index are never fetched from the heap. */
static void
cost_index_walk(const IndexPath *path, const List *filter, StatsxWalk *walk)
{
	const RelOptInfo *rel = path->path.parent;
	double fetched = path->indexselectivity * rel->tuples *
					 (path->path.pathtype == T_IndexOnlyScan ? 1 - rel->allvisfrac : 1);

	walk->run_cost = path->path.total_cost - path->path.startup_cost;
	if (has_heap_filter(path, filter))
		walk->paging_cost = fetched * PAGE_CHANGE_COST * cpu_tuple_cost;
	else
		walk->run_cost = filter != NIL ? Min(path->indextotalcost, walk->run_cost) : 0;
}

/* A bitmap is built before the first row, so all its conditions are bounds. */
static bool
describe_bitmap(const BitmapHeapPath *path, StatsxWalk *walk)
{
	const IndexPath *index = (IndexPath *) path->bitmapqual;
	List *filter;
	ListCell *cell;

	if (!IsA(index, IndexPath))
		return false;
	filter = bound_by_predicate(index->indexinfo, walk);
	walk->bounds =
		list_difference_ptr(path->path.parent->baserestrictinfo, index->indexinfo->indrestrictinfo);
	foreach(cell, index->indexclauses)
		add_bounds(walk, lfirst(cell));
	if (has_heap_filter(index, filter))
		walk->run_cost = path->path.total_cost - path->path.startup_cost;
	return add_key(&walk->order, STATSX_HEAP_ORDER, false, false);
}

bool
statsx_describe_scan(const Path *path, StatsxWalk *walk)
{
	if (IsA(path, IndexPath))
	{
		const IndexPath *index = (const IndexPath *) path;

		cost_index_walk(index, describe_index(index, walk), walk);
		return true;
	}
	if (IsA(path, BitmapHeapPath))
		return describe_bitmap((const BitmapHeapPath *) path, walk);
	if (path->pathtype != T_SeqScan)
		return false;
	walk->run_cost =
		path->parent->baserestrictinfo != NIL ? path->total_cost - path->startup_cost : 0;
	return add_key(&walk->order, STATSX_HEAP_ORDER, false, false);
}

static bool
add_pathkey(StatsxScanOrder *order, const PathKey *key, const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, key->pk_eclass->ec_members)
	{
		const Var *column =
			statsx_column_of((Node *) ((EquivalenceMember *) lfirst(cell))->em_expr, rel->relid);

		if (is_default_order(column, key->pk_opfamily, key->pk_eclass->ec_collation))
			return add_key(order, column->varattno, statsx_pathkey_descends(key),
						   key->pk_nulls_first);
	}
	return false;
}

/* The input from which a path makes its rows as they come; NULL if it has none, or sorts it first. */
static const Path *
streamed_input(const Path *path)
{
	const JoinPath *join = (const JoinPath *) path;

	if (IsA(path, GatherPath))
		return ((const GatherPath *) path)->subpath;
	if (IsA(path, GatherMergePath))
		return ((const GatherMergePath *) path)->subpath;
	if (!IsA(path, NestPath) && !IsA(path, HashPath) &&
		!(IsA(path, MergePath) && ((const MergePath *) path)->outersortkeys == NIL))
		return NULL;
	switch (join->jointype)
	{
		case JOIN_INNER:
		case JOIN_LEFT:
		case JOIN_SEMI:
		case JOIN_ANTI:
			return join->outerjoinpath;
		default:
			return NULL;
	}
}

const Path *
statsx_outermost_scan(const Path *path, StatsxScanOrder *order)
{
	StatsxWalk walk = {0};
	ListCell *cell;

	while (streamed_input(path) != NULL)
		path = streamed_input(path);
	if (path->parent->reloptkind != RELOPT_BASEREL)
		return NULL;
	if (IsA(path, AppendPath) || IsA(path, MergeAppendPath))
	{
		foreach(cell, path->pathkeys)
			if (!add_pathkey(&walk.order, lfirst(cell), path->parent))
				break;
	}
	else if (!statsx_describe_scan(path, &walk))
		return NULL;
	*order = walk.order;
	return path;
}

const char *
statsx_name_scan(const PlannerInfo *root, const Path *path)
{
	const IndexPath *index = (const IndexPath *) path;

	if (IsA(path, IndexPath))
		return psprintf("a %s scan of %s",
						ScanDirectionIsBackward(index->indexscandir) ? "backward" : "forward",
						index->indexinfo->hypothetical ? "a hypothetical index" :
														 get_rel_name(index->indexinfo->indexoid));
	return psprintf("a %sscan of %s",
					IsA(path, BitmapHeapPath)	? "bitmap " :
					path->pathtype == T_SeqScan ? "sequential " :
												  "",
					get_rel_name(root->simple_rte_array[path->parent->relid]->relid));
}
