/*
 * distinct.h
 *    Distinct counts from samples.
 */
#ifndef STATSX_DISTINCT_H
#define STATSX_DISTINCT_H

/* Of total rows, given that sampled of them held distinct values, singles of these once. */
extern double statsx_scale_distinct(double distinct, double singles, double sampled, double total);

/* One of several disjoint sets of rows. */
typedef struct StatsxShare
{
	double seen;	 /* distinct values among the rows that were read */
	double distinct; /* among all of its rows */
} StatsxShare;

/* Of all shares together, given the distinct count of all the rows that were read. */
extern double statsx_union_distinct(const StatsxShare *shares, int nshares, double seen_union);

#endif
