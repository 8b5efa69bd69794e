/*
 * equality.c
 *    Looks up the constants of a filter in a long list of MCVs, in core's stead.
 *
 * Core copies and unpacks the whole list for each constant.  With thousands of
 * values that takes longer than a query that finds its rows through an index.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "planner/equality.h"
#include "planner/planning.h"

/* A longer list of constants is left to core, with as many MCVs as that can afford. */
#define MAX_CONSTANTS 100

typedef struct Equality
{
	Oid opno;
	Oid function;
	Oid collation;
	const Const *constant;
	bool is_list;
} Equality;

/* Core estimates a relation's clauses in their order, unless extended statistics take some first. */
static const RestrictInfo *
pending_clause(const RelOptInfo *rel)
{
	ListCell *cell;

	if (rel->rows > 0 || rel->statlist != NIL)
		return NULL;
	foreach(cell, rel->baserestrictinfo)
	{
		const RestrictInfo *rinfo = lfirst(cell);

		if (rinfo->norm_selec < 0 && !rinfo->pseudoconstant)
			return rinfo;
	}
	return NULL;
}

static bool
read_operands(const List *args, AttrNumber attnum, Equality *equality)
{
	const Node *column;

	if (list_length(args) != 2 || !IsA(lsecond(args), Const))
		return false;
	column = linitial(args);
	if (IsA(column, RelabelType))
		column = (const Node *) ((const RelabelType *) column)->arg;
	equality->constant = lsecond(args);
	return IsA(column, Var) && ((const Var *) column)->varattno == attnum &&
		   !equality->constant->constisnull;
}

static bool
read_equality(const RestrictInfo *rinfo, AttrNumber attnum, Equality *equality)
{
	const OpExpr *op = (const OpExpr *) rinfo->clause;
	const ScalarArrayOpExpr *list = (const ScalarArrayOpExpr *) rinfo->clause;

	if (IsA(op, OpExpr))
	{
		*equality = (Equality){op->opno, op->opfuncid, op->inputcollid, NULL, false};
		return read_operands(op->args, attnum, equality);
	}
	if (!IsA(list, ScalarArrayOpExpr) || !list->useOr)
		return false;
	*equality = (Equality){list->opno, list->opfuncid, list->inputcollid, NULL, true};
	return read_operands(list->args, attnum, equality);
}

static int
find_integer(const StatsxColumn *column, int64 value)
{
	bool wide = column->type.len == sizeof(int64);
	int i = 0;

	while (i < column->nmcv &&
		   (wide ? DatumGetInt64(column->mcv[i]) : DatumGetInt32(column->mcv[i])) != value)
		i++;
	return i;
}

/* The value's place among the MCVs, or their number. */
static int
find_value(const StatsxColumn *column, const Equality *equality, Datum value)
{
	FmgrInfo equals;
	int i = 0;

	if (equality->function == F_INT4EQ || equality->function == F_INT84EQ)
		return find_integer(column, DatumGetInt32(value));
	if (equality->function == F_INT8EQ || equality->function == F_INT48EQ)
		return find_integer(column, DatumGetInt64(value));
	fmgr_info(equality->function, &equals);
	while (i < column->nmcv &&
		   !DatumGetBool(FunctionCall2Coll(&equals, equality->collation, column->mcv[i], value)))
		i++;
	return i;
}

/* As var_eq_const(). */
static double
value_rows(const RelOptInfo *rel, StatsxColumn *column, const Equality *equality, Datum value)
{
	int place = find_value(column, equality, value);
	double distinct =
		column->stadistinct < 0 ? -column->stadistinct * rel->tuples : column->stadistinct;

	if (place < column->nmcv)
		return column->counts[place];
	return Min(statsx_served_tail_rows(column) / Max(distinct - column->nmcv, 1),
			   column->counts[column->nmcv - 1]);
}

static double
average_rows(const RelOptInfo *rel, StatsxColumn *column, const Equality *equality)
{
	ArrayType *list = DatumGetArrayTypeP(equality->constant->constvalue);
	int count = ArrayGetNItems(ARR_NDIM(list), ARR_DIMS(list));
	ArrayIterator iterator;
	double rows = 0;
	Datum value;
	bool isnull;

	if (count == 0 || count > MAX_CONSTANTS || array_contains_nulls(list))
		return -1;
	iterator = array_create_iterator(list, 0, NULL);
	while (array_iterate(iterator, &value, &isnull))
		rows += value_rows(rel, column, equality, value);
	array_free_iterator(iterator);
	return rows / count;
}

/* Core shows the MCVs to a leakproof operator whatever the role may read. */
static bool
is_plain(const Equality *equality)
{
	return OidIsValid(equality->function) && equality->function < FirstNormalObjectId &&
		   get_oprrest(equality->opno) == F_EQSEL && get_func_leakproof(equality->function);
}

/* Core asks again for each member of a list. */
Selectivity
statsx_pending_equality_share(const RelOptInfo *rel, AttrNumber attnum, StatsxColumn *column)
{
	const RestrictInfo *rinfo = pending_clause(rel);
	Equality equality;
	double rows;

	if (rinfo == NULL || !read_equality(rinfo, attnum, &equality))
		return -1;
	if (statsx_planning->equality.rinfo == rinfo)
		return statsx_planning->equality.share;
	if (!is_plain(&equality))
		return -1;
	rows = equality.is_list ? average_rows(rel, column, &equality) :
							  value_rows(rel, column, &equality, equality.constant->constvalue);
	statsx_planning->equality.rinfo = rinfo;
	return statsx_planning->equality.share = rows < 0 ? -1 : Min(rows / column->rows, 1);
}
