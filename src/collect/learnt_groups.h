/*
 * learnt_groups.h
 *    Tries out the column groups that the workload suggested, before they apply.
 */
#ifndef STATSX_COLLECT_LEARNT_GROUPS_H
#define STATSX_COLLECT_LEARNT_GROUPS_H

#include "store/format/version.h"

typedef struct StatsxUntriedGroups
{
	List *groups; /* StatsxGroup */
	int64 length; /* of the trial that they need, in microseconds */
} StatsxUntriedGroups;

/*
 * Call before statsx_store_add(), with the same arguments.  Takes out of the version the groups
 * that were dropped and, if it is going to apply at once, the learnt groups that are new.
 */
extern StatsxUntriedGroups statsx_withhold_groups(StatsxVersion *version, const StatsxHeader *base);

/* Call afterwards.  Stores a canary that is that version with those groups, if there are any. */
extern void statsx_try_groups(const StatsxHeader *stored, const StatsxUntriedGroups *untried);

#endif
