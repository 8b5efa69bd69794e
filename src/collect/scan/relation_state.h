/*
 * relation_state.h
 *    A table that is open for collection: locked, read as its owner under a
 *    fresh snapshot and, in the background, reopened about once a second.
 */
#ifndef STATSX_COLLECT_SCAN_RELATION_STATE_H
#define STATSX_COLLECT_SCAN_RELATION_STATE_H

#include "access/htup.h"
#include "utils/snapshot.h"

#include "collect/compute/request.h"
#include "collect/compute/spec.h"
#include "collect/scan/pages.h"

/* One call of statsx_collect(), over however many tables. */
typedef struct StatsxCollection
{
	const StatsxRequest *request;
	StatsxOutcome outcome;
	MemoryContext context;	/* for the outcome */
	bool keeps_locks;		/* false for a tree whose locks might not fit the lock table */
	bool skips_unchanged;	/* a table that seems unchanged is not read */
	bool sampled;			/* some table was not read in full */
	int workers;			/* the most parallel workers that a table had */
	List *collected_shards; /* OIDs of the foreign tables whose servers have done their part */

	/* Progress: the current table accounts for "span", after "done". */
	double done;
	double span;
} StatsxCollection;

typedef struct StatsxRelationState
{
	StatsxCollection *collection;
	const StatsxRequest *request; /* the collection's */
	Oid relid;
	Relation rel; /* a checkpoint may replace these two */
	Snapshot snapshot;
	StatsxHeader header;	   /* of the version to be: its time, baseline and horizon */
	const StatsxHeader *known; /* the newest version before this one was begun, or NULL */
	int64 rows_before;		   /* that the collection had scanned before this table */
	bool interrupted;		   /* it has gone on in a later transaction */
	int workers;			   /* parallel workers that took part */

	/* What the request means for this table; set once, before it is read. */
	const StatsxSpec *spec;
	StatsxQuota quota;

	/* private */
	TimestampTz resumed_at;
	Oid caller;
	int caller_context;
	int guc_level;
} StatsxRelationState;

/* False if the table no longer exists, or is skipped because of its lock. */
extern bool statsx_relation_state_begin(StatsxRelationState *relstate, StatsxCollection *collection,
										Oid relid, bool inherited);
extern void statsx_relation_state_end(StatsxRelationState *relstate);

/* Are all rows in its heap?  Valid after statsx_relation_state_locate(). */
static inline bool
statsx_rows_are_in_heap(const StatsxRelationState *relstate)
{
	return statsx_has_heap_pages(relstate->rel) &&
		   !OidIsValid(relstate->header.baseline.side_table);
}

/*
 * Notes the table's side table in the header, if it has one.  False, after a
 * warning, if the table is to be skipped; an error if the request is for it alone.
 */
extern bool statsx_relation_state_locate(StatsxRelationState *relstate);

/* Reports how much of this table is done, and pays the cost delay. */
extern void statsx_relation_state_report(StatsxRelationState *relstate, double fraction,
										 int64 rows);

/* May commit and go on in a new transaction, so no buffer may be pinned. */
extern void statsx_relation_state_checkpoint(StatsxRelationState *relstate);

/* In the background, commits what is done so far. */
extern void statsx_collection_commit(const StatsxCollection *collection);

/* Takes AccessShareLock, or false for skip_locked.  In the background, fails if that takes long. */
extern bool statsx_collection_lock(const StatsxCollection *collection, Oid relid);

#endif
