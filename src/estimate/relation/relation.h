/*
 * relation.h
 *    Samples and row counts of base relations of every kind.
 */
#ifndef STATSX_ESTIMATE_RELATION_RELATION_H
#define STATSX_ESTIMATE_RELATION_RELATION_H

#include "estimate/join/sampler.h"

extern StatsxSampler statsx_sampler(StatsxTableScan *(*table_scan)(const PlannerInfo *root,
																   const RelOptInfo *rel),
									double *budget);

/* The query level that a subquery or a CTE reads; NULL for a work table and the rest. */
extern PlannerInfo *statsx_relation_level(const PlannerInfo *root, const RelOptInfo *rel);

/*
 * The rows of a relation that is neither a table nor a UNION ALL.  Negative if
 * core's count is as good, or a better one is not worth its time.  *guessed
 * tells whether the result still has one of core's defaults in it.
 */
extern double statsx_relation_rows(StatsxSampler *sampler, PlannerInfo *root, RelOptInfo *rel,
								   bool *guessed);

#endif
