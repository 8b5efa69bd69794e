/*
 * block_sample_cache.h
 *    A table's surveys, kept in its cache entry until the table has changed materially.
 */
#ifndef STATSX_ESTIMATE_DYNAMIC_BLOCK_SAMPLE_CACHE_H
#define STATSX_ESTIMATE_DYNAMIC_BLOCK_SAMPLE_CACHE_H

#include "estimate/dynamic/extrapolate.h"
#include "store/cache.h"

typedef struct StatsxDrift StatsxDrift;

/*
 * What became of the version's rows in these StatsxSegment; without a version,
 * a sample of all their rows.  If none is at hand, it reads max_pages, or twice
 * that if it must, and takes them off *pages_left.  NULL if that is too few, or
 * the reading failed.
 */
extern StatsxDrift *statsx_drift(StatsxCachedTable *table, StatsxVersion *version,
								 const List *segments, int max_pages, int *pages_left);

/* Its counts are of the version's whole table, also if that has more segments. */
extern const StatsxSurvey *statsx_drift_survey(const StatsxDrift *drift);

/* The rows that the survey found, per page of the segments. */
extern double statsx_drift_density(const StatsxDrift *drift);

/* The share of the segments' collected rows that is left. */
extern double statsx_drift_survival(const StatsxDrift *drift);

/* Made at its first use.  Never NULL, though its column may be. */
extern const StatsxBlend *statsx_drift_column(StatsxDrift *drift, AttrNumber attnum);

/* The column for one of the segments to use: its distinct count does not scale with rows. */
extern StatsxColumn *statsx_drift_lend_column(StatsxDrift *drift, AttrNumber attnum);

/* The column's average width in the new rows; 0 if it is unknown. */
extern int32 statsx_drift_width(StatsxDrift *drift, AttrNumber attnum);

#endif
