/*
 * shard.h
 *    Has a postgres_fdw partition collected by its own server.
 */
#ifndef STATSX_COLLECT_PARTITION_SHARD_H
#define STATSX_COLLECT_PARTITION_SHARD_H

#include "collect/scan/scan.h"

/*
 * Returns the shard's result as the spec's parts, under relstate's header
 * with its rows, pages and "complete" set.  NULL if the table has to be read
 * through the wrapper instead.  Raises an error if the server cannot be reached.
 */
extern StatsxVersion *statsx_collect_on_shard(const StatsxRelationState *relstate);

/*
 * If the table is a shard, drops from its server what analyze_histogram() or
 * analyze_group() declared there.  Warns if that fails.
 */
extern void statsx_undeclare_on_shard(Oid relid, StatsxMethod kind, const List *column_sets);

/* As SQL: the function of schema statsx that carries out the request on "rel", and some columns. */
extern char *statsx_shard_request(const StatsxRelationState *relstate);
extern char *statsx_shard_columns(Oid relid, const Bitmapset *attnums);

/* The shards that are to collect at the same time.  Starts as all zeros. */
typedef struct StatsxShardBatch
{
	Oid owner;
	List *calls;
} StatsxShardBatch;

/* Adds the table if it is a shard that can take part. */
extern void statsx_shard_batch_add(StatsxShardBatch *batch, const StatsxRelationState *relstate);

/* Has them collect, and returns their OIDs for collected_shards; NIL if any of them refuses. */
extern List *statsx_shard_batch_run(StatsxShardBatch *batch, StatsxCollection *collection);

#endif
