/*
 * conditions.h
 *    Applies HAVING, or the filter of a relation that is no table, to samples.
 */
#ifndef STATSX_ESTIMATE_RELATION_CONDITIONS_H
#define STATSX_ESTIMATE_RELATION_CONDITIONS_H

#include "estimate/relation/samples.h"

/* The number of an expression's column in a list of them, to which it is added if need be. */
extern int statsx_column_for(List **columns, Node *expr);

/*
 * Prepares bare clauses or RestrictInfos, and adds the columns that they need.
 * With "compute", one that is more than comparisons with constants becomes a
 * column itself; else it keeps core's selectivity.
 */
extern List *statsx_conditions_prepare(StatsxSampler *sampler, PlannerInfo *root,
									   const List *clauses, bool compute, List **columns);

/* Returns whether the samples decided every one. */
extern bool statsx_conditions_apply(PlannerInfo *root, const List *conditions,
									StatsxSamples *samples);

#endif
