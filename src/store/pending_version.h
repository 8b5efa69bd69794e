/*
 * pending_version.h
 *    Versions that are stored, but wait for a user to publish or discard them.
 *
 * Callers check privileges.
 */
#ifndef STATSX_STORE_PENDING_VERSION_H
#define STATSX_STORE_PENDING_VERSION_H

#include "store/catalog/header.h"

/* These reasons are stored. */
#define STATSX_WAS_PENDING "promoted from pending"
#define STATSX_RETIRED_PENDING "replaced while it was pending"

/* For a list like that of statsx_store_headers(); NULL if none is pending. */
extern StatsxHeader *statsx_first_pending(const List *headers);

/* The version that a collection builds on: the newest, for a pending one perhaps its like. */
extern StatsxHeader *statsx_base_version(Oid relid, bool inherited, bool pending);

/* Retires the table's pending versions.  Waits for no row. */
extern void statsx_retire_pending(Oid relid, bool inherited);

/*
 * StatsxHeader of the versions that force_canary plans with, for the table and all below it:
 * each table's pending one, or else its canary.  Parents come first.
 */
extern List *statsx_tree_candidates(Oid relid);

/*
 * Makes a pending version stable, in place of any canary too.  False if it is pending no more.
 * Give a whole tree the same moment, or its parents would seem to need a merge.
 */
extern bool statsx_publish(const StatsxHeader *pending, TimestampTz now);

/* Rejects a pending version, and those of the parents that were merged from it. */
extern void statsx_discard(const StatsxHeader *pending, const char *reason);

#endif
