/*
 * expression.c
 *    Runs a query's own expressions on sampled rows, within a budget.
 *
 * Immutable functions may run, and stable ones that are written in C: those
 * read settings, while others usually read tables, which would take locks.
 * An expression over one column runs once for each distinct value.
 */
#include "postgres.h"

#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "collect/ops.h"
#include "estimate/expression.h"
#include "estimate/guard.h"

/* An interpreted function costs at least this, whatever it declares. */
#define MIN_INTERPRETED_COST 20.0

/* A value of this many bytes doubles the cost of an evaluation. */
#define BYTES_PER_COST 128.0

/* A count of 400 has a standard error of 5%; more is not worth real work. */
#define ENOUGH_HITS 400
#define NEGLIGIBLE_WORK 1000.0

/* A shorter prefix says too little to be worth giving up the rest of the sample. */
#define MIN_PREFIX_ROWS 50

#define NULL_HASH 0x9E3779B9U

typedef struct Inspection
{
	Index varno;
	Bitmapset *attnums;
	double cost;
} Inspection;

static bool
is_unsafe_function(Oid function, void *arg)
{
	Inspection *inspection = arg;
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	Form_pg_proc form;
	bool compiled;
	bool safe;

	if (!HeapTupleIsValid(tuple))
		return true;
	form = (Form_pg_proc) GETSTRUCT(tuple);
	compiled = form->prolang == INTERNALlanguageId || form->prolang == ClanguageId;
	safe = !form->proretset && (form->provolatile == PROVOLATILE_IMMUTABLE ||
								(form->provolatile == PROVOLATILE_STABLE && compiled &&
								 form->proparallel == PROPARALLEL_SAFE));
	inspection->cost += Max(form->procost, compiled ? 1 : MIN_INTERPRETED_COST);
	ReleaseSysCache(tuple);
	return !safe;
}

/* How often the operator of an ANY or ALL runs, on average. */
static double
list_comparisons(const ScalarArrayOpExpr *clause)
{
	const Const *list = lsecond(clause->args);
	ArrayType *array;

	if (!IsA(list, Const) || list->constisnull)
		return 10; /* core's guess at an array's length */
	array = DatumGetArrayTypeP(list->constvalue);
	return ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) / 2.0;
}

/* Whatever is not named here is refused: domain checks, for one, may call anything. */
static bool
is_unsafe(Node *node, void *arg)
{
	Inspection *inspection = arg;

	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_Var:
		{
			const Var *var = (Var *) node;

			if ((Index) var->varno != inspection->varno || var->varattno <= 0 ||
				var->varlevelsup != 0)
				return true;
			inspection->attnums = bms_add_member(inspection->attnums, var->varattno);
			return false;
		}
		case T_CoerceViaIO:
			if (type_is_rowtype(exprType(node)) || type_is_array(exprType(node)))
				return true;
			break;
		case T_ScalarArrayOpExpr:
		{
			Inspection once = {0};

			check_functions_in_node(node, is_unsafe_function, &once);
			inspection->cost += once.cost * list_comparisons((ScalarArrayOpExpr *) node);
			break;
		}
		case T_ArrayCoerceExpr:
		case T_ArrayExpr:
		case T_BooleanTest:
		case T_BoolExpr:
		case T_CaseExpr:
		case T_CaseTestExpr:
		case T_CoalesceExpr:
		case T_Const:
		case T_DistinctExpr:
		case T_FieldSelect:
		case T_FuncExpr:
		case T_List:
		case T_MinMaxExpr:
		case T_NullIfExpr:
		case T_NullTest:
		case T_OpExpr:
		case T_RelabelType:
		case T_RowCompareExpr:
		case T_RowExpr:
		case T_SubscriptingRef:
			break;
		default:
			return true;
	}
	return check_functions_in_node(node, is_unsafe_function, inspection) ||
		   expression_tree_walker(node, is_unsafe, inspection);
}

/* Is there something whose value only the executor will know? */
static bool
has_unknown_value(Node *node, void *arg)
{
	const PlannerInfo *root = arg;

	if (node == NULL)
		return false;
	if (IsA(node, Param))
		return ((Param *) node)->paramkind != PARAM_EXTERN || root->glob->boundParams == NULL;
	if (IsA(node, SubPlan) || IsA(node, AlternativeSubPlan) || IsA(node, PlaceHolderVar))
		return true;
	return expression_tree_walker(node, has_unknown_value, arg);
}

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
statsx_expression_fold(PlannerInfo *root, Expr *expr, Oid relid)
{
	Folding folding = {root, (Node *) expr};

	if (has_unknown_value(folding.node, root) || contain_volatile_functions(folding.node) ||
		!statsx_guarded(fold, &folding, "evaluate a constant in a filter", relid))
		return NULL;
	return (Expr *) folding.node;
}

StatsxExpression *
statsx_expression_prepare(PlannerInfo *root, Expr *expr, Index varno)
{
	Inspection inspection = {.varno = varno};
	StatsxExpression *expression;

	expr = statsx_expression_fold(root, expr, root->simple_rte_array[varno]->relid);
	if (expr == NULL || is_unsafe((Node *) expr, &inspection) || inspection.attnums == NULL)
		return NULL;
	expression = palloc(sizeof(StatsxExpression));
	*expression = (StatsxExpression){.expr = expr,
									 .attnums = inspection.attnums,
									 .cost = Max(inspection.cost, 1),
									 .limit = STATSX_EXPRESSION_BUDGET};
	return expression;
}

/* One pass over the members of a row set. */
typedef struct Pass
{
	const StatsxExpression *expression;
	const StatsxSlice *slice;
	StatsxRowSet *rows;
	uint32 *hashes; /* NULL when filtering */
	double limit;
	double spent;

	int ncolumns;
	AttrNumber *attnums;
	ExprState *state;
	ExprContext *context;
	StatsxOps *ops; /* of the result, when hashing */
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
						   used ? pass->slice->columns[attnum]->type.typid : BOOLOID, -1, 0);
		if (!used)
			continue;
		pass->attnums[pass->ncolumns++] = attnum;
		statsx_rowset_truncate(pass->rows, pass->slice->columns[attnum]->nrows);
	}
	slot = MakeSingleTupleTableSlot(layout, &TTSOpsVirtual);
	ExecStoreAllNullTuple(slot);
	pass->context = CreateStandaloneExprContext();
	pass->context->ecxt_scantuple = slot;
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
		const StatsxSampleColumn *column = pass->slice->columns[pass->attnums[i]];
		int code = column->codes[row];
		bool isnull = code == column->nvalues;

		slot->tts_isnull[pass->attnums[i] - 1] = isnull;
		slot->tts_values[pass->attnums[i] - 1] = isnull ? (Datum) 0 : column->values[code];
		if (!isnull && column->type.len == -1)
			bytes += (double) statsx_value_size(&column->type, column->values[code]);
	}
	return pass->expression->cost * (1 + bytes / BYTES_PER_COST);
}

/* The truth value for the loaded row, or the hash of the result. */
static uint32
evaluate(Pass *pass)
{
	MemoryContext caller = MemoryContextSwitchTo(pass->context->ecxt_per_tuple_memory);
	bool isnull;
	Datum value = ExecEvalExpr(pass->state, pass->context, &isnull);
	uint32 result;

	if (pass->ops == NULL)
		result = !isnull && DatumGetBool(value);
	else if (isnull)
		result = NULL_HASH;
	else
		result = (uint32) pass->ops->hash(pass->ops, statsx_unpack(&pass->ops->type, value));
	MemoryContextSwitchTo(caller);
	ResetExprContext(pass->context);
	CHECK_FOR_INTERRUPTS();
	return result;
}

static void
visit_rows(Pass *pass)
{
	const StatsxSampleColumn *column = pass->slice->columns[pass->attnums[0]];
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
				(hits >= ENOUGH_HITS && pass->spent > NEGLIGIBLE_WORK &&
				 !pass->expression->exhaustive))
			{
				statsx_rowset_truncate(pass->rows, row);
				break;
			}
			pass->spent += cost;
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
is_affordable(const StatsxExpression *expression, const StatsxSlice *slice,
			  const StatsxRowSet *rows, double limit)
{
	int evaluations = Min(statsx_rowset_count(rows), MIN_PREFIX_ROWS);
	int attnum;

	if (bms_get_singleton_member(expression->attnums, &attnum))
		evaluations = Min(evaluations, slice->columns[attnum]->nvalues + 1);
	return evaluations * expression->cost <= limit;
}

static bool
run(const StatsxExpression *expression, const StatsxSlice *slice, StatsxRowSet *rows,
	double *budget, uint32 *hashes)
{
	Pass pass = {expression, slice, .hashes = hashes, .limit = Min(*budget, expression->limit)};
	MemoryContext scratch;
	MemoryContext caller;
	bool succeeded;

	if (!is_affordable(expression, slice, rows, pass.limit))
		return false;

	scratch =
		AllocSetContextCreate(CurrentMemoryContext, "statsx expression", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(scratch);
	pass.rows = statsx_rowset_copy(rows);
	succeeded =
		statsx_guarded(run_pass, &pass, "evaluate an expression on the row sample", slice->relid) &&
		pass.rows->nrows >= Min(rows->nrows, MIN_PREFIX_ROWS);
	if (succeeded)
		statsx_rowset_intersect(rows, pass.rows);
	*budget -= pass.spent;
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return succeeded;
}

bool
statsx_expression_filter(const StatsxExpression *expression, const StatsxSlice *slice,
						 StatsxRowSet *rows, double *budget)
{
	return run(expression, slice, rows, budget, NULL);
}

bool
statsx_expression_hash(const StatsxExpression *expression, const StatsxSlice *slice,
					   StatsxRowSet *rows, double *budget, uint32 *hashes)
{
	return run(expression, slice, rows, budget, hashes);
}
