/*
 * extrapolate.c
 *    A column's statistics as they are today: a version's, corrected by a survey.
 *
 * The version's distribution is thinned for the rows that have gone, the new
 * rows' values are added, and frequent values and histogram are chosen afresh.
 * An ascending key, a descending one and a value never seen before are all
 * just new rows with new values.
 */
#include "postgres.h"

#include <math.h>

#include "commands/vacuum.h"
#include "utils/memutils.h"

#include "datum/distribution.h"
#include "datum/sample.h"
#include "estimate/dynamic/cdf.h"
#include "estimate/dynamic/extrapolate.h"

/* From this share of new rows on, mixing in a small sample would blur what the version knows. */
#define BLURRING_SHARE 0.2

/* New rows get about this many buckets of their own, within the limit. */
#define BUCKETS_FOR_NEW_ROWS 8
#define MAX_BUCKETS 400

typedef struct Blender
{
	const StatsxSurvey *survey;
	StatsxOps *ops;
	const StatsxColumn *old; /* may be NULL */
	StatsxProfile *profile;
	const StatsxSightings *new; /* may be NULL */
	const StatsxPlace *places;
	bool uneven_loss;
	MemoryContext result_context;
} Blender;

static void *
duplicate(const Blender *blender, const void *data, Size size)
{
	void *copy = MemoryContextAlloc(blender->result_context, size);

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
copy_result(const Blender *blender, const StatsxColumn *column)
{
	StatsxColumn *copy = duplicate(blender, column, sizeof(StatsxColumn));
	double scale = (blender->survey->old_rows + blender->survey->new_rows) / Max(column->rows, 1);

	copy->frequent = duplicate(blender, column->frequent, column->nfrequent * sizeof(Datum));
	copy->counts = duplicate(blender, column->counts, column->nfrequent * sizeof(double));
	copy->bounds = duplicate(blender, column->bounds, column->nbounds * sizeof(Datum));
	copy->brief_bounds =
		duplicate(blender, column->brief_bounds, column->nbrief_bounds * sizeof(Datum));
	memset(copy->served, 0, sizeof(copy->served));
	copy->method = STATSX_SAMPLE;
	copy->rows *= scale;
	copy->nulls *= scale;
	copy->data_size *= scale;
	for (int i = 0; i < copy->nfrequent; i++)
		copy->counts[i] *= scale;
	return copy;
}

/* The rows with one of the new rows' values, if it deserves listing; else 0. */
static double
count_of_unlisted(const Blender *blender, int code)
{
	double weight = blender->new->weights[code];
	double among_old = blender->places[code].novel ? 0 : blender->profile->rows_per_value;

	if (!blender->new->frequent[code] || weight <= among_old)
		return 0;
	return weight + among_old * blender->survey->old_rows /
						Max(blender->survey->old_rows + blender->survey->removed, 1);
}

static bool
is_listed(const Blender *blender, int code)
{
	const StatsxPlace *place = &blender->places[code];

	return place->equal && blender->profile->points[place->point].frequent;
}

/*
 * Values that the old rows cannot have had add to the count.  The others add
 * at the rate at which old rows brought new values, which is about the square
 * of distinct values per row: always for a key, hardly ever for a category.
 */
static double
distinct_values(const Blender *blender, double old_distinct)
{
	const StatsxSightings *new = blender->new;
	double per_value = blender->profile->rows_per_value;
	double familiar_rows = 0;
	double novel;
	bool *chosen;

	if (new == NULL)
		return old_distinct;
	chosen = palloc((new->sample->nvalues + 1) * sizeof(bool));
	for (int i = 0; i < new->sample->nvalues; i++)
		chosen[i] = blender->places[i].novel;
	novel = statsx_sighted_distinct(new, chosen) + new->toasted;
	for (int i = 0; i < new->sample->nvalues; i++)
	{
		chosen[i] = !chosen[i];
		if (chosen[i] && count_of_unlisted(blender, i) == 0 && !is_listed(blender, i))
			familiar_rows += new->weights[i];
	}
	if (per_value > 0)
		old_distinct += familiar_rows / (per_value * per_value);
	return novel + Max(old_distinct, statsx_sighted_distinct(new, chosen));
}

static void
add_evidence(StatsxEvidence *evidence, StatsxPoint *spread, StatsxPoint point, double count)
{
	spread[evidence->nspread++] = point;
	if (count > 0)
		evidence->candidates[evidence->ncandidates++] = (StatsxPoint){point.value, count};
}

/* Merges the old points and the new values, which both ascend. */
static StatsxEvidence
gather_evidence(const Blender *blender)
{
	const StatsxProfile *profile = blender->profile;
	int nvalues = blender->new != NULL ? blender->new->sample->nvalues : 0;
	Size size = (profile->npoints + nvalues + 1) * sizeof(StatsxPoint);
	StatsxPoint *spread = palloc(size);
	StatsxEvidence evidence = {.candidates = palloc(size), .spread = spread};
	int code = 0;

	/* Only values that deserve listing become candidates, so none is to be turned down. */
	evidence.exhaustive = true;
	for (int i = 0; i <= profile->npoints; i++)
	{
		const StatsxProfilePoint *old = &profile->points[i];
		StatsxPoint point = {old->value, old->rows};
		double count = 0;

		for (; code < nvalues && blender->places[code].point == i; code++)
		{
			StatsxPoint new = {blender->new->sample->values[code], blender->new->weights[code]};

			if (blender->places[code].equal)
			{
				point.weight += new.weight;
				count = count_of_unlisted(blender, code);
			}
			else
				add_evidence(&evidence, spread, new, count_of_unlisted(blender, code));
		}
		if (i < profile->npoints && (point.weight > 0 || old->collected == 0))
			add_evidence(&evidence, spread, point, old->frequent ? point.weight : count);
	}
	return evidence;
}

static StatsxShape
choose_shape(const Blender *blender)
{
	const StatsxSurvey *survey = blender->survey;
	StatsxShape shape = statsx_shape_for_target(default_statistics_target);

	shape.keep_all_below = PG_INT32_MAX;
	if (blender->old == NULL)
		return shape;
	shape.buckets = Max(shape.buckets, blender->old->nbounds - 1);
	shape.max_frequent = Max(shape.max_frequent, blender->old->nfrequent + STATSX_PAGE_SAMPLE_ROWS);
	if (blender->profile->fine && blender->uneven_loss)
		shape.buckets = Max(shape.buckets, MAX_BUCKETS);
	else if (blender->profile->fine && survey->new_rows > 0)
		shape.buckets =
			Max(shape.buckets,
				(int) Min(BUCKETS_FOR_NEW_ROWS * survey->old_rows / survey->new_rows, MAX_BUCKETS));
	return shape;
}

/*
 * Core takes no unlisted value to be more common than the last in the list.
 * That fails for new values beside a version that lists even its rarest, so a
 * value that is common enough goes last.
 */
static void
lift_ceiling(StatsxColumn *column)
{
	int last = column->nfrequent - 1;
	double typical = statsx_column_tail_rows(column) / Max(column->ndv - column->nfrequent, 1);
	int chosen = last;
	Datum value;
	double count;

	while (chosen > 1 && column->counts[chosen] < typical / 2)
		chosen--;
	if (chosen == last)
		return;
	value = column->frequent[chosen];
	count = column->counts[chosen];
	memmove(&column->frequent[chosen], &column->frequent[chosen + 1],
			(last - chosen) * sizeof(Datum));
	memmove(&column->counts[chosen], &column->counts[chosen + 1], (last - chosen) * sizeof(double));
	column->frequent[last] = value;
	column->counts[last] = count;
}

static StatsxColumn *
mix(const Blender *blender, AttrNumber attnum)
{
	const StatsxSurvey *survey = blender->survey;
	const StatsxSightings *new = blender->new;
	StatsxEvidence evidence = gather_evidence(blender);
	StatsxShape shape = choose_shape(blender);
	StatsxColumn column = {.attnum = attnum, .type = blender->ops->type};

	if (blender->old != NULL)
		column = *blender->old;
	column.nfrequent = column.nbounds = column.nbrief = column.nbrief_bounds = 0;
	column.rows = survey->old_rows + survey->new_rows;
	column.nulls = blender->profile->points[blender->profile->npoints].rows;
	if (new != NULL)
		column.nulls += new->weights[new->sample->nvalues];
	column.nulls = Min(column.nulls, column.rows);
	set_distinct(&column, distinct_values(blender, statsx_profile_distinct(blender->profile)));
	if (new != NULL && survey->new_rows > survey->old_rows)
	{
		column.has_correlation = new->sample->nvalues > 0;
		column.correlation = new->correlation;
	}
	statsx_column_distribute(&column, blender->ops, &shape, &evidence);
	lift_ceiling(&column);
	return copy_result(blender, &column);
}

/* Keeps rows aside for what the survey may have missed. */
static void
leave_room(StatsxColumn *column, double unseen, bool for_nulls)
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

static StatsxBlend
blend_sorted(Blender *blender, StatsxVersion *version, AttrNumber attnum)
{
	const StatsxSurvey *survey = blender->survey;
	double collected = survey->old_rows + survey->removed;
	double rows = survey->old_rows + survey->new_rows;
	const StatsxSampleColumn *sample = NULL;
	StatsxBlend blend = {0};

	if (blender->old != NULL && blender->old->nbounds > 1)
		sample = statsx_version_sample(version, attnum);
	blender->profile = statsx_profile(blender->old, sample, blender->ops, collected);
	blender->new = statsx_sightings(survey->new_sample, attnum, blender->ops);
	if (blender->new != NULL)
	{
		blender->places = statsx_profile_locate(blender->profile, blender->new);
		for (int i = 0; i < blender->new->sample->nvalues; i++)
			blend.new_values |= blender->places[i].novel;
		blend.old_pattern =
			blender->old != NULL && !blender->new->complete &&
			survey->new_rows >= BLURRING_SHARE *rows &&statsx_profile_explains(
									blender->profile, blender->new, blender->places);
	}
	blend.uneven_loss =
		statsx_profile_thin(blender->profile, survey->old_rows,
							statsx_sightings(survey->old_sample, attnum, blender->ops));
	blender->uneven_loss = blend.uneven_loss;
	if (blender->old == NULL || blend.uneven_loss || (blender->new != NULL && !blend.old_pattern))
	{
		blend.column = mix(blender, attnum);
		return blend;
	}

	/* The version still has the right shape, as after updates of other columns. */
	blend.column = copy_result(blender, blender->old);
	statsx_profile_thin(blender->profile, Min(rows, collected), NULL);
	set_distinct(blend.column,
				 statsx_profile_distinct(blender->profile) +
					 Max(rows - collected, 0) / Max(collected, 1) * blender->old->ndv /
						 Max(blender->profile->rows_per_value, 1) * !blender->profile->exhaustive);
	return blend;
}

/* The version's statistics, with as many NULLs as the old and the new rows have together. */
static StatsxColumn *
correct_nulls(const Blender *blender, const StatsxCodedColumn *coded)
{
	const StatsxSurvey *survey = blender->survey;
	StatsxColumn *column = copy_result(blender, blender->old);
	double values = Max(column->rows - column->nulls, 1);
	int nulls = -coded->ntoasted;

	for (int i = 0; i < coded->sample->nrows; i++)
		nulls += coded->sample->codes[i] == coded->sample->nvalues;
	column->nulls = survey->old_rows * blender->old->nulls / blender->old->rows +
					survey->new_rows * nulls / coded->sample->nrows;
	for (int i = 0; i < column->nfrequent; i++)
		column->counts[i] *= Max(column->rows - column->nulls, 1) / values;
	return column;
}

/* Without a sort order there is no telling new values from old ones. */
static StatsxColumn *
blend_unsorted(const Blender *blender, AttrNumber attnum)
{
	StatsxPageSample *sample = blender->survey->new_sample;
	const StatsxCodedColumn *coded;
	StatsxColumn *column;

	if (sample == NULL)
		return copy_result(blender, blender->old);
	coded = statsx_page_sample_column(sample, attnum, blender->ops);
	if (blender->old != NULL)
		return correct_nulls(blender, coded);
	column = statsx_column_from_sample(coded->sample, blender->ops, blender->survey->new_rows,
									   default_statistics_target);
	column->nulls = Max(column->nulls - column->rows * coded->ntoasted / coded->sample->nrows, 0);
	return copy_result(blender, column);
}

StatsxBlend
statsx_blend(StatsxVersion *version, const StatsxSurvey *survey, AttrNumber attnum, StatsxOps *ops,
			 bool nullable)
{
	Blender blender = {.survey = survey, .ops = ops, .result_context = CurrentMemoryContext};
	StatsxColumn *old = version != NULL ? statsx_version_column(version, attnum) : NULL;
	StatsxBlend blend = {.column = old};
	MemoryContext scratch;

	if (old != NULL && old->rows > 0)
		blender.old = old;
	if (survey->new_sample == NULL &&
		(blender.old == NULL || survey->old_rows == 0 || survey->removed + survey->unseen == 0))
		return blend;

	scratch = AllocSetContextCreate(CurTransactionContext, "statsx blend", ALLOCSET_DEFAULT_SIZES);
	MemoryContextSwitchTo(scratch);
	if (ops->compare != NULL)
		blend = blend_sorted(&blender, version, attnum);
	else
		blend.column = blend_unsorted(&blender, attnum);
	if (blend.column->width <= 0 && survey->new_sample != NULL)
		blend.column->width = statsx_page_sample_width(survey->new_sample, attnum);
	leave_room(blend.column, survey->unseen, nullable && blender.old == NULL);
	MemoryContextSwitchTo(blender.result_context);
	MemoryContextDelete(scratch);
	return blend;
}
