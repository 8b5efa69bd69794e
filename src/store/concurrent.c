/*
 * concurrent.c
 *    Reconciles collections of one table that overlapped in time.
 *
 * Two transactions that collect different columns both carry the other columns
 * forward from the same old version, so the later would undo the earlier.
 * Locking the table until commit would prevent that, but also deadlock sessions
 * that collect in different orders, and fill the lock table with partitions.
 *
 * Instead a transaction that has added versions locks just before it commits:
 * once per tree of tables, in OID order.  If another version has been committed
 * meanwhile, ours adopts the parts that are fresher there, and moves to the top.
 * Under these locks it writes only its own rows, so it waits for nobody.
 *
 * A transaction that is being prepared takes no such lock, which could stay for
 * days.  It reconciles with what has been committed until then, and a worker does
 * the rest after COMMIT PREPARED.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "common/family.h"
#include "queue/remerge.h"
#include "store/catalog/catalog.h"
#include "store/catalog/config.h"
#include "store/concurrent.h"
#include "store/erasure.h"
#include "store/format/parts.h"
#include "store/store.h"

typedef struct Addition
{
	Oid relid;
	bool inherited;
	int64 id;
	int64 known_id; /* of the newest version when the work on it began; 0 if none */
	TimestampTz known_at;
	bool unlocked; /* its table may have been truncated or dropped since */
} Addition;

/* This transaction's, in TopTransactionContext.  Some may have been rolled back. */
static List *additions;

static bool
same_part(const StatsxStoredPart *a, const void *b)
{
	return a->kind == ((const StatsxStoredPart *) b)->kind &&
		   a->key == ((const StatsxStoredPart *) b)->key;
}

static bool
is_declared(const StatsxStoredPart *part, const List *declarations)
{
	if (part->kind == statsx_histogram_part.code)
		return statsx_find_declaration(declarations, STATSX_HISTOGRAM, part->attnums) != NULL;
	return part->kind == statsx_group_part.code &&
		   statsx_find_declaration(declarations, STATSX_GROUP, part->attnums) != NULL;
}

static bool
is_fresher(const StatsxStoredPart *theirs, const List *our_parts, TimestampTz since,
		   const List *declarations)
{
	ListCell *cell;

	foreach(cell, our_parts)
		if (same_part(theirs, lfirst(cell)))
			return theirs->collected_at > ((const StatsxStoredPart *) lfirst(cell))->collected_at;
	/* We may lack an old part because it was dropped. */
	return theirs->collected_at > since || is_declared(theirs, declarations);
}

static void
take_rank_and_size(StatsxHeader *header, void *from)
{
	header->rank = ((const StatsxHeader *) from)->rank;
	header->size_bytes = ((const StatsxHeader *) from)->size_bytes;
}

static void
adopt_fresher_parts(StatsxHeader *ours, const StatsxHeader *other, TimestampTz since,
					const List *declarations)
{
	const StatsxStorage *storage = &statsx_table_storage;
	List *our_parts;
	List *their_parts;
	ListCell *cell;

	storage->list_parts(ours, STATSX_ANY_KIND, true, &our_parts);
	storage->list_parts(other, STATSX_ANY_KIND, true, &their_parts);
	foreach(cell, their_parts)
	{
		const StatsxStoredPart *part = lfirst(cell);

		if (STATSX_HOLDS_ROWS(part->kind) || !is_fresher(part, our_parts, since, declarations))
			continue;
		ours->size_bytes -= storage->remove_parts(ours, same_part, part);
		statsx_copy_part(other, part, ours);
	}
	CommandCounterIncrement();
}

/* A group that was learnt from an index or the workload needs no declaration. */
static bool
needs_declaration(StatsxVersion *version, const StatsxStoredPart *part)
{
	const StatsxGroup *group = part->kind == statsx_group_part.code ?
								   statsx_version_get(version, &statsx_group_part, part->key) :
								   NULL;

	return part->kind == statsx_histogram_part.code || (group != NULL && group->declared);
}

/* Removes the histograms and groups that were dropped while we collected them. */
static void
remove_undeclared(StatsxHeader *ours, const List *declarations)
{
	StatsxVersion *version = statsx_version_open(ours);
	List *parts;
	ListCell *cell;

	statsx_table_storage.list_parts(ours, STATSX_ANY_KIND, true, &parts);
	foreach(cell, parts)
		if (!is_declared(lfirst(cell), declarations) && needs_declaration(version, lfirst(cell)))
			ours->size_bytes -= statsx_table_storage.remove_parts(ours, same_part, lfirst(cell));
	statsx_version_close(version);
}

static const Addition *
find_addition(const List *of_table, int64 id)
{
	ListCell *cell;

	foreach(cell, of_table)
		if (((const Addition *) lfirst(cell))->id == id)
			return lfirst(cell);
	return NULL;
}

/* An import is used as it is, and whoever restored or locked a version wants just that one. */
static bool
must_stay_apart(const StatsxHeader *ours, const StatsxHeader *other, const Addition *first)
{
	return ours->method == STATSX_IMPORT || other->method == STATSX_IMPORT ||
		   (other->id < first->known_id && other->ranked_at > ours->ranked_at) ||
		   OidIsValid(statsx_config_read(ours->relid).locked_by);
}

/*
 * Whoever emptied or dropped the table could not see our version, so its values are
 * ours to erase.  False if the table is locked, as it is while that is under way.
 */
static bool
erase_if_table_replaced(const StatsxHeader *ours)
{
	Relation rel;
	bool same;

	if (!ConditionalLockRelationOid(ours->relid, AccessShareLock))
		return false;
	rel = try_relation_open(ours->relid, NoLock);
	same = rel != NULL && statsx_counters_read(rel).filenode == ours->baseline.filenode;
	if (rel != NULL)
		relation_close(rel, NoLock);
	UnlockRelationOid(ours->relid, AccessShareLock);
	if (!same)
		statsx_erase_late_version(ours);
	return true;
}

static void
reconcile_later(const StatsxHeader *ours)
{
	statsx_pending_add(
		&(StatsxPending){.relid = ours->relid, .kind = STATSX_RECONCILE, .argument = ours->id});
}

static void
check_unlocked(const List *of_table)
{
	const Addition *first = linitial(of_table);
	ListCell *cell;

	foreach(cell, first->unlocked ? statsx_store_headers(first->relid, first->inherited) : NIL)
	{
		const StatsxHeader *header = lfirst(cell);

		if (find_addition(of_table, header->id) != NULL && !erase_if_table_replaced(header))
			reconcile_later(header);
	}
}

/* Takes this transaction's additions for one table and one value of "inherited", oldest first. */
static void
reconcile(const List *of_table, bool preparing)
{
	const Addition *first = linitial(of_table);
	StatsxHeader *ours = NULL;
	List *our_earlier = NIL;
	const StatsxHeader *other = NULL;
	const List *declarations;
	ListCell *cell;

	check_unlocked(of_table);
	foreach(cell, statsx_store_headers(first->relid, first->inherited))
	{
		StatsxHeader *header = lfirst(cell);
		bool is_ours = find_addition(of_table, header->id) != NULL;

		if (is_ours && preparing && header->status == STATSX_PENDING)
			reconcile_later(header);
		if (header->status != STATSX_LIVE)
			continue;
		if (is_ours && ours == NULL)
			ours = header;
		else if (is_ours)
			our_earlier = lappend(our_earlier, header);
		else if (other == NULL)
			other = header;
	}
	if (ours != NULL && preparing)
		reconcile_later(ours);
	if (ours == NULL || other == NULL || other->id == first->known_id ||
		must_stay_apart(ours, other, first))
		return;
	declarations = statsx_declarations(ours->relid);
	adopt_fresher_parts(ours, other, first->known_at, declarations);

	/* A later version of ours may have been built on the other version, not on our earlier one. */
	foreach(cell, our_earlier)
		adopt_fresher_parts(ours, lfirst(cell), DT_NOEND, declarations);
	remove_undeclared(ours, declarations);
	ours->rank = statsx_store_next_rank();
	statsx_store_update(ours, take_rank_and_size, ours, true);
}

/* Whichever of the two ranks higher keeps its place, and gets the other's fresher parts. */
static bool
try_combine(StatsxHeader *upper, const StatsxHeader *lower, TimestampTz since)
{
	const List *declarations = statsx_declarations(upper->relid);

	if (upper->id < lower->id || upper->method == STATSX_IMPORT || lower->method == STATSX_IMPORT ||
		OidIsValid(statsx_config_read(upper->relid).locked_by))
		return true;
	if (!statsx_try_revise(upper, &(StatsxRevision){0}))
		return false;
	adopt_fresher_parts(upper, lower, since, declarations);
	remove_undeclared(upper, declarations);
	return statsx_store_update(upper, take_rank_and_size, upper, true);
}

static bool
try_combine_with_other(StatsxHeader *ours)
{
	ListCell *cell;

	foreach(cell, statsx_store_headers(ours->relid, ours->inherited))
	{
		StatsxHeader *other = lfirst(cell);

		if (other->status != STATSX_LIVE || other->id == ours->id)
			continue;
		return other->rank > ours->rank ? try_combine(other, ours, ours->collected_at - 1) :
										  try_combine(ours, other, DT_NOEND);
	}
	return true;
}

bool
statsx_reconcile_committed(Oid relid, int64 id)
{
	StatsxHeader *ours = statsx_store_find(relid, id);

	if (ours == NULL || (ours->status != STATSX_LIVE && ours->status != STATSX_PENDING))
		return true;
	if (!ours->inherited && !erase_if_table_replaced(ours))
		return false;
	if (ours->status == STATSX_PENDING)
		return true;
	statsx_merge_parents_later(relid);
	return statsx_store_newest(relid, ours->inherited) == NULL || try_combine_with_other(ours);
}

static int
by_stats_key(const ListCell *a, const ListCell *b)
{
	const Addition *first = lfirst(a);
	const Addition *second = lfirst(b);

	if (first->relid != second->relid)
		return first->relid < second->relid ? -1 : 1;
	if (first->inherited != second->inherited)
		return first->inherited - second->inherited;
	return (first->id > second->id) - (first->id < second->id);
}

static void
lock_trees(void)
{
	List *roots = NIL;
	ListCell *cell;

	foreach(cell, additions)
	{
		Oid relid = ((const Addition *) lfirst(cell))->relid;

		roots = lappend_oid(roots, llast_oid(lcons_oid(relid, statsx_ancestors(relid))));
	}
	list_sort(roots, list_oid_cmp);
	list_deduplicate_oid(roots);
	foreach(cell, roots)
		LockDatabaseObject(RelationRelationId, lfirst_oid(cell), STATSX_COMMIT_LOCK, ExclusiveLock);
}

static void
reconcile_all(bool preparing)
{
	List *of_table = NIL;
	ListCell *cell;

	PushActiveSnapshot(GetTransactionSnapshot());
	list_sort(additions, by_stats_key);
	foreach(cell, additions)
	{
		const Addition *addition = lfirst(cell);
		const ListCell *next = lnext(additions, cell);
		const Addition *following = next ? lfirst(next) : NULL;

		of_table = lappend(of_table, lfirst(cell));
		if (following && following->relid == addition->relid &&
			following->inherited == addition->inherited)
			continue;
		reconcile(of_table, preparing);
		of_table = NIL;
	}
	PopActiveSnapshot();
}

static void
end_transaction(XactEvent event, void *arg)
{
	if ((event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) && additions != NIL &&
		statsx_available() && statsx_store_intact())
	{
		if (event == XACT_EVENT_PRE_COMMIT)
			lock_trees();
		reconcile_all(event == XACT_EVENT_PRE_PREPARE);
	}
	additions = NIL;
}

static void
set_known(Addition *addition, const StatsxHeader *known)
{
	addition->known_id = known ? known->id : 0;
	addition->known_at = known ? known->collected_at : DT_NOBEGIN;
}

void
statsx_note_addition(const StatsxHeader *added, const StatsxHeader *known)
{
	static bool registered;
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
	Addition *addition = palloc(sizeof(Addition));

	if (!registered)
		RegisterXactCallback(end_transaction, NULL);
	registered = true;
	*addition = (Addition){.relid = added->relid, .inherited = added->inherited, .id = added->id};
	set_known(addition, known);
	additions = lappend(additions, addition);
	MemoryContextSwitchTo(caller);
}

void
statsx_note_collection_start(const StatsxHeader *added, const StatsxHeader *known, bool unlocked)
{
	Addition *addition = additions != NIL ? llast(additions) : NULL;

	if (addition == NULL || addition->id != added->id)
		return;
	set_known(addition, known);
	addition->unlocked = unlocked;
}
