/*
 * recursion.h
 *    Follows a recursive CTE through an index, to see whether it ends soon.
 */
#ifndef STATSX_ESTIMATE_RELATION_RECURSION_H
#define STATSX_ESTIMATE_RELATION_RECURSION_H

#include "estimate/budget/budget.h"
#include "estimate/relation/samples.h"

/* The level that has the UNION of which this is the work table; NULL if there is none. */
extern PlannerInfo *statsx_recursion_level(const PlannerInfo *root, const RangeTblEntry *rte);

/* For a work table, before it is sized.  The budget is that of its level. */
extern void statsx_follow_recursion(StatsxSampler *sampler, StatsxBudget *budget,
									const RelOptInfo *work_table);

/*
 * The keys that were found, under the column numbers of the CTE.  For its work
 * table they stand for an average round.  NULL unless it was followed to its end.
 */
extern StatsxSamples *statsx_recursion_samples(const StatsxSampler *sampler,
											   const PlannerInfo *level, bool work_table);

#endif
