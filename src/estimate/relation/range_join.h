/*
 * range_join.h
 *    Estimates inequalities and range operators between two relations.
 */
#ifndef STATSX_ESTIMATE_RELATION_RANGE_JOIN_H
#define STATSX_ESTIMATE_RELATION_RANGE_JOIN_H

#include "estimate/join/sampler.h"

/* Is it such a clause, with one base relation on each side? */
extern bool statsx_is_range_join_clause(const PlannerInfo *root, const RestrictInfo *rinfo);

/*
 * The joint selectivity of such RestrictInfos between the same two relations,
 * given the equalities between them.  Negative to leave core's.
 */
extern Selectivity statsx_range_join_selectivity(StatsxSampler *sampler, PlannerInfo *root,
												 RelOptInfo *a, RelOptInfo *b, const List *rinfos);

#endif
