/*
 * distinct.h
 *    Distinct counts from samples.
 */
#ifndef STATSX_SKETCH_DISTINCT_H
#define STATSX_SKETCH_DISTINCT_H

/* Of total rows, given that sampled of them held distinct values, singles of these once. */
extern double statsx_scale_distinct(double distinct, double singles, double sampled, double total);

/* The fewest values that a sample of that rate, below 1, can have missed. */
extern double statsx_least_unseen(double singles, double doubles, double rate);

/* How often a uniform sample met its values.  Start with zeros. */
typedef struct StatsxOccurrences
{
	double rows;
	double distinct;
	double singles;
	double doubles; /* values met twice */
	double common;	/* values met so often that none like them can have been missed */
	double common_rows;
} StatsxOccurrences;

extern void statsx_occurrences_add(StatsxOccurrences *met, double count);

/* Like statsx_scale_distinct(), but far less misled by skew. */
extern double statsx_occurrences_distinct(const StatsxOccurrences *met, double total);

/* One of several disjoint sets of rows. */
typedef struct StatsxSubset
{
	double seen;	 /* distinct values among the rows that were read */
	double distinct; /* among all of its rows */
} StatsxSubset;

/* Of all subsets together, given the distinct count of all the rows that were read. */
extern double statsx_union_distinct(const StatsxSubset *subsets, int nsubsets, double seen_union);

#endif
