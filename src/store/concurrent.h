/*
 * concurrent.h
 *    Reconciles collections of one table that overlapped in time.
 */
#ifndef STATSX_STORE_CONCURRENT_H
#define STATSX_STORE_CONCURRENT_H

#include "store/catalog/header.h"

/* Notes a stored version, and the header that it builds on or replaces. */
extern void statsx_note_addition(const StatsxHeader *added, const StatsxHeader *known);

/*
 * Call right after adding a version that took time to make.  known is what was the
 * newest version, or NULL, when that began; unlocked says that the table's lock is
 * not kept until commit.  What has happened since is reconciled at commit.
 */
extern void statsx_note_collection_start(const StatsxHeader *added, const StatsxHeader *known,
										 bool unlocked);

/* For a version whose own transaction could not do it.  False if that must be tried again. */
extern bool statsx_reconcile_committed(Oid relid, int64 id);

#endif
