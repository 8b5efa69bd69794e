/*
 * sampled_column.h
 *    Makes one column's statistics from a block sample, once for all backends.
 */
#ifndef STATSX_ESTIMATE_DYNAMIC_SAMPLED_COLUMN_H
#define STATSX_ESTIMATE_DYNAMIC_SAMPLED_COLUMN_H

#include "estimate/dynamic/shared_sample.h"

/* A block sample, and what it is of. */
typedef struct StatsxSampleSource
{
	Oid relid;
	bool inherited;
	StatsxVersion *version; /* that it corrects; NULL for a dynamic sample */
	StatsxScope scope;		/* if it is shared */
	const StatsxBlockSample *block_sample;
} StatsxSampleSource;

/* Columns with SET STATISTICS 0 are never read, and virtual ones are not stored. */
extern bool statsx_may_sample_column(Oid relid, AttrNumber attnum, bool *nullable);

/* collected is the version's.  NULL if the column cannot be sampled. */
extern StatsxSampledColumn *statsx_sample_column(const StatsxSampleSource *source,
												 AttrNumber attnum, StatsxColumn *collected);

#endif
