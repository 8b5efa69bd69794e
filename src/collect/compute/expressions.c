/*
 * expressions.c
 *    Statistics of the expressions that a table's indexes are on.
 *
 * An expression may be costly, so as in ANALYZE it is evaluated on the sampled
 * rows only.  The planner ignores the statistics of partial indexes.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/sysattr.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "storage/lmgr.h"
#include "utils/syscache.h"

#include "collect/compute/expressions.h"
#include "collect/compute/indexes.h"
#include "collect/compute/slots.h"
#include "common/subxact.h"
#include "compat.h"
#include "store/format/expression_key.h"

/* Evaluation stops when the results take this much. */
#define MAX_RESULT_BYTES (8 * 1024 * 1024)

/* The columns that the expression reads; NULL unless the spec summarizes them all. */
static Bitmapset *
input_columns(Node *expression, const StatsxSpec *spec)
{
	Bitmapset *offset = NULL;
	Bitmapset *attnums = NULL;

	pull_varattnos(expression, 1, &offset);
	for (int attnum = 1; attnum <= spec->ncolumns; attnum++)
	{
		if (!bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, offset) &&
			!bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, offset))
			continue;
		if (!spec->columns[attnum].summarized)
			return NULL;
		attnums = bms_add_member(attnums, attnum);
	}
	return attnums;
}

static StatsxValues
evaluate(Node *expression, const StatsxType *type, Relation rel, const StatsxSampledRows *rows)
{
	StatsxValues result = statsx_values_allocate(rows->nrows);
	EState *estate = CreateExecutorState();
	ExprContext *context = GetPerTupleExprContext(estate);
	ExprState *state = ExecPrepareExpr((Expr *) expression, estate);
	Size bytes = 0;
	int row = 0;

	context->ecxt_scantuple = MakeSingleTupleTableSlot(RelationGetDescr(rel), &TTSOpsHeapTuple);
	for (; row < rows->nrows && bytes < MAX_RESULT_BYTES; row++)
	{
		Datum value;

		CHECK_FOR_INTERRUPTS();
		ResetExprContext(context);
		ExecStoreHeapTuple(&rows->tuples[row], context->ecxt_scantuple, false);
		value = ExecEvalExprSwitchContext(state, context, &result.isnull[row]);
		result.values[row] = result.isnull[row] ? 0 : statsx_value_copy(type, value);
		bytes += result.isnull[row] ? 0 : statsx_value_size(type, result.values[row]);
	}
	result.nrows = row;
	ExecDropSingleTupleTableSlot(context->ecxt_scantuple);
	FreeExecutorState(estate);
	return result;
}

static StatsxColumn *
summarize(Relation index, AttrNumber attnum, Node *expression, Relation rel,
		  const StatsxSampledRows *rows, const StatsxHeader *header)
{
	Oid collation = index->rd_indcollation[attnum - 1];
	StatsxType type = statsx_type(exprType(expression),
								  OidIsValid(collation) ? collation : exprCollation(expression));
	StatsxOps *ops = statsx_ops_create(&type);
	int target = statsx_column_target(RelationGetRelid(index), attnum);
	StatsxValues values = evaluate(expression, &type, rel, rows);
	StatsxSampleColumn *sample =
		statsx_sample_build(attnum, ops, values.values, values.isnull, values.nrows);
	StatsxColumn *column = statsx_column_from_sample(sample, ops, header->rows, target);

	column->collected_at = header->collected_at;
	statsx_column_correlate(column, sample, rows);
	statsx_column_add_slots(column, TupleDescAttr(RelationGetDescr(index), attnum - 1), target,
							&values);
	return column;
}

typedef struct IndexColumn
{
	StatsxVersion *version;
	Relation rel;
	const StatsxSampledRows *rows;
	Relation index;
	AttrNumber attnum;
	Node *expression;
	Bitmapset *inputs;
} IndexColumn;

static void
put_expression(void *arg)
{
	const IndexColumn *column = arg;

	statsx_version_put(column->version, &statsx_expression_part,
					   statsx_expression_key(RelationGetRelid(column->index), column->attnum),
					   column->inputs,
					   summarize(column->index, column->attnum, column->expression, column->rel,
								 column->rows, &column->version->header));
}

/*
 * Before 17, an index may have been built on a function that finds its names by
 * the session's search path.  That costs the expression's statistics, not the table's.
 */
static void
try_expression(IndexColumn *column)
{
	ErrorData *error = statsx_subxact_try(put_expression, column);

	if (error == NULL)
		return;
	if (error->sqlerrcode != ERRCODE_UNDEFINED_FUNCTION &&
		error->sqlerrcode != ERRCODE_UNDEFINED_TABLE &&
		error->sqlerrcode != ERRCODE_UNDEFINED_OBJECT)
		ReThrowError(error);
	ereport(LOG_SERVER_ONLY,
			(errmsg("statsx leaves the statistics of index \"%s\" to ANALYZE",
					RelationGetRelationName(column->index)),
			 errdetail("Its expression failed with a restricted search path: %s.", error->message),
			 errhint("Qualify the names in its functions, or set search_path on them.")));
}

static void
put_index(StatsxVersion *version, Relation index, Relation rel, const StatsxSpec *spec,
		  const StatsxSampledRows *rows)
{
	for (AttrNumber attnum = 1; attnum <= index->rd_index->indnkeyatts; attnum++)
	{
		Node *expression = statsx_index_expression(index, attnum);
		Bitmapset *inputs = expression ? input_columns(expression, spec) : NULL;

		if (inputs != NULL && statsx_column_target(RelationGetRelid(index), attnum) > 0)
			try_expression(&(IndexColumn){version, rel, rows, index, attnum, expression, inputs});
	}
}

/* An index that is being rebuilt or dropped is not worth waiting for. */
void
statsx_put_expressions(StatsxVersion *version, Relation rel, const StatsxSpec *spec,
					   const StatsxSampledRows *rows)
{
	ListCell *cell;

	foreach(cell, rows->nrows > 0 ? statsx_expression_indexes(rel) : NIL)
	{
		Oid index_oid = lfirst_oid(cell);

		if (!ConditionalLockRelationOid(index_oid, AccessShareLock))
			continue;
		if (SearchSysCacheExists1(INDEXRELID, ObjectIdGetDatum(index_oid)))
		{
			Relation index = index_open(index_oid, NoLock);

			put_index(version, index, rel, spec, rows);
			index_close(index, NoLock);
		}
		UnlockRelationOid(index_oid, AccessShareLock);
	}
}
