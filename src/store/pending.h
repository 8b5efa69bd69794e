/*
 * pending.h
 *    Changes to a table's versions that a worker makes after a transaction's commit.
 */
#ifndef STATSX_STORE_PENDING_H
#define STATSX_STORE_PENDING_H

#include "access/xact.h"
#include "datatype/timestamp.h"

#include "store/catalog/catalog.h"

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

/* Has the change made once this transaction has committed.  Waits for no lock. */
extern void statsx_pending_add(const StatsxPending *change);

/* The rest is for apply_pending.c. */

typedef struct StatsxOwnPending
{
	StatsxPending change;
	bool stored; /* false if the table was locked */
	SubTransactionId savepoint;
} StatsxOwnPending;

extern StatsxCatalog statsx_pending_table;

/* StatsxPending that other transactions have left for a table, or for InvalidOid for all. */
extern List *statsx_pending_read(Oid relid);
extern void statsx_pending_insert(const StatsxPending *change);
extern void statsx_pending_try_delete(const StatsxPending *change);

/* At the end of a transaction: returns its StatsxOwnPending, and forgets them. */
extern List *statsx_pending_take_own(void);
extern void statsx_pending_end_subtransaction(SubXactEvent event, SubTransactionId ended,
											  SubTransactionId parent, void *arg);

#endif
