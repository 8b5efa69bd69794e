/*
 * fan_out.h
 *    How many rows of a large table a value selects by way of a small one.
 */
#ifndef STATSX_PLANNER_CACHED_FAN_OUT_H
#define STATSX_PLANNER_CACHED_FAN_OUT_H

#include "estimate/filter/scan.h"

/* A column of another table that the query equates with a key of this one. */
typedef struct StatsxReference
{
	const Var *key;
	StatsxTableScan *scan;
	const Var *column;
} StatsxReference;

/* Those of the scan's own query level, for keys that are unique. */
extern List *statsx_references(const StatsxTableScan *scan);

/*
 * Statistics of the scan's column as if it were one of the referencing table, with
 * frequent values only.  NULL if they cannot be had, or no key is frequent there.
 */
extern const StatsxColumn *statsx_fan_out(const StatsxTableScan *scan, AttrNumber attnum,
										  const StatsxReference *reference);

#endif
