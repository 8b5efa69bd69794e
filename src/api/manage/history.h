/*
 * history.h
 *    What restoring and importing share.  Both are deliberate choices of a
 *    version, so the table's own lock does not stop them.
 */
#ifndef STATSX_API_MANAGE_HISTORY_H
#define STATSX_API_MANAGE_HISTORY_H

/* Raises an error if the table is under the lock of an ancestor. */
extern void statsx_require_no_outer_lock(Oid relid);

/* Locks the table, with a notice. */
extern void statsx_lock_and_tell(Oid relid);

#endif
