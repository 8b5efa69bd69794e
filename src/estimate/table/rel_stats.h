/*
 * rel_stats.h
 *    What one plan knows about one table.  Every estimate starts here.
 */
#ifndef STATSX_ESTIMATE_TABLE_REL_STATS_H
#define STATSX_ESTIMATE_TABLE_REL_STATS_H

#include "estimate/table/rel_stats_types.h"

#define STATSX_MAX_STRATA 2

/* A uniform row sample (statsx_version_sample()) of the table's old rows, new rows, or all. */
typedef struct StatsxStratum
{
	StatsxVersion *version;
	double rows; /* that it stands for today */
} StatsxStratum;

/* False if its arm, or a lock on its statistics, keeps the plan from following today's rows. */
extern bool statsx_rel_stats_may_read_pages(const StatsxRelStats *rel_stats);

/* Lets it take block samples, if it may read pages; returns which. */
extern bool statsx_rel_stats_allow_sampling(StatsxRelStats *rel_stats, int *pages_left,
											int max_pages);

/* Is it a locked import, which keeps its own row and page counts? */
extern bool statsx_rel_stats_is_replica(const StatsxRelStats *rel_stats);

/* The table's rows, given its size today; negative to leave stock's estimate. */
extern double statsx_rel_stats_rows(StatsxRelStats *rel_stats, BlockNumber pages);

/*
 * The column's statistics as they are today; NULL to leave stock's.  After
 * extrapolation the last frequent value may not be the rarest (see extrapolate.c).
 */
extern StatsxColumn *statsx_rel_stats_column(StatsxRelStats *rel_stats, AttrNumber attnum);

/* Has a block sample found values that the version cannot have seen?  Reads no page. */
extern bool statsx_rel_stats_has_new_values(const StatsxRelStats *rel_stats, AttrNumber attnum);

/* The column's average width; 0 to leave stock's. */
extern int32 statsx_rel_stats_width(StatsxRelStats *rel_stats, AttrNumber attnum);

/*
 * Fills in row samples that hold these columns and together cover the table, or
 * at least the partitions that the plan has not pruned.  Returns how many.
 */
extern int statsx_rel_stats_strata(StatsxRelStats *rel_stats, const Bitmapset *attnums,
								   StatsxStratum strata[STATSX_MAX_STRATA]);

typedef enum StatsxStatsOrigin
{
	STATSX_FROM_STOCK,
	STATSX_FROM_VERSION,
	STATSX_FROM_EXTRAPOLATION,
	STATSX_FROM_DYNAMIC_SAMPLE
} StatsxStatsOrigin;

/* Where the answers given so far, for this table and its leaves, came from. */
extern StatsxStatsOrigin statsx_rel_stats_origin(const StatsxRelStats *rel_stats);

#endif
