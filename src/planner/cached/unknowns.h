/*
 * unknowns.h
 *    The filters of a cached plan whose values may differ at each execution.
 */
#ifndef STATSX_PLANNER_CACHED_UNKNOWNS_H
#define STATSX_PLANNER_CACHED_UNKNOWNS_H

#include "estimate/filter/scan.h"
#include "planner/cached/value_rows.h"

/* A comparison of a column with unknown values, which are named by their place in "values". */
typedef struct StatsxUnknownFilter
{
	Oid relid;
	AttrNumber attnum;
	double tuples;
	double assumed_rows; /* by the plan */

	/* Either the column equals one of these, */
	StatsxValueRows *value_rows;
	List *choices;
	bool in_array;		 /* or one of the elements of the only choice, */
	uint32 assumed_hash; /* of the value that the plan was made for; 0 if there was none */

	/* or it lies between these, of which one may be -1. */
	StatsxRangeRows *range_rows;
	int lower;
	int upper;
} StatsxUnknownFilter;

typedef struct StatsxUnknowns
{
	MemoryContext context; /* holds all this */
	List *values;		   /* Param, or an expression that is stable and reads no column */
	List *filters;		   /* StatsxUnknownFilter, only where the value matters */
	bool has_params;	   /* in any filter, listed or not */
	bool has_settings;	   /* a listed filter was planned for the value that it had then */

	/* Parameters of filters whose rows are known for any value, and of others.  Only while planning. */
	Bitmapset *sized_params;
	Bitmapset *other_params;
} StatsxUnknowns;

extern void statsx_add_unknowns(StatsxUnknowns *unknowns, StatsxTableScan *scan);

/* Do size classes show all that the query's parameters do to its plan? */
extern bool statsx_all_params_are_sized(const StatsxUnknowns *unknowns, Query *query);

#endif
