/*
 * group_count.h
 *    Counts the groups of a relation that is no table, and of several relations together.
 */
#ifndef STATSX_ESTIMATE_RELATION_GROUP_COUNT_H
#define STATSX_ESTIMATE_RELATION_GROUP_COUNT_H

#include "estimate/join/sampler.h"

/* As statsx_scan_distinct(). */
extern double statsx_relation_distinct(StatsxSampler *sampler, PlannerInfo *root, RelOptInfo *rel,
									   const List *exprs);

/*
 * Among the level's joined rows, into how many groups of all the expressions
 * each group of the leading ones splits.  Negative if the samples do not show.
 */
extern double statsx_group_split(StatsxSampler *sampler, PlannerInfo *root, const List *leading,
								 const List *all);

#endif
