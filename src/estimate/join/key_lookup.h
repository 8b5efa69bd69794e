/*
 * key_lookup.h
 *    Checks the size of an expensive join by following sampled rows through unique indexes.
 */
#ifndef STATSX_ESTIMATE_JOIN_KEY_LOOKUP_H
#define STATSX_ESTIMATE_JOIN_KEY_LOOKUP_H

#include "estimate/join/join_graph.h"

/* The rows of an inner join, which the samples alone put at "expected". */
extern double statsx_look_up_join(StatsxJoinGraph *graph, StatsxTableSet tables, double expected);

#endif
