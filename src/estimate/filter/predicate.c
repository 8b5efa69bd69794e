/*
 * predicate.c
 *    Clauses that a sorted dictionary answers by binary search.
 *
 * The planner has already pushed NOT down to the operators, so a row passes or
 * it does not, and NULL needs no third truth value.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/nbtree.h"
#include "access/transam.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "estimate/filter/expression.h"
#include "estimate/filter/predicate.h"

/* Searching for the values of a longer list would cost more than the rest of planning. */
#define MAX_LIST_VALUES 1000

/* A comparison may copy or unpack all of a value. */
#define MAX_VALUE_BYTES 2048
#define MAX_LIST_BYTES (MAX_LIST_VALUES * 128)

/* Up to here, one vectorized pass for each value beats one pass through a table of codes. */
#define MAX_SEPARATE_VALUES 8

typedef enum PredicateKind
{
	PREDICATE_AND,
	PREDICATE_OR,
	PREDICATE_NULL,
	PREDICATE_COMPARE
} PredicateKind;

struct StatsxPredicate
{
	PredicateKind kind;
	List *args; /* of AND and OR */

	AttrNumber attnum;
	bool negated; /* IS NOT NULL, <> or NOT IN */
	int strategy;
	Oid comparator; /* the operator family's three-way comparison of column and value */
	Oid collation;
	bool same_type; /* the values are of the column's type */
	Expr *operand;
	bool is_list; /* the operand is an array */

	int nvalues; /* once bound; NULLs are left out */
	Datum *values;
	bool has_null;
};

Var *
statsx_column_of(Node *node, Index varno)
{
	while (node != NULL && IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	if (node != NULL && IsA(node, Var))
	{
		Var *var = (Var *) node;

		if ((Index) var->varno == varno && var->varattno > 0 && var->varlevelsup == 0)
			return var;
	}
	return NULL;
}

static StatsxPredicate *
make_predicate(PredicateKind kind, const Var *column, bool negated)
{
	StatsxPredicate *predicate = palloc0(sizeof(StatsxPredicate));

	predicate->kind = kind;
	predicate->attnum = column ? column->varattno : InvalidAttrNumber;
	predicate->negated = negated;
	return predicate;
}

/* Core's comparisons of scalars never fail; those of containers call their elements'. */
static bool
cannot_fail(Oid opno, Oid type)
{
	if (opno < FirstGenbkiObjectId)
		return type == ANYENUMOID || get_typtype(type) == TYPTYPE_BASE;
	return get_func_leakproof(get_opcode(opno));
}

static StatsxPredicate *
parse_comparison(const Var *column, Oid opno, Oid collation, Node *operand)
{
	StatsxPredicate *predicate;
	bool negated;
	Oid family;
	Oid left;
	Oid right;

	if (column == NULL || collation != column->varcollid || contain_var_clause(operand))
		return NULL;
	family = lookup_type_cache(column->vartype, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
	negated = !op_in_opfamily(opno, family);
	if (negated)
	{
		opno = get_negator(opno);
		if (get_op_opfamily_strategy(opno, family) != BTEqualStrategyNumber)
			return NULL;
	}

	predicate = make_predicate(PREDICATE_COMPARE, column, negated);
	get_op_opfamily_properties(opno, family, false, &predicate->strategy, &left, &right);
	predicate->comparator = get_opfamily_proc(family, left, right, BTORDER_PROC);
	predicate->collation = collation;
	predicate->same_type = left == right;
	predicate->operand = (Expr *) operand;
	return OidIsValid(predicate->comparator) && cannot_fail(opno, left) ? predicate : NULL;
}

static StatsxPredicate *
parse_operator(const OpExpr *clause, Index varno)
{
	Node *left = get_leftop(clause);
	Node *right = get_rightop(clause);

	if (right == NULL)
		return NULL;
	if (statsx_column_of(left, varno))
		return parse_comparison(statsx_column_of(left, varno), clause->opno, clause->inputcollid,
								right);
	return parse_comparison(statsx_column_of(right, varno), get_commutator(clause->opno),
							clause->inputcollid, left);
}

static StatsxPredicate *
parse_list(const ScalarArrayOpExpr *clause, Index varno)
{
	StatsxPredicate *predicate =
		parse_comparison(statsx_column_of(linitial(clause->args), varno), clause->opno,
						 clause->inputcollid, lsecond(clause->args));

	/* Only = ANY and <> ALL. */
	if (predicate == NULL || predicate->strategy != BTEqualStrategyNumber ||
		predicate->negated == clause->useOr)
		return NULL;
	predicate->is_list = true;
	return predicate;
}

static StatsxPredicate *
parse_null_test(const NullTest *clause, Index varno)
{
	const Var *column = statsx_column_of((Node *) clause->arg, varno);

	if (column == NULL || clause->argisrow)
		return NULL;
	return make_predicate(PREDICATE_NULL, column, clause->nulltesttype == IS_NOT_NULL);
}

static StatsxPredicate *
parse_flag(Expr *flag, bool value, Index varno)
{
	return parse_comparison(statsx_column_of((Node *) flag, varno), BooleanEqualOperator,
							InvalidOid, makeBoolConst(value, false));
}

static StatsxPredicate *
parse_boolean(const BoolExpr *clause, Index varno)
{
	StatsxPredicate *predicate;
	ListCell *cell;

	if (clause->boolop == NOT_EXPR)
		return parse_flag(linitial(clause->args), false, varno);
	if (list_length(clause->args) > MAX_LIST_VALUES / 10)
		return NULL;

	check_stack_depth();
	predicate =
		make_predicate(clause->boolop == AND_EXPR ? PREDICATE_AND : PREDICATE_OR, NULL, false);
	foreach(cell, clause->args)
	{
		StatsxPredicate *arg = statsx_predicate_parse(lfirst(cell), varno);

		if (arg == NULL)
			return NULL;
		predicate->args = lappend(predicate->args, arg);
	}
	return predicate;
}

StatsxPredicate *
statsx_predicate_parse(Expr *clause, Index varno)
{
	switch (nodeTag(clause))
	{
		case T_OpExpr:
			return parse_operator((OpExpr *) clause, varno);
		case T_ScalarArrayOpExpr:
			return parse_list((ScalarArrayOpExpr *) clause, varno);
		case T_NullTest:
			return parse_null_test((NullTest *) clause, varno);
		case T_BoolExpr:
			return parse_boolean((BoolExpr *) clause, varno);
		default:
			return parse_flag(clause, true, varno);
	}
}

StatsxPredicateShape
statsx_predicate_shape(const StatsxPredicate *predicate)
{
	if (predicate->args != NIL)
		return STATSX_COMPOUND;
	if (predicate->negated || statsx_predicate_is_inequality(predicate))
		return STATSX_RANGE;
	return predicate->is_list ? STATSX_SOME_VALUES : STATSX_ONE_VALUE;
}

bool
statsx_predicate_is_inequality(const StatsxPredicate *predicate)
{
	return predicate->kind == PREDICATE_COMPARE && predicate->strategy != BTEqualStrategyNumber;
}

bool
statsx_predicate_bound(const StatsxPredicate *predicate, StatsxRangeBound *limit)
{
	if (!statsx_predicate_is_inequality(predicate) || !predicate->same_type ||
		predicate->nvalues != 1)
		return false;
	limit->value = predicate->values[0];
	limit->upper = predicate->strategy < BTEqualStrategyNumber;
	limit->inclusive = predicate->strategy == BTLessEqualStrategyNumber ||
					   predicate->strategy == BTGreaterEqualStrategyNumber;
	return true;
}

static bool
bind_list(StatsxPredicate *predicate, ArrayType *array)
{
	StatsxType type = statsx_type(ARR_ELEMTYPE(array), InvalidOid);
	bool *nulls;
	int count;

	if (ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) > MAX_LIST_VALUES)
		return false;
	deconstruct_array(array, ARR_ELEMTYPE(array), type.len, type.byval, type.align,
					  &predicate->values, &nulls, &count);
	for (int i = 0; i < count; i++)
	{
		if (nulls[i])
			predicate->has_null = true;
		else
			predicate->values[predicate->nvalues++] = predicate->values[i];
	}
	return true;
}

bool
statsx_predicate_bind(StatsxPredicate *predicate, PlannerInfo *root, Oid relid, double *budget)
{
	Const *value = (Const *) predicate->operand;
	ListCell *cell;

	foreach(cell, predicate->args)
		if (!statsx_predicate_bind(lfirst(cell), root, relid, budget))
			return false;
	if (predicate->kind != PREDICATE_COMPARE)
		return true;

	if (!IsA(value, Const))
		value = (Const *) statsx_expression_fold(root, predicate->operand, relid, budget);
	if (value == NULL || !IsA(value, Const))
		return false;
	predicate->has_null = value->constisnull;
	if (value->constisnull)
		return true;
	if (value->constlen == -1 && toast_raw_datum_size(value->constvalue) >
									 (predicate->is_list ? MAX_LIST_BYTES : MAX_VALUE_BYTES))
		return false;
	if (predicate->is_list)
		return bind_list(predicate, DatumGetArrayTypeP(value->constvalue));
	predicate->nvalues = 1;
	predicate->values = &value->constvalue;
	return true;
}

typedef struct Search
{
	const StatsxSampleColumn *column;
	FmgrInfo comparator;
	Oid collation;
} Search;

/* The first code whose value is above the given one, or not below it. */
static int
first_code(Search *search, Datum value, bool above)
{
	int low = 0;
	int high = search->column->nvalues;

	while (low < high)
	{
		int middle = (low + high) / 2;
		int order = DatumGetInt32(FunctionCall2Coll(&search->comparator, search->collation,
													search->column->values[middle], value));

		if (order < 0 || (above && order == 0))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static StatsxRowSet *
range_rows(Search *search, int strategy, Datum value)
{
	int low = 0;
	int high = search->column->nvalues;

	if (strategy >= BTEqualStrategyNumber)
		low = first_code(search, value, strategy == BTGreaterStrategyNumber);
	if (strategy <= BTEqualStrategyNumber)
		high = first_code(search, value, strategy != BTLessStrategyNumber);
	return statsx_rowset_of_range(search->column, low, high);
}

static StatsxRowSet *
list_rows(Search *search, const StatsxPredicate *predicate)
{
	int ncodes = search->column->nvalues;
	bool *wanted = memset(palloc(ncodes + 1), predicate->negated, ncodes);
	StatsxRowSet *rows;

	wanted[ncodes] = false;
	for (int i = 0; i < predicate->nvalues; i++)
	{
		int end = first_code(search, predicate->values[i], true);

		for (int code = first_code(search, predicate->values[i], false); code < end; code++)
			wanted[code] = !predicate->negated;
	}
	rows = statsx_rowset_of_codes(search->column, wanted);
	pfree(wanted);
	return rows;
}

static StatsxRowSet *
comparison_rows(const StatsxPredicate *predicate, const StatsxSampleColumn *column)
{
	Search search = {.column = column, .collation = predicate->collation};
	StatsxRowSet *rows;

	if (!column->sorted && column->nvalues > 1)
		return NULL;
	if (predicate->negated ? predicate->has_null : predicate->nvalues == 0)
		return statsx_rowset_empty(column->nrows);

	fmgr_info(predicate->comparator, &search.comparator);
	if (predicate->nvalues == 0 || predicate->nvalues > MAX_SEPARATE_VALUES)
		return list_rows(&search, predicate);
	rows = range_rows(&search, predicate->strategy, predicate->values[0]);
	for (int i = 1; i < predicate->nvalues; i++)
		statsx_rowset_unite(rows, range_rows(&search, predicate->strategy, predicate->values[i]));
	if (predicate->negated)
	{
		StatsxRowSet *named = rows;

		rows = statsx_rowset_of_range(column, 0, column->nvalues);
		statsx_rowset_subtract(rows, named);
	}
	return rows;
}

static StatsxRowSet *
compound_rows(const StatsxPredicate *predicate, const StatsxRelSample *rel_sample)
{
	StatsxRowSet *rows = NULL;
	ListCell *cell;

	foreach(cell, predicate->args)
	{
		StatsxRowSet *part = statsx_predicate_rows(lfirst(cell), rel_sample);

		if (part == NULL)
			return NULL;
		if (rows != NULL)
		{
			(predicate->kind == PREDICATE_AND ? statsx_rowset_intersect :
												statsx_rowset_unite)(part, rows);
			pfree(rows);
		}
		rows = part;
	}
	return rows;
}

StatsxRowSet *
statsx_predicate_rows(StatsxPredicate *predicate, const StatsxRelSample *rel_sample)
{
	const StatsxSampleColumn *column;

	if (predicate->args != NIL)
		return compound_rows(predicate, rel_sample);
	column = rel_sample->columns[predicate->attnum];
	if (predicate->kind == PREDICATE_COMPARE)
		return comparison_rows(predicate, column);
	if (predicate->negated)
		return statsx_rowset_of_range(column, 0, column->nvalues);
	return statsx_rowset_of_range(column, column->nvalues, column->nvalues + 1);
}

bool
statsx_predicate_narrow(const StatsxPredicate *predicate, StatsxOps *ops, Datum *low, Datum *high)
{
	Datum least;
	Datum most;

	if (predicate->kind == PREDICATE_NULL)
		return !predicate->negated;
	if (ops == NULL || predicate->negated || !predicate->same_type || predicate->nvalues == 0)
		return false;

	least = most = predicate->values[0];
	for (int i = 1; i < predicate->nvalues; i++)
	{
		if (ops->compare(ops, predicate->values[i], least) < 0)
			least = predicate->values[i];
		if (ops->compare(ops, predicate->values[i], most) > 0)
			most = predicate->values[i];
	}
	if (predicate->strategy >= BTEqualStrategyNumber && ops->compare(ops, least, *low) > 0)
		*low = least;
	if (predicate->strategy <= BTEqualStrategyNumber && ops->compare(ops, most, *high) < 0)
		*high = most;
	return false;
}
