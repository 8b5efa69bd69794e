/*
 * extrapolate.h
 *    A column's statistics as they are today: a version's, corrected by a block sample.
 */
#ifndef STATSX_ESTIMATE_DYNAMIC_EXTRAPOLATE_H
#define STATSX_ESTIMATE_DYNAMIC_EXTRAPOLATE_H

#include "estimate/dynamic/block_sample.h"

typedef struct StatsxExtrapolated
{
	StatsxColumn *column;	/* NULL if nothing is known; the version's own if that still holds */
	bool skewed_removal;	/* the old rows that are left differ from those collected */
	bool same_distribution; /* the new rows are like those collected */
	bool new_values;		/* some of them have values that the collected rows cannot have had */
} StatsxExtrapolated;

/*
 * The version may be NULL.  The result is allocated in the current context, and
 * shares values with the version and the block sample.
 */
extern StatsxExtrapolated statsx_extrapolate(StatsxVersion *version,
											 const StatsxBlockSample *block_sample,
											 AttrNumber attnum, StatsxOps *ops, bool nullable);

#endif
