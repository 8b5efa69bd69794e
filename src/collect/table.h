/*
 * table.h
 *    Collects the rows of one table into a version, and stores it.
 */
#ifndef STATSX_COLLECT_TABLE_H
#define STATSX_COLLECT_TABLE_H

#include "collect/partition/shard.h"

extern void statsx_collect_table(StatsxCollection *collection, Oid relid, const StatsxQuota *quota);

/* Ahead of that call, with its arguments: adds the table to the batch if it is a shard. */
extern void statsx_prepare_shard(StatsxShardBatch *batch, StatsxCollection *collection, Oid relid,
								 const StatsxQuota *quota);

/* May it get a new version now?  Reports a lock, unless the collection is automatic. */
extern bool statsx_may_replace(const StatsxRelationState *relstate);

/* Stores the version, on top of base if there is one, unless it is no different. */
extern void statsx_save_version(const StatsxRelationState *relstate, StatsxVersion *version,
								const StatsxHeader *base);

/* Might another collection of the table's own rows differ from that version, which may be NULL? */
extern bool statsx_is_outdated(Relation rel, const StatsxHeader *newest);

#endif
