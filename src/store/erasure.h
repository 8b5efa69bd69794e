/*
 * erasure.h
 *    Takes out of the store the values that DDL has taken out of a table.
 *    Nothing here waits for a lock; what cannot be done at once is left pending.
 */
#ifndef STATSX_STORE_ERASURE_H
#define STATSX_STORE_ERASURE_H

#include "store/format/version.h"
#include "store/pending.h"

/* Erases the versions that the table's own were merged into, its inherited ones included. */
extern void statsx_erase_merged(Oid relid);

/* These two also erase from the table's parents. */
extern void statsx_erase_table(Oid relid);
extern void statsx_erase_rows(Oid relid);

/* The child is no longer below this parent, nor below the parent's own. */
extern void statsx_erase_detached(Oid parent, Oid child);

extern void statsx_erase_column(Oid relid, AttrNumber attnum);

/* For a version that the DDL could not see, as it was committed later. */
extern void statsx_erase_late_version(const StatsxHeader *header);

/* Carries out an erasure on the versions that have not seen its transaction.  True if on all. */
extern bool statsx_try_erase(const StatsxPending *erasure);

/* Removes the versions that an erasure kept only while they were in force. */
extern void statsx_remove_erased_versions(Oid relid, bool inherited);

#endif
