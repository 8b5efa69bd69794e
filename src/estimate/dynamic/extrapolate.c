/*
 * extrapolate.c
 *    A column's statistics as they are today: a version's, corrected by a block sample.
 *
 * The rows that have gone are removed from the version's distribution, the new
 * rows' values are added, and the MCV list and histogram are built again. An
 * ascending key, a descending one and a value never seen before are all just
 * new rows with new values.
 */
#include "postgres.h"

#include <math.h>

#include "commands/vacuum.h"
#include "utils/memutils.h"

#include "datum/distribution.h"
#include "datum/sample.h"
#include "estimate/dynamic/cdf.h"
#include "estimate/dynamic/extrapolate.h"

/*
 * From this share of new rows on, the version is scaled up if they fit it:
 * mixing in a small sample would only add noise.
 */
#define LARGE_NEW_SHARE 0.2

/* New rows get about this many buckets of their own, within the limit. */
#define BUCKETS_FOR_NEW_ROWS 8
#define MAX_BUCKETS 400

typedef struct ExtrapolationState
{
	const StatsxBlockSample *block_sample;
	StatsxOps *ops;
	const StatsxColumn *old; /* may be NULL */
	StatsxCdf *cdf;
	const StatsxSampleCounts *new; /* may be NULL */
	const StatsxPlace *places;
	bool skewed_removal;
	MemoryContext result_context;
} ExtrapolationState;

static void *
duplicate(const ExtrapolationState *state, const void *data, Size size)
{
	void *copy = MemoryContextAlloc(state->result_context, size);

	return size > 0 ? memcpy(copy, data, size) : copy;
}

static void
set_distinct(StatsxColumn *column, double ndv)
{
	column->ndv = rint(Max(Min(ndv, column->rows - column->nulls), Min(ndv, 1)));
	column->stadistinct =
		column->ndv > 0.1 * column->rows ? -Min(column->ndv / column->rows, 1) : column->ndv;
}

/* A copy that outlives the work, scaled to the table's rows. */
static StatsxColumn *
copy_result(const ExtrapolationState *state, const StatsxColumn *column)
{
	StatsxColumn *copy = duplicate(state, column, sizeof(StatsxColumn));
	double scale =
		(state->block_sample->old_rows + state->block_sample->new_rows) / Max(column->rows, 1);

	copy->mcv = duplicate(state, column->mcv, column->nmcv * sizeof(Datum));
	copy->counts = duplicate(state, column->counts, column->nmcv * sizeof(double));
	copy->bounds = duplicate(state, column->bounds, column->nbounds * sizeof(Datum));
	copy->join_bounds = duplicate(state, column->join_bounds, column->njoin_bounds * sizeof(Datum));
	copy->served = (StatsxServed){0};
	copy->method = STATSX_SAMPLE;
	copy->rows *= scale;
	copy->nulls *= scale;
	copy->data_size *= scale;
	for (int i = 0; i < copy->nmcv; i++)
		copy->counts[i] *= scale;
	return copy;
}

/* The rows with one of the new rows' values, if it belongs in the MCV list; else 0. */
static double
count_of_unlisted(const ExtrapolationState *state, int code)
{
	double weight = state->new->weights[code];
	double among_old = state->places[code].novel ? 0 : state->cdf->rows_per_value;

	if (!state->new->frequent[code] || weight <= among_old)
		return 0;
	return weight + among_old * state->block_sample->old_rows /
						Max(state->block_sample->old_rows + state->block_sample->removed, 1);
}

static bool
is_listed(const ExtrapolationState *state, int code)
{
	const StatsxPlace *place = &state->places[code];

	return place->equal && state->cdf->points[place->point].is_mcv;
}

/*
 * Values that the old rows cannot have had add to the count.  The others add
 * at the rate at which old rows brought new values, which is about the square
 * of distinct values per row: always for a key, hardly ever for a category.
 */
static double
distinct_values(const ExtrapolationState *state, double old_distinct)
{
	const StatsxSampleCounts *new = state->new;
	double per_value = state->cdf->rows_per_value;
	double in_range_rows = 0;
	double novel;
	bool *chosen;

	if (new == NULL)
		return old_distinct;
	chosen = palloc((new->sample->nvalues + 1) * sizeof(bool));
	for (int i = 0; i < new->sample->nvalues; i++)
		chosen[i] = state->places[i].novel;
	novel = statsx_sample_counts_distinct(new, chosen) + new->toasted;
	for (int i = 0; i < new->sample->nvalues; i++)
	{
		chosen[i] = !chosen[i];
		if (chosen[i] && count_of_unlisted(state, i) == 0 && !is_listed(state, i))
			in_range_rows += new->weights[i];
	}
	if (per_value > 0)
		old_distinct += in_range_rows / (per_value * per_value);
	return novel + Max(old_distinct, statsx_sample_counts_distinct(new, chosen));
}

static void
add_value_counts(StatsxValueCounts *value_counts, StatsxPoint *spread, StatsxPoint point,
				 double count)
{
	spread[value_counts->nspread++] = point;
	if (count > 0)
		value_counts->candidates[value_counts->ncandidates++] = (StatsxPoint){point.value, count};
}

/* Merges the old points and the new values, which both ascend. */
static StatsxValueCounts
gather_value_counts(const ExtrapolationState *state)
{
	const StatsxCdf *cdf = state->cdf;
	int nvalues = state->new != NULL ? state->new->sample->nvalues : 0;
	Size size = (cdf->npoints + nvalues + 1) * sizeof(StatsxPoint);
	StatsxPoint *spread = palloc(size);
	StatsxValueCounts value_counts = {.candidates = palloc(size), .spread = spread};
	int code = 0;

	/* The candidates were tested already, so all of them are to be kept. */
	value_counts.exhaustive = true;
	for (int i = 0; i <= cdf->npoints; i++)
	{
		const StatsxCdfPoint *old = &cdf->points[i];
		StatsxPoint point = {old->value, old->rows};
		double count = 0;

		for (; code < nvalues && state->places[code].point == i; code++)
		{
			StatsxPoint new = {state->new->sample->values[code], state->new->weights[code]};

			if (state->places[code].equal)
			{
				point.weight += new.weight;
				count = count_of_unlisted(state, code);
			}
			else
				add_value_counts(&value_counts, spread, new, count_of_unlisted(state, code));
		}
		if (i < cdf->npoints && (point.weight > 0 || old->collected == 0))
			add_value_counts(&value_counts, spread, point, old->is_mcv ? point.weight : count);
	}
	return value_counts;
}

static StatsxShape
choose_shape(const ExtrapolationState *state)
{
	const StatsxBlockSample *block_sample = state->block_sample;
	StatsxShape shape = statsx_shape_for_target(default_statistics_target);

	shape.keep_all_below = PG_INT32_MAX;
	if (state->old == NULL)
		return shape;
	shape.buckets = Max(shape.buckets, state->old->nbounds - 1);
	shape.max_mcv = Max(shape.max_mcv, state->old->nmcv + STATSX_SUBSAMPLE_ROWS);
	if (state->cdf->fine && state->skewed_removal)
		shape.buckets = Max(shape.buckets, MAX_BUCKETS);
	else if (state->cdf->fine && block_sample->new_rows > 0)
		shape.buckets = Max(shape.buckets, (int) Min(BUCKETS_FOR_NEW_ROWS * block_sample->old_rows /
														 block_sample->new_rows,
													 MAX_BUCKETS));
	return shape;
}

/*
 * var_eq_const() caps a value that is not in the MCV list at the last entry's
 * frequency.  That is too low for new values if the list includes very rare
 * ones, so an entry that is common enough is moved to the end.
 */
static void
raise_last_mcv(StatsxColumn *column)
{
	int last = column->nmcv - 1;
	double typical = statsx_column_tail_rows(column) / Max(column->ndv - column->nmcv, 1);
	int chosen = last;
	Datum value;
	double count;

	while (chosen > 1 && column->counts[chosen] < typical / 2)
		chosen--;
	if (chosen == last)
		return;
	value = column->mcv[chosen];
	count = column->counts[chosen];
	memmove(&column->mcv[chosen], &column->mcv[chosen + 1], (last - chosen) * sizeof(Datum));
	memmove(&column->counts[chosen], &column->counts[chosen + 1], (last - chosen) * sizeof(double));
	column->mcv[last] = value;
	column->counts[last] = count;
}

static StatsxColumn *
mix(const ExtrapolationState *state, AttrNumber attnum)
{
	const StatsxBlockSample *block_sample = state->block_sample;
	const StatsxSampleCounts *new = state->new;
	StatsxValueCounts value_counts = gather_value_counts(state);
	StatsxShape shape = choose_shape(state);
	StatsxColumn column = {.attnum = attnum, .type = state->ops->type};

	if (state->old != NULL)
		column = *state->old;
	column.nmcv = column.nbounds = column.njoin_mcv = column.njoin_bounds = 0;
	column.rows = block_sample->old_rows + block_sample->new_rows;
	column.nulls = state->cdf->points[state->cdf->npoints].rows;
	if (new != NULL)
		column.nulls += new->weights[new->sample->nvalues];
	column.nulls = Min(column.nulls, column.rows);
	set_distinct(&column, distinct_values(state, statsx_cdf_distinct(state->cdf)));
	if (new != NULL && block_sample->new_rows > block_sample->old_rows)
	{
		column.has_correlation = new->sample->nvalues > 0;
		column.correlation = new->correlation;
	}
	statsx_column_distribute(&column, state->ops, &shape, &value_counts);
	raise_last_mcv(&column);
	return copy_result(state, &column);
}

/* Leaves rows outside the MCV list for values that the block sample may have missed. */
static void
reserve_unseen_rows(StatsxColumn *column, double unseen, bool for_nulls)
{
	double tail = statsx_column_tail_rows(column);

	if (for_nulls && column->nulls < unseen)
	{
		column->rows += unseen - column->nulls;
		column->nulls = unseen;
	}
	if (tail < unseen)
		column->rows += unseen - tail;
}

static StatsxExtrapolated
extrapolate_sorted(ExtrapolationState *state, StatsxVersion *version, AttrNumber attnum)
{
	const StatsxBlockSample *block_sample = state->block_sample;
	double collected = block_sample->old_rows + block_sample->removed;
	double rows = block_sample->old_rows + block_sample->new_rows;
	const StatsxSampleColumn *sample = NULL;
	StatsxExtrapolated extrapolated = {0};

	if (state->old != NULL && state->old->nbounds > 1)
		sample = statsx_version_sample(version, attnum);
	state->cdf = statsx_cdf(state->old, sample, state->ops, collected);
	state->new = statsx_sample_counts(block_sample->new_sample, attnum, state->ops);
	if (state->new != NULL)
	{
		state->places = statsx_cdf_locate(state->cdf, state->new);
		for (int i = 0; i < state->new->sample->nvalues; i++)
			extrapolated.new_values |= state->places[i].novel;
		extrapolated.same_distribution =
			state->old != NULL && !state->new->complete &&
			block_sample->new_rows >=
				rows *LARGE_NEW_SHARE &&statsx_cdf_fits(state->cdf, state->new, state->places);
	}
	extrapolated.skewed_removal =
		statsx_cdf_remove_rows(state->cdf, block_sample->old_rows,
							   statsx_sample_counts(block_sample->old_sample, attnum, state->ops));
	state->skewed_removal = extrapolated.skewed_removal;
	if (state->old == NULL || extrapolated.skewed_removal ||
		(state->new != NULL && !extrapolated.same_distribution))
	{
		extrapolated.column = mix(state, attnum);
		return extrapolated;
	}

	/* The version still has the right shape, as after updates of other columns. */
	extrapolated.column = copy_result(state, state->old);
	statsx_cdf_remove_rows(state->cdf, Min(rows, collected), NULL);
	set_distinct(extrapolated.column, statsx_cdf_distinct(state->cdf) +
										  Max(rows - collected, 0) / Max(collected, 1) *
											  state->old->ndv / Max(state->cdf->rows_per_value, 1) *
											  !state->cdf->exhaustive);
	return extrapolated;
}

/* The version's statistics, with as many NULLs as the old and the new rows have together. */
static StatsxColumn *
correct_nulls(const ExtrapolationState *state, const StatsxCodedColumn *coded)
{
	const StatsxBlockSample *block_sample = state->block_sample;
	StatsxColumn *column = copy_result(state, state->old);
	double values = Max(column->rows - column->nulls, 1);
	int nulls = -coded->ntoasted;

	for (int i = 0; i < coded->sample->nrows; i++)
		nulls += coded->sample->codes[i] == coded->sample->nvalues;
	column->nulls = block_sample->old_rows * state->old->nulls / state->old->rows +
					block_sample->new_rows * nulls / coded->sample->nrows;
	for (int i = 0; i < column->nmcv; i++)
		column->counts[i] *= Max(column->rows - column->nulls, 1) / values;
	return column;
}

/* Without a sort order there is no telling new values from old ones. */
static StatsxColumn *
extrapolate_unsorted(const ExtrapolationState *state, AttrNumber attnum)
{
	StatsxSubsample *sample = state->block_sample->new_sample;
	const StatsxCodedColumn *coded;
	StatsxColumn *column;

	if (sample == NULL)
		return copy_result(state, state->old);
	coded = statsx_subsample_column(sample, attnum, state->ops);
	if (state->old != NULL)
		return correct_nulls(state, coded);
	column = statsx_column_from_sample(coded->sample, state->ops, state->block_sample->new_rows,
									   default_statistics_target);
	column->nulls = Max(column->nulls - column->rows * coded->ntoasted / coded->sample->nrows, 0);
	return copy_result(state, column);
}

StatsxExtrapolated
statsx_extrapolate(StatsxVersion *version, const StatsxBlockSample *block_sample, AttrNumber attnum,
				   StatsxOps *ops, bool nullable)
{
	ExtrapolationState state = {
		.block_sample = block_sample, .ops = ops, .result_context = CurrentMemoryContext};
	StatsxColumn *old = version != NULL ? statsx_version_column(version, attnum) : NULL;
	StatsxExtrapolated extrapolated = {.column = old};
	MemoryContext scratch;

	if (old != NULL && old->rows > 0)
		state.old = old;
	if (block_sample->new_sample == NULL && (state.old == NULL || block_sample->old_rows == 0 ||
											 block_sample->removed + block_sample->unseen == 0))
		return extrapolated;

	scratch = AllocSetContextCreate(CurTransactionContext, "statsx extrapolation",
									ALLOCSET_DEFAULT_SIZES);
	MemoryContextSwitchTo(scratch);
	if (ops->compare != NULL)
		extrapolated = extrapolate_sorted(&state, version, attnum);
	else
		extrapolated.column = extrapolate_unsorted(&state, attnum);
	if (extrapolated.column->width <= 0 && block_sample->new_sample != NULL)
		extrapolated.column->width = statsx_subsample_width(block_sample->new_sample, attnum);
	reserve_unseen_rows(extrapolated.column, block_sample->unseen, nullable && state.old == NULL);
	MemoryContextSwitchTo(state.result_context);
	MemoryContextDelete(scratch);
	return extrapolated;
}
