/*
 * block_sample_cache.h
 *    A table's block samples, kept in its cache entry until the table has changed materially.
 */
#ifndef STATSX_ESTIMATE_DYNAMIC_BLOCK_SAMPLE_CACHE_H
#define STATSX_ESTIMATE_DYNAMIC_BLOCK_SAMPLE_CACHE_H

#include "estimate/dynamic/extrapolate.h"
#include "store/cache.h"

typedef struct StatsxCachedSample StatsxCachedSample;

/*
 * What became of the version's rows in these StatsxSampledRel; without a version,
 * a sample of all their rows.  If none is at hand, it reads max_pages, or twice
 * that if it must, and takes them off *pages_left.  NULL if that is too few, or
 * the reading failed.
 */
extern StatsxCachedSample *statsx_cached_sample(StatsxCachedTable *table, StatsxVersion *version,
												const List *sampled_rels, int max_pages,
												int *pages_left);

/* Its counts are of the version's whole table, also if that has more sampled relations. */
extern const StatsxBlockSample *statsx_cached_block_sample(const StatsxCachedSample *cached);

/* Made at its first use.  Never NULL, though its column may be. */
extern const StatsxExtrapolated *statsx_cached_sample_column(StatsxCachedSample *cached,
															 AttrNumber attnum);

/* The column for one of the sampled relations to use: its distinct count does not scale with rows. */
extern StatsxColumn *statsx_cached_sample_leaf_column(StatsxCachedSample *cached,
													  AttrNumber attnum);

/* The column's average width in the new rows; 0 if it is unknown. */
extern int32 statsx_cached_sample_width(StatsxCachedSample *cached, AttrNumber attnum);

#endif
