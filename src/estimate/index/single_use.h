/*
 * single_use.h
 *    Keeps a plan that rests on a probe from being run twice.
 */
#ifndef STATSX_ESTIMATE_INDEX_SINGLE_USE_H
#define STATSX_ESTIMATE_INDEX_SINGLE_USE_H

#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"

/* The plan is being made for a value or a count that may change at any time. */
extern void statsx_plan_for_single_use(PlannerInfo *root);

/* At the start of an execution: if such a plan is cached, the next one gets a new plan. */
extern void statsx_drop_single_use_plan(const PlannedStmt *plan);

#endif
