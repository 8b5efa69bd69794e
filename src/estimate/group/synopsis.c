/*
 * synopsis.c
 *    Describes a column among the rows that pass a scan's filter, for show_query_stats().
 *
 * A table or partition whose rows all pass is described by its column
 * statistics. Otherwise the sampled rows that pass are scaled up, and if there
 * are none, the column is taken to be independent of the filter.
 */
#include "postgres.h"

#include "common/columns.h"
#include "datum/ops.h"
#include "estimate/filter/scan_sample.h"
#include "estimate/group/distinct.h"
#include "estimate/group/synopsis.h"
#include "store/access.h"

static const StatsxSynopsis unknown = {.data_size = -1, .distinct = -1, .nulls = -1};

static void
widen_range(StatsxSynopsis *synopsis, StatsxOps *ops, Datum value)
{
	if (ops->compare == NULL)
		return;
	if (!synopsis->has_range || ops->compare(ops, value, synopsis->low) < 0)
		synopsis->low = value;
	if (!synopsis->has_range || ops->compare(ops, value, synopsis->high) > 0)
		synopsis->high = value;
	synopsis->has_range = true;
}

static bool
add_counted(StatsxSynopsis *synopsis, StatsxOps *ops, const StatsxTableScan *scan,
			AttrNumber attnum)
{
	const StatsxColumn *column = statsx_rel_stats_column(scan->rel_stats, attnum);
	StatsxVersion *version = scan->rel_stats->version;
	const StatsxDetail *detail = version ? statsx_version_detail(version, attnum) : NULL;
	double scale;

	if (column == NULL)
		return scan->tuples <= 0;
	scale = column->rows > 0 ? scan->rel->rows / column->rows : 0;
	synopsis->data_size += column->data_size * scale;
	synopsis->nulls += column->nulls * scale;
	if (detail != NULL && detail->has_range)
	{
		widen_range(synopsis, ops, detail->min);
		widen_range(synopsis, ops, detail->max);
	}

	/* Extrapolated and dynamically sampled statistics reach past the version's range. */
	if (version != NULL && column == statsx_version_column(version, attnum))
		return true;
	for (int i = 0; i < column->nmcv; i++)
		widen_range(synopsis, ops, column->mcv[i]);
	for (int i = 0; i < column->nbounds; i++)
		widen_range(synopsis, ops, column->bounds[i]);
	return true;
}

/* What the sampled rows that pass the filter hold, in rows of the table. */
typedef struct Passing
{
	double rows;
	double nulls;
	double data_size;
	bool all_pass;
	StatsxSynopsis range;
} Passing;

static void
add_rel_sample(Passing *passing, StatsxOps *ops, const StatsxRelSample *rel_sample,
			   AttrNumber attnum)
{
	const StatsxSampleColumn *column = rel_sample->columns[attnum];
	int nrows = Min(column->nrows, rel_sample->passing->nrows);
	double weight = rel_sample->rows / nrows;

	passing->all_pass &=
		rel_sample->hits == rel_sample->passing->nrows && rel_sample->residual_selectivity >= 1;
	for (int row = 0; row < nrows; row++)
	{
		int code = column->codes[row];

		if (!statsx_rowset_has(rel_sample->passing, row))
			continue;
		passing->rows += weight;
		if (code == column->nvalues)
		{
			passing->nulls += weight;
			continue;
		}
		passing->data_size +=
			weight * (double) statsx_value_size(&column->type, column->values[code]);
		widen_range(&passing->range, ops, column->values[code]);
	}
}

/* Without a sampled row, only the clauses on the column itself are known to matter. */
static bool
add_narrowed(StatsxSynopsis *synopsis, StatsxOps *ops, StatsxTableScan *scan, AttrNumber attnum)
{
	StatsxSynopsis own = {0};
	ListCell *cell;

	if (!add_counted(&own, ops, scan, attnum))
		return false;
	statsx_scan_bind(scan);
	foreach(cell, scan->clauses)
	{
		const StatsxClause *clause = lfirst(cell);

		if (clause->predicate == NULL || !bms_is_member(attnum, clause->attnums) ||
			statsx_predicate_shape(clause->predicate) == STATSX_COMPOUND)
			continue;
		if (statsx_predicate_narrow(clause->predicate, own.has_range ? ops : NULL, &own.low,
									&own.high))
			own = (StatsxSynopsis){.nulls = scan->rel->rows};
		else if (own.nulls < scan->rel->rows)
		{
			own.data_size *= scan->rel->rows / (scan->rel->rows - own.nulls);
			own.nulls = 0;
		}
	}
	synopsis->data_size += own.data_size;
	synopsis->nulls += own.nulls;
	if (own.has_range && ops->compare(ops, own.low, own.high) <= 0)
	{
		widen_range(synopsis, ops, own.low);
		widen_range(synopsis, ops, own.high);
	}
	return true;
}

static bool
add_table(StatsxSynopsis *synopsis, StatsxOps *ops, StatsxTableScan *scan, AttrNumber attnum)
{
	StatsxRelSample rel_samples[STATSX_MAX_REL_SAMPLES];
	Passing passing = {.all_pass = true};
	int nsamples = 0;

	if (scan->rel->baserestrictinfo == NIL)
		return add_counted(synopsis, ops, scan, attnum);

	/* The minimum and maximum of a few sampled rows would reveal those rows. */
	if (statsx_may_see_sampled_rows(statsx_scan_table(scan)))
		nsamples = statsx_scan_rel_samples(scan, bms_make_singleton(attnum), rel_samples);
	for (int i = 0; i < nsamples; i++)
		add_rel_sample(&passing, ops, &rel_samples[i], attnum);
	if (nsamples > 0 && passing.all_pass)
		return add_counted(synopsis, ops, scan, attnum);
	if (passing.rows <= 0)
		return add_narrowed(synopsis, ops, scan, attnum);

	synopsis->data_size += passing.data_size * scan->rel->rows / passing.rows;
	synopsis->nulls += passing.nulls * scan->rel->rows / passing.rows;
	if (passing.range.has_range)
	{
		widen_range(synopsis, ops, passing.range.low);
		widen_range(synopsis, ops, passing.range.high);
	}
	return true;
}

/* The share of the table that the clauses on this column alone let pass. */
static Selectivity
own_selectivity(StatsxTableScan *scan, AttrNumber attnum)
{
	Bitmapset *column = bms_make_singleton(attnum);
	List *own = NIL;
	ListCell *cell;

	statsx_scan_bind(scan);
	foreach(cell, scan->clauses)
		if (bms_equal(((StatsxClause *) lfirst(cell))->attnums, column))
			own = lappend(own, lfirst(cell));
	return statsx_core_selectivity(scan->root, own);
}

static double
distinct_values(StatsxTableScan *scan, Var *var, const StatsxSynopsis *synopsis, StatsxOps *ops)
{
	const StatsxColumn *column = statsx_rel_stats_column(scan->rel_stats, var->varattno);
	double values = Max(scan->rel->rows - synopsis->nulls, 0);
	StatsxEstimateMethod method;
	double allowed;
	double distinct;

	distinct = statsx_scan_distinct(scan, list_make1(var), &method);
	if (distinct >= 0)
		return Min(Max(distinct - (synopsis->nulls >= 0.5), 1), values);
	if (synopsis->has_range && ops->compare(ops, synopsis->low, synopsis->high) == 0)
		return Min(values, 1);
	if (column == NULL || column->rows <= 0)
		return -1;
	allowed = Max(own_selectivity(scan, var->varattno) * column->rows, 1);
	distinct = column->ndv * Min(allowed / Max(column->rows - column->nulls, 1), 1);
	return Min(Max(statsx_distinct_after_filter(distinct, allowed, scan->rel->rows / allowed), 1),
			   values);
}

StatsxSynopsis
statsx_synopsis(StatsxTableScan *scan, const List *leaves, Var *column)
{
	StatsxType type = statsx_type(column->vartype, column->varcollid);
	StatsxOps *ops = statsx_ops_create(&type);
	StatsxSynopsis synopsis = {0};
	ListCell *cell;

	foreach(cell, leaves)
	{
		AttrNumber attnum = statsx_map_column(statsx_scan_table(scan), column->varattno,
											  statsx_scan_table(lfirst(cell)));

		if (!add_table(&synopsis, ops, lfirst(cell), attnum))
		{
			synopsis = (StatsxSynopsis){0};
			leaves = NIL;
			break;
		}
	}
	if (leaves == NIL && !add_table(&synopsis, ops, scan, column->varattno))
		return unknown;
	synopsis.distinct = distinct_values(scan, column, &synopsis, ops);
	return synopsis;
}
