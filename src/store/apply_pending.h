/*
 * apply_pending.h
 *    Has a worker make the changes that a committed transaction left pending.
 */
#ifndef STATSX_STORE_APPLY_PENDING_H
#define STATSX_STORE_APPLY_PENDING_H

extern void statsx_pending_init(void);

/* For a worker: makes those of a table's pending changes that need not wait. */
extern void statsx_pending_finish(Oid relid);

/* Call after COMMIT PREPARED.  Has a worker do what the transaction left, if anything. */
extern void statsx_pending_follow_prepared(void);

#endif
