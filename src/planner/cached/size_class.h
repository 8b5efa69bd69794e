/*
 * size_class.h
 *    Sorts the executions of a cached plan into classes, by the rows that their values select.
 */
#ifndef STATSX_PLANNER_CACHED_SIZE_CLASS_H
#define STATSX_PLANNER_CACHED_SIZE_CLASS_H

#include "planner/cached/values.h"

/* The class in which every filter selects about as many rows as the plan assumed. */
#define STATSX_AS_ASSUMED 0

extern uint32 statsx_size_class(const StatsxUnknowns *unknowns, const StatsxValue *values);

/* By what factor the filters together may pass more rows than the plan assumed; at least 1. */
extern double statsx_growth(const StatsxUnknowns *unknowns, const StatsxValue *values);

#endif
