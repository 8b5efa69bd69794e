/*
 * join_key.c
 *    Which sides of an equality the samples can compare, and whether that is worth it.
 *
 * The sample of a table's column is stored, and its index is cached, so it is
 * always used.  Any other key needs a sample that is made for this one plan.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/typcache.h"

#include "estimate/budget/budget.h"
#include "estimate/join/join_key.h"
#include "estimate/table/lookup.h"

/* About what a join spends on a row. */
#define COST_PER_ROW 0.25

static Oid
hash_family(Oid type)
{
	type = getBaseType(type);
	if (type == INT2OID || type == INT4OID)
		return INT8OID;
	return type == VARCHAROID ? TEXTOID : type;
}

bool
statsx_hash_alike(Oid a, Oid b)
{
	return a == b || hash_family(a) == hash_family(b);
}

static bool
is_deterministic(Oid collation)
{
	return !OidIsValid(collation) || get_collation_isdeterministic(collation);
}

/*
 * A row found by a unique key is hardly ever in a sparse sample, and such
 * queries are too fast to afford loading one.
 */
static bool
is_candidate(const StatsxTableScan *scan)
{
	const StatsxVersion *version = scan->rel_stats->version;

	return !statsx_is_unique_lookup(scan->rel) ||
		   (version != NULL && version->header.sample_rows * 2.0 >= version->header.rows);
}

static RelOptInfo *
only_relation(PlannerInfo *root, Node *expr)
{
	int varno;

	if (IsA(expr, Var))
		return ((Var *) expr)->varattno > 0 ? root->simple_rel_array[((Var *) expr)->varno] : NULL;
	return bms_get_singleton_member(bms_int_members(pull_varnos(root, expr), root->all_baserels),
									&varno) ?
			   root->simple_rel_array[varno] :
			   NULL;
}

StatsxJoinKey *
statsx_join_key(StatsxSampler *sampler, PlannerInfo *root, Node *expr)
{
	RelOptInfo *rel = only_relation(root, expr);
	StatsxTableScan *scan;
	StatsxJoinKey *key;

	if (rel == NULL || rel->reloptkind != RELOPT_BASEREL)
		return NULL;
	scan = sampler->table_scan(root, rel);
	if (scan != NULL ? !is_candidate(scan) : rel->rtekind == RTE_RELATION)
		return NULL;
	key = palloc(sizeof(StatsxJoinKey));
	*key = (StatsxJoinKey){rel, scan, expr};
	return key;
}

static bool
leads_with_query_order(const PlannerInfo *root, const List *pathkeys)
{
	return pathkeys != NIL && linitial(pathkeys) == linitial(root->query_pathkeys);
}

/* Might the level's first rows be had without a sort of them all? */
static bool
may_stream(PlannerInfo *root)
{
	ListCell *cell;

	for (int rti = 1; root->query_pathkeys != NIL && rti < root->simple_rel_array_size; rti++)
	{
		const RelOptInfo *rel = root->simple_rel_array[rti];

		foreach(cell, rel != NULL ? rel->pathlist : NIL)
			if (leads_with_query_order(root, ((Path *) lfirst(cell))->pathkeys))
				return true;
		foreach(cell, rel != NULL ? rel->indexlist : NIL)
			if (leads_with_query_order(
					root, build_index_pathkeys(root, lfirst(cell), ForwardScanDirection)) ||
				leads_with_query_order(
					root, build_index_pathkeys(root, lfirst(cell), BackwardScanDirection)))
				return true;
	}
	return root->query_pathkeys == NIL;
}

double
statsx_share_read(PlannerInfo *root, double rows)
{
	if (root->tuple_fraction < 1 || root->tuple_fraction >= rows ||
		!statsx_may_be_cut_short(root) || !may_stream(root))
		return 1;
	return root->tuple_fraction / rows;
}

double
statsx_relation_stake(const RelOptInfo *rel, double share)
{
	Cost least = 0;
	ListCell *cell;

	foreach(cell, rel->pathlist)
	{
		const Path *path = lfirst(cell);
		Cost cost = path->startup_cost + share * (path->total_cost - path->startup_cost);

		least = foreach_current_index(cell) == 0 ? cost : Min(least, cost);
	}
	return least + share * Max(rel->tuples, rel->rows) * COST_PER_ROW;
}

double
statsx_most_matches(StatsxTableScan *scan, AttrNumber attnum, double values)
{
	const StatsxColumn *column = statsx_rel_stats_column(scan->rel_stats, attnum);

	if (column == NULL)
		return 0;
	return Min(values * (column->nmcv > 0 ? column->counts[0] : column->rows / Max(column->ndv, 1)),
			   scan->tuples);
}

static bool
is_stored(const StatsxJoinKey *key)
{
	return key->scan != NULL && IsA(key->expr, Var);
}

/* An expression that has an index has statistics too, and its query may be a mere lookup. */
static bool
is_indexed_expression(PlannerInfo *root, const StatsxJoinKey *key)
{
	VariableStatData data;
	bool known;

	if (key->scan == NULL || is_stored(key))
		return false;
	examine_variable(root, key->expr, 0, &data);
	known = data.isunique || HeapTupleIsValid(data.statsTuple);
	ReleaseVariableStats(data);
	return known;
}

/* An index on the key finds all matches, before the filter is applied. */
static double
most_rows_read(const StatsxJoinKey *key, double values)
{
	AttrNumber attnum = ((const Var *) key->expr)->varattno;
	double matches = statsx_most_matches(key->scan, attnum, values);
	ListCell *cell;

	foreach(cell, key->rel->indexlist)
		if (lfirst_node(IndexOptInfo, cell)->indexkeys[0] == attnum)
			return matches;
	return Min(matches, key->rel->rows);
}

/* What a wrong estimate of the join on these keys could cost. */
static double
stake_of(PlannerInfo *root, const List *keys)
{
	double fewest = INFINITY;
	double values = 0;
	double stake = 0;
	double share;
	ListCell *cell;

	foreach(cell, keys)
		fewest = Min(fewest, ((StatsxJoinKey *) lfirst(cell))->rel->rows);
	share = statsx_share_read(root, fewest);
	foreach(cell, keys)
	{
		const StatsxJoinKey *key = lfirst(cell);

		if (is_stored(key))
			continue;
		values = Max(values, key->rel->rows);
		stake += key->scan ? share * key->rel->rows * COST_PER_ROW :
							 statsx_relation_stake(key->rel, share);
	}
	foreach(cell, keys)
	{
		const StatsxJoinKey *key = lfirst(cell);

		if (values > 0 && is_stored(key))
			stake += share * most_rows_read(key, values);
	}
	return stake;
}

/* Is its type's default equality the one that the query uses? */
static bool
is_compared_by_default(const Node *expr, const List *families, Oid collation)
{
	return list_member_oid(
			   families, lookup_type_cache(exprType(expr), TYPECACHE_BTREE_OPFAMILY)->btree_opf) &&
		   (exprCollation(expr) == collation ||
			(is_deterministic(exprCollation(expr)) && is_deterministic(collation)));
}

List *
statsx_equated_keys(StatsxSampler *sampler, PlannerInfo *root, const List *exprs,
					const List *families, Oid collation)
{
	List *keys = NIL;
	List *stored = NIL;
	ListCell *cell;

	foreach(cell, exprs)
	{
		Node *expr = lfirst(cell);
		StatsxJoinKey *key;

		while (IsA(expr, RelabelType))
			expr = (Node *) ((RelabelType *) expr)->arg;
		key = statsx_join_key(sampler, root, expr);
		if (key == NULL || !is_compared_by_default(expr, families, collation) ||
			is_indexed_expression(root, key) ||
			(keys != NIL && !statsx_hash_alike(exprType(((StatsxJoinKey *) linitial(keys))->expr),
											   exprType(expr))))
			continue;
		keys = lappend(keys, key);
		if (is_stored(key))
			stored = lappend(stored, key);
	}
	return sampler->enabled && list_length(keys) > Max(list_length(stored), 1) &&
				   stake_of(root, keys) >= STATSX_MIN_STAKE ?
			   keys :
			   stored;
}
