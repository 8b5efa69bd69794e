/*
 * distributed.h
 *    Has a Citus table's shards collected where they are, and merges the results.
 */
#ifndef STATSX_COLLECT_PARTITION_DISTRIBUTED_H
#define STATSX_COLLECT_PARTITION_DISTRIBUTED_H

#include "collect/scan/relation_state.h"

/*
 * Returns a version of all columns, under relstate's header with its rows, pages
 * and "complete" set.  Raises an error if any shard fails.  Returns NULL, having
 * collected the shards, if they would not show the caller their statistics.
 */
extern StatsxVersion *statsx_collect_distributed(StatsxRelationState *relstate);

/* Gives the shards the window, histogram sizes and groups of a table, if it is distributed. */
extern void statsx_send_settings_to_shards(Oid relid);

/* The number of the version of that placement that went into this one, or 0. */
extern int64 statsx_shard_version(StatsxVersion *version, int64 placement);

extern const StatsxPartKind statsx_shard_versions_part;

#endif
