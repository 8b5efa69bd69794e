/*
 * choose_sample.c
 *    Decides what a source's estimates need, and fetches the surveys for it.
 *
 * A version with rows is extrapolated.  A dynamic sample stands in where
 * nothing is known: no version and no sound stock statistics, or a version of
 * an empty table that has been written to since.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/syscache.h"

#include "common/settings.h"
#include "estimate/table/choose_sample.h"
#include "estimate/table/leaves.h"

/* An import knows nothing of this table's transactions and pages. */
static bool
is_comparable(const StatsxVersion *version)
{
	return version != NULL && FullTransactionIdIsValid(version->header.next_xid) &&
		   version->header.method != STATSX_IMPORT;
}

bool
statsx_wants_extrapolation(const StatsxSource *source)
{
	return source->pages_left != NULL && statsx_settings.enable_extrapolation &&
		   is_comparable(source->version) && source->version->header.rows > 0;
}

static bool
may_sample(const StatsxSource *source)
{
	return source->pages_left != NULL && statsx_settings.enable_dynamic_sampling &&
		   (source->table->inherited || source->pages > 0);
}

static bool
was_collected_empty(StatsxSource *source)
{
	return source->version != NULL && source->version->header.rows == 0 &&
		   (source->table->inherited || !is_comparable(source->version) ||
			statsx_segment_changed_rows(statsx_source_segment(source)) > 0);
}

bool
statsx_wants_sampled_rows(StatsxSource *source)
{
	return may_sample(source) &&
		   (source->version != NULL ? was_collected_empty(source) : source->unsound);
}

bool
statsx_wants_sampled_column(StatsxSource *source, AttrNumber attnum)
{
	if (!may_sample(source))
		return false;
	if (was_collected_empty(source))
		return true;
	if (source->version != NULL && statsx_version_column(source->version, attnum) != NULL)
		return false;
	return source->unsound ||
		   !SearchSysCacheExists3(STATRELATTINH, ObjectIdGetDatum(source->table->relid),
								  Int16GetDatum(attnum), BoolGetDatum(source->table->inherited));
}

StatsxSegment *
statsx_source_segment(StatsxSource *source)
{
	if (source->segment == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(source));

		source->segment =
			statsx_segment(source->table->relid, source->pages,
						   is_comparable(source->version) ? &source->version->header : NULL);
		MemoryContextSwitchTo(caller);
	}
	return source->segment;
}

static StatsxDrift *
fetch(StatsxSource *source, StatsxVersion *version, const List *segments)
{
	return segments == NIL ? NULL :
							 statsx_drift(source->table, version, segments, source->max_pages,
										  source->pages_left);
}

static List *
changed_segments(StatsxSource *source)
{
	if (!statsx_wants_extrapolation(source) || source->max_pages == 0)
		return NIL;
	if (source->table->inherited)
		return statsx_leaves_changed(source);
	if (source->pages == 0 || statsx_segment_changed_rows(statsx_source_segment(source)) == 0)
		return NIL;
	return list_make1(source->segment);
}

StatsxDrift *
statsx_source_changes(StatsxSource *source)
{
	if (!source->changes.fetched && source->pages_left != NULL)
	{
		StatsxDrift *drift = fetch(source, source->version, changed_segments(source));
		const StatsxSurvey *survey = drift != NULL ? statsx_drift_survey(drift) : NULL;

		/* Counters also move for work that was rolled back, or that the version has seen. */
		source->extrapolated =
			survey != NULL && (survey->new_rows + survey->removed + survey->unseen > 0 ||
							   survey->old_rows != source->version->header.rows);
		source->changes = (StatsxLazyDrift){true, source->extrapolated ? drift : NULL,
											drift != NULL && !source->extrapolated};
	}
	return source->changes.drift;
}

StatsxDrift *
statsx_source_whole(StatsxSource *source)
{
	if (!source->whole.fetched)
	{
		List *segments = source->table->inherited ?
							 statsx_leaves_whole(source) :
							 list_make1(statsx_segment_afresh(statsx_source_segment(source)));
		StatsxDrift *drift = fetch(source, NULL, segments);

		/* Having seen no row, a sample has nothing to say. */
		if (drift != NULL && statsx_drift_survey(drift)->new_sample == NULL)
			drift = NULL;
		source->whole = (StatsxLazyDrift){.fetched = true, .drift = drift};
	}
	return source->whole.drift;
}
