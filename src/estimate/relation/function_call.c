/*
 * function_call.c
 *    Runs a set-returning function of constants, for the sake of an estimate.
 *
 * Core runs an immutable function of constants while planning, unless it
 * returns a set.  We run those too, within a time limit.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/tuplestore.h"

#include "common/guard.h"
#include "estimate/relation/function_call.h"
#include "estimate/relation/projection.h"

#define TIME_LIMIT_US 15000

/* Of all the values that are kept.  Keys are short. */
#define MAX_BYTES (1024 * 1024)

typedef struct Running
{
	StatsxCall *call;
	FuncExpr *expr;	  /* with constants for arguments */
	TupleDesc layout; /* of a composite result; else NULL */
	int count;
	int room; /* rows in each column's arrays */
	Size bytes;
} Running;

static bool
is_within_limits(const Running *running)
{
	return running->count <= STATSX_MAX_TRANSIENT_ROWS && running->bytes <= MAX_BYTES;
}

static void
grow_columns(Running *running)
{
	running->room *= 2;
	for (int c = 0; c < running->call->ncolumns; c++)
	{
		StatsxColumnValues *column = &running->call->columns[c];

		if (column->values == NULL)
			continue;
		column->values = repalloc(column->values, running->room * sizeof(Datum));
		column->isnull = repalloc(column->isnull, running->room * sizeof(bool));
	}
}

static void
keep_row(Running *running, const Datum *values, const bool *isnull)
{
	if (running->count == running->room)
		grow_columns(running);
	for (int c = 0; c < running->call->ncolumns; c++)
	{
		StatsxColumnValues *column = &running->call->columns[c];

		if (column->values == NULL)
			continue;
		if (!isnull[c] && column->type.len == -1)
			running->bytes += toast_raw_datum_size(values[c]);
		column->isnull[running->count] = isnull[c];
		column->values[running->count] =
			isnull[c] ? 0 : statsx_value_copy(&column->type, values[c]);
	}
	running->count++;
	CHECK_FOR_INTERRUPTS();
}

/* As in a target list, so that a long series is not made whole. */
static void
read_scalars(Running *running, ExprContext *context)
{
	SetExprState *state = ExecInitFunctionResultSet((Expr *) running->expr, context, NULL);
	ExprDoneCond done = ExprMultipleResult;

	while (done == ExprMultipleResult && is_within_limits(running))
	{
		bool isnull;
		Datum value = ExecMakeFunctionResultSet(state, context, context->ecxt_per_query_memory,
												&isnull, &done);

		if (done != ExprEndResult)
			keep_row(running, &value, &isnull);
	}
}

/* As in FunctionNext(). */
static void
read_records(Running *running, ExprContext *context)
{
	SetExprState *state = ExecInitTableFunctionResult((Expr *) running->expr, context, NULL);
	MemoryContext arguments = AllocSetContextCreate(context->ecxt_per_query_memory,
													"statsx arguments", ALLOCSET_SMALL_SIZES);
	Tuplestorestate *rows =
		ExecMakeTableFunctionResult(state, context, arguments, running->layout, false);
	TupleTableSlot *slot = MakeSingleTupleTableSlot(running->layout, &TTSOpsMinimalTuple);

	while (is_within_limits(running) && tuplestore_gettupleslot(rows, true, false, slot))
	{
		slot_getallattrs(slot);
		keep_row(running, slot->tts_values, slot->tts_isnull);
	}
	ExecDropSingleTupleTableSlot(slot);
	tuplestore_end(rows);
}

static void
run_function(void *arg)
{
	Running *running = arg;
	EState *estate = CreateExecutorState();

	(running->layout != NULL ? read_records : read_scalars)(running, CreateExprContext(estate));
	FreeExecutorState(estate);
}

/* The usual case needs no subtransaction.  Of a long array, evenly spaced elements are kept. */
static void
unnest_array(StatsxCall *call, const Const *constant)
{
	StatsxColumnValues *column = &call->columns[0];
	ArrayType *array;

	if (constant->constisnull)
		return;
	array = DatumGetArrayTypeP(constant->constvalue);
	deconstruct_array(array, ARR_ELEMTYPE(array), column->type.len, column->type.byval,
					  column->type.align, &column->values, &column->isnull, &call->count);
	for (int i = 0; call->count > STATSX_MAX_TRANSIENT_ROWS && i < STATSX_MAX_TRANSIENT_ROWS; i++)
	{
		int64 position = (int64) i * call->count / STATSX_MAX_TRANSIENT_ROWS;

		column->values[i] = column->values[position];
		column->isnull[i] = column->isnull[position];
	}
}

/* As in ExecInitFunctionScan().  NULL for a scalar. */
static TupleDesc
result_layout(const RangeTblFunction *entry)
{
	TupleDesc layout;
	TypeFuncClass class;

	if (entry->funccolnames != NIL)
		return BlessTupleDesc(BuildDescFromLists(entry->funccolnames, entry->funccoltypes,
												 entry->funccoltypmods, entry->funccolcollations));
	class = get_expr_result_type(entry->funcexpr, NULL, &layout);
	return class == TYPEFUNC_COMPOSITE || class == TYPEFUNC_COMPOSITE_DOMAIN ?
			   CreateTupleDescCopy(layout) :
			   NULL;
}

/* Reading any other type from text may run a domain's checks, and these may call anything. */
static bool
has_only_plain_types(TupleDesc layout)
{
	for (int c = 0; c < layout->natts; c++)
	{
		Oid type = TupleDescAttr(layout, c)->atttypid;

		if (type >= FirstUnpinnedObjectId && !type_is_enum(type))
			return false;
	}
	return true;
}

/* These few are stable only because times depend on settings. */
static bool
may_run(const FuncExpr *expr, TupleDesc layout)
{
	switch (expr->funcid)
	{
		case F_GENERATE_SERIES_TIMESTAMPTZ_TIMESTAMPTZ_INTERVAL:
			return true;
		case F_JSON_TO_RECORDSET:
		case F_JSONB_TO_RECORDSET:
		case F_JSON_POPULATE_RECORDSET:
		case F_JSONB_POPULATE_RECORDSET:
			return layout != NULL && get_typtype(expr->funcresulttype) != TYPTYPE_DOMAIN &&
				   has_only_plain_types(layout);
		default:
			return func_volatile(expr->funcid) == PROVOLATILE_IMMUTABLE;
	}
}

static void
prepare_columns(const Running *running)
{
	StatsxCall *call = running->call;

	call->ncolumns = running->layout != NULL ? running->layout->natts : 1;
	call->columns = palloc0(call->ncolumns * sizeof(StatsxColumnValues));
	for (int c = 0; c < call->ncolumns; c++)
	{
		Form_pg_attribute field = running->layout ? TupleDescAttr(running->layout, c) : NULL;
		Oid typid = field ? field->atttypid : running->expr->funcresulttype;
		StatsxType type;

		if (OidIsValid(typid) && !type_is_rowtype(typid) &&
			statsx_sampled_type(typid, field ? field->attcollation : running->expr->funccollid,
								&type))
			call->columns[c] = statsx_column_values(type, running->room);
	}
}

static void
make_call(StatsxSampler *sampler, PlannerInfo *root, StatsxCall *call,
		  const RangeTblFunction *entry)
{
	const FuncExpr *expr = (const FuncExpr *) call->expr;
	StatsxTimeLimit time = {.cpu_us = TIME_LIMIT_US};
	Running running = {call, .room = 16};

	if (!IsA(expr, FuncExpr) || !expr->funcretset || *sampler->budget <= 0 ||
		contain_var_clause((Node *) expr->args))
		return;
	running.layout = entry != NULL ? result_layout(entry) : NULL;
	if (!may_run(expr, running.layout) ||
		(running.layout == NULL && expr->funcresulttype == RECORDOID))
		return;
	running.expr = copyObjectImpl(expr);
	running.expr->args = statsx_as_constants(sampler, root, running.expr->args);
	if (list_length(running.expr->args) != list_length(expr->args))
		return;

	prepare_columns(&running);
	if (running.expr->funcid == F_UNNEST_ANYARRAY && running.layout == NULL &&
		call->columns[0].values != NULL)
		unnest_array(call, linitial(running.expr->args));
	else if (statsx_guarded(run_function, &running, &time, "run a function", InvalidOid) &&
			 is_within_limits(&running))
		call->count = running.count;
	if (time.exceeded)
		*sampler->budget = 0;
}

const StatsxCall *
statsx_call_function(StatsxSampler *sampler, PlannerInfo *root, const Node *expr,
					 const RangeTblFunction *entry)
{
	StatsxCall *call;
	ListCell *cell;

	foreach(cell, sampler->calls)
		if (((StatsxCall *) lfirst(cell))->expr == expr)
			return lfirst(cell);
	call = palloc0(sizeof(StatsxCall));
	call->expr = expr;
	make_call(sampler, root, call, entry);
	sampler->calls = lappend(sampler->calls, call);
	return call;
}
