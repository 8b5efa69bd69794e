/*
 * outline.h
 *    Rough plans for a query level, made before it has any path.
 */
#ifndef STATSX_ESTIMATE_BUDGET_OUTLINE_H
#define STATSX_ESTIMATE_BUDGET_OUTLINE_H

#include "estimate/budget/access.h"

/*
 * The expected rows and work of the cheapest plan over these StatsxAccess, and the
 * worst of any that the planner might choose in its place.
 */
extern StatsxProgress statsx_outline(const PlannerInfo *root, const List *accesses,
									 Cost fetch_cost);

#endif
