/*
 * distribution.c
 *    Chooses a column's most common values (MCVs) and histogram bounds.
 */
#include "postgres.h"

#include <math.h>

#include "datum/distribution.h"
#include "sketch/histogram.h"

/* The planner copies and unpacks a list at every use, so its bytes are limited too. */
#define MAX_MCV_BYTES (256 * 1024)

/* A thousand entries cost core's join estimator 30 ms; this many, 3 ms. */
#define MAX_JOIN_MCV 300

/* As in ANALYZE, a distinct count above this share of the rows is taken to grow with them. */
#define GROWING_SHARE 0.1

StatsxShape
statsx_shape_for_target(int target)
{
	return (StatsxShape){
		.buckets = target,
		.max_mcv = Min(100 * target, STATSX_MAX_MCV_SIZE),
		.keep_all_below = Min(10 * target, STATSX_MAX_MCV_SIZE),
		.max_join_mcv = Min(target, MAX_JOIN_MCV),
	};
}

StatsxShape
statsx_shape_for_histogram(int buckets, int mcv_size)
{
	return (StatsxShape){
		.buckets = buckets,
		.max_mcv = mcv_size,
		.keep_all_below = mcv_size,
		.max_join_mcv = Min(mcv_size, MAX_JOIN_MCV),
	};
}

#define ST_SORT sort_heaviest_first
#define ST_ELEMENT_TYPE StatsxPoint
#define ST_COMPARE(a, b) (((a)->weight < (b)->weight) - ((a)->weight > (b)->weight))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static int
count_within_bytes(const StatsxType *type, const StatsxPoint *points, int n)
{
	Size bytes = 0;

	for (int i = 0; i < n; i++)
		if ((bytes += statsx_value_size(type, points[i].value)) > MAX_MCV_BYTES)
			return i;
	return n;
}

int
statsx_choose_mcvs(const StatsxType *type, const StatsxShape *shape,
				   StatsxValueCounts *value_counts, double rows, double ndv, double **counts)
{
	StatsxFrequencies values = {
		NULL,		value_counts->ncandidates, value_counts->exhaustive, value_counts->noise, rows,
		Max(ndv, 1)};
	double sum = 0;
	int n;

	sort_heaviest_first(value_counts->candidates, value_counts->ncandidates);
	values.counts = *counts = palloc(value_counts->ncandidates * sizeof(double));
	for (int i = 0; i < value_counts->ncandidates; i++)
		(*counts)[i] = value_counts->candidates[i].weight;
	n = statsx_count_mcvs(&values, shape->keep_all_below, shape->max_join_mcv, shape->max_mcv);
	n = count_within_bytes(type, value_counts->candidates, n);

	/* A sample cannot rule other values out, so it leaves them half a sampled row. */
	for (int i = 0; i < n; i++)
		sum += (*counts)[i];
	rows = Max(rows - value_counts->noise / 2, rows / 2);
	for (int i = 0; i < n && sum > rows; i++)
		(*counts)[i] *= rows / sum;
	return n;
}

static void
set_mcvs(StatsxColumn *column, const StatsxShape *shape, StatsxValueCounts *value_counts)
{
	column->nmcv = statsx_choose_mcvs(&column->type, shape, value_counts,
									  column->rows - column->nulls, column->ndv, &column->counts);
	column->njoin_mcv = Min(column->nmcv, shape->max_join_mcv);
	column->mcv = palloc(column->nmcv * sizeof(Datum));
	for (int i = 0; i < column->nmcv; i++)
		column->mcv[i] = value_counts->candidates[i].value;
}

/* For each point of the spread, its position in the MCV list; nmcv if it has none. */
static int *
rank_spread(const StatsxColumn *column, StatsxOps *ops, const StatsxValueCounts *value_counts)
{
	int *ranks = palloc(value_counts->nspread * sizeof(int));

	for (int i = 0; i < value_counts->nspread; i++)
		ranks[i] = column->nmcv;
	for (int rank = 0; rank < column->nmcv; rank++)
	{
		Datum value = column->mcv[rank];
		int low = 0;
		int high = value_counts->nspread;

		while (low < high)
		{
			int middle = low + (high - low) / 2;

			if (ops->compare(ops, value_counts->spread[middle].value, value) < 0)
				low = middle + 1;
			else
				high = middle;
		}
		while (low < value_counts->nspread &&
			   ops->compare(ops, value_counts->spread[low].value, value) == 0)
			ranks[low++] = rank;
	}
	return ranks;
}

/* Bounds for the values that are not among the first "listed" MCVs. */
static Datum *
choose_bounds(const StatsxType *type, const StatsxValueCounts *value_counts, const int *ranks,
			  int listed, int buckets, int *nbounds)
{
	Datum *values = palloc(value_counts->nspread * sizeof(Datum));
	double *weights = palloc(value_counts->nspread * sizeof(double));
	int *picks = palloc((buckets + 1) * sizeof(int));
	Datum *bounds = palloc((buckets + 1) * sizeof(Datum));
	int n = 0;

	for (int i = 0; i < value_counts->nspread; i++)
	{
		const StatsxPoint *point = &value_counts->spread[i];

		if (ranks[i] < listed ||
			(type->len == -1 && statsx_value_size(type, point->value) > STATSX_MAX_BOUND_BYTES))
			continue;
		values[n] = point->value;
		weights[n++] = point->weight;
	}
	*nbounds = statsx_equi_depth(weights, n, buckets, picks);
	for (int i = 0; i < *nbounds; i++)
		bounds[i] = values[picks[i]];
	pfree(values);
	pfree(weights);
	pfree(picks);
	return bounds;
}

static void
set_bounds(StatsxColumn *column, StatsxOps *ops, const StatsxShape *shape,
		   const StatsxValueCounts *value_counts)
{
	int *ranks = rank_spread(column, ops, value_counts);

	column->bounds = choose_bounds(&column->type, value_counts, ranks, column->nmcv, shape->buckets,
								   &column->nbounds);
	if (column->njoin_mcv < column->nmcv)
		column->join_bounds = choose_bounds(&column->type, value_counts, ranks, column->njoin_mcv,
											shape->buckets, &column->njoin_bounds);
	pfree(ranks);
}

void
statsx_column_distribute(StatsxColumn *column, StatsxOps *ops, const StatsxShape *shape,
						 StatsxValueCounts *value_counts)
{
	bool grows = column->ndv > GROWING_SHARE * column->rows;

	column->stadistinct = grows ? -Min(column->ndv / column->rows, 1) : rint(column->ndv);
	column->nmcv = column->njoin_mcv = column->nbounds = column->njoin_bounds = 0;
	if (OidIsValid(ops->eq_op))
		set_mcvs(column, shape, value_counts);
	if (OidIsValid(ops->lt_op))
		set_bounds(column, ops, shape, value_counts);
}

StatsxPoint *
statsx_spread_with_range(const StatsxPoint *points, int *npoints, const StatsxDetail *detail,
						 StatsxOps *ops)
{
	StatsxPoint *spread = palloc((*npoints + 2) * sizeof(StatsxPoint));
	bool extends = detail->has_range && *npoints > 0;
	int n = 0;

	if (extends && ops->compare(ops, detail->min, points[0].value) < 0)
		spread[n++] = (StatsxPoint){detail->min, 0};
	for (int i = 0; i < *npoints; i++)
		spread[n++] = points[i];
	if (extends && ops->compare(ops, detail->max, spread[n - 1].value) > 0)
		spread[n++] = (StatsxPoint){detail->max, 0};
	*npoints = n;
	return spread;
}
