/*
 * rel_stats.c
 *    Answers the planner's questions about a table: from its version, from the
 *    version and a survey of its changes, or from a dynamic sample.
 *
 * choose_sample.c decides which, block_sample_cache.c keeps the surveys, block_sample.c reads the pages,
 * and extrapolate.c makes column statistics of them.
 */
#include "postgres.h"

#include <math.h>

#include "common/settings.h"
#include "estimate/table/choose_sample.h"
#include "estimate/table/leaves.h"

/* A live version that the plan passes over is a first canary, whose stable arm is stock. */
static bool
is_held_to_stock(const StatsxSource *source)
{
	ListCell *cell;

	if (source->version != NULL)
		return false;
	foreach(cell, source->table->headers)
		if (((const StatsxHeader *) lfirst(cell))->status == STATSX_LIVE)
			return true;
	return !source->table->readable;
}

bool
statsx_source_allow_sampling(StatsxSource *source, int *pages_left, int max_pages)
{
	if (source->pages_left != NULL)
		return true;
	if (is_held_to_stock(source) ||
		(source->version != NULL && OidIsValid(source->table->config.locked_by)))
		return false;
	source->pages_left = pages_left;
	source->max_pages = max_pages;
	return true;
}

bool
statsx_source_is_replica(const StatsxSource *source)
{
	return source->version != NULL && source->version->header.method == STATSX_IMPORT &&
		   OidIsValid(source->table->config.locked_by);
}

static StatsxDrift *
lender(const StatsxSource *source)
{
	return source->leaf != NULL ? source->leaf->lender : NULL;
}

static double
scaled_rows(const StatsxSource *source, BlockNumber pages)
{
	const StatsxHeader *header = &source->version->header;

	if (header->pages == pages || statsx_source_is_replica(source) ||
		(header->baseline.filenode == InvalidOid && header->method != STATSX_IMPORT))
		return header->rows;
	if (header->pages == 0 || header->rows == 0)
		return -1;
	return rint(header->rows / header->pages * pages);
}

/* One leaf among many has only its counters, and the siblings' survey as a check on them. */
static double
counted_rows(StatsxSource *source, BlockNumber pages)
{
	const StatsxSegment *segment = statsx_source_segment(source);
	const StatsxChanges *changes = &segment->changes;
	double least = segment->old_rows * statsx_drift_survival(lender(source));
	double most = segment->old_rows + statsx_drift_survey(lender(source))->new_rows;

	if (segment->uncounted || changes->inserted + changes->updated + changes->deleted == 0)
		return scaled_rows(source, pages);
	return rint(
		Max(Min(segment->old_rows + (double) (changes->inserted - changes->deleted), most), least));
}

static double
sampled_rows(StatsxSource *source, BlockNumber pages)
{
	StatsxDrift *drift = lender(source);

	if (drift == NULL && source->max_pages > 0)
		drift = statsx_source_whole(source);
	if (drift == NULL)
		return -1;
	source->sampled = true;
	return Max(rint(statsx_drift_density(drift) * pages), 1);
}

double
statsx_source_rows(StatsxSource *source, BlockNumber pages)
{
	const StatsxDrift *changes;

	if (statsx_wants_sampled_rows(source))
		return sampled_rows(source, pages);
	if (source->version == NULL)
	{
		/* Stock gives every partition that was made in advance ten pages of rows. */
		bool unused = pages == 0 && source->unsound && source->leaf != NULL &&
					  source->leaf->parent->leaves->any_rows;

		return unused && statsx_settings.enable_dynamic_sampling ? 0 : -1;
	}
	if (lender(source) != NULL && statsx_wants_extrapolation(source))
		return counted_rows(source, pages);
	changes = statsx_source_changes(source);
	if (changes != NULL)
		return Max(rint(statsx_drift_density(changes) * pages), 1);
	if (source->changes.confirms)
		return source->version->header.rows;
	return scaled_rows(source, pages);
}

static StatsxColumn *
borrowed_column(const StatsxSource *source, StatsxDrift *drift, AttrNumber attnum)
{
	AttrNumber in_parent = statsx_leaf_column(source->leaf, attnum);

	return drift != NULL && in_parent != InvalidAttrNumber ?
			   statsx_drift_lend_column(drift, in_parent) :
			   NULL;
}

static StatsxColumn *
sampled_column(StatsxSource *source, AttrNumber attnum)
{
	StatsxColumn *column = NULL;

	if (lender(source) != NULL && !statsx_wants_extrapolation(source))
		column = borrowed_column(source, lender(source), attnum);
	if (column == NULL && source->leaf != NULL && source->max_pages == 0)
		column = borrowed_column(source, statsx_source_whole(source->leaf->parent), attnum);
	else if (column == NULL && statsx_source_whole(source) != NULL)
		column = statsx_drift_column(source->whole.drift, attnum)->column;
	source->sampled |= column != NULL;
	return column;
}

StatsxColumn *
statsx_source_column(StatsxSource *source, AttrNumber attnum)
{
	StatsxColumn *collected;
	StatsxColumn *borrowed;

	if (statsx_wants_sampled_column(source, attnum))
		return sampled_column(source, attnum);
	collected = source->version ? statsx_version_column(source->version, attnum) : NULL;
	if (collected == NULL || !statsx_wants_extrapolation(source))
		return collected;
	if (lender(source) != NULL && (borrowed = borrowed_column(source, lender(source), attnum)))
	{
		source->extrapolated = true;
		return borrowed;
	}
	if (statsx_source_changes(source) == NULL)
		return collected;
	return statsx_drift_column(source->changes.drift, attnum)->column;
}

bool
statsx_source_has_new_values(const StatsxSource *source, AttrNumber attnum)
{
	if (source->changes.drift != NULL &&
		statsx_drift_column(source->changes.drift, attnum)->new_values)
		return true;
	return source->sampled && source->whole.drift != NULL;
}

/* Every column of the select list is asked about, so this makes no statistics and reads no page. */
int32
statsx_source_width(StatsxSource *source, AttrNumber attnum)
{
	const StatsxColumn *column =
		source->version ? statsx_version_column(source->version, attnum) : NULL;

	if (column != NULL && column->width > 0)
		return column->width;
	if (!statsx_wants_sampled_rows(source))
		return 0;
	if (lender(source) != NULL)
	{
		attnum = statsx_leaf_column(source->leaf, attnum);
		return attnum != InvalidAttrNumber ? statsx_drift_width(lender(source), attnum) : 0;
	}
	return source->whole.drift != NULL ? statsx_drift_width(source->whole.drift, attnum) : 0;
}

static bool
holds(StatsxVersion *version, const Bitmapset *attnums)
{
	for (int attnum = -1; (attnum = bms_next_member(attnums, attnum)) >= 0;)
		if (statsx_version_sample(version, (AttrNumber) attnum) == NULL)
			return false;
	return version->header.sample_rows > 0;
}

/* Making a column's statistics also codes it in the survey's samples. */
static StatsxBlend
blend_columns(StatsxDrift *drift, const Bitmapset *attnums)
{
	StatsxBlend all = {.old_pattern = true};

	for (int attnum = -1; (attnum = bms_next_member(attnums, attnum)) >= 0;)
	{
		const StatsxBlend *blend = statsx_drift_column(drift, (AttrNumber) attnum);

		all.uneven_loss |= blend->uneven_loss;
		all.old_pattern &= blend->old_pattern;
	}
	return all;
}

static bool
wants_sampled_columns(StatsxSource *source, const Bitmapset *attnums)
{
	for (int attnum = -1; (attnum = bms_next_member(attnums, attnum)) >= 0;)
		if (statsx_wants_sampled_column(source, (AttrNumber) attnum))
			return true;
	return statsx_wants_sampled_rows(source);
}

static int
sampled_strata(StatsxSource *source, const Bitmapset *attnums, StatsxStratum *strata)
{
	StatsxVersion *sample;

	/* Leaves that have statistics of their own know better than a sample of their parent. */
	if (source->max_pages == 0 || (source->leaves != NULL && !source->leaves->unanalyzed) ||
		statsx_source_whole(source) == NULL)
		return 0;
	blend_columns(source->whole.drift, attnums);
	sample = statsx_drift_survey(source->whole.drift)->new_sample->version;
	if (!holds(sample, attnums))
		return 0;
	source->sampled = true;
	strata[0] = (StatsxStratum){sample, sample->header.rows};
	return 1;
}

static int
extrapolated_strata(StatsxSource *source, const Bitmapset *attnums, StatsxStratum *strata)
{
	const StatsxSurvey *survey = statsx_drift_survey(source->changes.drift);
	StatsxBlend blend = blend_columns(source->changes.drift, attnums);
	StatsxStratum old = {source->version, survey->old_rows};
	int n = 0;

	if (blend.uneven_loss && holds(survey->old_sample->version, attnums))
		old.version = survey->old_sample->version;
	if (survey->new_sample == NULL || (blend.old_pattern && !blend.uneven_loss) ||
		!holds(survey->new_sample->version, attnums))
	{
		strata[0] = (StatsxStratum){old.version, Max(old.rows + survey->new_rows, 1)};
		return 1;
	}
	if (old.rows > 0)
		strata[n++] = old;
	strata[n++] = (StatsxStratum){survey->new_sample->version, survey->new_rows};
	return n;
}

int
statsx_source_strata(StatsxSource *source, const Bitmapset *attnums,
					 StatsxStratum strata[STATSX_MAX_STRATA])
{
	if (wants_sampled_columns(source, attnums))
		return sampled_strata(source, attnums, strata);
	if (source->version == NULL || lender(source) != NULL || !holds(source->version, attnums))
		return 0;
	if (statsx_source_changes(source) != NULL)
		return extrapolated_strata(source, attnums, strata);
	strata[0] = (StatsxStratum){source->version, source->version->header.rows};
	return 1;
}

const char *
statsx_source_name(const StatsxSource *source)
{
	bool sampled = source->sampled;
	bool extrapolated = source->extrapolated;
	ListCell *cell;

	foreach(cell, source->leaves != NULL ? source->leaves->sources : NIL)
	{
		sampled |= ((const StatsxSource *) lfirst(cell))->sampled;
		extrapolated |= ((const StatsxSource *) lfirst(cell))->extrapolated;
	}
	if (extrapolated)
		return "extrapolated";
	if (sampled)
		return "dynamic sample";
	return source->version ? "version" : "stock";
}
