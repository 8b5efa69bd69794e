/*
 * choose_sample.h
 *    Decides what a source's estimates need, and fetches the surveys for it.
 */
#ifndef STATSX_ESTIMATE_TABLE_CHOOSE_SAMPLE_H
#define STATSX_ESTIMATE_TABLE_CHOOSE_SAMPLE_H

#include "estimate/dynamic/block_sample_cache.h"
#include "estimate/table/rel_stats.h"

/* Is it to be corrected for changes since its version? */
extern bool statsx_wants_extrapolation(const StatsxSource *source);

/* Is its row count to come from a dynamic sample, or the statistics of that column? */
extern bool statsx_wants_sampled_rows(StatsxSource *source);
extern bool statsx_wants_sampled_column(StatsxSource *source, AttrNumber attnum);

/* The plain table, measured against its version if it has one. */
extern StatsxSegment *statsx_source_segment(StatsxSource *source);

/* The survey of changes, or of all rows; NULL if there is none. */
extern StatsxDrift *statsx_source_changes(StatsxSource *source);
extern StatsxDrift *statsx_source_whole(StatsxSource *source);

#endif
