/*
 * elements.h
 *    The rows of a function that returns the elements of another relation's arrays.
 */
#ifndef STATSX_ESTIMATE_RELATION_ELEMENTS_H
#define STATSX_ESTIMATE_RELATION_ELEMENTS_H

#include "estimate/join/sampler.h"

/* Of one call on average, before any filter.  Negative if that is not known, or not worth it. */
extern double statsx_elements_per_call(StatsxSampler *sampler, PlannerInfo *root,
									   const RelOptInfo *rel);

#endif
