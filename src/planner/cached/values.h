/*
 * values.h
 *    Evaluates the unknown values of a cached plan, as an execution starts.
 */
#ifndef STATSX_PLANNER_CACHED_VALUES_H
#define STATSX_PLANNER_CACHED_VALUES_H

#include "nodes/params.h"

#include "planner/cached/unknowns.h"

typedef struct StatsxValue
{
	Datum datum;
	bool isnull;
	Oid type;
} StatsxValue;

/*
 * One for each of unknowns->values; NULL if there are none or one cannot be had.
 * It may run a user's functions, and those may drop the plan's source and "unknowns".
 */
extern StatsxValue *statsx_evaluate_unknowns(const StatsxUnknowns *unknowns, ParamListInfo params);

#endif
