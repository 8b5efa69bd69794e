/*
 * changes.h
 *    How much a table has changed since a moment in the past.
 */
#ifndef STATSX_COMMON_CHANGES_H
#define STATSX_COMMON_CHANGES_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"
#include "storage/block.h"
#include "utils/relcache.h"

/* A reading of a table's cumulative counters.  They include aborted work. */
typedef struct StatsxCounters
{
	Oid filenode; /* InvalidOid for a table without storage */
	BlockNumber pages;
	int64 inserted;
	int64 updated;
	int64 deleted;
	TimestampTz epoch; /* when all the database's counters were last reset or lost in a crash */

	/* Where an extension keeps rows of this table (see collect/scan/row_location.h), or InvalidOid. */
	Oid side_table;
	int64 side_state; /* differs after any write to that table */
} StatsxCounters;

typedef struct StatsxChanges
{
	bool rewritten; /* truncated, rewritten or refreshed; or its side table was written */
	bool lost;		/* the counters started afresh, so the figures below are lower bounds */
	int64 inserted;
	int64 updated;
	int64 deleted;
	int64 pages_added; /* negative if vacuum has shortened the table */
} StatsxChanges;

/*
 * Reads the counters afresh, whatever stats_fetch_consistency says.  They
 * include this backend's unreported and uncommitted work; other backends
 * report seconds late, and a standby counts nothing.
 */
extern StatsxCounters statsx_counters_read(Relation rel);

/* The same with no lock on the table, for a caller that knows its file node and size. */
extern StatsxCounters statsx_counters_read_unlocked(Oid relid, Oid filenode, BlockNumber pages);

/* The same with the file node and size that pg_class has.  Zero if the table is gone. */
extern StatsxCounters statsx_counters_by_catalog(Oid relid);

/* From the table itself if it can be locked at once, else by the catalog. */
extern StatsxCounters statsx_counters_try_read(Oid relid);

/* Adds a side table to a reading.  The functions above leave it out. */
extern void statsx_counters_add_side_table(StatsxCounters *counters, Oid side_table);

/* No counter of this database has been reset since then. */
extern TimestampTz statsx_counters_last_reset(void);

extern StatsxChanges statsx_changes_between(const StatsxCounters *then, const StatsxCounters *now);

/* False only if rel is known to be as it was.  Always true for a foreign table. */
extern bool statsx_may_have_changed(Relation rel, const StatsxCounters *then);

/* OIDs of the tables that this transaction has truncated or dropped.  Call outside savepoints. */
extern List *statsx_truncated_in_transaction(void);

#endif
