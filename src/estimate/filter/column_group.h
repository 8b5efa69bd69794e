/*
 * column_group.h
 *    Estimates from the joint statistics of column groups.  They need no row sample.
 */
#ifndef STATSX_ESTIMATE_FILTER_COLUMN_GROUP_H
#define STATSX_ESTIMATE_FILTER_COLUMN_GROUP_H

#include "estimate/filter/scan.h"

typedef struct StatsxGroupEstimate
{
	Selectivity selectivity;
	bool exact; /* it was counted, so that a sample could only add noise */
} StatsxGroupEstimate;

/* For a list of bound StatsxClause; false if no group covers two of their columns. */
extern bool statsx_estimate_by_groups(StatsxTableScan *scan, const List *clauses,
									  StatsxGroupEstimate *estimate);

/* The StatsxGroup of the scan's version that this plan may use. */
extern List *statsx_scan_groups(const StatsxTableScan *scan);

/* The group's distinct combinations in a table that has this many rows today. */
extern double statsx_group_distinct(const StatsxGroup *group, double tuples);

/* The same for one column, with NULL as a value; negative if it is unknown. */
extern double statsx_column_distinct(const StatsxTableScan *scan, AttrNumber attnum, double tuples);

#endif
