/*
 * ranking.c
 *    Recognises a filter that keeps the first rows of each window partition.
 *
 * Core takes "= 1" to keep one row in 200.  It turns "<= 3" into a run condition
 * of the window, and then takes it to keep all rows.  Ties are not counted here.
 */
#include "postgres.h"

#include <math.h>

#include "access/stratnum.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "estimate/relation/ranking.h"

/* The window by which an output column of the level, or a function in it, ranks; else NULL. */
static const WindowClause *
ranking_window(const Query *query, const Node *node)
{
	const WindowFunc *function;
	ListCell *cell;

	if (IsA(node, Var))
	{
		const TargetEntry *entry =
			get_tle_by_resno(query->targetList, ((const Var *) node)->varattno);

		node = entry != NULL ? (Node *) entry->expr : node;
	}
	function = (const WindowFunc *) node;
	if (!IsA(node, WindowFunc) ||
		(function->winfnoid != F_ROW_NUMBER && function->winfnoid != F_RANK_ &&
		 function->winfnoid != F_DENSE_RANK_))
		return NULL;
	foreach(cell, query->windowClause)
		if (lfirst_node(WindowClause, cell)->winref == function->winref)
			return lfirst(cell);
	return NULL;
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
		if (!narrow_ranking(&ranking, query, lfirst_node(RestrictInfo, cell)->clause))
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
