/*
 * join.h
 *    Estimates joins of sampled tables.
 */
#ifndef STATSX_ESTIMATE_JOIN_JOIN_H
#define STATSX_ESTIMATE_JOIN_JOIN_H

#include "estimate/join/join_sample.h"

/* The rows of the inner join of these tables on all the classes that they share. */
extern double statsx_join_rows(StatsxJoinGraph *graph, StatsxTableSet tables);

/* The sample of that join, for two or more connected tables. */
extern const StatsxJoinSample *statsx_join_members(StatsxJoinGraph *graph, StatsxTableSet tables);

/* NULL unless the join of these tables has been estimated. */
extern StatsxJoinSample *statsx_known_join_sample(const StatsxJoinGraph *graph,
												  StatsxTableSet tables);

/* For an average row of a join, what it finds in one more table. */
typedef struct StatsxMatching
{
	StatsxClassSet classes; /* that were compared; empty if nothing is known */
	double matches;
	double matched; /* the chance of at least one */
} StatsxMatching;

/*
 * The tables must be connected.  Only the given share of the target's rows
 * counts as a match.  "expected" is the chance of a match to assume where the
 * sample shows little, or negative if there is none.
 */
extern StatsxMatching statsx_join_matching(StatsxJoinGraph *graph, StatsxTableSet tables,
										   int target, StatsxClassSet classes, double share,
										   double expected);

/* The rows that a filtered row of one table finds in another, before that one's filter. */
extern double statsx_join_fanout(StatsxJoinGraph *graph, int from, int to, StatsxClassSet classes);

#endif
