/*
 * constants.h
 *    VALUES, and set-returning functions of constants, which are their own sample.
 */
#ifndef STATSX_ESTIMATE_RELATION_CONSTANTS_H
#define STATSX_ESTIMATE_RELATION_CONSTANTS_H

#include "estimate/relation/samples.h"

/* These stand for the rows before the filter, and are NULL if there are too many. */
extern StatsxSamples *statsx_values_samples(StatsxSampler *sampler, PlannerInfo *root,
											const RelOptInfo *rel, const List *exprs);
extern StatsxSamples *statsx_function_samples(StatsxSampler *sampler, PlannerInfo *root,
											  const RelOptInfo *rel, const List *exprs);

/* For a SELECT without FROM, whose expressions are constants or such functions. */
extern StatsxSamples *statsx_result_samples(StatsxSampler *sampler, PlannerInfo *root,
											const List *exprs);

/* Does core know how many rows the functions return, without running them? */
extern bool statsx_functions_are_counted(const RangeTblEntry *rte);

#endif
