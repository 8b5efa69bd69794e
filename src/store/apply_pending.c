/*
 * apply_pending.c
 *    Has a worker make the changes that a committed transaction left pending.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/procarray.h"
#include "utils/timestamp.h"

#include "queue/remerge.h"
#include "queue/work_item.h"
#include "store/apply_pending.h"
#include "store/concurrent.h"
#include "store/erasure.h"
#include "store/pending.h"
#include "store/store.h"

/*
 * A merge that read a table before the DDL may commit after it, so a parent's note is
 * kept while a snapshot that old may exist, within these bounds.
 */
#define MIN_MERGE_WAIT (10 * USECS_PER_SEC)
#define MAX_MERGE_WAIT USECS_PER_HOUR

/* The pause before another try grows with the wait, from this.  Each check tries too. */
#define MIN_PAUSE (USECS_PER_SEC / 4)

/* How often a transaction that could store no note is looked for, while it is prepared. */
#define PREPARED_PAUSE (10 * USECS_PER_SEC)

static void run_work_item(Oid relid, int64 packed);
static void follow_prepared(Oid relid, int64 argument);

static const StatsxWorkItem work_item = {
	.name = "pending changes", .run = run_work_item, .at_every_check = true};
static const StatsxWorkItem prepared_work_item = {.name = "prepared changes",
												  .run = follow_prepared};

static bool
merge_may_be_running(const StatsxPending *change, int64 age)
{
	if (change->kind != STATSX_ERASE_MEMBER || age > MAX_MERGE_WAIT)
		return false;
	return age < MIN_MERGE_WAIT ||
		   !TransactionIdPrecedes(change->xid, GetOldestNonRemovableTransactionId(NULL));
}

static void
finish(const StatsxPending *change)
{
	TimestampTz now = GetCurrentTimestamp();
	int64 age = now - change->noted_at;
	bool keep = merge_may_be_running(change, age);
	bool done = change->kind == STATSX_RECONCILE ?
					statsx_reconcile_committed(change->relid, change->argument) :
					statsx_try_erase(change);

	if (!done)
	{
		statsx_work_item_request(&work_item, change->relid, 0, now + Max(age / 2, MIN_PAUSE));
		return;
	}

	/* A merge may have copied the values to a parent meanwhile. */
	if (change->kind == STATSX_ERASE_ROWS || change->kind == STATSX_ERASE_COLUMN)
		statsx_erase_merged(change->relid);
	if (!keep)
		statsx_pending_try_delete(change);
}

void
statsx_pending_finish(Oid relid)
{
	ListCell *cell;

	foreach(cell, statsx_pending_read(relid))
	{
		CHECK_FOR_INTERRUPTS();
		finish(lfirst(cell));
	}
}

/* The merges that the transaction asked for ran when it was prepared, and saw nothing new. */
static void
follow_prepared(Oid relid, int64 argument)
{
	ListCell *cell;

	statsx_pending_finish(InvalidOid);
	foreach(cell, statsx_pending_read(InvalidOid))
	{
		const StatsxPending *change = lfirst(cell);
		const StatsxHeader *newest = statsx_store_newest(change->relid, true);

		if (newest != NULL && newest->spec == STATSX_ERASED_SPEC)
			statsx_merge_later(change->relid, STATSX_BY_HAND);
	}
}

void
statsx_pending_follow_prepared(void)
{
	if (statsx_catalog_try_find(&statsx_pending_table, InvalidOid))
		statsx_work_item_request(&prepared_work_item, InvalidOid, 0, 0);
}

/* The argument of an erasure has 16 bits. */
static int64
pack(const StatsxPending *change)
{
	return (int64) change->xid << 24 | (int64) change->kind << 16 | change->argument;
}

static StatsxPending
unpack(Oid relid, int64 packed)
{
	return (StatsxPending){relid, packed >> 16 & 0xFF, packed & 0xFFFF,
						   (TransactionId) (packed >> 24), GetCurrentTimestamp()};
}

static void
run_work_item(Oid relid, int64 packed)
{
	const StatsxPending change = unpack(relid, packed);

	if (!statsx_catalog_intact(&statsx_pending_table))
		return;
	if (!statsx_catalog_try_lock(&statsx_pending_table))
	{
		statsx_work_item_request(&work_item, relid, packed, change.noted_at + USECS_PER_SEC);
		return;
	}
	if (packed != 0 && TransactionIdIsInProgress(change.xid))
		statsx_work_item_request(&work_item, relid, packed, change.noted_at + PREPARED_PAUSE);
	else if (packed != 0 && TransactionIdDidCommit(change.xid))
		statsx_pending_insert(&change);
	statsx_pending_finish(relid);
}

static void
end_transaction(XactEvent event, void *arg)
{
	const List *own_changes;
	ListCell *cell;

	if (event != XACT_EVENT_COMMIT && event != XACT_EVENT_PREPARE && event != XACT_EVENT_ABORT)
		return;
	own_changes = statsx_pending_take_own();
	foreach(cell, event == XACT_EVENT_ABORT ? NIL : own_changes)
	{
		const StatsxOwnPending *own = lfirst(cell);

		if (!own->stored)
			statsx_work_item_request(&work_item, own->change.relid, pack(&own->change), 0);
		else if (event == XACT_EVENT_COMMIT)
			statsx_work_item_request(&work_item, own->change.relid, 0, 0);
	}
}

void
statsx_pending_init(void)
{
	statsx_work_item_register(&work_item);
	statsx_work_item_register(&prepared_work_item);
	RegisterXactCallback(end_transaction, NULL);
	RegisterSubXactCallback(statsx_pending_end_subtransaction, NULL);
}
