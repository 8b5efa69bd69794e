/*
 * served_count.h
 *    Makes estimate_num_groups() arrive at our number of groups.
 */
#ifndef STATSX_PLANNER_PATHS_SERVED_COUNT_H
#define STATSX_PLANNER_PATHS_SERVED_COUNT_H

#include "utils/selfuncs.h"

typedef struct StatsxServedCount
{
	RelOptInfo *rel;
	List *vars; /* the column of the first carries the count */
	double groups;

	/* The table's extended statistics, and the same without those that would take precedence. */
	List *statlist;
	List *reduced_statlist;
} StatsxServedCount;

/* That these Vars of one table, the very nodes that core will ask about, form so many groups. */
extern StatsxServedCount *statsx_served_count(RelOptInfo *rel, List *vars, double groups);

/* Serves a list of those until the next call.  NIL ends it. */
extern void statsx_serve_counts(List *counts);

/* For get_relation_stats_hook: fills in data, or returns false if the Var is not served. */
extern bool statsx_serve_group_count(AttrNumber attnum, VariableStatData *data);

#endif
