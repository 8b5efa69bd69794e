/*
 * prune.h
 *    Removes the versions and row samples that are no longer to be kept.
 */
#ifndef STATSX_WORKER_SCHEDULE_PRUNE_H
#define STATSX_WORKER_SCHEDULE_PRUNE_H

#include "store/format/version.h"

/* Applies policy/retention.h to a table's versions.  Waits for no other transaction. */
extern void statsx_history_prune(Oid relid);

/* By how many bytes these versions exceed max_store_size. */
extern int64 statsx_history_excess(const List *headers);

/* Brings the store within that size.  For a worker: it commits as it goes. */
extern void statsx_history_fit(void);

#endif
