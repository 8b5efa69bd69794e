/*
 * lateral.h
 *    Estimates a subquery's filter for the values that an outer relation will pass to it.
 */
#ifndef STATSX_ESTIMATE_RELATION_LATERAL_H
#define STATSX_ESTIMATE_RELATION_LATERAL_H

#include "estimate/join/sampler.h"

/* Negative unless the clause equates a column with that of an outer relation that has samples. */
extern Selectivity statsx_lateral_selectivity(StatsxSampler *sampler, StatsxTableScan *scan,
											  const RestrictInfo *rinfo);

#endif
