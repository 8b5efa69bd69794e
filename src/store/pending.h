/*
 * pending.h
 *    Changes to a table's versions that a worker makes after a transaction's commit.
 */
#ifndef STATSX_STORE_PENDING_H
#define STATSX_STORE_PENDING_H

#include "datatype/timestamp.h"

/* The letters are stored. */
typedef enum StatsxPendingKind
{
	STATSX_ERASE_TABLE = 't',  /* it was dropped */
	STATSX_ERASE_ROWS = 'r',   /* it was emptied */
	STATSX_ERASE_MEMBER = 'm', /* a table below it was emptied, dropped or detached */
	STATSX_ERASE_COLUMN = 'c', /* the argument is the column's number */
	STATSX_RECONCILE = 'p'	   /* the argument is the id of a version that was added */
} StatsxPendingKind;

typedef struct StatsxPending
{
	Oid relid;
	StatsxPendingKind kind;
	int64 argument;
	TransactionId xid; /* of the transaction that left it; invalid until then */
	TimestampTz noted_at;
} StatsxPending;

extern void statsx_pending_init(void);

/* Has the change made once this transaction has committed.  Waits for no lock. */
extern void statsx_pending_add(const StatsxPending *change);

/* For a worker: makes those of a table's pending changes that need not wait. */
extern void statsx_pending_finish(Oid relid);

/* Call after COMMIT PREPARED.  Has a worker do what the transaction left, if anything. */
extern void statsx_pending_follow_prepared(void);

#endif
