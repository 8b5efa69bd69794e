/*
 * changes.c
 *    Reads the cumulative statistics for the changes to a table.
 *
 * n_mod_since_analyze will not do: stock ANALYZE zeroes it.  The totals of
 * inserts, updates and deletes only grow, until a reset or a crash.
 *
 * The server's reset times do not say whose counters were reset: the database's
 * moves with that of any one table or function.  So the time is kept in an entry
 * of our own, which shares the fate of the tables' entries: it outlasts a clean
 * restart, and goes with a crash or pg_stat_reset().  The reset of a single table
 * shows in that its totals fall.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_namespace.h"
#include "common/hashfn.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/pgstat_internal.h"
#include "utils/syscache.h"

#include "common/changes.h"
#include "compat.h"

/* The key of that entry.  No relation has this OID, so no view shows it. */
#define EPOCH_OID ((Oid) PG_CATALOG_NAMESPACE)

/*
 * Shared entries are read in place.  The usual accessors would copy them into
 * the transaction's snapshot, and so change what the user's own queries see.
 */
static PgStat_EntryRef *
lock_entry(PgStat_Kind kind, Oid object)
{
	PgStat_EntryRef *entry = pgstat_get_entry_ref(kind, MyDatabaseId, object, false, NULL);

	if (entry != NULL)
		pgstat_lock_entry_shared(entry, false);
	return entry;
}

/* A crash discards all entries; it shows in the reset time of the server-wide ones. */
TimestampTz
statsx_counters_last_reset(void)
{
	TimestampTz last = pgStatLocal.shmem->archiver.stats.stat_reset_timestamp;
	PgStat_EntryRef *entry = lock_entry(PGSTAT_KIND_DATABASE, InvalidOid);

	if (entry != NULL)
	{
		last =
			Max(last, ((PgStatShared_Database *) entry->shared_stats)->stats.stat_reset_timestamp);
		pgstat_unlock_entry(entry);
	}
	return last;
}

/* When the counters of all the database's tables last started afresh. */
static TimestampTz
counters_epoch(void)
{
	PgStat_EntryRef *entry =
		pgstat_get_entry_ref(PGSTAT_KIND_RELATION, MyDatabaseId, EPOCH_OID, true, NULL);
	int64 *kept = &((PgStatShared_Relation *) entry->shared_stats)->stats.tuples_inserted;
	TimestampTz epoch;

	pgstat_lock_entry_shared(entry, false);
	epoch = *kept;
	pgstat_unlock_entry(entry);
	if (epoch != 0)
		return epoch;

	epoch = statsx_counters_last_reset();
	pgstat_lock_entry(entry, false);
	if (*kept == 0)
		*kept = epoch;
	epoch = *kept;
	pgstat_unlock_entry(entry);
	return epoch;
}

static void
add_own_work(StatsxCounters *counters, const PgStat_TableStatus *pending)
{
	counters->inserted += STATSX_TUPLES_INSERTED(STATSX_PENDING_COUNTS(pending));
	counters->updated += STATSX_TUPLES_UPDATED(STATSX_PENDING_COUNTS(pending));
	counters->deleted += STATSX_TUPLES_DELETED(STATSX_PENDING_COUNTS(pending));
	for (const PgStat_TableXactStatus *level = pending->trans; level; level = level->upper)
	{
		counters->inserted += level->tuples_inserted;
		counters->updated += level->tuples_updated;
		counters->deleted += level->tuples_deleted;
	}
}

StatsxCounters
statsx_counters_read_unlocked(Oid relid, Oid filenode, BlockNumber pages)
{
	StatsxCounters counters = {.filenode = filenode, .pages = pages, .epoch = counters_epoch()};
	PgStat_EntryRef *entry = lock_entry(PGSTAT_KIND_RELATION, relid);
	const PgStat_StatTabEntry *shared;

	if (entry == NULL)
		return counters;
	shared = &((PgStatShared_Relation *) entry->shared_stats)->stats;
	counters.inserted = shared->tuples_inserted;
	counters.updated = shared->tuples_updated;
	counters.deleted = shared->tuples_deleted;
	pgstat_unlock_entry(entry);
	if (entry->pending != NULL)
		add_own_work(&counters, entry->pending);
	return counters;
}

StatsxCounters
statsx_counters_read(Relation rel)
{
	if (!RELKIND_HAS_STORAGE(rel->rd_rel->relkind))
		return (StatsxCounters){0};
	return statsx_counters_read_unlocked(RelationGetRelid(rel), statsx_relation_filenode(rel),
										 RelationGetNumberOfBlocks(rel));
}

StatsxCounters
statsx_counters_by_catalog(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	Form_pg_class form;
	StatsxCounters counters;

	if (tuple == NULL)
		return (StatsxCounters){0};
	form = (Form_pg_class) GETSTRUCT(tuple);
	counters = statsx_counters_read_unlocked(relid, form->relfilenode, form->relpages);
	ReleaseSysCache(tuple);
	return counters;
}

StatsxCounters
statsx_counters_try_read(Oid relid)
{
	StatsxCounters counters = {0};
	Relation rel;

	if (!ConditionalLockRelationOid(relid, AccessShareLock))
		return statsx_counters_by_catalog(relid);
	rel = try_table_open(relid, NoLock);
	if (rel != NULL)
	{
		counters = statsx_counters_read(rel);
		table_close(rel, NoLock);
	}
	UnlockRelationOid(relid, AccessShareLock);
	return counters;
}

/* A row there may stand for any number of the table's own, so there is nothing to count. */
static int64
side_state(Oid side_table)
{
	const StatsxCounters side = statsx_counters_by_catalog(side_table);

	return (int64) hash_combine64(side.filenode, side.inserted + side.updated + side.deleted);
}

void
statsx_counters_add_side_table(StatsxCounters *counters, Oid side_table)
{
	counters->side_table = side_table;
	counters->side_state = OidIsValid(side_table) ? side_state(side_table) : 0;
}

StatsxChanges
statsx_changes_between(const StatsxCounters *then, const StatsxCounters *now)
{
	bool fell = now->inserted < then->inserted || now->updated < then->updated ||
				now->deleted < then->deleted;
	const StatsxCounters from = fell ? (StatsxCounters){0} : *then;
	bool lost = fell || now->epoch != then->epoch;
	bool side_written =
		OidIsValid(then->side_table) && !lost && side_state(then->side_table) != then->side_state;

	return (StatsxChanges){
		.rewritten = now->filenode != then->filenode || side_written,
		.lost = lost,
		.inserted = now->inserted - from.inserted,
		.updated = now->updated - from.updated,
		.deleted = now->deleted - from.deleted,
		.pages_added = (int64) now->pages - then->pages,
	};
}

bool
statsx_may_have_changed(Relation rel, const StatsxCounters *then)
{
	StatsxCounters now = statsx_counters_read(rel);
	StatsxChanges changes = statsx_changes_between(then, &now);

	return !OidIsValid(now.filenode) || !pgstat_track_counts || changes.rewritten || changes.lost ||
		   changes.inserted + changes.updated + changes.deleted > 0 || changes.pages_added > 0;
}

List *
statsx_truncated_in_transaction(void)
{
	List *tables = NIL;

	for (const PgStat_TableXactStatus *table = pgstat_get_xact_stack_level(1)->first; table;
		 table = table->next)
		if (table->truncdropped)
			tables = lappend_oid(tables, STATSX_PENDING_TABLE(table->parent));
	return tables;
}
