/*
 * expression.c
 *    Runs a query's own expressions on sampled rows, within a budget.
 *
 * An expression over one column runs once for each distinct value.
 *
 * The budget counts estimated cost, not time, so that the same query gets the
 * same plan. But no estimate foresees a pattern that comes from a column, or a
 * function that understates its COST. So a CPU time limit backs it up, and
 * exceeding that ends all evaluation for the plan.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/memutils.h"

#include "common/guard.h"
#include "datum/ops.h"
#include "estimate/filter/eval_cost.h"
#include "estimate/filter/expression.h"
#include "estimate/filter/safety.h"

/* The CPU time limit: enough to load a language, plus ten times what a unit of cost should take. */
#define STARTUP_US 15000
#define US_PER_COST 1.0

/* A result is both written and read. */
#define RESULT_BYTES_PER_COST (STATSX_BYTES_PER_COST / 2)

/* What the budget is set to once the time limit was exceeded. */
#define OVERRUN (-1)

/* A count of 400 has a standard error of 5%; more is not worth real work. */
#define ENOUGH_HITS 400
#define NEGLIGIBLE_WORK 1000.0

/* A shorter prefix says too little to be worth giving up the rest of the sample. */
#define MIN_PREFIX_ROWS 50

#define NULL_HASH 0x9E3779B9U

typedef struct Folding
{
	PlannerInfo *root;
	Node *node;
} Folding;

static void
fold(void *arg)
{
	Folding *folding = arg;

	folding->node = estimate_expression_value(folding->root, folding->node);
}

Expr *
statsx_expression_fold(PlannerInfo *root, Expr *expr, Oid relid, double *budget)
{
	Folding folding = {root, (Node *) expr};
	StatsxTimeLimit time = {.cpu_us = STARTUP_US};

	if (*budget < 0 || !statsx_safe_to_fold(root, folding.node))
		return NULL;
	if (statsx_guarded(fold, &folding, &time, "evaluate a constant in a filter", relid))
		return (Expr *) folding.node;
	if (time.exceeded)
		*budget = OVERRUN;
	return NULL;
}

StatsxExpression *
statsx_expression_prepare(PlannerInfo *root, Expr *expr, Index varno, double *budget)
{
	StatsxExpression *expression;
	Bitmapset *attnums;

	expr = statsx_expression_fold(root, expr, root->simple_rte_array[varno]->relid, budget);
	attnums = statsx_safe_columns(root, (Node *) expr, varno);
	if (attnums == NULL)
		return NULL;
	expression = palloc(sizeof(StatsxExpression));
	*expression = (StatsxExpression){.expr = expr,
									 .attnums = attnums,
									 .cost = statsx_evaluation_cost((Node *) expr),
									 .limit = STATSX_EXPRESSION_BUDGET,
									 .built_in = statsx_is_built_in((Node *) expr),
									 .enough_hits = ENOUGH_HITS};
	return expression;
}

/* One pass over the members of a row set. */
typedef struct Pass
{
	const StatsxExpression *expression;
	const StatsxRelSample *rel_sample;
	StatsxRowSet *rows;
	uint32 *hashes;		  /* NULL when filtering */
	StatsxValues *values; /* if it is set, "hashes" are positions in it */
	double limit;
	double spent;
	StatsxTimeLimit time;

	int ncolumns;
	AttrNumber *attnums;
	ExprState *state;
	ExprContext *context;
	MemoryContext results; /* of one evaluation */
	StatsxOps *ops;		   /* of the result, when hashing */
} Pass;

static void
begin_pass(Pass *pass)
{
	const Bitmapset *attnums = pass->expression->attnums;
	Node *expr = (Node *) pass->expression->expr;
	TupleDesc layout = CreateTemplateTupleDesc(bms_prev_member(attnums, -1));
	TupleTableSlot *slot;

	pass->attnums = palloc(bms_num_members(attnums) * sizeof(AttrNumber));
	for (int attnum = 1; attnum <= layout->natts; attnum++)
	{
		bool used = bms_is_member(attnum, attnums);

		TupleDescInitEntry(layout, attnum, NULL,
						   used ? pass->rel_sample->columns[attnum]->type.typid : BOOLOID, -1, 0);
		if (!used)
			continue;
		pass->attnums[pass->ncolumns++] = attnum;
		statsx_rowset_truncate(pass->rows, pass->rel_sample->columns[attnum]->nrows);
	}
	slot = MakeSingleTupleTableSlot(layout, &TTSOpsVirtual);
	ExecStoreAllNullTuple(slot);
	pass->context = CreateStandaloneExprContext();
	pass->context->ecxt_scantuple = slot;
	pass->results =
		AllocSetContextCreate(CurrentMemoryContext, "statsx results", ALLOCSET_SMALL_SIZES);
	pass->state = ExecInitExpr((Expr *) expr, NULL);
	if (pass->hashes != NULL)
	{
		StatsxType type = statsx_type(exprType(expr), exprCollation(expr));

		pass->ops = statsx_ops_create(&type);
	}
}

/* Puts a row in the slot, and returns what evaluating it will cost. */
static double
load_row(Pass *pass, int row)
{
	TupleTableSlot *slot = pass->context->ecxt_scantuple;
	double bytes = 0;

	for (int i = 0; i < pass->ncolumns; i++)
	{
		const StatsxSampleColumn *column = pass->rel_sample->columns[pass->attnums[i]];
		int code = column->codes[row];
		bool isnull = code == column->nvalues;

		slot->tts_isnull[pass->attnums[i] - 1] = isnull;
		slot->tts_values[pass->attnums[i] - 1] = isnull ? (Datum) 0 : column->values[code];
		if (!isnull && column->type.len == -1)
			bytes += (double) statsx_value_size(&column->type, column->values[code]);
	}
	return pass->expression->cost * (1 + bytes / STATSX_BYTES_PER_COST);
}

static void
spend(Pass *pass, double cost)
{
	pass->spent += cost;
	pass->time.cpu_us = STARTUP_US + (int) (Min(pass->spent, pass->limit) * US_PER_COST);
}

/* Large results show only afterwards, in the memory that they took beyond the first block. */
static void
release_results(Pass *pass)
{
	Size used = MemoryContextMemAllocated(pass->results, false);

	if (used > ALLOCSET_SMALL_INITSIZE)
		spend(pass, (double) (used - ALLOCSET_SMALL_INITSIZE) / RESULT_BYTES_PER_COST);
	MemoryContextReset(pass->results);
}

static uint32
keep_value(const Pass *pass, Datum value, bool isnull)
{
	StatsxValues *values = pass->values;

	MemoryContextSwitchTo(GetMemoryChunkContext(values->values));
	values->values[values->nrows] = isnull ? 0 : statsx_value_copy(&pass->ops->type, value);
	values->isnull[values->nrows] = isnull;
	return values->nrows++;
}

/* The truth value for the loaded row, or the hash of the result. */
static uint32
evaluate(Pass *pass)
{
	MemoryContext caller = MemoryContextSwitchTo(pass->results);
	bool isnull;
	Datum value = ExecEvalExpr(pass->state, pass->context, &isnull);
	uint32 result;

	if (pass->ops == NULL)
		result = !isnull && DatumGetBool(value);
	else if (pass->values != NULL)
		result = keep_value(pass, value, isnull);
	else if (isnull)
		result = NULL_HASH;
	else
		result = (uint32) pass->ops->hash(pass->ops, statsx_unpack(&pass->ops->type, value));
	MemoryContextSwitchTo(caller);
	release_results(pass);
	CHECK_FOR_INTERRUPTS();
	return result;
}

static void
visit_rows(Pass *pass)
{
	const StatsxSampleColumn *column = pass->rel_sample->columns[pass->attnums[0]];
	bool *known = palloc0(column->nvalues + 1);
	uint32 *results = palloc((column->nvalues + 1) * sizeof(uint32));
	int hits = 0;

	for (int row = 0; row < pass->rows->nrows; row++)
	{
		int code = column->codes[row];

		if (!statsx_rowset_has(pass->rows, row))
			continue;
		if (!known[code])
		{
			double cost = load_row(pass, row);

			if (pass->spent + cost > pass->limit ||
				(hits >= pass->expression->enough_hits && pass->spent > NEGLIGIBLE_WORK))
			{
				statsx_rowset_truncate(pass->rows, row);
				break;
			}
			spend(pass, cost);
			results[code] = evaluate(pass);
			known[code] = pass->ncolumns == 1;
		}
		if (pass->hashes != NULL)
			pass->hashes[row] = results[code];
		else if (results[code])
			hits++;
		else
			statsx_rowset_remove(pass->rows, row);
	}
}

static void
run_pass(void *arg)
{
	Pass *pass = arg;

	begin_pass(pass);
	visit_rows(pass);
	FreeExprContext(pass->context, true);
}

/* Could the limit possibly reach enough rows?  If not, nothing is run. */
static bool
is_affordable(const StatsxExpression *expression, const StatsxRelSample *rel_sample,
			  const StatsxRowSet *rows, double limit)
{
	int evaluations = Min(statsx_rowset_count(rows), MIN_PREFIX_ROWS);
	int attnum;

	if (bms_get_singleton_member(expression->attnums, &attnum))
		evaluations = Min(evaluations, rel_sample->columns[attnum]->nvalues + 1);
	return evaluations * expression->cost <= limit;
}

static bool
run_on_rows(const StatsxExpression *expression, const StatsxRelSample *rel_sample,
			StatsxRowSet *rows, double *budget, uint32 *hashes, StatsxValues *values)
{
	Pass pass = {expression,
				 rel_sample,
				 .hashes = hashes,
				 .values = values,
				 .limit = Min(*budget, expression->limit),
				 .time = {.cpu_us = STARTUP_US}};
	MemoryContext scratch;
	MemoryContext caller;
	bool succeeded;

	if ((rel_sample->under_policy && !expression->built_in) ||
		!is_affordable(expression, rel_sample, rows, pass.limit))
		return false;

	scratch =
		AllocSetContextCreate(CurrentMemoryContext, "statsx expression", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(scratch);
	pass.rows = statsx_rowset_copy(rows);
	succeeded = statsx_guarded(run_pass, &pass, &pass.time,
							   "evaluate an expression on the row sample", rel_sample->relid) &&
				pass.rows->nrows >= Min(rows->nrows, MIN_PREFIX_ROWS);
	if (succeeded)
		statsx_rowset_intersect(rows, pass.rows);
	*budget = pass.time.exceeded ? OVERRUN : Max(*budget - pass.spent, 0);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return succeeded;
}

bool
statsx_expression_run(const StatsxExpression *expression, const StatsxRelSample *rel_sample,
					  StatsxRowSet *rows, double *budget, uint32 *hashes)
{
	return run_on_rows(expression, rel_sample, rows, budget, hashes, NULL);
}

bool
statsx_expression_values(const StatsxExpression *expression, const StatsxRelSample *rel_sample,
						 StatsxRowSet *rows, double *budget, uint32 *positions,
						 StatsxValues *values)
{
	*values = statsx_values_allocate(statsx_rowset_count(rows));
	values->nrows = 0;
	return run_on_rows(expression, rel_sample, rows, budget, positions, values);
}
