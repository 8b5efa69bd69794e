/*
 * source.h
 *    What one plan knows about one table.  Every estimate starts here.
 */
#ifndef STATSX_SOURCE_H
#define STATSX_SOURCE_H

#include "nodes/pathnodes.h"

#include "store/cache.h"
#include "store/parts.h"

#define STATSX_MAX_STRATA 2

/* A uniform row sample (statsx_version_sample()) of one share of the table's rows. */
typedef struct StatsxStratum
{
	StatsxVersion *version;
	double rows; /* that it stands for today */
} StatsxStratum;

/* Made by the planner for each table and line; lives as long as the planning. */
typedef struct StatsxSource
{
	StatsxCachedTable *table;
	StatsxVersion *version; /* of the plan's arm; NULL if that is stock's statistics */
} StatsxSource;

/* The table's rows, given its size today; negative to leave stock's estimate. */
extern double statsx_source_rows(StatsxSource *source, BlockNumber pages);

/* The column's statistics as they are today; NULL to leave stock's. */
extern StatsxColumn *statsx_source_column(StatsxSource *source, AttrNumber attnum);

/* Fills in row samples that hold these columns and together cover the table.  Returns how many. */
extern int statsx_source_strata(StatsxSource *source, const Bitmapset *attnums,
								StatsxStratum strata[STATSX_MAX_STRATA]);

/* For explain_estimates(): "stock", "version", "extrapolated" or "dynamic sample". */
extern const char *statsx_source_name(const StatsxSource *source);

#endif
