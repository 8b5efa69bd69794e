/*
 * access.c
 *    What reading one relation takes: as the planner expects it, and at worst.
 *
 * The worst case assumes nothing of how columns go together.  An index scan reads
 * at most the rows of the rarest value that it is given, and a value that is not
 * known yet may be the most frequent one.
 */
#include "postgres.h"

#include <math.h>

#include "access/stratnum.h"
#include "access/sysattr.h"
#include "catalog/pg_am.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "utils/array.h"

#include "estimate/budget/access.h"
#include "estimate/budget/index_bounds.h"
#include "estimate/table/leaves.h"
#include "estimate/table/rel_stats.h"

/* Descending an index takes as long as fetching so many rows. */
#define DESCENT_ROWS 1

/* A value with so many times the average's rows, or a sampled row's, would have been listed. */
#define STANDS_OUT 4

/* What the query's conditions tell of one column of an index. */
typedef struct Key
{
	Selectivity selectivity; /* of the relation's own clauses on it; 1 without any */
	double values;			 /* that they equate it with; infinite without an equality */
	double most_rows;		 /* that those can have */
	Relids partners;		 /* relations that a join equates it with */
	StatsxAmount matches;	 /* for one of their rows */
} Key;

typedef struct Route
{
	IndexOptInfo *index;
	double share; /* of its rows that a LIMIT needs */
	int nkeys;
	Key keys[FLEXIBLE_ARRAY_MEMBER];
} Route;

typedef struct Describing
{
	PlannerInfo *root;
	RelOptInfo *rel;
	StatsxRelStats *rel_stats; /* NULL unless it has a version */
	Bitmapset **attnums;	   /* of each clause, as pull_varattnos() has them */
	bool any_values;
} Describing;

static StatsxColumn *
counted_column(const Describing *describing, const IndexOptInfo *index, int column)
{
	AttrNumber attnum = (AttrNumber) index->indexkeys[column];

	if (describing->rel_stats == NULL || attnum <= 0 ||
		statsx_version_column(describing->rel_stats->version, attnum) == NULL)
		return NULL;
	return statsx_rel_stats_column(describing->rel_stats, attnum);
}

/* The most rows of a value that is no MCV. */
static double
most_unlisted_rows(const Describing *describing, StatsxColumn *column)
{
	double average = statsx_served_tail_rows(column) / Max(column->ndv - column->nmcv, 1);

	if (column->nmcv > 0)
		return average > 0 ? Max(column->counts[column->nmcv - 1], average) : 0;
	if (column->method != STATSX_FULL)
		average =
			Max(average, column->rows / Max(describing->rel_stats->version->header.sample_rows, 1));
	return STANDS_OUT * average;
}

static double
most_rows(const Describing *describing, StatsxColumn *column)
{
	return fmax(column->nmcv > 0 ? column->counts[0] : 0, most_unlisted_rows(describing, column));
}

static double
count_values(const StatsxIndexBound *bound, const Node *operand)
{
	const ArrayType *array;

	if (!bound->is_list)
		return 1;
	if (!IsA(operand, Const) || ((const Const *) operand)->constisnull)
		return INFINITY;
	array = DatumGetArrayTypeP(((const Const *) operand)->constvalue);
	return Max(ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)), 1);
}

static bool
is_whole_key(const IndexOptInfo *index)
{
	return index->unique && index->nkeycolumns == 1;
}

/* Core has looked up a constant among the MCVs, and given any other the average's rows. */
static void
add_equality(const Describing *describing, const IndexOptInfo *index, const StatsxIndexBound *bound,
			 Selectivity selectivity, Key *key)
{
	Node *operand = (Node *) bound->operand;
	StatsxColumn *column;
	double values;
	double rows;

	/* It may be forbidden to the index, and to core's look at the MCVs. */
	if (describing->root->qual_security_level > 0 &&
		contain_leaked_vars((Node *) ((RestrictInfo *) bound->clause)->clause))
		return;
	if (!IsA(operand, Const) && contain_volatile_functions(operand))
		return;
	values = describing->any_values && bound->is_list ? INFINITY : count_values(bound, operand);
	key->values = Min(key->values, values);
	column = isinf(values) || is_whole_key(index) ?
				 NULL :
				 counted_column(describing, index, bound->column);
	if (column == NULL)
		return;
	if (!IsA(operand, Const) || describing->any_values)
		rows = most_rows(describing, column);
	else if (values == 1)
		rows = fmax(selectivity * describing->rel->tuples, most_unlisted_rows(describing, column));
	else
		rows =
			selectivity * describing->rel->tuples + values * most_unlisted_rows(describing, column);
	key->most_rows = Min(key->most_rows, rows);
}

static bool
is_about(const Describing *describing, int clause, const IndexOptInfo *index, int column)
{
	Bitmapset *attnums = NULL;

	if (index->indexkeys[column] != 0)
		return bms_is_member(index->indexkeys[column] - FirstLowInvalidHeapAttributeNumber,
							 describing->attnums[clause]);
	pull_varattnos((Node *) index->indexprs, index->rel->relid, &attnums);
	return bms_overlap(attnums, describing->attnums[clause]);
}

/* Any clause on the column is taken to suit the index, as a prefix or one arm of an OR may. */
static void
add_clauses(const Describing *describing, IndexOptInfo *index, int column, Key *key)
{
	List *clauses = NIL;
	ListCell *cell;

	foreach(cell, describing->rel->baserestrictinfo)
	{
		const StatsxIndexBound *bound;

		if (!is_about(describing, foreach_current_index(cell), index, column))
			continue;
		clauses = lappend(clauses, lfirst(cell));
		bound =
			index->relam == BTREE_AM_OID ? statsx_index_bound(index, column, lfirst(cell)) : NULL;
		if (bound != NULL && bound->strategy == BTEqualStrategyNumber)
			add_equality(describing, index, bound,
						 clause_selectivity(describing->root, lfirst(cell), 0, JOIN_INNER, NULL),
						 key);
	}
	if (clauses != NIL)
		key->selectivity = clauselist_selectivity(describing->root, clauses, 0, JOIN_INNER, NULL);
}

static bool
is_column(const Node *node, Index varno, AttrNumber attnum)
{
	if (IsA(node, RelabelType))
		node = (const Node *) ((const RelabelType *) node)->arg;
	return IsA(node, Var) && (Index) ((const Var *) node)->varno == varno &&
		   ((const Var *) node)->varattno == attnum;
}

static Relids
partners_by_classes(const PlannerInfo *root, const RelOptInfo *rel, AttrNumber attnum, Oid family)
{
	Relids partners = NULL;
	ListCell *cell;

	for (int i = -1; (i = bms_next_member(rel->eclass_indexes, i)) >= 0;)
	{
		const EquivalenceClass *class = list_nth(root->eq_classes, i);

		if (class->ec_has_const || !list_member_oid(class->ec_opfamilies, family))
			continue;
		foreach(cell, class->ec_members)
			if (is_column((Node *) ((EquivalenceMember *) lfirst(cell))->em_expr, rel->relid,
						  attnum))
			{
				partners = bms_add_members(partners, class->ec_relids);
				break;
			}
	}
	return bms_del_member(partners, (int) rel->relid);
}

/* Join clauses name the columns of a partition's parent. */
static Relids
find_partners(const PlannerInfo *root, const IndexOptInfo *index, int column)
{
	Index varno = index->rel->relid;
	AttrNumber attnum = (AttrNumber) index->indexkeys[column];
	const RelOptInfo *rel;
	Relids partners;
	ListCell *cell;

	while (statsx_column_of_parent(root, &varno, &attnum))
		continue;
	rel = root->simple_rel_array[varno];
	if (attnum <= 0 || (!rel->has_eclass_joins && rel->joininfo == NIL))
		return NULL;
	partners = partners_by_classes(root, rel, attnum, index->opfamily[column]);
	foreach(cell, rel->joininfo)
	{
		const RestrictInfo *rinfo = lfirst(cell);

		if (!list_member_oid(rinfo->mergeopfamilies, index->opfamily[column]))
			continue;
		if (is_column(get_leftop(rinfo->clause), varno, attnum))
			partners = bms_add_members(partners, rinfo->right_relids);
		else if (is_column(get_rightop(rinfo->clause), varno, attnum))
			partners = bms_add_members(partners, rinfo->left_relids);
	}
	return partners;
}

static StatsxAmount
count_matches(const Describing *describing, const IndexOptInfo *index, int column)
{
	StatsxColumn *counted = is_whole_key(index) ? NULL : counted_column(describing, index, column);

	if (counted == NULL)
		return (StatsxAmount){1, INFINITY};
	return (StatsxAmount){describing->rel->tuples / Max(counted->ndv, 1),
						  most_rows(describing, counted)};
}

static bool
gives_query_order(PlannerInfo *root, IndexOptInfo *index)
{
	const List *pathkeys = build_index_pathkeys(root, index, ForwardScanDirection);

	return pathkeys != NIL && linitial_node(PathKey, pathkeys)->pk_eclass ==
								  linitial_node(PathKey, root->query_pathkeys)->pk_eclass;
}

/* NULL if the query has no condition for the index. */
static Route *
describe_route(const Describing *describing, IndexOptInfo *index)
{
	PlannerInfo *root = describing->root;
	Key keys[INDEX_MAX_KEYS];
	int nkeys = 0;
	Route *route;

	if (index->indpred != NIL && !index->predOK)
		return NULL;
	for (int column = 0; column < index->nkeycolumns; column++)
	{
		Key key = {1, INFINITY, INFINITY, find_partners(root, index, column), {0, 0}};

		add_clauses(describing, index, column, &key);
		if (!bms_is_empty(key.partners))
			key.matches = count_matches(describing, index, column);
		else if (key.selectivity == 1 && isinf(key.values))
		{
			if (index->relam == BTREE_AM_OID)
				break;
			continue;
		}
		keys[nkeys++] = key;
	}
	if (nkeys == 0 && index->indpred == NIL)
		return NULL;
	route = palloc(offsetof(Route, keys) + nkeys * sizeof(Key));
	route->index = index;
	route->share = 1;
	route->nkeys = nkeys;
	memcpy(route->keys, keys, nkeys * sizeof(Key));
	if (root->limit_tuples > 0 && root->limit_tuples < index->rel->rows &&
		(root->query_pathkeys == NIL || gives_query_order(root, index)))
		route->share = root->limit_tuples / index->rel->rows;
	return route;
}

static StatsxRelStats *
find_rel_stats(const List *all_rel_stats, Oid relid)
{
	ListCell *cell;

	foreach(cell, all_rel_stats)
	{
		StatsxRelStats *rel_stats = lfirst(cell);

		if (rel_stats->table->relid == relid && !rel_stats->table->inherited)
			return rel_stats->version != NULL ? rel_stats : NULL;
	}
	return NULL;
}

static void
add_routes(StatsxAccess *access, PlannerInfo *root, RelOptInfo *rel, const List *all_rel_stats,
		   bool any_values)
{
	Describing describing = {
		root, rel, find_rel_stats(all_rel_stats, root->simple_rte_array[rel->relid]->relid),
		palloc0(list_length(rel->baserestrictinfo) * sizeof(Bitmapset *)), any_values};
	ListCell *cell;

	foreach(cell, rel->baserestrictinfo)
		pull_varattnos((Node *) lfirst_node(RestrictInfo, cell)->clause, rel->relid,
					   &describing.attnums[foreach_current_index(cell)]);
	foreach(cell, rel->indexlist)
	{
		Route *route = describe_route(&describing, lfirst(cell));

		if (route == NULL)
			continue;
		access->routes = lappend(access->routes, route);
		for (int i = 0; i < route->nkeys; i++)
			access->partners = bms_add_members(access->partners, route->keys[i].partners);
	}
}

List *
statsx_describe_accesses(PlannerInfo *root, const List *all_rel_stats, bool any_values)
{
	StatsxAccess *by_varno = palloc0(root->simple_rel_array_size * sizeof(StatsxAccess));
	RelOptInfo **largest = palloc0(root->simple_rel_array_size * sizeof(RelOptInfo *));
	List *accesses = NIL;

	for (int rti = 1; rti < root->simple_rel_array_size; rti++)
	{
		RelOptInfo *rel = root->simple_rel_array[rti];
		int top = rti;

		if (rel == NULL || !IS_SIMPLE_REL(rel) || root->simple_rte_array[rti]->inh ||
			IS_DUMMY_REL(rel))
			continue;
		bms_get_singleton_member(rel->top_parent_relids, &top);
		by_varno[top].nleaves++;
		by_varno[top].rows += rel->rows;
		by_varno[top].tuples += Max(rel->tuples, rel->rows);
		if (rel->rtekind == RTE_RELATION)
			by_varno[top].scan_work += rel->pages * seq_page_cost + rel->tuples * cpu_tuple_cost;
		if (largest[top] == NULL || rel->tuples > largest[top]->tuples)
			largest[top] = rel;
	}
	for (int rti = -1; (rti = bms_next_member(root->all_baserels, rti)) >= 0;)
	{
		by_varno[rti].rel = root->simple_rel_array[rti];
		if (largest[rti] != NULL && largest[rti]->indexlist != NIL)
			add_routes(&by_varno[rti], root, largest[rti], all_rel_stats, any_values);
		accesses = lappend(accesses, &by_varno[rti]);
	}
	return accesses;
}

/* One scan of an index. */
typedef struct Fetch
{
	StatsxAmount rows;
	Selectivity filtered; /* what it has applied of the relation's own filter */
	bool per_row;		  /* of the relations before */
} Fetch;

static Fetch
fetch_through(const StatsxAccess *access, const Route *route, Relids before)
{
	const IndexOptInfo *index = route->index;
	double tuples = Max(index->rel->tuples, 1);
	Fetch fetch = {{access->tuples, INFINITY}, 1, false};
	double values = 1;
	int used = 0;

	for (; used < route->nkeys && !(isinf(values) && index->relam == BTREE_AM_OID); used++)
	{
		const Key *key = &route->keys[used];
		bool joined = bms_overlap(key->partners, before);

		fetch.filtered *= key->selectivity;
		fetch.rows.expected *= key->selectivity * (joined ? key->matches.expected / tuples : 1);
		fetch.rows.worst = fmin(fetch.rows.worst, key->most_rows);
		if (joined)
			fetch.rows.worst = fmin(fetch.rows.worst, key->matches.worst);
		fetch.per_row |= joined;
		values *= joined ? 1 : key->values;
	}
	if (index->unique && used == index->nkeycolumns)
		fetch.rows.worst = fmin(fetch.rows.worst, values);
	if (access->nleaves > 1)
		fetch.rows.worst = INFINITY;
	fetch.rows.expected = fmin(fetch.rows.expected, access->tuples * index->tuples / tuples);
	return fetch;
}

static Cost
expected_work(const StatsxAccess *access, const Route *route, const Fetch *fetch,
			  const StatsxProgress *before, Cost fetch_cost)
{
	double share = before->relids == NULL ? route->share : 1;

	return (fetch->per_row ? before->rows.expected : 1) *
		   (fetch->rows.expected * share + DESCENT_ROWS * access->nleaves) * fetch_cost;
}

/* Without an index to tell, rows are expected to find one match at most. */
static StatsxAmount
joined_rows(const StatsxAccess *access, const Fetch *fetches, const StatsxProgress *before)
{
	StatsxAmount matches = {access->rows, access->tuples};

	if (before->relids != NULL)
		matches.expected = Min(access->rows / before->rows.expected, 1);
	for (int i = 0; i < list_length(access->routes); i++)
	{
		const Fetch *fetch = &fetches[i];

		matches.worst = Min(matches.worst, fetch->rows.worst);
		if (fetch->per_row && fetch->filtered > 0)
			matches.expected =
				fetch->rows.expected * Min(access->rows / access->tuples / fetch->filtered, 1);
	}
	return (StatsxAmount){Max(before->rows.expected * matches.expected, 1),
						  before->rows.worst * Max(matches.worst, 1)};
}

/* A hash join reads the relation once, and then does a little for each pair. */
StatsxProgress
statsx_access_next(const StatsxAccess *access, const StatsxProgress *before, Cost fetch_cost)
{
	Fetch *fetches = palloc(list_length(access->routes) * sizeof(Fetch));
	StatsxProgress after = *before;
	Cost least = access->scan_work;
	Cost worst = 0;
	ListCell *cell;

	foreach(cell, access->routes)
	{
		Fetch *fetch = &fetches[foreach_current_index(cell)];

		*fetch = fetch_through(access, lfirst(cell), before->relids);
		least = fmin(least, expected_work(access, lfirst(cell), fetch, before, fetch_cost));
	}
	foreach(cell, access->routes)
	{
		const Fetch *fetch = &fetches[foreach_current_index(cell)];

		if (statsx_is_contender(expected_work(access, lfirst(cell), fetch, before, fetch_cost),
								least))
			worst = fmax(worst, (fetch->per_row ? before->rows.worst : 1) * STATSX_FETCH_WORK *
									(Min(fetch->rows.worst, access->tuples) + DESCENT_ROWS));
	}
	if (statsx_is_contender(access->scan_work, least))
		worst = Max(worst, access->scan_work);
	after.rows = joined_rows(access, fetches, before);
	after.work.expected += least + (before->relids ? before->rows.expected * cpu_tuple_cost : 0);
	after.work.worst += worst + after.rows.worst * cpu_tuple_cost;
	pfree(fetches);
	return after;
}

static double
rows_of_rarest_key(const StatsxAccess *access, const Route *route)
{
	double rows = fetch_through(access, route, NULL).rows.worst;

	for (int i = 0; i < route->nkeys && !isinf(rows); i++)
		if (!isinf(route->keys[i].most_rows))
			rows = fmin(rows, route->keys[i].selectivity * access->tuples);
	return rows;
}

double
statsx_access_lookup_rows(const StatsxAccess *access)
{
	double rows = INFINITY;
	ListCell *cell;

	foreach(cell, access->routes)
		rows = fmin(rows, rows_of_rarest_key(access, lfirst(cell)));
	return rows;
}

static bool
is_short(const StatsxAccess *access, const IndexOptInfo *index, double rows)
{
	ListCell *cell;

	foreach(cell, access->routes)
		if (((Route *) lfirst(cell))->index == index)
			return fetch_through(access, lfirst(cell), NULL).rows.worst <= rows;
	return false;
}

bool
statsx_access_has_long_walk(PlannerInfo *root, const StatsxAccess *access, double rows)
{
	ListCell *cell;

	if (!bms_overlap(linitial_node(PathKey, root->query_pathkeys)->pk_eclass->ec_relids,
					 access->rel->relids))
		return false;
	foreach(cell, access->rel->indexlist)
		if (!is_short(access, lfirst(cell), rows) && gives_query_order(root, lfirst(cell)))
			return true;
	return root->simple_rte_array[access->rel->relid]->inh;
}
