/*
 * level.h
 *    Samples of the output of a query level that has been planned.
 */
#ifndef STATSX_ESTIMATE_RELATION_LEVEL_H
#define STATSX_ESTIMATE_RELATION_LEVEL_H

#include "estimate/relation/ranking.h"
#include "estimate/relation/samples.h"

/*
 * The expressions are those of a relation that reads the level, so their Vars
 * name its output columns.  The samples stand for our own estimate of its rows,
 * of which only those are kept that the ranking names.  *guessed is set if that
 * has one of core's defaults in it.
 */
extern StatsxSamples *statsx_level_samples(StatsxSampler *sampler, PlannerInfo *root,
										   const List *exprs, StatsxRankFilter ranking,
										   bool *guessed);

/* As StatsxSampler.read, for an input of one of the level's set operations. */
extern StatsxSamples *statsx_operand_samples(StatsxSampler *sampler, PlannerInfo *root,
											 const Node *operand, const List *exprs);

/* Has it a step that samples size better than core: UNION, or HAVING on count(*)? */
extern bool statsx_level_is_misjudged(const PlannerInfo *root);

#endif
