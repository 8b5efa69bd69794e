/*
 * synopsis.h
 *    Describes a column among the rows that pass a scan's filter.
 */
#ifndef STATSX_ESTIMATE_GROUP_SYNOPSIS_H
#define STATSX_ESTIMATE_GROUP_SYNOPSIS_H

#include "estimate/filter/scan.h"

/* Counts are negative if they are unknown. */
typedef struct StatsxSynopsis
{
	double data_size;
	double distinct; /* NULL is no value here */
	double nulls;
	bool has_range;
	Datum low; /* these point into the statistics */
	Datum high;
} StatsxSynopsis;

/* For a parent, "leaves" has a StatsxTableScan for each partition that remains; else it is NIL. */
extern StatsxSynopsis statsx_synopsis(StatsxTableScan *scan, const List *leaves, Var *column);

#endif
