/*
 * pending.c
 *    Keeps statsx.pending_change.
 *
 * DDL waits for no row or lock of ours.  What it cannot do at once, it notes in
 * a row whose key has its transaction id, so that the insertion cannot wait
 * either.  The note commits with the DDL and outlasts a crash.  If even this
 * table is locked, the note travels in the argument of a work item instead.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "store/pending.h"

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
StatsxCatalog statsx_pending_table = {
	.name = "pending_change", .ncolumns = NCOLUMNS, .types = types};

/* This transaction's, in TopTransactionContext and in order of creation. */
static List *own_changes;

static void
to_row(const StatsxPending *change, Datum *values)
{
	values[RELID] = ObjectIdGetDatum(change->relid);
	values[XID] = Int64GetDatum(change->xid);
	values[KIND] = CharGetDatum(change->kind);
	values[ARGUMENT] = Int64GetDatum(change->argument);
	values[NOTED_AT] = TimestampTzGetDatum(change->noted_at);
}

void
statsx_pending_insert(const StatsxPending *change)
{
	Datum values[NCOLUMNS];
	bool nulls[NCOLUMNS] = {0};

	to_row(change, values);
	statsx_catalog_add_row(&statsx_pending_table, values, nulls);
	CommandCounterIncrement();
}

void
statsx_pending_try_delete(const StatsxPending *change)
{
	Datum values[NCOLUMNS];

	to_row(change, values);
	statsx_catalog_try_delete(&statsx_pending_table, ARGUMENT + 1, values);
}

List *
statsx_pending_read(Oid relid)
{
	const Datum key = ObjectIdGetDatum(relid);
	StatsxScan *scan =
		statsx_scan_open(&statsx_pending_table, false, OidIsValid(relid) ? 1 : 0, &key);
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

void
statsx_pending_add(const StatsxPending *change)
{
	StatsxOwnPending own = {.change = *change, .savepoint = GetCurrentSubTransactionId()};
	MemoryContext caller;
	ListCell *cell;

	foreach(cell, own_changes)
	{
		const StatsxPending *other = &((const StatsxOwnPending *) lfirst(cell))->change;

		if (other->relid == change->relid && other->kind == change->kind &&
			other->argument == change->argument)
			return;
	}
	own.change.xid = GetTopTransactionId();
	own.change.noted_at = GetCurrentTimestamp();
	own.stored = change->kind == STATSX_RECONCILE || statsx_catalog_try_lock(&statsx_pending_table);
	if (own.stored)
		statsx_pending_insert(&own.change);
	caller = MemoryContextSwitchTo(TopTransactionContext);
	own_changes = lappend(own_changes, memcpy(palloc(sizeof(own)), &own, sizeof(own)));
	MemoryContextSwitchTo(caller);
}

/* Subtransactions are numbered in order, so those inside a savepoint have higher numbers. */
void
statsx_pending_end_subtransaction(SubXactEvent event, SubTransactionId ended,
								  SubTransactionId parent, void *arg)
{
	while (event == SUBXACT_EVENT_ABORT_SUB && own_changes != NIL &&
		   ((const StatsxOwnPending *) llast(own_changes))->savepoint >= ended)
		own_changes = list_delete_last(own_changes);
}

List *
statsx_pending_take_own(void)
{
	List *changes = own_changes;

	own_changes = NIL;
	return changes;
}
