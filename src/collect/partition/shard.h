/*
 * shard.h
 *    Has a postgres_fdw partition collected by its own server.
 */
#ifndef STATSX_COLLECT_PARTITION_SHARD_H
#define STATSX_COLLECT_PARTITION_SHARD_H

#include "collect/scan/scan.h"

/*
 * Returns the shard's result as the spec's parts, under the reading's header
 * with its rows, pages and "complete" set.  NULL if the table has to be read
 * through the wrapper instead.  Raises an error if the server cannot be reached.
 */
extern StatsxVersion *statsx_collect_on_shard(const StatsxRelationState *relstate);

/*
 * If the table is a shard, drops from its server what analyze_histogram() or
 * analyze_group() declared there.  Warns if that fails.
 */
extern void statsx_undeclare_on_shard(Oid relid, StatsxMethod kind, const List *column_sets);

/* The shards that are to collect at the same time.  Starts as all zeros. */
typedef struct StatsxHeadStart
{
	Oid owner;
	List *calls;
} StatsxHeadStart;

/* Adds the table if it is a shard that can take part. */
extern void statsx_enlist_shard(StatsxHeadStart *start, const StatsxRelationState *relstate);

/* Has them collect, and returns their OIDs for collected_shards; NIL if any of them refuses. */
extern List *statsx_give_head_start(StatsxHeadStart *start, StatsxCollection *collection);

#endif
