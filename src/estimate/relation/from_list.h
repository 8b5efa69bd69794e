/*
 * from_list.h
 *    Samples of the rows that a query level's FROM and WHERE produce.
 */
#ifndef STATSX_ESTIMATE_RELATION_FROM_LIST_H
#define STATSX_ESTIMATE_RELATION_FROM_LIST_H

#include "estimate/relation/samples.h"

/* The join of all its relations; NULL if an extension has joined them in its own way. */
extern RelOptInfo *statsx_from_relation(PlannerInfo *root);

/* As StatsxSampler.read, for that relation. */
extern StatsxSamples *statsx_from_samples(StatsxSampler *sampler, PlannerInfo *root,
										  const List *exprs);

/*
 * Samples of the inner join of some relations on their equalities, for
 * expressions over one relation each.  NULL if too few of its rows are known.
 */
extern StatsxSamples *statsx_joined_samples(StatsxSampler *sampler, PlannerInfo *root,
											const Bitmapset *relids, const List *exprs);

#endif
