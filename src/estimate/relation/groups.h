/*
 * groups.h
 *    Turns the samples of some rows into samples of the groups that they form.
 */
#ifndef STATSX_ESTIMATE_RELATION_GROUPS_H
#define STATSX_ESTIMATE_RELATION_GROUPS_H

#include "estimate/relation/samples.h"

/* A group that has a sampled row. */
typedef struct StatsxSampledGroup
{
	StatsxRowId row; /* its first, in the order that was asked for */
	int hits;
	double size;   /* its rows */
	double weight; /* the groups that it stands for */
} StatsxSampledGroup;

typedef struct StatsxGroups
{
	const StatsxSamples *input;
	int count;
	StatsxSampledGroup *items;
	double total; /* the sum of the weights */
	int repeats;  /* sampled rows whose group had one before */
} StatsxGroups;

/*
 * Groups by a list of column numbers.  "total" is the number of groups if that
 * is known by better means, else negative.  NULL if a key is not known, or too
 * few rows are sampled.
 */
extern StatsxGroups *statsx_find_groups(const StatsxSamples *input, const List *keys,
										StatsxOrder order, double total);

/* The rows that are among the first k of their group. */
extern double statsx_groups_first_rows(const StatsxGroups *groups, double k);

/* A row for each group.  The listed columns get the group's size, as a bigint. */
extern StatsxSamples *statsx_groups_samples(const StatsxGroups *groups, const List *size_columns);

#endif
