/*
 * key_count.h
 *    Estimates how many different keys the rows of a join look up in one more table.
 */
#ifndef STATSX_ESTIMATE_JOIN_KEY_COUNT_H
#define STATSX_ESTIMATE_JOIN_KEY_COUNT_H

#include "estimate/join/join_graph.h"

/* For a relation of that many rows, which has these tables.  Negative if none has the whole key. */
extern double statsx_distinct_keys(StatsxJoinGraph *graph, StatsxTableSet tables, double rows,
								   int target, StatsxClassSet classes);

/* The share of a table's filtered rows that have the same key as a typical one of them. */
extern double statsx_key_share(StatsxJoinGraph *graph, int table, int partner,
							   StatsxClassSet classes);

#endif
