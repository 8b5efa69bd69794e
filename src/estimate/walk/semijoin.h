/*
 * semijoin.h
 *    Finds the sampled rows of one table that survive a query's joins.
 */
#ifndef STATSX_ESTIMATE_WALK_SEMIJOIN_H
#define STATSX_ESTIMATE_WALK_SEMIJOIN_H

#include "estimate/join/join_graph.h"
#include "estimate/walk/order.h"

/* The joins that drop rows of a table, as a list of private structs; NIL if there are none. */
extern List *statsx_restricting_joins(StatsxJoinGraph *graph, int table);

/* Likewise, its anti-joins with one other table. */
extern List *statsx_anti_joins(StatsxJoinGraph *graph, int table);

/* The table's columns that such joins compare. */
extern Bitmapset *statsx_semijoin_columns(const List *joins);

/*
 * Leaves the matches that have sampled partners in all joined tables.  Few do
 * if those are large.  The samples are cut once max_hits are found.
 */
extern void statsx_semijoin_by_rows(const List *joins, StatsxWalkSamples *samples, int max_hits);

/* Leaves the matches whose keys lie within the range of the keys that pass the joined tables' filters. */
extern void statsx_semijoin_by_range(const List *joins, StatsxWalkSamples *samples);

/* Leaves the matches that are known to have no partner, and returns the rows that they stand for. */
extern double statsx_antijoin(const List *joins, StatsxWalkSamples *samples);

#endif
