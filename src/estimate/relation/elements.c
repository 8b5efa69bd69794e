/*
 * elements.c
 *    The rows of a function that returns the elements of another relation's arrays.
 *
 * Core expects a hundred elements in each JSON array and, before 17, ten in each
 * other.  We measure the arrays in the sampled rows that pass their filter.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/pathnode.h"
#include "utils/fmgroids.h"

#include "estimate/join/join_key.h"
#include "estimate/relation/elements.h"
#include "estimate/relation/samples.h"

/* Of the arrays that are measured, a thousand or more take about a millisecond. */
#define MIN_EXPECTED_ELEMENTS 20000

/* Since 17 core counts an array's distinct elements, which may be far fewer than all. */
#define USUAL_ELEMENTS 10

#define MIN_MEASURED_ROWS 10

/* The function that counts the rows which this one returns; else InvalidOid. */
static Oid
length_function(Oid function)
{
	switch (function)
	{
		case F_UNNEST_ANYARRAY:
			return F_CARDINALITY;
		case F_JSON_ARRAY_ELEMENTS:
		case F_JSON_ARRAY_ELEMENTS_TEXT:
		case F_JSON_TO_RECORDSET:
			return F_JSON_ARRAY_LENGTH;
		case F_JSONB_ARRAY_ELEMENTS:
		case F_JSONB_ARRAY_ELEMENTS_TEXT:
		case F_JSONB_TO_RECORDSET:
			return F_JSONB_ARRAY_LENGTH;
		default:
			return InvalidOid;
	}
}

static double
mean_length(const StatsxSamples *samples, double rows)
{
	int count;
	const StatsxRowId *ids = statsx_samples_draw(samples, STATSX_MAX_TRANSIENT_ROWS, &count);
	const StatsxColumnValues *lengths = &statsx_samples_at(samples, ids, count)[1];
	double sum = 0;

	if (lengths->values == NULL || count < Min(MIN_MEASURED_ROWS, rows))
		return -1;
	for (int i = 0; i < count; i++)
		sum += lengths->isnull[i] ? 0 : DatumGetInt32(lengths->values[i]);
	return sum / count;
}

double
statsx_elements_per_call(StatsxSampler *sampler, PlannerInfo *root, const RelOptInfo *rel)
{
	const List *functions = root->simple_rte_array[rel->relid]->functions;
	const FuncExpr *call = list_length(functions) == 1 ?
							   (FuncExpr *) linitial_node(RangeTblFunction, functions)->funcexpr :
							   NULL;
	const StatsxSamples *samples;
	RelOptInfo *source;
	int relid;

	if (call == NULL || !IsA(call, FuncExpr) || !OidIsValid(length_function(call->funcid)) ||
		!bms_get_singleton_member(rel->direct_lateral_relids, &relid) ||
		!bms_is_member(relid, root->all_baserels))
		return -1;
	source = find_base_rel(root, relid);
	if (source->rows * Max(rel->tuples, USUAL_ELEMENTS) * statsx_share_read(root, source->rows) <
		MIN_EXPECTED_ELEMENTS)
		return -1;
	samples = sampler->read(
		sampler, root, source,
		list_make1(makeFuncExpr(length_function(call->funcid), INT4OID, call->args, InvalidOid,
								call->inputcollid, COERCE_EXPLICIT_CALL)));
	return samples != NULL ? mean_length(samples, source->rows) : -1;
}
