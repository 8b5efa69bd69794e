/*
 * finish.c
 *    Turns a finished pass into the parts of a version.
 *
 * Each column's sampled values are sorted once, as the dictionary of the row
 * sample.  Histogram and correlation then follow from the codes.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "utils/memutils.h"

#include "collect/compute/expressions.h"
#include "collect/compute/indexes.h"
#include "collect/compute/slots.h"
#include "collect/finish.h"
#include "compat.h"
#include "datum/distribution.h"
#include "datum/sample.h"
#include "store/format/codec.h"

typedef struct Finishing
{
	StatsxVersion *version;
	StatsxVersion *unchanged;
	Relation rel;
	const StatsxPass *pass;
	StatsxMethod method;
	double scale; /* rows of the table per row of the pass */
	Bitmapset *unique_columns;
	StatsxSampledRows rows;
	StatsxBatch **batches; /* over those rows */
	int nbatches;
} Finishing;

/* The positions of the tuples, in the order of their TIDs. */
static int *
heap_order(const HeapTupleData *tuples, int nrows)
{
	const StatsxType type = statsx_type(INT8OID, InvalidOid);
	StatsxPoint *places = palloc(nrows * sizeof(StatsxPoint));
	int *order = palloc(nrows * sizeof(int));

	for (int i = 0; i < nrows; i++)
	{
		ItemPointerData tid = tuples[i].t_self;
		int64 place = (int64) ItemPointerGetBlockNumber(&tid) * MaxOffsetNumber + tid.ip_posid;

		places[i] = (StatsxPoint){Int64GetDatum(place), i};
	}
	statsx_sort_points(statsx_ops_create(&type), places, nrows);
	for (int i = 0; i < nrows; i++)
		order[i] = (int) places[i].weight;
	pfree(places);
	return order;
}

static void
load_rows(Finishing *finishing, const StatsxScanned *scanned)
{
	StatsxSampledRows *rows = &finishing->rows;

	rows->nrows = scanned->nsampled;
	rows->tuples = scanned->sampled;
	rows->table_order = heap_order(rows->tuples, rows->nrows);

	finishing->batches = palloc((rows->nrows / STATSX_BATCH_ROWS + 1) * sizeof(StatsxBatch *));
	for (int first = 0; first < rows->nrows; first += STATSX_BATCH_ROWS)
	{
		StatsxBatch *batch = statsx_batch_create(scanned->pass->desc);

		statsx_batch_load(batch, rows->tuples + first, Min(rows->nrows - first, STATSX_BATCH_ROWS));
		finishing->batches[finishing->nbatches++] = batch;
	}
}

static void
next_column(const Finishing *finishing, const StatsxValues *column)
{
	memset(column->isnull, true, column->nrows);
	for (int b = 0; b < finishing->nbatches; b++)
	{
		StatsxBatch *batch = finishing->batches[b];

		statsx_batch_next_column(batch);
		for (int i = 0; i < batch->nvalues; i++)
		{
			int row = b * STATSX_BATCH_ROWS + batch->rows[i];

			column->values[row] = batch->values[i];
			column->isnull[row] = false;
		}
	}
}

static int
drop_wide_points(const StatsxType *type, StatsxPoint *points, int n)
{
	int kept = 0;

	for (int i = 0; i < n; i++)
		if (statsx_value_size(type, points[i].value) <= STATSX_MAX_KEPT_BYTES)
			points[kept++] = points[i];
	return kept;
}

/* A row sample that holds every row of the pass is exact, even where the tally overflowed. */
static double
weigh_candidates(const Finishing *finishing, const StatsxSummary *summary,
				 const StatsxSampleColumn *sample, StatsxValueCounts *value_counts)
{
	const StatsxCounter *counter = summary->tally.counter;
	double present = (double) summary->present;
	double scale = finishing->scale;
	StatsxOccurrences met;

	value_counts->noise =
		scale > 1 ? scale * statsx_tally_cluster_rows(&summary->tally, present) : 0;
	if (sample->nrows < finishing->pass->rows || finishing->pass->by_page)
	{
		value_counts->candidates =
			statsx_tally_points(&summary->tally, scale, &value_counts->ncandidates);
		value_counts->exhaustive = statsx_counter_is_exact(counter) &&
								   value_counts->ncandidates == statsx_counter_size(counter) &&
								   (scale == 1 || statsx_tally_is_saturated(&summary->tally));
		return statsx_tally_distinct(&summary->tally, present, present * scale);
	}
	value_counts->candidates = statsx_sample_points(sample, scale);
	met = statsx_sample_occurrences(sample);
	value_counts->ncandidates =
		drop_wide_points(&sample->type, value_counts->candidates, sample->nvalues);
	value_counts->exhaustive =
		value_counts->ncandidates == sample->nvalues && (scale == 1 || met.singles == 0);
	return statsx_occurrences_distinct(&met, present * scale);
}

/* The best of what there is: exact counts, the column's own sample, or the row sample. */
static StatsxPoint *
spread_values(const Finishing *finishing, StatsxSummary *summary, const StatsxSampleColumn *sample,
			  int *npoints)
{
	StatsxPoint *points;

	if (sample->nrows < finishing->pass->rows && statsx_counter_is_exact(summary->tally.counter))
		points = statsx_tally_points(&summary->tally, 1, npoints);
	else if (summary->spread.nitems > sample->nrows)
	{
		*npoints = summary->spread.nitems;
		points = palloc(*npoints * sizeof(StatsxPoint));
		for (int i = 0; i < *npoints; i++)
			points[i] = (StatsxPoint){summary->spread.items[i].kept.value, 1};
	}
	else
	{
		*npoints = sample->nvalues;
		return statsx_sample_points(sample, 1);
	}
	statsx_sort_points(summary->ops, points, *npoints);
	return points;
}

static StatsxColumn *
count_column(const Finishing *finishing, const StatsxSummary *summary, double ndv)
{
	StatsxColumn *column = palloc0(sizeof(StatsxColumn));
	int64 counted = finishing->pass->rows;

	column->attnum = summary->attnum;
	column->type = summary->ops->type;
	column->method = finishing->method;
	column->collected_at = finishing->version->header.collected_at;
	column->rows = Max(finishing->version->header.rows, (double) counted);
	column->nulls = statsx_sample_null_rows((double) (counted - summary->present), (double) counted,
											column->rows);
	column->data_size = (double) summary->data_bytes * finishing->scale;
	column->width =
		summary->present > 0 ? summary->stored_bytes / summary->present : Max(column->type.len, 0);
	column->ndv = bms_is_member(column->attnum, finishing->unique_columns) ?
					  column->rows - column->nulls :
					  rint(ndv);
	return column;
}

static void
put_distributed(StatsxVersion *version, const StatsxPartKind *kind, const StatsxColumn *counts,
				StatsxOps *ops, StatsxShape shape, StatsxValueCounts *value_counts,
				double n_distinct)
{
	StatsxColumn column = *counts;

	statsx_column_distribute(&column, ops, &shape, value_counts);
	if (n_distinct != 0)
		column.stadistinct = n_distinct;
	statsx_version_put_copy(version, kind, column.attnum, &column);
}

/* A few wide values can cut a column's sample short, and no histogram would hold them. */
static StatsxSampleColumn *
sample_of_narrow(const StatsxSummary *summary, const StatsxValues *values)
{
	bool *left_out = palloc(values->nrows * sizeof(bool));

	for (int row = 0; row < values->nrows; row++)
		left_out[row] =
			values->isnull[row] ||
			statsx_value_size(&summary->ops->type, values->values[row]) > STATSX_MAX_BOUND_BYTES;
	return statsx_sample_build(summary->attnum, summary->ops, values->values, left_out,
							   values->nrows);
}

static void
put_column(const Finishing *finishing, StatsxSummary *summary, const StatsxSampleColumn *sample,
		   const StatsxValues *values)
{
	AttrNumber attnum = summary->attnum;
	const StatsxColumnSpec *spec = &finishing->pass->spec->columns[attnum];
	StatsxVersion *version = finishing->version;
	StatsxVersion *unchanged = finishing->unchanged;
	StatsxColumn *column =
		unchanged ? statsx_version_get(unchanged, &statsx_column_part, attnum) : NULL;
	StatsxDetail *detail = column ? statsx_version_detail(unchanged, attnum) : NULL;
	bool is_known = detail != NULL;
	StatsxValueCounts value_counts = {0};
	double ndv = weigh_candidates(finishing, summary, sample, &value_counts);
	const StatsxSampleColumn *ordered = sample->nrows < values->nrows && sample->sorted ?
											sample_of_narrow(summary, values) :
											sample;

	if (!is_known)
	{
		column = count_column(finishing, summary, ndv);
		statsx_column_correlate(column, ordered, &finishing->rows);
		statsx_column_add_slots(column, TupleDescAttr(finishing->pass->desc, attnum - 1),
								spec->target, values);
		detail = statsx_range_detail(&summary->range, &column->type);
		detail->sketch = statsx_tally_sketch(&summary->tally);
	}
	if (sample->sorted)
	{
		const StatsxPoint *points =
			spread_values(finishing, summary, ordered, &value_counts.nspread);

		value_counts.spread =
			statsx_spread_with_range(points, &value_counts.nspread, detail, summary->ops);
	}
	if (!is_known)
	{
		statsx_version_put_copy(version, &statsx_detail_part, attnum, detail);
		put_distributed(version, &statsx_column_part, column, summary->ops,
						statsx_shape_for_target(spec->target), &value_counts, spec->n_distinct);
	}
	column->collected_at = version->header.collected_at;
	if (spec->buckets > 0)
		put_distributed(version, &statsx_histogram_part, column, summary->ops,
						statsx_shape_for_histogram(spec->buckets, spec->mcv_size), &value_counts,
						spec->n_distinct);
	else
		statsx_version_put_column(version, &statsx_histogram_part, attnum, NULL);
}

/* Returns the column's sample.  Everything else that it takes is freed, and so are its counts. */
static StatsxSampleColumn *
finish_column(const Finishing *finishing, AttrNumber attnum, const StatsxValues *values)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "statsx column", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	StatsxSummary *summary = finishing->pass->columns[attnum];
	const StatsxType type = statsx_column_type(RelationGetRelid(finishing->rel), attnum);
	StatsxSampleColumn *sample =
		statsx_sample_build(attnum, summary ? summary->ops : statsx_ops_create(&type),
							values->values, values->isnull, values->nrows);

	if (summary != NULL)
	{
		put_column(finishing, summary, sample, values);
		statsx_counter_destroy(summary->tally.counter);
		summary->tally.counter = NULL;
	}
	MemoryContextSwitchTo(caller);
	sample = statsx_part_copy(&statsx_sample_part, sample);
	MemoryContextDelete(scratch);
	return sample;
}

static void
put_blocks(const Finishing *finishing)
{
	const StatsxSampledRows *rows = &finishing->rows;
	BlockNumber *blocks = palloc(rows->nrows * sizeof(BlockNumber));

	for (int i = 0; i < rows->nrows; i++)
		blocks[i] = ItemPointerGetBlockNumberNoCheck(&rows->tuples[i].t_self);
	statsx_sample_put_blocks(finishing->version, finishing->rel, blocks);
}

static void
put_groups(const Finishing *finishing)
{
	const StatsxHeader *header = &finishing->version->header;

	for (int i = 0; i < finishing->pass->spec->ngroups; i++)
	{
		StatsxGroup *group =
			statsx_group_from_tally(finishing->pass->groups[i], (double) finishing->pass->rows,
									header->rows, finishing->scale);

		group->method = finishing->method;
		group->collected_at = header->collected_at;
		statsx_version_put_group(finishing->version, group);
	}
}

/* An excluded column's older statistics are not carried forward either. */
static void
leave_out(StatsxVersion *version, AttrNumber attnum)
{
	statsx_version_put_column(version, &statsx_column_part, attnum, NULL);
	statsx_version_put_column(version, &statsx_histogram_part, attnum, NULL);
	statsx_version_put_column(version, &statsx_detail_part, attnum, NULL);
}

void
statsx_finish(StatsxVersion *version, const StatsxRelationState *relstate,
			  const StatsxScanned *scanned, StatsxVersion *unchanged)
{
	const StatsxPass *pass = scanned->pass;
	Finishing finishing = {
		.version = version,
		.unchanged = unchanged,
		.rel = relstate->rel,
		.pass = pass,
		.method = scanned->whole ? STATSX_FULL : STATSX_SAMPLE,
		.scale = pass->rows > 0 ? Max(version->header.rows / (double) pass->rows, 1) : 1,
		.unique_columns = statsx_unique_columns(relstate->rel),
	};
	List *samples = NIL;
	StatsxValues values;

	load_rows(&finishing, scanned);
	values = statsx_values_allocate(finishing.rows.nrows);
	for (AttrNumber attnum = 1; attnum <= pass->spec->ncolumns; attnum++)
	{
		const StatsxColumnSpec *spec = &pass->spec->columns[attnum];

		next_column(&finishing, &values);
		if (spec->target == 0)
			leave_out(version, attnum);
		if (unchanged ? spec->summarized : spec->sampled)
			samples = lappend(samples, finish_column(&finishing, attnum, &values));
	}
	if (unchanged != NULL)
		return;
	statsx_sample_put(version, samples, pass->spec->has_parents);
	put_blocks(&finishing);
	put_groups(&finishing);
	statsx_put_expressions(version, relstate->rel, pass->spec, &finishing.rows);
}
