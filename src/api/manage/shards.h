/*
 * shards.h
 *    Repeats on a Citus table's shards what a function has done to the table.
 *
 * These do nothing for any other table.  No rollback reaches the shards, so they
 * refuse to run in a transaction block, and are to be called last.
 */
#ifndef STATSX_API_MANAGE_SHARDS_H
#define STATSX_API_MANAGE_SHARDS_H

#include "store/catalog/header.h"

/* Runs a query of one value for each shard, which it calls "rel". */
extern void statsx_repeat_on_shards(Oid relid, const char *query);

/* Puts back in force on the shards what went into the table's stable version, and its lock. */
extern void statsx_restore_on_shards(Oid relid);

/* Undoes analyze_histogram() or analyze_group() on the shards that have those. */
extern void statsx_drop_parts_on_shards(Oid relid, StatsxMethod kind, const List *column_sets);

#endif
