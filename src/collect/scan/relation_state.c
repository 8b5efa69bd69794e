/*
 * relation_state.c
 *    Opens a table for collection.
 *
 * A background collection must hold up neither DDL, by its lock, nor vacuum, by
 * its snapshot.  It therefore reads a big table in many transactions, and
 * accepts that a row that moves meanwhile is counted twice or not at all.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/xact.h"
#include "commands/progress.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "collect/scan/relation_state.h"
#include "compat.h"

#define TRANSACTION_MS 500

/* Long enough for a brief ALTER TABLE to finish. */
#define LOCK_ATTEMPTS 20
#define LOCK_RETRY_MS 50

/* Polling keeps us out of the lock's queue, where later requests would wait behind ours. */
bool
statsx_collection_lock(const StatsxCollection *collection, Oid relid)
{
	if (collection->request->skip_locked)
		return ConditionalLockRelationOid(relid, AccessShareLock);
	if (!collection->manner->background)
	{
		LockRelationOid(relid, AccessShareLock);
		return true;
	}
	for (int attempt = 1; !ConditionalLockRelationOid(relid, AccessShareLock); attempt++)
	{
		if (attempt == LOCK_ATTEMPTS)
			ereport(ERROR, (errcode(ERRCODE_LOCK_NOT_AVAILABLE),
							errmsg("could not obtain lock on table \"%s\"", get_rel_name(relid))));
		(void) WaitLatch(MyLatch, WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, LOCK_RETRY_MS,
						 PG_WAIT_EXTENSION);
		CHECK_FOR_INTERRUPTS();
	}
	return true;
}

void
statsx_collection_commit(const StatsxCollection *collection)
{
	MemoryContext context = CurrentMemoryContext;

	if (!collection->manner->background)
		return;
	CommitTransactionCommand();
	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	MemoryContextSwitchTo(context);
}

/* Index expressions and wrappers run the owner's code.  An abort undoes all of this. */
static void
become_owner(StatsxReading *reading)
{
	GetUserIdAndSecContext(&reading->caller, &reading->caller_context);
	SetUserIdAndSecContext(reading->rel->rd_rel->relowner, reading->caller_context |
															   SECURITY_RESTRICTED_OPERATION |
															   SECURITY_NOFORCE_RLS);
	reading->guc_level = NewGUCNestLevel();
	statsx_restrict_search_path();
}

static bool
open_table(StatsxReading *reading)
{
	if (!statsx_collection_lock(reading->collection, reading->relid))
	{
		statsx_report_busy(reading->relid);
		return false;
	}
	reading->rel = try_table_open(reading->relid, NoLock);
	if (reading->rel == NULL)
		UnlockRelationOid(reading->relid, AccessShareLock);
	return reading->rel != NULL;
}

/* The latest snapshot at any isolation level, since the change counters are the latest too. */
static void
resume(StatsxReading *reading)
{
	become_owner(reading);
	PushActiveSnapshot(GetLatestSnapshot());
	reading->snapshot = GetActiveSnapshot();
	reading->resumed_at = GetCurrentTimestamp();
}

static void
suspend(StatsxReading *reading)
{
	PopActiveSnapshot();
	AtEOXact_GUC(false, reading->guc_level);
	SetUserIdAndSecContext(reading->caller, reading->caller_context);
	table_close(reading->rel, reading->collection->keeps_locks ? NoLock : AccessShareLock);
}

static FullTransactionId
widen_xid(TransactionId xid)
{
	FullTransactionId next = ReadNextFullTransactionId();

	return FullTransactionIdFromU64(U64FromFullTransactionId(next) +
									(int32) (xid - XidFromFullTransactionId(next)));
}

static int
older_first(const void *a, const void *b)
{
	return (int32) (*(const TransactionId *) a - *(const TransactionId *) b);
}

static void
note_horizon(StatsxHeader *header, Snapshot snapshot)
{
	TransactionId *running = palloc(snapshot->xcnt * sizeof(TransactionId));

	header->horizon = widen_xid(snapshot->xmin);
	header->next_xid = widen_xid(snapshot->xmax);
	header->own_xid = GetTopTransactionIdIfAny();
	header->own_cid = snapshot->curcid;
	for (uint32 i = 0; i < snapshot->xcnt; i++)
		running[i] = snapshot->xip[i];
	qsort(running, snapshot->xcnt, sizeof(TransactionId), older_first);
	header->nrunning = Min(snapshot->xcnt, STATSX_MAX_RUNNING);
	memcpy(header->running, running, header->nrunning * sizeof(TransactionId));
	pfree(running);
}

bool
statsx_reading_begin(StatsxReading *reading, StatsxCollection *collection, Oid relid)
{
	StatsxHeader *header = &reading->header;

	*reading = (StatsxReading){
		.collection = collection, .relid = relid, .rows_before = collection->outcome.rows_scanned};
	if (!open_table(reading))
		return false;
	CommandCounterIncrement();
	header->relid = relid;

	/* What a worker does for a plain ANALYZE was asked for, and needs no first canary. */
	header->automatic = collection->manner->automatic && !collection->request->only;
	header->collected_at = header->checked_at = GetCurrentTimestamp();

	/* Counters come before the snapshot, so that a change between them is not lost. */
	header->baseline = statsx_counters_read(reading->rel);
	resume(reading);
	note_horizon(header, reading->snapshot);
	if (RELKIND_HAS_STORAGE(reading->rel->rd_rel->relkind))
		header->pages = RelationGetNumberOfBlocks(reading->rel);
	return true;
}

void
statsx_reading_end(StatsxReading *reading)
{
	suspend(reading);
}

void
statsx_reading_report(StatsxReading *reading, double fraction, int64 rows)
{
	StatsxCollection *collection = reading->collection;

	collection->outcome.rows_scanned = reading->rows_before + rows;
	if (collection->manner->on_progress != NULL)
		collection->manner->on_progress(collection->done + collection->span * Min(fraction, 1),
										collection->outcome.rows_scanned);
	statsx_delay_point();
}

static bool
same_columns(TupleDesc before, TupleDesc now)
{
	if (before->natts != now->natts)
		return false;
	for (int i = 0; i < now->natts; i++)
	{
		Form_pg_attribute a = TupleDescAttr(before, i);
		Form_pg_attribute b = TupleDescAttr(now, i);

		if (a->atttypid != b->atttypid || a->atttypmod != b->atttypmod ||
			a->attcollation != b->attcollation)
			return false;
	}
	return true;
}

void
statsx_reading_checkpoint(StatsxReading *reading)
{
	TupleDesc before;

	if (!reading->collection->manner->background ||
		!TimestampDifferenceExceeds(reading->resumed_at, GetCurrentTimestamp(), TRANSACTION_MS))
		return;
	before = CreateTupleDescCopy(RelationGetDescr(reading->rel));
	suspend(reading);
	statsx_collection_commit(reading->collection);
	if (!open_table(reading) ||
		statsx_relation_filenode(reading->rel) != reading->header.baseline.filenode ||
		!same_columns(before, RelationGetDescr(reading->rel)))
		ereport(ERROR, (errcode(ERRCODE_LOCK_NOT_AVAILABLE),
						errmsg("table was altered or dropped during the collection")));
	FreeTupleDesc(before);
	resume(reading);
	reading->interrupted = true;
}

bool
statsx_reading_still_has(const StatsxReading *reading, HeapTuple row)
{
	HeapTupleData current = {.t_self = row->t_self};
	Buffer buffer;
	bool same;

	if (!reading->interrupted || !HeapTupleHasExternal(row))
		return true;
	if (ItemPointerGetBlockNumber(&row->t_self) >= RelationGetNumberOfBlocks(reading->rel) ||
		!heap_fetch(reading->rel, reading->snapshot, &current, &buffer, false))
		return false;
	same = HeapTupleHeaderGetRawXmin(current.t_data) == HeapTupleHeaderGetRawXmin(row->t_data);
	ReleaseBuffer(buffer);
	return same;
}
