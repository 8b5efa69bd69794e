/*
 * relation_state.c
 *    Opens a table for collection.
 *
 * A background collection must hold up neither DDL, by its lock, nor vacuum, by
 * its snapshot.  It therefore reads a big table in many transactions, and
 * accepts that a row that moves meanwhile is counted twice or not at all.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "collect/scan/relation_state.h"
#include "collect/scan/row_location.h"
#include "compat.h"
#include "store/pending_version.h"

#define TRANSACTION_MS 500

/* Long enough for a brief ALTER TABLE to finish. */
#define LOCK_ATTEMPTS 20
#define LOCK_RETRY_MS 50

/* Polling keeps us out of the lock's queue, where later requests would wait behind ours. */
bool
statsx_collection_lock(const StatsxCollection *collection, Oid relid)
{
	if (collection->request->params.skip_locked)
		return ConditionalLockRelationOid(relid, AccessShareLock);
	if (!collection->request->background)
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

	if (!collection->request->background)
		return;
	CommitTransactionCommand();
	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	MemoryContextSwitchTo(context);
}

/* Index expressions and wrappers run the owner's code.  An abort undoes all of this. */
static void
become_owner(StatsxRelationState *relstate)
{
	GetUserIdAndSecContext(&relstate->caller, &relstate->caller_context);
	SetUserIdAndSecContext(relstate->rel->rd_rel->relowner, relstate->caller_context |
																SECURITY_RESTRICTED_OPERATION |
																SECURITY_NOFORCE_RLS);
	relstate->guc_level = NewGUCNestLevel();
	statsx_restrict_search_path();
}

static bool
open_table(StatsxRelationState *relstate)
{
	if (!statsx_collection_lock(relstate->collection, relstate->relid))
	{
		statsx_report_busy(relstate->relid);
		return false;
	}
	relstate->rel = try_table_open(relstate->relid, NoLock);
	if (relstate->rel == NULL)
		UnlockRelationOid(relstate->relid, AccessShareLock);
	return relstate->rel != NULL;
}

/* The latest snapshot at any isolation level, since the change counters are the latest too. */
static void
resume(StatsxRelationState *relstate)
{
	become_owner(relstate);
	PushActiveSnapshot(GetLatestSnapshot());
	relstate->snapshot = GetActiveSnapshot();
	relstate->resumed_at = GetCurrentTimestamp();
}

void
statsx_relation_state_end(StatsxRelationState *relstate)
{
	PopActiveSnapshot();
	AtEOXact_GUC(false, relstate->guc_level);
	SetUserIdAndSecContext(relstate->caller, relstate->caller_context);
	table_close(relstate->rel, relstate->collection->keeps_locks ? NoLock : AccessShareLock);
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
statsx_relation_state_begin(StatsxRelationState *relstate, StatsxCollection *collection, Oid relid,
							bool inherited)
{
	StatsxHeader *header = &relstate->header;

	*relstate = (StatsxRelationState){.collection = collection,
									  .request = collection->request,
									  .relid = relid,
									  .rows_before = collection->outcome.rows_scanned};
	if (!open_table(relstate))
		return false;
	CommandCounterIncrement();
	header->relid = relid;
	header->inherited = inherited;

	/* What a worker does for a plain ANALYZE was asked for, and needs no first canary. */
	header->automatic = collection->request->automatic && !collection->request->params.only;
	header->collected_at = header->checked_at = GetCurrentTimestamp();

	/* Counters come before the snapshot, so that a change between them is not lost. */
	header->baseline = statsx_counters_read(relstate->rel);
	resume(relstate);
	note_horizon(header, relstate->snapshot);
	if (RELKIND_HAS_STORAGE(relstate->rel->rd_rel->relkind))
		header->pages = RelationGetNumberOfBlocks(relstate->rel);

	/* Before the spec is made, so that whoever has changed that has also left a newer version. */
	relstate->known = statsx_base_version(relid, inherited, collection->request->params.pending);
	return true;
}

bool
statsx_relation_state_locate(StatsxRelationState *relstate)
{
	const StatsxRequest *request = relstate->request;
	const char *name = RelationGetRelationName(relstate->rel);
	Oid side_table;
	StatsxRowLocation location = statsx_locate_rows(
		relstate->rel, !request->background && !request->params.skip_locked, &side_table);

	if (location == STATSX_IN_UNKNOWN_PLACE)
		ereport(relstate->relid == request->relid ? ERROR : WARNING,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("statsx keeps no statistics for \"%s\"", name),
				 errdetail(
					 "Another extension keeps its rows where their changes cannot be followed.")));
	else if (location == STATSX_LOCATION_BUSY && request->params.skip_locked)
		statsx_report_busy(relstate->relid);
	else if (location == STATSX_LOCATION_BUSY)
		ereport(ERROR, (errcode(ERRCODE_LOCK_NOT_AVAILABLE),
						errmsg("could not obtain lock on an index of table \"%s\"", name)));
	else if (location == STATSX_IN_SIDE_TABLE)
	{
		statsx_counters_add_side_table(&relstate->header.baseline, side_table);
		relstate->header.pages += statsx_counters_try_read(side_table).pages;
	}
	return location == STATSX_IN_OWN_STORAGE || location == STATSX_IN_SIDE_TABLE;
}

void
statsx_relation_state_report(StatsxRelationState *relstate, double fraction, int64 rows)
{
	StatsxCollection *collection = relstate->collection;

	collection->outcome.rows_scanned = relstate->rows_before + rows;
	if (collection->request->on_progress != NULL)
		collection->request->on_progress(collection->done + collection->span * Min(fraction, 1),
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
statsx_relation_state_checkpoint(StatsxRelationState *relstate)
{
	TupleDesc before;

	if (!relstate->request->background ||
		!TimestampDifferenceExceeds(relstate->resumed_at, GetCurrentTimestamp(), TRANSACTION_MS))
		return;
	before = CreateTupleDescCopy(RelationGetDescr(relstate->rel));
	statsx_relation_state_end(relstate);
	statsx_collection_commit(relstate->collection);
	if (!open_table(relstate) ||
		statsx_relation_filenode(relstate->rel) != relstate->header.baseline.filenode ||
		!same_columns(before, RelationGetDescr(relstate->rel)))
		ereport(ERROR, (errcode(ERRCODE_LOCK_NOT_AVAILABLE),
						errmsg("table was altered or dropped during the collection")));
	FreeTupleDesc(before);
	resume(relstate);
	relstate->interrupted = true;
}
