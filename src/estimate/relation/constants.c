/*
 * constants.c
 *    VALUES, and set-returning functions of constants, which are their own sample.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "estimate/relation/constants.h"
#include "estimate/relation/function_call.h"
#include "estimate/relation/projection.h"

/* Of a long list, evenly spaced rows are kept. */
static StatsxColumnValues
values_column(StatsxSampler *sampler, PlannerInfo *root, const RangeTblEntry *rte, int attnum,
			  int nrows)
{
	StatsxColumnValues column;
	StatsxType type;
	List *values = NIL;

	for (int row = 0; row < nrows; row++)
	{
		int position = (int) ((int64) row * list_length(rte->values_lists) / nrows);

		values = lappend(values, list_nth(list_nth(rte->values_lists, position), attnum - 1));
	}
	if (!statsx_sampled_type(list_nth_oid(rte->coltypes, attnum - 1),
							 list_nth_oid(rte->colcollations, attnum - 1), &type) ||
		(values = statsx_as_constants(sampler, root, values)) == NIL)
		return (StatsxColumnValues){0};
	column = statsx_column_values(type, nrows);
	for (int row = 0; row < nrows; row++)
	{
		column.values[row] = list_nth_node(Const, values, row)->constvalue;
		column.isnull[row] = list_nth_node(Const, values, row)->constisnull;
	}
	return column;
}

StatsxSamples *
statsx_values_samples(StatsxSampler *sampler, PlannerInfo *root, const RelOptInfo *rel,
					  const List *exprs)
{
	const RangeTblEntry *rte = root->simple_rte_array[rel->relid];
	const Bitmapset *attnums = statsx_needed_columns(exprs, rel);
	StatsxSamples *samples = statsx_samples_create(rel->max_attr);
	StatsxColumnValues *columns = palloc0((rel->max_attr + 1) * sizeof(StatsxColumnValues));
	int nrows = Min(list_length(rte->values_lists), STATSX_MAX_TRANSIENT_ROWS);

	for (int attnum = -1; (attnum = bms_next_member(attnums, attnum)) >= 0;)
		columns[attnum] = values_column(sampler, root, rte, attnum, nrows);
	statsx_samples_add(samples, columns, nrows, list_length(rte->values_lists), InvalidOid);
	return statsx_project(sampler, root, rel, samples, exprs);
}

/* Functions run in step.  Their rows are only known to line up if they are equally many. */
static bool
lines_up(const StatsxCall *call, int *rows)
{
	if (call->count == 0 || (*rows > 0 && *rows != call->count))
		return false;
	*rows = call->count;
	return true;
}

static StatsxColumnValues
ordinality_column(int rows)
{
	int nrows = Min(rows, STATSX_MAX_TRANSIENT_ROWS);
	StatsxColumnValues column = statsx_column_values(statsx_type(INT8OID, InvalidOid), nrows);

	for (int row = 0; row < nrows; row++)
		column.values[row] = Int64GetDatum((int64) row * rows / nrows + 1);
	return column;
}

StatsxSamples *
statsx_function_samples(StatsxSampler *sampler, PlannerInfo *root, const RelOptInfo *rel,
						const List *exprs)
{
	const Bitmapset *attnums = statsx_needed_columns(exprs, rel);
	StatsxSamples *samples = statsx_samples_create(rel->max_attr);
	StatsxColumnValues *columns = palloc0((rel->max_attr + 1) * sizeof(StatsxColumnValues));
	int attnum = 1;
	int rows = 0;
	ListCell *cell;

	foreach(cell, root->simple_rte_array[rel->relid]->functions)
	{
		const RangeTblFunction *function = lfirst(cell);
		const StatsxCall *call = statsx_call_function(sampler, root, function->funcexpr, function);

		if (!lines_up(call, &rows))
			return NULL;
		for (int c = 0; c < Min(call->ncolumns, function->funccolcount); c++)
			if (bms_is_member(attnum + c, attnums))
				columns[attnum + c] = call->columns[c];
		attnum += function->funccolcount;
	}
	if (bms_is_member(attnum, attnums))
		columns[attnum] = ordinality_column(rows);
	statsx_samples_add(samples, columns, Min(rows, STATSX_MAX_TRANSIENT_ROWS), rows, InvalidOid);
	return statsx_project(sampler, root, rel, samples, exprs);
}

StatsxSamples *
statsx_result_samples(StatsxSampler *sampler, PlannerInfo *root, const List *exprs)
{
	StatsxSamples *samples = statsx_samples_create(list_length(exprs));
	StatsxColumnValues *columns = palloc0((samples->ncolumns + 1) * sizeof(StatsxColumnValues));
	int rows = 0;

	for (int c = 1; c <= samples->ncolumns; c++)
	{
		Node *expr = list_nth(exprs, c - 1);
		const StatsxCall *call;

		if (!expression_returns_set(expr))
			continue;
		call = statsx_call_function(sampler, root, expr, NULL);
		if (!lines_up(call, &rows))
			return NULL;
		columns[c] = call->columns[0];
	}
	rows = Max(rows, 1);
	for (int c = 1; c <= samples->ncolumns; c++)
	{
		const Const *value = list_nth(exprs, c - 1);
		StatsxType type;

		if (value == NULL || !IsA(value, Const) ||
			!statsx_sampled_type(value->consttype, value->constcollid, &type))
			continue;
		columns[c] = statsx_column_values(type, Min(rows, STATSX_MAX_TRANSIENT_ROWS));
		for (int row = 0; row < Min(rows, STATSX_MAX_TRANSIENT_ROWS); row++)
		{
			columns[c].values[row] = value->constvalue;
			columns[c].isnull[row] = value->constisnull;
		}
	}
	statsx_samples_add(samples, columns, Min(rows, STATSX_MAX_TRANSIENT_ROWS), rows, InvalidOid);
	return samples;
}

bool
statsx_functions_are_counted(const RangeTblEntry *rte)
{
	ListCell *cell;
	ListCell *arg;

	foreach(cell, rte->functions)
	{
		const FuncExpr *call = (FuncExpr *) lfirst_node(RangeTblFunction, cell)->funcexpr;

		if (!IsA(call, FuncExpr) || !call->funcretset)
			continue;
		if (!OidIsValid(get_func_support(call->funcid)))
			return false;
		foreach(arg, call->args)
			if (!IsA(lfirst(arg), Const) && !IsA(lfirst(arg), ArrayExpr))
				return false;
	}
	return true;
}
