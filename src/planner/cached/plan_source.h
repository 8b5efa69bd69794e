/*
 * plan_source.h
 *    Finds the plan cache's entry for which the planner was called.
 */
#ifndef STATSX_PLANNER_CACHED_PLAN_SOURCE_H
#define STATSX_PLANNER_CACHED_PLAN_SOURCE_H

#include "utils/plancache.h"

/* Takes the planner's own argument.  NULL unless that is the text of a saved entry. */
extern CachedPlanSource *statsx_find_plan_source(const char *query_string);

#endif
