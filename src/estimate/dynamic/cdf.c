/*
 * cdf.c
 *    A collected column's distribution in ascending order, to be compared with block samples.
 *
 * A version knows far more than a few pages can, so it is corrected only where
 * a sample differs from it by more than chance. The comparison is by cells:
 * runs of adjacent points that should have enough sampled rows for a test.
 */
#include "postgres.h"

#include <math.h>

#include "estimate/dynamic/cdf.h"

/* Enough for several points in each bucket of the finest histogram made from them. */
#define MAX_SPREAD_POINTS 2000

/* A cell should have this many independent observations; none has a chance of e^-12. */
#define CELL_OBSERVATIONS 12

/* For a column in physical order, evenly spread pages are off by a page or two at most. */
#define ORDERED_CORRELATION 0.95
#define ORDERED_OBSERVATIONS 4

#define Z_CRITICAL 3.5 /* standard errors */

/* A CDF beside a sample's rows for each of its points. */
typedef struct Comparison
{
	const StatsxCdf *cdf;
	double *observed;
	bool *fixed;  /* points whose rows are decided, and no longer compared */
	double scale; /* from collected rows to those expected in the sample */
	double noise;
	bool ordered;
} Comparison;

typedef struct Cell
{
	int start;
	int end;
	double expected;
	double observed;
} Cell;

int
statsx_seek_code(const StatsxSampleColumn *sample, StatsxOps *ops, int start, Datum value)
{
	int end = start;

	for (int step = 1; end < sample->nvalues && ops->compare(ops, sample->values[end], value) < 0;
		 step *= 2)
	{
		start = end + 1;
		end = Min(end + step, sample->nvalues);
	}
	while (start < end)
	{
		int middle = start + (end - start) / 2;

		if (ops->compare(ops, sample->values[middle], value) < 0)
			start = middle + 1;
		else
			end = middle;
	}
	return start;
}

/* Sampled rows per value, but for the frequent ones, which ascend; and in *total their sum. */
static uint16 *
count_non_mcvs(const StatsxPoint *mcv, int nmcv, const StatsxSampleColumn *sample, StatsxOps *ops,
			   int *total)
{
	uint16 *counts = palloc0((sample->nvalues + 1) * sizeof(uint16));
	int code = 0;

	for (int i = 0; i < sample->nrows; i++)
		counts[sample->codes[i]]++;
	*total = sample->nrows - counts[sample->nvalues];
	for (int i = 0; i < nmcv; i++)
	{
		code = statsx_seek_code(sample, ops, code, mcv[i].value);
		if (code < sample->nvalues && ops->compare(ops, sample->values[code], mcv[i].value) == 0)
		{
			*total -= counts[code];
			counts[code++] = 0;
		}
	}
	return counts;
}

/* The infrequent values with their shares, from the row sample; 0 if the histogram says more. */
static int
spread_from_sample(StatsxPoint *spread, const StatsxColumn *column, const StatsxPoint *mcv,
				   const StatsxSampleColumn *sample, StatsxOps *ops)
{
	Datum lowest = column->bounds[0];
	Datum highest = column->bounds[column->nbounds - 1];
	int first = statsx_seek_code(sample, ops, 0, lowest);
	int last = statsx_seek_code(sample, ops, first, highest);
	int total;
	const uint16 *counts = count_non_mcvs(mcv, column->nmcv, sample, ops, &total);
	int pending = 0;
	int n = 0;

	if (total < 4 * column->nbounds)
		return 0;
	spread[n++] = (StatsxPoint){lowest, 0};
	for (int code = 0; code < sample->nvalues; code++)
	{
		pending += counts[code];
		if (pending * MAX_SPREAD_POINTS < total || code <= first || code >= last ||
			counts[code] == 0)
			continue;
		spread[n++] = (StatsxPoint){sample->values[code], (double) pending / total};
		pending = 0;
	}
	spread[n++] = (StatsxPoint){highest, (double) pending / total};
	return n;
}

static int
spread_from_bounds(StatsxPoint *spread, const StatsxColumn *column)
{
	for (int i = 0; i < column->nbounds; i++)
		spread[i] = (StatsxPoint){column->bounds[i], i > 0 ? 1.0 / (column->nbounds - 1) : 0};
	return column->nbounds;
}

static void
add_point(StatsxCdf *cdf, Datum value, bool is_mcv, double rows)
{
	cdf->points[cdf->npoints++] = (StatsxCdfPoint){value, is_mcv, rows, rows};
}

static void
lay_out(StatsxCdf *cdf, const StatsxColumn *column, const StatsxSampleColumn *sample, double scale)
{
	StatsxOps *ops = cdf->ops;
	double tail = statsx_column_tail_rows(column) * scale;
	StatsxPoint *mcv = palloc((column->nmcv + 1) * sizeof(StatsxPoint));
	StatsxPoint *spread = palloc(Max(column->nbounds, MAX_SPREAD_POINTS + 2) * sizeof(StatsxPoint));
	int nspread = 0;
	int next = 0;

	for (int i = 0; i < column->nmcv; i++)
		mcv[i] = (StatsxPoint){column->mcv[i], column->counts[i] * scale};
	statsx_sort_points(ops, mcv, column->nmcv);
	if (column->nbounds > 1 && sample != NULL && sample->sorted)
		nspread = spread_from_sample(spread, column, mcv, sample, ops);
	cdf->fine = nspread > 0;
	if (nspread == 0)
		nspread = spread_from_bounds(spread, column);

	cdf->points = palloc((column->nmcv + nspread + 1) * sizeof(StatsxCdfPoint));
	for (int i = 0; i < nspread; i++)
	{
		for (; next < column->nmcv && ops->compare(ops, mcv[next].value, spread[i].value) <= 0;
			 next++)
			add_point(cdf, mcv[next].value, true, mcv[next].weight);
		add_point(cdf, spread[i].value, false, spread[i].weight * tail);
	}
	for (; next < column->nmcv; next++)
		add_point(cdf, mcv[next].value, true, mcv[next].weight);
}

StatsxCdf *
statsx_cdf(const StatsxColumn *column, const StatsxSampleColumn *sample, StatsxOps *ops,
		   double rows)
{
	StatsxCdf *cdf = palloc0(sizeof(StatsxCdf));
	double scale;
	double tail;

	cdf->ops = ops;
	cdf->exhaustive = true;
	if (column == NULL || column->rows <= 0)
	{
		cdf->points = palloc0(sizeof(StatsxCdfPoint));
		return cdf;
	}
	scale = rows / column->rows;
	tail = statsx_column_tail_rows(column);
	lay_out(cdf, column, sample, scale);
	cdf->points[cdf->npoints] =
		(StatsxCdfPoint){0, false, column->nulls * scale, column->nulls * scale};
	cdf->exhaustive = tail < 0.5;
	if (!cdf->exhaustive)
		cdf->rows_per_value = Max(
			tail / Max(column->ndv - column->nmcv, 1) * (column->stadistinct < 0 ? 1 : scale), 1);
	return cdf;
}

StatsxPlace *
statsx_cdf_locate(const StatsxCdf *cdf, const StatsxSampleCounts *seen)
{
	StatsxPlace *places = palloc((seen->sample->nvalues + 1) * sizeof(StatsxPlace));
	int point = 0;

	for (int i = 0; i < seen->sample->nvalues; i++)
	{
		int order = -1;

		for (; point < cdf->npoints; point++)
		{
			order = cdf->ops->compare(cdf->ops, cdf->points[point].value, seen->sample->values[i]);
			if (order >= 0)
				break;
		}
		places[i].point = point;
		places[i].equal = order == 0;
		places[i].novel = order < 0 || (order > 0 && (point == 0 || cdf->exhaustive));
	}
	return places;
}

static Comparison
compare(const StatsxCdf *cdf, const StatsxSampleCounts *seen, const StatsxPlace *places)
{
	Comparison comparison = {.cdf = cdf,
							 .observed = palloc0((cdf->npoints + 1) * sizeof(double)),
							 .fixed = palloc0((cdf->npoints + 1) * sizeof(bool)),
							 .noise = seen->noise,
							 .ordered = fabs(seen->correlation) > ORDERED_CORRELATION};

	for (int i = 0; i < seen->sample->nvalues; i++)
		if (!places[i].novel)
			comparison.observed[places[i].point] += seen->weights[i];
	comparison.observed[cdf->npoints] = seen->weights[seen->sample->nvalues];
	return comparison;
}

/* Sets the scale at which the points that are not fixed add up to the remaining rows. */
static void
rescale(Comparison *comparison, double rows)
{
	const StatsxCdf *cdf = comparison->cdf;
	double collected = 0;

	for (int i = 0; i <= cdf->npoints; i++)
	{
		if (comparison->fixed[i])
			rows -= cdf->points[i].rows;
		else
			collected += cdf->points[i].collected;
	}
	comparison->scale = collected > 0 ? Max(rows, 0) / collected : 0;
}

static double
least_cell_rows(const Comparison *comparison)
{
	return comparison->noise * (comparison->ordered ? ORDERED_OBSERVATIONS : CELL_OBSERVATIONS);
}

static double
expected_at(const Comparison *comparison, int point)
{
	return comparison->fixed[point] ? 0 :
									  comparison->cdf->points[point].collected * comparison->scale;
}

/* Moves to the next cell.  NULL, and any value with enough rows, has one of its own. */
static bool
next_cell(const Comparison *comparison, Cell *cell)
{
	int null_point = comparison->cdf->npoints;
	double least = least_cell_rows(comparison);

	*cell = (Cell){.start = cell->end, .end = cell->end};
	for (; cell->end <= null_point && cell->expected < least; cell->end++)
	{
		double expected = expected_at(comparison, cell->end);

		if (cell->end > cell->start && (cell->end == null_point || expected >= least))
			break;
		cell->expected += expected;
		cell->observed += comparison->observed[cell->end];
	}
	return cell->end > cell->start;
}

/* Moves to the next run of points at which the sample has nothing. */
static bool
next_gap(const Comparison *comparison, Cell *cell)
{
	int npoints = comparison->cdf->npoints;
	int start = cell->end;

	while (start < npoints && comparison->observed[start] > 0)
		start++;
	*cell = (Cell){.start = start, .end = start};
	for (; cell->end < npoints && comparison->observed[cell->end] == 0; cell->end++)
		cell->expected += expected_at(comparison, cell->end);
	return cell->end > cell->start;
}

static double
margin(const Comparison *comparison, const Cell *cell)
{
	double by_chance =
		Z_CRITICAL * sqrt(Max(cell->expected, comparison->noise) * comparison->noise);

	return comparison->ordered ? Min(by_chance, 3 * comparison->noise) : by_chance;
}

/* Reduces a cell to the rows that the sample saw, but never to zero. */
static void
fix_cell(Comparison *comparison, StatsxCdf *cdf, const Cell *cell, double *removable)
{
	double collected = cell->expected / comparison->scale;
	double left = Max(cell->observed, Min(sqrt(comparison->noise), collected));

	left = Max(left, collected - *removable);
	*removable -= collected - left;
	for (int i = cell->start; i < cell->end; i++)
	{
		if (!comparison->fixed[i])
			cdf->points[i].rows = cdf->points[i].collected * left / collected;
		comparison->fixed[i] = true;
	}
}

static bool
find_skewed_removals(Comparison *comparison, StatsxCdf *cdf, double rows, double removable)
{
	bool skewed = false;

	for (Cell gap = {0}; next_gap(comparison, &gap);)
		if (gap.expected >= least_cell_rows(comparison))
		{
			fix_cell(comparison, cdf, &gap, &removable);
			skewed = true;
		}
	rescale(comparison, rows);
	for (Cell cell = {0}; next_cell(comparison, &cell);)
		if (cell.observed < cell.expected - margin(comparison, &cell))
		{
			fix_cell(comparison, cdf, &cell, &removable);
			skewed = true;
		}
	rescale(comparison, rows);
	return skewed;
}

static double
collected_rows(const StatsxCdf *cdf)
{
	double rows = 0;

	for (int i = 0; i <= cdf->npoints; i++)
		rows += cdf->points[i].collected;
	return rows;
}

bool
statsx_cdf_remove_rows(StatsxCdf *cdf, double rows, const StatsxSampleCounts *survivors)
{
	Comparison comparison = {.cdf = cdf};
	bool skewed = false;

	if (survivors != NULL)
		comparison = compare(cdf, survivors, statsx_cdf_locate(cdf, survivors));
	else
		comparison.fixed = palloc0((cdf->npoints + 1) * sizeof(bool));
	rescale(&comparison, rows);
	if (survivors != NULL && survivors->toasted == 0 && comparison.scale < 1)
		skewed = find_skewed_removals(&comparison, cdf, rows, collected_rows(cdf) - rows);
	for (int i = 0; i <= cdf->npoints; i++)
		if (!comparison.fixed[i])
			cdf->points[i].rows = expected_at(&comparison, i);
	return skewed;
}

bool
statsx_cdf_fits(const StatsxCdf *cdf, const StatsxSampleCounts *seen, const StatsxPlace *places)
{
	Comparison comparison = compare(cdf, seen, places);
	int outliers = 0;

	for (int i = 0; i < seen->sample->nvalues; i++)
	{
		bool listed = places[i].equal && cdf->points[places[i].point].is_mcv;

		/* The ends of a histogram may come from a sample, so a few values may lie beyond. */
		outliers += places[i].novel;
		if (outliers > (cdf->exhaustive ? 0 : 2) ||
			(!listed && seen->frequent[i] && seen->weights[i] > 4 * cdf->rows_per_value))
			return false;
	}
	rescale(&comparison, seen->rows - seen->toasted);
	for (Cell cell = {0}; next_cell(&comparison, &cell);)
		if (fabs(cell.observed - cell.expected) > 1.5 * margin(&comparison, &cell))
			return false;
	return true;
}

/* A value is left unless every one of its rows has gone. */
double
statsx_cdf_distinct(const StatsxCdf *cdf)
{
	double distinct = 0;
	double share = -1;
	double non_mcv_left = 0;

	for (int i = 0; i < cdf->npoints; i++)
	{
		const StatsxCdfPoint *point = &cdf->points[i];
		double gone = point->collected > 0 ? Max(1 - point->rows / point->collected, 0) : 1;

		if (point->is_mcv)
			distinct += 1 - pow(gone, point->collected);
		else if (point->collected > 0 && !cdf->exhaustive)
		{
			if (fabs(gone - share) > 1e-9)
				non_mcv_left = 1 - pow(gone, cdf->rows_per_value);
			share = gone;
			distinct += point->collected / cdf->rows_per_value * non_mcv_left;
		}
	}
	return distinct;
}
