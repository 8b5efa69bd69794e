/*
 * merge.c
 *    Merges the statistics of one column over disjoint sets of rows.
 *
 * Counts add up, and distinct values are united through their sketches.  An
 * MCV's count is the sum over the sets that list it, so a lower
 * bound.  For the histogram each set is reduced to weighted points, its join
 * MCVs and its bounds, and equi-depth bounds are picked among all of them.
 */
#include "postgres.h"

#include <math.h>

#include "utils/memutils.h"

#include "collect/compute/summary.h"
#include "collect/partition/merge.h"
#include "sketch/histogram.h"

#define TALLY_BYTES (8 * 1024 * 1024)

/* Past either limit the points are thinned to a quarter, which still far exceeds any buckets. */
#define MAX_POINTS 200000
#define MAX_POINT_BYTES (16 * 1024 * 1024)

struct StatsxColumnMerge
{
	MemoryContext context;
	StatsxOps *ops;
	StatsxShape shape;
	StatsxColumn total;
	double stored_bytes;
	StatsxRange range;
	bool range_is_partial;
	StatsxTally tally;
	bool all_listed;
	StatsxDistinctUnion distinct;

	MemoryContext point_context; /* holds the points' values */
	StatsxPoint *points;
	int npoints;
	int allocated;
	Size point_bytes;
};

void
statsx_union_add(StatsxDistinctUnion *distinct, const StatsxPackedSketch *sketch, double ndv,
				 bool of_sample, MemoryContext context)
{
	StatsxSubset subset = {ndv, ndv};

	if (distinct->sketch == NULL)
	{
		distinct->sketch = MemoryContextAllocZero(context, sizeof(StatsxHll));
		distinct->subsets = MemoryContextAlloc(context, sizeof(StatsxSubset));
	}
	if (sketch == NULL || !statsx_hll_merge_packed(distinct->sketch, sketch->bytes, sketch->size))
	{
		distinct->unsketched_sum += ndv;
		distinct->unsketched_max = Max(distinct->unsketched_max, ndv);
		return;
	}
	if (of_sample)
	{
		StatsxHll *alone = palloc0(sizeof(StatsxHll));

		statsx_hll_merge_packed(alone, sketch->bytes, sketch->size);
		subset.seen = Min(statsx_hll_estimate(alone), ndv);
		pfree(alone);
	}
	if (distinct->nsubsets > 0 && (distinct->nsubsets & (distinct->nsubsets - 1)) == 0)
		distinct->subsets =
			repalloc(distinct->subsets, 2 * distinct->nsubsets * sizeof(StatsxSubset));
	distinct->subsets[distinct->nsubsets++] = subset;
}

/* Without a sketch, values that grow with the rows are taken as new, and others as shared. */
double
statsx_union_estimate(const StatsxDistinctUnion *distinct, bool grows)
{
	double sketched = 0;

	if (distinct->nsubsets > 0)
		sketched = statsx_union_distinct(distinct->subsets, distinct->nsubsets,
										 statsx_hll_estimate(distinct->sketch));
	return grows ? sketched + distinct->unsketched_sum : Max(sketched, distinct->unsketched_max);
}

StatsxPackedSketch
statsx_union_sketch(const StatsxDistinctUnion *distinct)
{
	if (distinct->nsubsets == 0 || distinct->unsketched_sum > 0)
		return (StatsxPackedSketch){0};
	return statsx_pack_sketch(distinct->sketch);
}

static MemoryContext
create_point_context(const StatsxColumnMerge *merge)
{
	return AllocSetContextCreate(merge->context, "statsx points", ALLOCSET_DEFAULT_SIZES);
}

StatsxColumnMerge *
statsx_merge_begin(AttrNumber attnum, const StatsxType *type, const StatsxShape *shape)
{
	StatsxColumnMerge *merge = palloc0(sizeof(StatsxColumnMerge));

	merge->context = CurrentMemoryContext;
	merge->ops = statsx_ops_create(type);
	merge->shape = *shape;
	merge->total =
		(StatsxColumn){.attnum = attnum, .type = *type, .method = STATSX_FULL, .stadistinct = -1};
	merge->all_listed = true;
	statsx_tally_init(&merge->tally, merge->ops, TALLY_BYTES, false);
	merge->point_context = create_point_context(merge);
	merge->allocated = 256;
	merge->points = palloc(merge->allocated * sizeof(StatsxPoint));
	return merge;
}

static void
append_point(StatsxColumnMerge *merge, Datum value, double weight)
{
	StatsxKept kept = statsx_keep(&merge->total.type, value, merge->point_context);

	if (merge->npoints == merge->allocated)
	{
		merge->allocated *= 2;
		merge->points = repalloc(merge->points, merge->allocated * sizeof(StatsxPoint));
	}
	merge->points[merge->npoints++] = (StatsxPoint){kept.value, weight};
	merge->point_bytes += kept.size;
}

/* Each bound stands for half of the bucket on either side of it. */
static void
append_bounds(StatsxColumnMerge *merge, const Datum *bounds, int nbounds, double rows)
{
	for (int i = 0; i < nbounds; i++)
		append_point(merge, bounds[i],
					 rows / Max(nbounds - 1, 1) / (i == 0 || i == nbounds - 1 ? 2 : 1));
}

static void
thin_points(StatsxColumnMerge *merge)
{
	MemoryContext old_context = merge->point_context;
	int n = merge->npoints;
	double *weights = MemoryContextAlloc(old_context, n * sizeof(double));
	int *picks = MemoryContextAlloc(old_context, n * sizeof(int));
	Datum *bounds = MemoryContextAlloc(old_context, n * sizeof(Datum));
	double rows = 0;

	statsx_sort_points(merge->ops, merge->points, n);
	for (int i = 0; i < n; i++)
		rows += weights[i] = merge->points[i].weight;
	n = statsx_equi_depth(weights, n, n / 4, picks);
	for (int i = 0; i < n; i++)
		bounds[i] = merge->points[picks[i]].value;

	merge->point_context = create_point_context(merge);
	merge->npoints = 0;
	merge->point_bytes = 0;
	append_bounds(merge, bounds, n, rows);
	MemoryContextDelete(old_context);
}

static void
add_points(StatsxColumnMerge *merge, const StatsxColumn *column, double scale)
{
	double rest = column->rows - column->nulls;

	for (int i = 0; i < column->njoin_mcv; i++)
	{
		append_point(merge, column->mcv[i], column->counts[i] * scale);
		rest -= column->counts[i];
	}
	if (column->njoin_mcv < column->nmcv)
		append_bounds(merge, column->join_bounds, column->njoin_bounds, Max(rest, 0) * scale);
	else
		append_bounds(merge, column->bounds, column->nbounds, Max(rest, 0) * scale);
	if (merge->npoints > MAX_POINTS || merge->point_bytes > MAX_POINT_BYTES)
		thin_points(merge);
}

static void
add_range(StatsxColumnMerge *merge, const StatsxColumn *column, const StatsxDetail *detail)
{
	if (detail != NULL && detail->has_range)
		statsx_range_widen(&merge->range, merge->ops, (const Datum[]){detail->min, detail->max}, 2,
						   merge->context);
	else if (detail != NULL && column->ndv > 0)
		merge->range_is_partial = true;
}

int64
statsx_round_count(double *owed, double count)
{
	double rounded = rint(*owed + count);

	*owed += count - rounded;
	return (int64) rounded;
}

static void
add_mcvs(StatsxColumnMerge *merge, const StatsxColumn *column, double scale)
{
	double owed = 0;

	for (int i = 0; i < column->nmcv; i++)
	{
		int64 count = statsx_round_count(&owed, column->counts[i] * scale);

		if (count > 0)
			statsx_tally_add(&merge->tally, column->mcv[i],
							 merge->ops->hash(merge->ops, column->mcv[i]), count);
	}
}

void
statsx_merge_add(StatsxColumnMerge *merge, const StatsxColumn *column, const StatsxDetail *detail,
				 double rows)
{
	StatsxColumn *total = &merge->total;
	StatsxOps *ops = merge->ops;
	double scale;

	if (column->rows <= 0 || rows <= 0)
		return;
	scale = rows / column->rows;
	total->rows += rows;
	total->nulls += column->nulls * scale;
	total->data_size += column->data_size * scale;
	total->collected_at = Max(total->collected_at, column->collected_at);
	if (column->method != STATSX_FULL)
		total->method = STATSX_SAMPLE;
	if (column->stadistinct > 0)
		total->stadistinct = column->stadistinct;
	merge->stored_bytes += (column->rows - column->nulls) * scale * column->width;
	merge->all_listed &= column->nmcv >= column->ndv;

	add_mcvs(merge, column, scale);
	statsx_union_add(&merge->distinct, detail ? &detail->sketch : NULL, column->ndv,
					 column->method != STATSX_FULL, merge->context);
	add_range(merge, column, detail);
	if (OidIsValid(ops->lt_op))
		add_points(merge, column, scale);
}

StatsxColumn *
statsx_merge_finish(StatsxColumnMerge *merge, StatsxDetail **detail)
{
	StatsxColumn *column = palloc(sizeof(StatsxColumn));
	StatsxDetail *range = statsx_range_detail(&merge->range, &merge->total.type);
	StatsxValueCounts value_counts = {.exhaustive = merge->all_listed &&
													statsx_counter_is_exact(merge->tally.counter)};
	double present;

	*column = merge->total;
	column->nulls = Min(column->nulls, column->rows);
	present = column->rows - column->nulls;
	column->width =
		present > 0 ? (int32) rint(merge->stored_bytes / present) : Max(column->type.len, 0);
	value_counts.candidates = statsx_tally_points(&merge->tally, 1, &value_counts.ncandidates);
	column->ndv = value_counts.exhaustive ?
					  0 :
					  statsx_union_estimate(&merge->distinct, column->stadistinct < 0);
	column->ndv = Max(rint(Min(column->ndv, present)), value_counts.ncandidates);

	if (OidIsValid(merge->ops->lt_op))
	{
		StatsxPoint *points = value_counts.exhaustive ?
								  statsx_tally_points(&merge->tally, 1, &merge->npoints) :
								  merge->points;

		statsx_sort_points(merge->ops, points, merge->npoints);
		value_counts.nspread = merge->npoints;
		value_counts.spread =
			statsx_spread_with_range(points, &value_counts.nspread, range, merge->ops);
	}
	statsx_column_distribute(column, merge->ops, &merge->shape, &value_counts);
	if (detail != NULL)
	{
		range->has_range &= !merge->range_is_partial;
		range->sketch = statsx_union_sketch(&merge->distinct);
		*detail = range;
	}
	return column;
}
