/*
 * lateral_cost.h
 *    Corrects what core expects a hash join with a LATERAL input to cost when it is run again.
 */
#ifndef STATSX_PLANNER_COSTS_LATERAL_COST_H
#define STATSX_PLANNER_COSTS_LATERAL_COST_H

#include "nodes/pathnodes.h"

/* Called whenever the join has got new paths. */
extern void statsx_correct_lateral_costs(const PlannerInfo *root, const RelOptInfo *joinrel);

#endif
