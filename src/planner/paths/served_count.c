/*
 * served_count.c
 *    Makes estimate_num_groups() arrive at our number of groups.
 *
 * That function has no hook, but asks the statistics hook about each column.
 * One column of a table gets the distinct count from which core's formula
 * arrives at our number, and the others get one.  Those counts are right for no
 * other question, so they are served only for the Var nodes that we know core
 * will pass, and only for a while.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_statistic_ext.h"

#include "estimate/group/distinct.h"
#include "planner/column_stats.h"
#include "planner/paths/served_count.h"
#include "planner/planning.h"

/* The distinct count in the whole table of which core's formula leaves this many groups. */
static double
before_filter(const RelOptInfo *rel, double groups)
{
	double low = groups;
	double high = rel->tuples;

	if (rel->rows >= rel->tuples || low >= high)
		return groups;
	for (int i = 0; i < 24; i++)
	{
		double middle = sqrt(low * high);

		if (statsx_distinct_after_filter(middle, rel->tuples, rel->rows / rel->tuples) < groups)
			low = middle;
		else
			high = middle;
	}
	return high;
}

static List *
without_distinct_counts(const List *statlist)
{
	List *others = NIL;
	ListCell *cell;

	foreach(cell, statlist)
		if (lfirst_node(StatisticExtInfo, cell)->kind != STATS_EXT_NDISTINCT)
			others = lappend(others, lfirst(cell));
	return others;
}

StatsxServedCount *
statsx_served_count(RelOptInfo *rel, List *vars, double groups)
{
	StatsxServedCount *count = palloc(sizeof(StatsxServedCount));

	*count = (StatsxServedCount){rel, vars, groups, rel->statlist,
								 without_distinct_counts(rel->statlist)};
	return count;
}

void
statsx_serve_counts(List *counts)
{
	ListCell *cell;

	foreach(cell, statsx_planning->served_counts)
	{
		const StatsxServedCount *count = lfirst(cell);

		count->rel->statlist = count->statlist;
	}
	statsx_planning->served_counts = counts;
}

bool
statsx_serve_group_count(AttrNumber attnum, VariableStatData *data)
{
	ListCell *cell;

	foreach(cell, statsx_planning->served_counts)
	{
		const StatsxServedCount *count = lfirst(cell);
		bool asked = list_member_ptr(count->vars, data->var);

		/* Core turns to the extended statistics once it has asked about each column. */
		if (count->rel == data->rel)
			count->rel->statlist = asked ? count->reduced_statlist : count->statlist;
		if (!asked)
			continue;
		statsx_serve_distinct_count(data,
									attnum == linitial_node(Var, count->vars)->varattno ?
										before_filter(count->rel, count->groups) :
										1,
									0);
		data->isunique = false; /* it is under an expression, which need not be unique */
		return true;
	}
	return false;
}
