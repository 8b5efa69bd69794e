/*
 * constants.c
 *    VALUES, and set-returning functions of constants, which are their own sample.
 *
 * Core runs an immutable function of constants while planning, unless it
 * returns a set.  We run those too, but only so far, and only for an estimate.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "common/guard.h"
#include "estimate/relation/constants.h"
#include "estimate/relation/projection.h"

#define TIME_LIMIT_US 15000

/* NULL unless the value is known while planning. */
static const Const *
constant_of(StatsxSampler *sampler, PlannerInfo *root, Expr *expr)
{
	if (!IsA(expr, Const))
		expr = statsx_expression_fold(root, expr, InvalidOid, sampler->budget);
	return expr != NULL && IsA(expr, Const) ? (Const *) expr : NULL;
}

static StatsxColumnValues
values_column(const RangeTblEntry *rte, int attnum, int nrows)
{
	StatsxColumnValues column;
	StatsxType type;

	if (!statsx_sampled_type(list_nth(linitial(rte->values_lists), attnum - 1), &type))
		return (StatsxColumnValues){0};
	type.collation = list_nth_oid(rte->colcollations, attnum - 1);
	if (!OidIsValid(type.collation) && type_is_collatable(type.typid))
		return (StatsxColumnValues){0};
	column = statsx_column_values(type, nrows);
	for (int row = 0; row < nrows; row++)
	{
		int position = (int) ((int64) row * list_length(rte->values_lists) / nrows);
		const Const *value = list_nth(list_nth(rte->values_lists, position), attnum - 1);

		if (!IsA(value, Const))
			return (StatsxColumnValues){0};
		column.values[row] = value->constvalue;
		column.isnull[row] = value->constisnull;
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
		columns[attnum] = values_column(rte, attnum, nrows);
	statsx_samples_add(samples, columns, nrows, list_length(rte->values_lists), InvalidOid);
	return statsx_project(sampler, root, rel, samples, exprs);
}

/* One call of a function, and what it returned. */
typedef struct Call
{
	FuncExpr *expr; /* with constants for arguments */
	StatsxColumnValues column;
	int count; /* of all its rows; the column has no more than a sample may */
	bool complete;
} Call;

static void
run_function(void *arg)
{
	Call *call = arg;
	EState *estate = CreateExecutorState();
	ExprContext *context = CreateExprContext(estate);
	SetExprState *state = ExecInitFunctionResultSet((Expr *) call->expr, context, NULL);
	ExprDoneCond done = ExprMultipleResult;

	while (done == ExprMultipleResult && call->count <= STATSX_MAX_TRANSIENT_ROWS)
	{
		bool isnull;
		Datum value =
			ExecMakeFunctionResultSet(state, context, estate->es_query_cxt, &isnull, &done);

		CHECK_FOR_INTERRUPTS();
		if (done == ExprEndResult || call->count++ == STATSX_MAX_TRANSIENT_ROWS ||
			call->column.values == NULL)
			continue;
		call->column.isnull[call->count - 1] = isnull;
		if (!isnull)
			call->column.values[call->count - 1] = statsx_value_copy(&call->column.type, value);
	}
	call->complete = call->count <= STATSX_MAX_TRANSIENT_ROWS;
	FreeExecutorState(estate);
}

/* The usual case needs no subtransaction.  Of a long array, evenly spaced elements are kept. */
static void
unnest_array(Call *call, const Const *array)
{
	StatsxColumnValues *column = &call->column;

	call->complete = true;
	if (array->constisnull)
		return;
	deconstruct_array(DatumGetArrayTypeP(array->constvalue),
					  ARR_ELEMTYPE(DatumGetArrayTypeP(array->constvalue)), column->type.len,
					  column->type.byval, column->type.align, &column->values, &column->isnull,
					  &call->count);
	for (int i = 0; call->count > STATSX_MAX_TRANSIENT_ROWS && i < STATSX_MAX_TRANSIENT_ROWS; i++)
	{
		int64 position = (int64) i * call->count / STATSX_MAX_TRANSIENT_ROWS;

		column->values[i] = column->values[position];
		column->isnull[i] = column->isnull[position];
	}
}

/* A series of times is only stable because days depend on the time zone. */
static bool
may_run(Oid function)
{
	return func_volatile(function) == PROVOLATILE_IMMUTABLE ||
		   function == F_GENERATE_SERIES_TIMESTAMPTZ_TIMESTAMPTZ_INTERVAL;
}

static Call
call_function(StatsxSampler *sampler, PlannerInfo *root, const Node *expr)
{
	StatsxTimeLimit time = {.cpu_us = TIME_LIMIT_US};
	Call call = {0};
	ListCell *cell;
	bool sampled;

	if (!IsA(expr, FuncExpr) || !((const FuncExpr *) expr)->funcretset ||
		!may_run(((const FuncExpr *) expr)->funcid) || exprType(expr) == RECORDOID ||
		*sampler->budget <= 0)
		return call;
	call.expr = copyObjectImpl(expr);
	foreach(cell, call.expr->args)
		if ((lfirst(cell) = copyObjectImpl(constant_of(sampler, root, lfirst(cell)))) == NULL)
			return call;

	/* A composite result is several columns of the relation. */
	sampled = !type_is_rowtype(exprType(expr)) && statsx_sampled_type(expr, &call.column.type);
	if (sampled && call.expr->funcid == F_UNNEST_ANYARRAY)
	{
		unnest_array(&call, linitial(call.expr->args));
		return call;
	}
	if (sampled)
		call.column = statsx_column_values(call.column.type, STATSX_MAX_TRANSIENT_ROWS);
	if (!statsx_guarded(run_function, &call, &time, "run a function", InvalidOid))
		call.complete = false;
	if (time.exceeded)
		*sampler->budget = 0;
	return call;
}

/* Functions run in step.  Their rows are only known to line up if they are equally many. */
static bool
add_call(const Call *call, StatsxColumnValues *column, int *rows)
{
	if (!call->complete || call->count == 0 || (*rows > 0 && *rows != call->count))
		return false;
	*column = call->column;
	*rows = call->count;
	return true;
}

StatsxSamples *
statsx_function_samples(StatsxSampler *sampler, PlannerInfo *root, const RelOptInfo *rel,
						const List *exprs)
{
	const Bitmapset *attnums = statsx_needed_columns(exprs, rel);
	StatsxSamples *samples = statsx_samples_create(rel->max_attr);
	StatsxColumnValues *columns = palloc0((rel->max_attr + 2) * sizeof(StatsxColumnValues));
	int attnum = 1;
	int rows = 0;
	ListCell *cell;

	foreach(cell, root->simple_rte_array[rel->relid]->functions)
	{
		const RangeTblFunction *function = lfirst(cell);
		const Call call = call_function(sampler, root, function->funcexpr);

		if (!add_call(&call, &columns[attnum], &rows))
			return NULL;
		if (!bms_is_member(attnum, attnums))
			columns[attnum].values = NULL;
		attnum += function->funccolcount;
	}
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
		Call call;

		if (!expression_returns_set(expr))
			continue;
		call = call_function(sampler, root, expr);
		if (!add_call(&call, &columns[c], &rows))
			return NULL;
	}
	rows = Max(rows, 1);
	for (int c = 1; c <= samples->ncolumns; c++)
	{
		const Const *value = list_nth(exprs, c - 1);
		StatsxType type;

		if (value == NULL || !IsA(value, Const) ||
			!statsx_sampled_type((const Node *) value, &type))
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
