/*
 * eval_cost.c
 *    What evaluating an expression costs.
 *
 * Core adds up the declared costs of functions.  That overlooks the size of
 * their constants, and nearly all built-in functions declare a cost of one.
 */
#include "postgres.h"

#include <float.h>

#include "access/detoast.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/fmgrtab.h"
#include "utils/syscache.h"

#include "compat.h"
#include "estimate/filter/eval_cost.h"

/* An interpreted function costs at least this, whatever it declares. */
#define MIN_INTERPRETED_COST 20.0

/* A constant may be searched element by element, or be a program, as a pattern is. */
#define FREE_CONSTANT_BYTES 64
#define CONSTANT_BYTES_PER_COST 4.0

/* High enough to rule out all but a column with few distinct values. */
#define BACKTRACKING_COST 1000

/* Core's guess at the length of an array that is no constant. */
#define UNKNOWN_LIST_LENGTH 10

/* For core's passes over one column's frequent values: a millisecond or two. */
#define MCV_BUDGET 100000.0

/* Built-in functions that cost much more than they declare, by a part of their name in C. */
static const struct
{
	const char *name;
	double cost;
} underpriced[] = {{"regex", 12},		 {"iclike", 3},		   {"icnlike", 3},
				   {"jsonb_path_", 8},	 {"_to_char", 8},	   {"md5_", 8},
				   {"sha", 8},			 {"numeric_exp", 100}, {"numeric_ln", 100},
				   {"numeric_log", 200}, {"numeric_pow", 100}, {"numeric_sqrt", 10},
				   {"numeric_fac", 100}};

typedef struct Costing
{
	double cost;
	double enough; /* the walk ends here */
	bool by_core;  /* core's estimators search a whole IN list, without hashing */
} Costing;

static const char *
builtin_name(Oid function)
{
	if (function > fmgr_last_builtin_oid ||
		fmgr_builtin_oid_index[function] == InvalidOidBuiltinMapping)
		return "";
	return fmgr_builtins[fmgr_builtin_oid_index[function]].funcName;
}

static double
builtin_cost(Oid function)
{
	const char *name = builtin_name(function);

	for (int i = 0; i < (int) lengthof(underpriced); i++)
		if (strstr(name, underpriced[i].name) != NULL)
			return underpriced[i].cost;
	return 1;
}

static bool
add_function(Oid function, void *arg)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	Form_pg_proc form;
	bool compiled;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", function);
	form = (Form_pg_proc) GETSTRUCT(tuple);
	compiled = form->prolang == INTERNALlanguageId || form->prolang == ClanguageId;
	*(double *) arg += Max(form->procost, compiled ? builtin_cost(function) : MIN_INTERPRETED_COST);
	ReleaseSysCache(tuple);
	return false;
}

static double
constant_bytes(const Const *constant)
{
	if (constant->constisnull || constant->constlen != -1)
		return 0;
	return (double) toast_raw_datum_size(constant->constvalue);
}

static double
size_cost(double bytes)
{
	return Max(bytes - FREE_CONSTANT_BYTES, 0) / CONSTANT_BYTES_PER_COST;
}

/* Unpacking a toasted array is the very work to avoid, so its size stands in for its length. */
static double
list_length_of(const Node *list)
{
	const Const *constant = (const Const *) list;
	const ArrayType *array;

	if (IsA(list, ArrayExpr))
		return list_length(((const ArrayExpr *) list)->elements);
	if (!IsA(list, Const) || constant->constisnull)
		return UNKNOWN_LIST_LENGTH;
	array = (const ArrayType *) DatumGetPointer(constant->constvalue);
	if (VARATT_IS_EXTENDED(array))
		return constant_bytes(constant) / CONSTANT_BYTES_PER_COST;
	return ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
}

/* The operator of an ANY or ALL runs on half of the members, on average. */
static double
list_cost(const Node *list, double once, bool by_core)
{
	double length = Max(list_length_of(list), 1);

	if (IsA(list, Const))
		once += size_cost(constant_bytes((const Const *) list) / length);
	return once * (by_core ? length : 1 + length / 2);
}

/* repeat(), lpad() and rpad() cannot be interrupted, so their result's size is charged first. */
static double
padding_cost(const FuncExpr *call)
{
	const Const *length;

	if (call->funcid != F_REPEAT && call->funcid != F_LPAD_TEXT_INT4_TEXT &&
		call->funcid != F_RPAD_TEXT_INT4_TEXT)
		return 0;
	length = lsecond(call->args);
	if (!IsA(length, Const) || length->constisnull)
		return 0;
	return Max(DatumGetInt32(length->constvalue), 0) / STATSX_BYTES_PER_COST;
}

/* Without back references a regular expression is matched in one pass; with them, by trial. */
static double
backtracking_cost(Oid function, const List *args)
{
	const Const *pattern = list_length(args) > 1 ? lsecond(args) : NULL;
	const char *next;

	if (pattern == NULL || !IsA(pattern, Const) || pattern->consttype != TEXTOID ||
		pattern->constisnull || strstr(builtin_name(function), "regex") == NULL)
		return 0;
	next = TextDatumGetCString(pattern->constvalue);
	for (; (next = strchr(next, '\\')) != NULL && next[1] != '\0'; next += 2)
		if (next[1] >= '1' && next[1] <= '9')
			return BACKTRACKING_COST;
	return 0;
}

static bool
add_node(Node *node, void *arg)
{
	Costing *costing = arg;
	double own = 0;

	if (node == NULL)
		return false;
	if (IsA(node, Const))
		own = size_cost(constant_bytes((Const *) node));
	else if (IsA(node, FuncExpr))
		own = padding_cost((FuncExpr *) node) +
			  backtracking_cost(((FuncExpr *) node)->funcid, ((FuncExpr *) node)->args);
	else if (IsA(node, OpExpr))
		own = backtracking_cost(((OpExpr *) node)->opfuncid, ((OpExpr *) node)->args);
	else if (IsA(node, BoolExpr) && list_length(((BoolExpr *) node)->args) > costing->enough)
		return true; /* core asks again for each of its arms */
	check_functions_in_node(node, add_function, &own);
	if (IsA(node, ScalarArrayOpExpr))
	{
		const List *args = ((ScalarArrayOpExpr *) node)->args;

		costing->cost += list_cost(lsecond(args), own, costing->by_core);
		return costing->cost > costing->enough || add_node(linitial(args), costing) ||
			   (!IsA(lsecond(args), Const) && add_node(lsecond(args), costing));
	}
	costing->cost += own;
	return costing->cost > costing->enough || expression_tree_walker(node, add_node, costing);
}

double
statsx_evaluation_cost(Node *expr)
{
	Costing costing = {.enough = DBL_MAX};

	add_node(expr, &costing);
	return Max(costing.cost, 1);
}

static bool
mentions_column(Node *node, void *arg)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return ((Var *) node)->varattno == *(AttrNumber *) arg;
	return expression_tree_walker(node, mentions_column, arg);
}

bool
statsx_filter_affords(const RelOptInfo *rel, AttrNumber attnum, int nvalues)
{
	Costing costing = {.enough = MCV_BUDGET / Max(nvalues, 1), .by_core = true};
	ListCell *cell;

	foreach(cell, rel->baserestrictinfo)
	{
		Node *clause = (Node *) ((RestrictInfo *) lfirst(cell))->clause;

		if ((attnum == InvalidAttrNumber || mentions_column(clause, &attnum)) &&
			add_node(clause, &costing))
			return false;
	}
	return true;
}
