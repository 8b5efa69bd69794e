/*
 * block_sample_cache.h
 *    Caches a table's block samples until the table has changed significantly.
 */
#ifndef STATSX_ESTIMATE_DYNAMIC_BLOCK_SAMPLE_CACHE_H
#define STATSX_ESTIMATE_DYNAMIC_BLOCK_SAMPLE_CACHE_H

#include "estimate/dynamic/extrapolate.h"
#include "store/cache.h"

typedef struct StatsxCachedSample StatsxCachedSample;

extern void statsx_block_sample_cache_init(void);

/*
 * The block sample of changes to these StatsxSampledRel since the version;
 * without a version, of all their rows.  Unless one is cached, it reads
 * max_pages, or twice that for a second pass, and subtracts them from
 * *pages_left.  NULL if too few are left, or reading failed.
 */
extern StatsxCachedSample *statsx_cached_sample(StatsxCachedTable *table, StatsxVersion *version,
												const List *sampled_rels, int max_pages,
												int *pages_left);

/* Its row counts are of the version's whole table, even if only some leaves were sampled. */
extern const StatsxBlockSample *statsx_cached_block_sample(const StatsxCachedSample *cached);

/* Made at its first use.  Never NULL, though its column may be. */
extern const StatsxExtrapolated *statsx_cached_sample_column(StatsxCachedSample *cached,
															 AttrNumber attnum);

/* The same for use by one pooled leaf: its distinct count is absolute, not a share of rows. */
extern StatsxColumn *statsx_cached_sample_leaf_column(StatsxCachedSample *cached,
													  AttrNumber attnum);

/* The column's average width in the new rows; 0 if it is unknown. */
extern int32 statsx_cached_sample_width(StatsxCachedSample *cached, AttrNumber attnum);

#endif
