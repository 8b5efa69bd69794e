/*
 * pending.c
 *    Keeps statsx.pending_change, and works it off.
 *
 * DDL waits for no row or lock of ours.  What it cannot do at once, it notes in
 * a row whose key has its transaction id, so that the insertion cannot wait
 * either.  The note commits with the DDL and outlasts a crash.  If even this
 * table is locked, the note travels in the argument of a work item instead.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "storage/procarray.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "queue/remerge.h"
#include "queue/work_item.h"
#include "store/catalog/catalog.h"
#include "store/catalog/storage.h"
#include "store/erasure.h"
#include "store/pending.h"
#include "store/store.h"

/*
 * A merge that read a table before the DDL may commit after it, so a parent's note is
 * kept while a snapshot that old may exist, within these bounds.
 */
#define LEAST_MERGE_ALLOWANCE (10 * USECS_PER_SEC)
#define MOST_MERGE_ALLOWANCE USECS_PER_HOUR

/* The pause before another try grows with the wait, from this.  Each check tries too. */
#define LEAST_PAUSE (USECS_PER_SEC / 4)

/* How often a transaction that could store no note is looked for, while it is prepared. */
#define PREPARED_PAUSE (10 * USECS_PER_SEC)

enum
{
	RELID,
	XID,
	KIND,
	ARGUMENT,
	NOTED_AT,
	NCOLUMNS
};

static const Oid types[NCOLUMNS] = {OIDOID, INT8OID, CHAROID, INT8OID, TIMESTAMPTZOID};
static StatsxCatalog catalog = {.name = "pending_change", .ncolumns = NCOLUMNS, .types = types};

typedef struct OwnChange
{
	StatsxPending change;
	bool stored;
	SubTransactionId savepoint;
} OwnChange;

/* This transaction's, in TopTransactionContext and in order of creation. */
static List *own_changes;

static void run_work_item(Oid relid, int64 packed);
static void follow_prepared(Oid relid, int64 argument);

static const StatsxWorkItem work_item = {
	.name = "pending changes", .run = run_work_item, .at_every_check = true};
static const StatsxWorkItem prepared_work_item = {.name = "prepared changes",
												  .run = follow_prepared};

static void
to_row(const StatsxPending *change, Datum *values)
{
	values[RELID] = ObjectIdGetDatum(change->relid);
	values[XID] = Int64GetDatum(change->xid);
	values[KIND] = CharGetDatum(change->kind);
	values[ARGUMENT] = Int64GetDatum(change->argument);
	values[NOTED_AT] = TimestampTzGetDatum(change->noted_at);
}

static void
insert_note(const StatsxPending *change)
{
	Relation table = statsx_catalog_open(&catalog, RowExclusiveLock);
	Datum values[NCOLUMNS];
	bool nulls[NCOLUMNS] = {0};

	to_row(change, values);
	statsx_catalog_insert(table, values, nulls);
	table_close(table, NoLock);
	CommandCounterIncrement();
}

static void
try_delete_note(const StatsxPending *change)
{
	Datum values[NCOLUMNS];

	to_row(change, values);
	statsx_catalog_try_delete(&catalog, ARGUMENT + 1, values);
}

/* Those that other transactions have left for a table, or for InvalidOid for all. */
static List *
read_notes(Oid relid)
{
	const Datum key = ObjectIdGetDatum(relid);
	StatsxScan *scan = statsx_scan_open(&catalog, false, OidIsValid(relid) ? 1 : 0, &key);
	Datum values[NCOLUMNS];
	bool nulls[NCOLUMNS];
	List *notes = NIL;

	if (scan == NULL)
		return NIL;
	while (statsx_scan_next(scan, values, nulls))
	{
		StatsxPending *change = palloc(sizeof(StatsxPending));

		*change = (StatsxPending){DatumGetObjectId(values[RELID]), DatumGetChar(values[KIND]),
								  DatumGetInt64(values[ARGUMENT]),
								  (TransactionId) DatumGetInt64(values[XID]),
								  DatumGetTimestampTz(values[NOTED_AT])};
		if (change->xid != GetTopTransactionIdIfAny())
			notes = lappend(notes, change);
	}
	statsx_scan_end(scan);
	return notes;
}

static bool
may_be_overtaken(const StatsxPending *change, int64 age)
{
	if (change->kind != STATSX_ERASE_MEMBER || age > MOST_MERGE_ALLOWANCE)
		return false;
	return age < LEAST_MERGE_ALLOWANCE ||
		   !TransactionIdPrecedes(change->xid, GetOldestNonRemovableTransactionId(NULL));
}

static void
finish(const StatsxPending *change)
{
	TimestampTz now = GetCurrentTimestamp();
	int64 age = now - change->noted_at;
	bool keep = may_be_overtaken(change, age);
	bool done = change->kind == STATSX_RECONCILE ?
					statsx_reconcile_committed(change->relid, change->argument) :
					statsx_try_erase(change);

	if (!done)
	{
		statsx_work_item_request(&work_item, change->relid, 0, now + Max(age / 2, LEAST_PAUSE));
		return;
	}

	/* A merge may have taken the values up meanwhile. */
	if (change->kind == STATSX_ERASE_ROWS || change->kind == STATSX_ERASE_COLUMN)
		statsx_erase_above(change->relid);
	if (!keep)
		try_delete_note(change);
}

void
statsx_pending_finish(Oid relid)
{
	ListCell *cell;

	foreach(cell, read_notes(relid))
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
	foreach(cell, read_notes(InvalidOid))
	{
		const StatsxPending *change = lfirst(cell);
		const StatsxHeader *newest = statsx_store_newest(change->relid, true);

		if (newest != NULL && newest->spec == STATSX_ERASED_SPEC)
			statsx_merge_later(change->relid, STATSX_BY_HAND);
	}
}

static bool
has_notes(void)
{
	StatsxScan *scan = statsx_scan_open(&catalog, false, 0, NULL);
	Datum values[NCOLUMNS];
	bool nulls[NCOLUMNS];
	bool found = scan != NULL && statsx_scan_next(scan, values, nulls);

	if (scan != NULL)
		statsx_scan_end(scan);
	return found;
}

void
statsx_pending_follow_prepared(void)
{
	if (has_notes())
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

	if (!statsx_catalog_intact(&catalog))
		return;
	if (!statsx_catalog_try_lock(&catalog))
	{
		statsx_work_item_request(&work_item, relid, packed, change.noted_at + USECS_PER_SEC);
		return;
	}
	if (packed != 0 && TransactionIdIsInProgress(change.xid))
		statsx_work_item_request(&work_item, relid, packed, change.noted_at + PREPARED_PAUSE);
	else if (packed != 0 && TransactionIdDidCommit(change.xid))
		insert_note(&change);
	statsx_pending_finish(relid);
}

void
statsx_pending_add(const StatsxPending *change)
{
	OwnChange own = {.change = *change, .savepoint = GetCurrentSubTransactionId()};
	MemoryContext caller;
	ListCell *cell;

	foreach(cell, own_changes)
	{
		const StatsxPending *other = &((const OwnChange *) lfirst(cell))->change;

		if (other->relid == change->relid && other->kind == change->kind &&
			other->argument == change->argument)
			return;
	}
	own.change.xid = GetTopTransactionId();
	own.change.noted_at = GetCurrentTimestamp();
	own.stored = change->kind == STATSX_RECONCILE || statsx_catalog_try_lock(&catalog);
	if (own.stored)
		insert_note(&own.change);
	caller = MemoryContextSwitchTo(TopTransactionContext);
	own_changes = lappend(own_changes, memcpy(palloc(sizeof(own)), &own, sizeof(own)));
	MemoryContextSwitchTo(caller);
}

static void
end_transaction(XactEvent event, void *arg)
{
	ListCell *cell;

	if (event != XACT_EVENT_COMMIT && event != XACT_EVENT_PREPARE && event != XACT_EVENT_ABORT)
		return;
	foreach(cell, event == XACT_EVENT_ABORT ? NIL : own_changes)
	{
		const OwnChange *own = lfirst(cell);

		if (!own->stored)
			statsx_work_item_request(&work_item, own->change.relid, pack(&own->change), 0);
		else if (event == XACT_EVENT_COMMIT)
			statsx_work_item_request(&work_item, own->change.relid, 0, 0);
	}
	own_changes = NIL;
}

/* Subtransactions are numbered in order, so those inside a savepoint have higher numbers. */
static void
end_subtransaction(SubXactEvent event, SubTransactionId ended, SubTransactionId parent, void *arg)
{
	while (event == SUBXACT_EVENT_ABORT_SUB && own_changes != NIL &&
		   ((const OwnChange *) llast(own_changes))->savepoint >= ended)
		own_changes = list_delete_last(own_changes);
}

void
statsx_pending_init(void)
{
	statsx_work_item_register(&work_item);
	statsx_work_item_register(&prepared_work_item);
	RegisterXactCallback(end_transaction, NULL);
	RegisterSubXactCallback(end_subtransaction, NULL);
}
