/*
 * levels.h
 *    Plans a query, and shows each of its levels to the caller while the planner's state exists.
 */
#ifndef STATSX_PLANNER_LEVELS_H
#define STATSX_PLANNER_LEVELS_H

#include "nodes/params.h"
#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"

/* Called once a level has all its paths; subqueries come before the query they are in. */
typedef void (*StatsxLevelVisitor)(PlannerInfo *root, List **results);

/* Plans a copy of a rewritten query.  Queries that are planned along the way are not shown. */
extern PlannedStmt *statsx_plan_levels(const Query *query, const char *text, ParamListInfo params,
									   StatsxLevelVisitor visit, List **results);

/* Called around each planning, and for each finished level while there is a watch. */
extern void statsx_levels_enter_planner(void);
extern void statsx_levels_leave_planner(void);
extern void statsx_visit_level(PlannerInfo *root);

/* Called when the query under way is planned again: what its levels have yielded is void. */
extern void statsx_forget_levels(void);

/* The call of statsx_plan_levels() that is under way, or NULL. */
extern struct StatsxLevelWatch *statsx_level_watch;

#endif
