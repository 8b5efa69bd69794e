/*
 * samples.c
 *    Makes the samples of a relation from values, and changes what they stand for.
 *
 * While a subquery only filters and renames a table's columns, its samples are
 * the table's own, with their cached indexes and their frequent values.  Other
 * rows get a version that lasts as long as the planning.
 */
#include "postgres.h"

#include <math.h>

#include "common/hashfn.h"

#include "datum/sample.h"
#include "estimate/relation/samples.h"

/* A stratum with less than this share of the rows does not limit how many the others give. */
#define MINOR_SHARE 0.1

/* Where one sampled row stands for many, this many are kept to show what the first are like. */
#define MIN_FIRST_ROWS 10

StatsxColumnValues
statsx_column_values(StatsxType type, int nrows)
{
	return (StatsxColumnValues){type, palloc0(nrows * sizeof(Datum)),
								palloc0(nrows * sizeof(bool))};
}

StatsxSamples *
statsx_samples_create(int ncolumns)
{
	StatsxSamples *samples = palloc0(sizeof(StatsxSamples));

	samples->ncolumns = ncolumns;
	return samples;
}

/* Any prefix of a sample must be a sample too.  The same rows always get the same order. */
static StatsxSampleColumn *
build_shuffled(AttrNumber attnum, const StatsxColumnValues *column, int nrows)
{
	StatsxValues shuffled = statsx_values_allocate(nrows);

	for (int row = 0; row < nrows; row++)
	{
		int other = (int) (murmurhash32(row) % (row + 1));

		if (other != row)
		{
			shuffled.values[row] = shuffled.values[other];
			shuffled.isnull[row] = shuffled.isnull[other];
		}
		shuffled.values[other] = column->values[row];
		shuffled.isnull[other] = column->isnull[row];
	}
	return statsx_sample_build(attnum, statsx_ops_create(&column->type), shuffled.values,
							   shuffled.isnull, nrows);
}

void
statsx_samples_add(StatsxSamples *samples, const StatsxColumnValues *columns, int nrows,
				   double rows, Oid relid)
{
	const StatsxHeader header = {.rows = Max(rows, nrows), .sample_rows = nrows};
	StatsxRelSample *stratum;

	if (nrows == 0)
		return;
	Assert(samples->nstrata < STATSX_MAX_REL_SAMPLES);
	stratum = &samples->strata[samples->nstrata++];
	*stratum = (StatsxRelSample){
		.version = statsx_version_open(&header),
		.rows = header.rows,
		.columns = palloc0((samples->ncolumns + 1) * sizeof(StatsxSampleColumn *)),
		.passing = statsx_rowset_full(nrows),
		.selectivity = 1,
		.residual_selectivity = rows / header.rows,
		.hits = nrows,
		.relid = relid,
		.transient = true};
	for (int c = 1; c <= samples->ncolumns; c++)
	{
		if (columns[c].values == NULL)
			continue;
		stratum->columns[c] = build_shuffled((AttrNumber) c, &columns[c], nrows);
		statsx_version_put_column(stratum->version, &statsx_sample_part, (AttrNumber) c,
								  stratum->columns[c]);
	}
}

StatsxRowSet *
statsx_samples_passing(const StatsxSamples *samples, int stratum)
{
	StatsxSampleColumn *const *columns = samples->strata[stratum].columns;
	StatsxRowSet *rows = statsx_rowset_copy(samples->strata[stratum].passing);

	for (int c = 1; c <= samples->ncolumns; c++)
		if (columns[c] != NULL)
			statsx_rowset_truncate(rows, columns[c]->nrows);
	return rows;
}

StatsxRowId *
statsx_samples_draw(const StatsxSamples *samples, int limit, int *count)
{
	double total = statsx_samples_rows(samples);
	double rate = limit / total;
	StatsxRowId *ids = palloc((limit + samples->nstrata) * sizeof(StatsxRowId));
	uint16 *rows = palloc((limit + 1) * sizeof(uint16));

	for (int s = 0; s < samples->nstrata; s++)
	{
		double output = statsx_rel_sample_output(&samples->strata[s]);

		if (output >= MINOR_SHARE * total && samples->strata[s].hits > 0)
			rate = Min(rate, samples->strata[s].hits / output);
	}
	*count = 0;
	for (int s = 0; s < samples->nstrata; s++)
	{
		int quota = (int) rint(rate * statsx_rel_sample_output(&samples->strata[s]));
		int taken = statsx_rowset_list(statsx_samples_passing(samples, s), quota, rows);

		for (int i = 0; i < taken; i++)
			ids[(*count)++] = STATSX_ROW_ID(s, rows[i]);
	}
	return ids;
}

StatsxColumnValues
statsx_column_at(const StatsxRelSample *strata, int column, const StatsxRowId *ids, int count)
{
	StatsxColumnValues result;

	if (strata[0].columns[column] == NULL)
		return (StatsxColumnValues){0};
	result = statsx_column_values(strata[0].columns[column]->type, count);
	for (int i = 0; i < count; i++)
	{
		const StatsxSampleColumn *sample = strata[STATSX_ROW_SAMPLE_NO(ids[i])].columns[column];
		int code;

		if (sample == NULL || STATSX_ROW_NUMBER(ids[i]) >= sample->nrows)
			return (StatsxColumnValues){0};
		code = sample->codes[STATSX_ROW_NUMBER(ids[i])];
		result.isnull[i] = code == sample->nvalues;
		result.values[i] = result.isnull[i] ? 0 : sample->values[code];
	}
	return result;
}

StatsxColumnValues *
statsx_samples_at(const StatsxSamples *samples, const StatsxRowId *ids, int count)
{
	StatsxColumnValues *columns = palloc0((samples->ncolumns + 1) * sizeof(StatsxColumnValues));

	for (int c = 1; c <= samples->ncolumns; c++)
		if (statsx_samples_have(samples, c))
			columns[c] = statsx_column_at(samples->strata, c, ids, count);
	return columns;
}

StatsxSamples *
statsx_samples_merge(const StatsxSamples *samples)
{
	StatsxSamples *merged = statsx_samples_create(samples->ncolumns);
	int count;
	const StatsxRowId *ids = statsx_samples_draw(samples, STATSX_MAX_TRANSIENT_ROWS, &count);

	statsx_samples_add(merged, statsx_samples_at(samples, ids, count), count,
					   statsx_samples_rows(samples), samples->strata[0].relid);
	return count > 0 ? merged : NULL;
}

StatsxSamples *
statsx_samples_append(StatsxSamples *samples, const StatsxSamples *more)
{
	if (samples == NULL || more == NULL)
		return NULL;
	for (int s = 0; s < more->nstrata; s++)
	{
		if (samples->nstrata == STATSX_MAX_REL_SAMPLES)
			samples = statsx_samples_merge(samples);
		if (samples == NULL)
			return NULL;
		samples->strata[samples->nstrata++] = more->strata[s];
	}
	return samples;
}

double
statsx_samples_rows(const StatsxSamples *samples)
{
	double rows = 0;

	for (int s = 0; s < samples->nstrata; s++)
		rows += statsx_rel_sample_output(&samples->strata[s]);
	return rows;
}

StatsxSamples *
statsx_samples_scale(StatsxSamples *samples, double rows)
{
	double before = samples != NULL ? statsx_samples_rows(samples) : 0;

	if (!(before > 0 && rows > 0))
		return NULL;
	for (int s = 0; s < samples->nstrata; s++)
		samples->strata[s].residual_selectivity *= rows / before;
	return samples;
}

/* The set that is replaced may be a table's own. */
void
statsx_stratum_narrow(StatsxRelSample *stratum, const StatsxRowSet *rows)
{
	StatsxRowSet *passing = statsx_rowset_copy(stratum->passing);
	int before;

	statsx_rowset_truncate(passing, rows->nrows);
	before = statsx_rowset_count(passing);
	statsx_rowset_intersect(passing, rows);
	stratum->passing = passing;
	stratum->hits = statsx_rowset_count(passing);
	stratum->selectivity *= (stratum->hits + 0.01) / (before + 0.01);
}

/* The values that the passing rows have, each with the rows that it stands for. */
static StatsxPoint *
weigh_values(const StatsxSamples *samples, int column, double rows, int *count)
{
	StatsxPoint *points;
	int room = 0;

	for (int s = 0; s < samples->nstrata; s++)
		room += samples->strata[s].columns[column]->nvalues + 1;
	points = palloc0(room * sizeof(StatsxPoint));
	*count = 0;
	for (int s = 0; s < samples->nstrata; s++)
	{
		const StatsxRelSample *stratum = &samples->strata[s];
		const StatsxSampleColumn *sample = stratum->columns[column];
		int *hits = palloc0((sample->nvalues + 1) * sizeof(int));
		double weight = statsx_rel_sample_output(stratum) / Max(stratum->hits, 1);

		if (weight > 2)
			weight = Min(weight, rows / MIN_FIRST_ROWS);
		for (int row = 0; row < Min(sample->nrows, stratum->passing->nrows); row++)
			hits[sample->codes[row]] += statsx_rowset_has(stratum->passing, row);
		for (int code = 0; code < sample->nvalues; code++)
			if (hits[code] > 0)
				points[(*count)++] = (StatsxPoint){sample->values[code], hits[code] * weight};
		pfree(hits);
	}
	return points;
}

/* The codes of a sorted dictionary whose values are below the given one, or equal to it too. */
static int
codes_below(const StatsxSampleColumn *sample, StatsxOps *ops, Datum value, bool inclusive)
{
	int low = 0;

	for (int high = sample->nvalues; low < high;)
	{
		int middle = (low + high) / 2;

		if (ops->compare(ops, sample->values[middle], value) < (int) inclusive)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* NULLs are taken to come last. */
void
statsx_samples_keep_first(StatsxSamples *samples, StatsxOrder order, double rows)
{
	StatsxPoint *points;
	StatsxOps *ops;
	Datum last = 0;
	double kept = 0;
	int count;

	if (rows <= 0 || order.column == 0 || !statsx_samples_have(samples, order.column) ||
		!samples->strata[0].columns[order.column]->sorted)
		return;
	ops = statsx_ops_create(&samples->strata[0].columns[order.column]->type);
	points = weigh_values(samples, order.column, rows, &count);
	if (samples->nstrata > 1)
		statsx_sort_points(ops, points, count);
	for (int i = 0; i < count && kept < rows; i++)
	{
		const StatsxPoint *point = &points[order.descending ? count - 1 - i : i];

		last = point->value;
		kept += point->weight;
	}
	for (int s = 0; s < samples->nstrata && kept >= rows; s++)
	{
		const StatsxSampleColumn *sample = samples->strata[s].columns[order.column];
		int edge = codes_below(sample, ops, last, !order.descending);

		statsx_stratum_narrow(&samples->strata[s],
							  order.descending ?
								  statsx_rowset_of_range(sample, edge, sample->nvalues) :
								  statsx_rowset_of_range(sample, 0, edge));
	}
}
