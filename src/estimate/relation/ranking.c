/*
 * ranking.c
 *    Recognises a filter that keeps the first rows of each window partition.
 *
 * Core takes "= 1" to keep one row in 200.  It turns "<= 3" into a run condition
 * of the window, and then takes it to keep all rows.  Ties are not counted here.
 * A comparison with the partition's maximum, or a NULL from lag(), also picks a row.
 */
#include "postgres.h"

#include <math.h>

#include "access/stratnum.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "estimate/relation/ranking.h"

/* What the level computes for an output column; any other node as it is. */
static const Node *
computed(const Query *query, const Node *node)
{
	const TargetEntry *entry;

	while (IsA(node, RelabelType))
		node = (Node *) ((const RelabelType *) node)->arg;
	entry =
		IsA(node, Var) ? get_tle_by_resno(query->targetList, ((const Var *) node)->varattno) : NULL;
	return entry != NULL ? (Node *) entry->expr : node;
}

static const WindowClause *
window_of(const Query *query, const WindowFunc *function)
{
	ListCell *cell;

	foreach(cell, query->windowClause)
		if (lfirst_node(WindowClause, cell)->winref == function->winref)
			return lfirst(cell);
	return NULL;
}

/* The window by which an output column of the level, or a function in it, ranks; else NULL. */
static const WindowClause *
ranking_window(const Query *query, const Node *node)
{
	const WindowFunc *function = (const WindowFunc *) computed(query, node);

	if (!IsA(function, WindowFunc) ||
		(function->winfnoid != F_ROW_NUMBER && function->winfnoid != F_RANK_ &&
		 function->winfnoid != F_DENSE_RANK_))
		return NULL;
	return window_of(query, function);
}

/* For "x = max(x) OVER (PARTITION BY ...)", or the same with min(), that window; else NULL. */
static const WindowClause *
extreme_window(const Query *query, const Node *value, const Node *extreme)
{
	const WindowFunc *function = (const WindowFunc *) computed(query, extreme);
	const WindowClause *window = IsA(function, WindowFunc) ? window_of(query, function) : NULL;

	if (window == NULL || window->orderClause != NIL || !function->winagg ||
		function->aggfilter != NULL || list_length(function->args) != 1 ||
		!equal(linitial(function->args), computed(query, value)) ||
		!OidIsValid(statsx_picking_operator(function->winfnoid)))
		return NULL;
	return window;
}

/* The window of which the clause keeps one row in each partition, without a rank; else NULL. */
static const WindowClause *
one_row_window(const Query *query, const RestrictInfo *rinfo)
{
	const Expr *clause = rinfo->clause;
	const WindowClause *window;

	if (IsA(clause, NullTest) && ((const NullTest *) clause)->nulltesttype == IS_NULL)
	{
		const WindowFunc *function =
			(const WindowFunc *) computed(query, (Node *) ((const NullTest *) clause)->arg);

		return IsA(function, WindowFunc) && (function->winfnoid == F_LAG_ANYELEMENT ||
											 function->winfnoid == F_LEAD_ANYELEMENT) ?
				   window_of(query, function) :
				   NULL;
	}
	if (rinfo->mergeopfamilies == NIL || !is_opclause(clause))
		return NULL;
	window = extreme_window(query, get_leftop(clause), get_rightop(clause));
	return window ? window : extreme_window(query, get_rightop(clause), get_leftop(clause));
}

static bool
is_integer(const Node *node, double *value)
{
	const Const *constant = (const Const *) node;

	if (!IsA(node, Const) || constant->constisnull)
		return false;
	if (constant->consttype == INT8OID)
		*value = (double) DatumGetInt64(constant->constvalue);
	else if (constant->consttype == INT4OID)
		*value = DatumGetInt32(constant->constvalue);
	else if (constant->consttype == INT2OID)
		*value = DatumGetInt16(constant->constvalue);
	else
		return false;
	return true;
}

/* False unless the clause compares a rank in the ranking's window with a constant. */
static bool
narrow_ranking(StatsxRankFilter *ranking, const Query *query, const Expr *clause)
{
	const WindowClause *window;
	bool commuted;
	int strategy;
	double value;

	if (!is_opclause(clause) || get_rightop(clause) == NULL)
		return false;
	commuted = IsA(get_leftop(clause), Const);
	window = ranking_window(query, commuted ? get_rightop(clause) : get_leftop(clause));
	strategy = get_op_opfamily_strategy(((const OpExpr *) clause)->opno, INTEGER_BTREE_FAM_OID);
	if (window == NULL || strategy == 0 || (ranking->window != NULL && ranking->window != window) ||
		!is_integer(commuted ? get_leftop(clause) : get_rightop(clause), &value))
		return false;
	if (commuted)
		strategy = BTMaxStrategyNumber + 1 - strategy;

	ranking->window = window;
	if (strategy <= BTEqualStrategyNumber)
		ranking->last = Min(ranking->last, value - (strategy == BTLessStrategyNumber));
	if (strategy >= BTEqualStrategyNumber)
		ranking->after = Max(ranking->after, value - (strategy != BTGreaterStrategyNumber));
	return true;
}

static bool
keep_one_row(StatsxRankFilter *ranking, const Query *query, const RestrictInfo *rinfo)
{
	const WindowClause *window = ranking->window == NULL ? one_row_window(query, rinfo) : NULL;

	if (window != NULL)
		*ranking = (StatsxRankFilter){.window = window, .last = 1, .unordered = true};
	return window != NULL;
}

Oid
statsx_picking_operator(Oid aggregate)
{
	HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggregate));
	Oid opno;

	if (!HeapTupleIsValid(tuple))
		return InvalidOid;
	opno = ((Form_pg_aggregate) GETSTRUCT(tuple))->aggsortop;
	ReleaseSysCache(tuple);
	return opno;
}

StatsxRankFilter
statsx_find_rank_filter(const PlannerInfo *subroot, List **clauses)
{
	const Query *query = subroot->parse;
	const List *windows = subroot->upper_rels[UPPERREL_WINDOW];
	StatsxRankFilter ranking = {.last = INFINITY};
	List *others = NIL;
	const Path *path;
	ListCell *cell;

	if (windows == NIL || query->distinctClause != NIL || query->limitCount != NULL ||
		query->limitOffset != NULL)
		return ranking;
	foreach(cell, *clauses)
		if (!narrow_ranking(&ranking, query, lfirst_node(RestrictInfo, cell)->clause) &&
			!keep_one_row(&ranking, query, lfirst(cell)))
			others = lappend(others, lfirst(cell));
	*clauses = others;

	path = ((const RelOptInfo *) linitial(windows))->cheapest_total_path;
	while (path != NULL && IsA(path, ProjectionPath))
		path = ((const ProjectionPath *) path)->subpath;
	if (path != NULL && IsA(path, WindowAggPath))
		foreach(cell, statsx_run_conditions((const WindowAggPath *) path))
			narrow_ranking(&ranking, query, lfirst(cell));
	return ranking;
}
