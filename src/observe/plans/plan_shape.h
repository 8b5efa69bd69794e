/*
 * plan_shape.h
 *    Tells plans apart by how they work, whatever their estimates and constants.
 */
#ifndef STATSX_OBSERVE_PLANS_PLAN_SHAPE_H
#define STATSX_OBSERVE_PLANS_PLAN_SHAPE_H

#include "nodes/plannodes.h"

/* Never zero. */
extern uint64 statsx_plan_shape(const PlannedStmt *plan);

#endif
