/*
 * projection.c
 *    Samples of expressions over the columns of a table, or of a list of constants.
 *
 * An expression is only ever run here, on the rows that pass the relation's own
 * filter.  So the rules of safety.c hold however many subqueries lie above.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "estimate/filter/scan_sample.h"
#include "estimate/join/join_key.h"
#include "estimate/relation/projection.h"
#include "estimate/table/lookup.h"

/* An expression runs on this share of the rows that the executor will run it on, or on a few. */
#define EVALUATED_SHARE 0.125
#define MIN_EVALUATED_ROWS 1024

bool
statsx_sampled_type(Oid typid, Oid collation, StatsxType *type)
{
	if (get_typtype(typid) == TYPTYPE_PSEUDO ||
		(type_is_collatable(typid) && !OidIsValid(collation)))
		return false;
	*type = statsx_type(typid, collation);
	return true;
}

static bool
are_constants(const List *exprs)
{
	ListCell *cell;

	foreach(cell, exprs)
		if (!IsA(lfirst(cell), Const))
			return false;
	return true;
}

List *
statsx_as_constants(StatsxSampler *sampler, PlannerInfo *root, List *exprs)
{
	if (are_constants(exprs))
		return exprs;
	if (contain_var_clause((Node *) exprs))
		return NIL;
	exprs = (List *) statsx_expression_fold(root, (Expr *) exprs, InvalidOid, sampler->budget);
	return are_constants(exprs) ? exprs : NIL;
}

Bitmapset *
statsx_needed_columns(const List *exprs, const RelOptInfo *rel)
{
	Bitmapset *attnums = NULL;
	ListCell *cell;

	foreach(cell, exprs)
		attnums = bms_add_members(attnums, statsx_columns_in(lfirst(cell), rel->relid));
	return attnums;
}

/* The column whose sample can stand in for the expression's; else 0. */
static int
plain_column(Node *expr, const RelOptInfo *rel)
{
	const Var *var = statsx_column_of(expr, rel->relid);

	if (var == NULL || var->varcollid != exprCollation(expr) ||
		!statsx_hash_alike(var->vartype, exprType(expr)))
		return 0;
	return var->varattno;
}

static bool
have_columns(const StatsxSamples *input, const Bitmapset *attnums)
{
	for (int attnum = -1; (attnum = bms_next_member(attnums, attnum)) >= 0;)
		if (!statsx_samples_have(input, attnum))
			return false;
	return attnums != NULL;
}

/* How one column of the result is made. */
typedef struct Output
{
	int column;					  /* of the input */
	const Const *constant;		  /* or this */
	StatsxExpression *expression; /* or this; else it is not known */
	StatsxType type;

	/* The expression's results in the stratum at hand. */
	uint32 *positions;
	StatsxValues results;
} Output;

static Output
plan_output(StatsxSampler *sampler, PlannerInfo *root, const RelOptInfo *rel,
			const StatsxSamples *input, Node *expr)
{
	Output output = {.column = plain_column(expr, rel)};

	if (expr == NULL || output.column != 0 ||
		!statsx_sampled_type(exprType(expr), exprCollation(expr), &output.type))
		return output;
	if (IsA(expr, Const))
		output.constant = (Const *) expr;
	else if (have_columns(input, statsx_columns_in(expr, rel->relid)))
		output.expression =
			statsx_expression_prepare(root, (Expr *) expr, rel->relid, sampler->budget);
	return output;
}

static StatsxSamples *
rename_columns(const StatsxSamples *input, const Output *outputs, int ncolumns)
{
	StatsxSamples *samples = palloc(sizeof(StatsxSamples));

	*samples = *input;
	samples->ncolumns = ncolumns;
	for (int s = 0; s < input->nstrata; s++)
	{
		samples->strata[s].columns = palloc0((ncolumns + 1) * sizeof(StatsxSampleColumn *));
		for (int c = 1; c <= ncolumns; c++)
			if (outputs[c].column != 0)
				samples->strata[s].columns[c] = input->strata[s].columns[outputs[c].column];
	}
	return samples;
}

static StatsxColumnValues
output_values(const Output *output, const StatsxRelSample *stratum, const StatsxRowId *ids,
			  int count)
{
	StatsxColumnValues column;

	if (output->column != 0)
		return statsx_column_at(stratum, output->column, ids, count);
	if (output->constant == NULL && output->expression == NULL)
		return (StatsxColumnValues){0};
	column = statsx_column_values(output->type, count);
	for (int i = 0; i < count; i++)
	{
		const Const *constant = output->constant;
		uint32 at = constant ? 0 : output->positions[ids[i]];

		column.values[i] = constant ? constant->constvalue : output->results.values[at];
		column.isnull[i] = constant ? constant->constisnull : output->results.isnull[at];
	}
	return column;
}

/* An expression that fails is not known from then on. */
static void
add_computed_stratum(StatsxSampler *sampler, StatsxSamples *samples, Output *outputs,
					 const StatsxRelSample *stratum, StatsxRowSet *rows, int limit)
{
	StatsxColumnValues *columns = palloc((samples->ncolumns + 1) * sizeof(StatsxColumnValues));
	StatsxRowId *ids = palloc(limit * sizeof(StatsxRowId));
	uint16 *list = palloc(limit * sizeof(uint16));
	int count = statsx_rowset_list(rows, limit, list);

	if (count == 0)
		return;
	statsx_rowset_truncate(rows, list[count - 1] + 1);
	for (Output *output = &outputs[1]; output <= &outputs[samples->ncolumns]; output++)
	{
		if (output->expression == NULL)
			continue;
		output->positions = palloc(rows->nrows * sizeof(uint32));
		if (!statsx_expression_values(output->expression, stratum, rows, sampler->budget,
									  output->positions, &output->results))
			output->expression = NULL;
	}
	count = statsx_rowset_count(rows);
	for (int i = 0; i < count; i++)
		ids[i] = STATSX_ROW_ID(0, list[i]);
	for (int c = 1; c <= samples->ncolumns; c++)
		columns[c] = output_values(&outputs[c], stratum, ids, count);
	statsx_samples_add(samples, columns, count, statsx_rel_sample_output(stratum), stratum->relid);
}

static bool
computes_any(const Output *outputs, int ncolumns)
{
	for (int c = 1; c <= ncolumns; c++)
		if (outputs[c].constant != NULL || outputs[c].expression != NULL)
			return true;
	return false;
}

StatsxSamples *
statsx_project(StatsxSampler *sampler, PlannerInfo *root, const RelOptInfo *rel,
			   const StatsxSamples *input, const List *exprs)
{
	int ncolumns = list_length(exprs);
	Output *outputs = palloc((ncolumns + 1) * sizeof(Output));
	StatsxSamples *computed = statsx_samples_create(ncolumns);
	int limit =
		(int) Min(Max(rel->rows * EVALUATED_SHARE, MIN_EVALUATED_ROWS), STATSX_MAX_TRANSIENT_ROWS);

	if (input == NULL || input->nstrata == 0)
		return NULL;
	for (int c = 1; c <= ncolumns; c++)
		outputs[c] = plan_output(sampler, root, rel, input, list_nth(exprs, c - 1));
	for (int s = 0; s < input->nstrata && computes_any(outputs, ncolumns); s++)
		add_computed_stratum(sampler, computed, outputs, &input->strata[s],
							 statsx_samples_passing(input, s), limit / input->nstrata);
	if (computed->nstrata == 0 || !computes_any(outputs, ncolumns))
		return rename_columns(input, outputs, ncolumns);
	return statsx_samples_scale(computed, statsx_samples_rows(input));
}

/* The constant that the filter equates a column with; else NULL. */
static const Const *
fixed_value(const RelOptInfo *rel, int attnum)
{
	ListCell *cell;

	foreach(cell, rel->baserestrictinfo)
	{
		const RestrictInfo *rinfo = lfirst(cell);
		const Var *var = rinfo->mergeopfamilies != NIL && is_opclause(rinfo->clause) ?
							 statsx_column_of(get_leftop(rinfo->clause), rel->relid) :
							 NULL;

		if (var != NULL && var->varattno == attnum && IsA(get_rightop(rinfo->clause), Const) &&
			exprType(get_rightop(rinfo->clause)) == var->vartype)
			return (Const *) get_rightop(rinfo->clause);
	}
	return NULL;
}

/* The row that a unique key finds is hardly ever in the sample, but the query names its key. */
static StatsxSamples *
lookup_samples(const RelOptInfo *rel, const Bitmapset *attnums)
{
	StatsxSamples *samples = statsx_samples_create(rel->max_attr);
	StatsxColumnValues *columns = palloc0((rel->max_attr + 1) * sizeof(StatsxColumnValues));

	for (int attnum = -1; (attnum = bms_next_member(attnums, attnum)) >= 0;)
	{
		const Const *value = fixed_value(rel, attnum);
		StatsxType type;

		if (value == NULL || !statsx_sampled_type(value->consttype, value->constcollid, &type))
			continue;
		columns[attnum] = statsx_column_values(type, 1);
		columns[attnum].values[0] = value->constvalue;
		columns[attnum].isnull[0] = value->constisnull;
	}
	statsx_samples_add(samples, columns, 1, 1, InvalidOid);
	return samples;
}

StatsxSamples *
statsx_table_samples(StatsxSampler *sampler, StatsxTableScan *scan, const List *exprs)
{
	Bitmapset *attnums = statsx_needed_columns(exprs, scan->rel);
	StatsxSamples *input = statsx_samples_create(scan->rel->max_attr);

	if (attnums == NULL)
		return NULL;
	if (statsx_is_unique_lookup(scan->rel))
		input = scan->rel_stats->version != NULL ? lookup_samples(scan->rel, attnums) : NULL;
	else
		input->nstrata = statsx_scan_rel_samples(scan, attnums, input->strata);
	return statsx_project(sampler, scan->root, scan->rel, input, exprs);
}
