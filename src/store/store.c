/*
 * store.c
 *    Adds, changes and removes versions.
 *
 * Adding a version only inserts rows, and what is in force is derived from the
 * headers, so collections never wait for each other.  concurrent.c reconciles
 * those that overlap.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "common/family.h"
#include "common/settings.h"
#include "compat.h"
#include "store/catalog/catalog.h"
#include "store/catalog/config.h"
#include "store/catalog/storage.h"
#include "store/format/codec.h"
#include "store/sample_stamp.h"
#include "store/state.h"
#include "store/store.h"
#include "store/trial.h"

/* No worker can reach a temporary table's history, so only this much of it is kept. */
#define TEMPORARY_VERSIONS 2

const StatsxStorage *
statsx_storage_of(Oid relid)
{
	return statsx_is_temporary(relid) ? &statsx_memory_storage : &statsx_table_storage;
}

bool
statsx_store_intact(void)
{
	return statsx_table_storage_intact() && statsx_config_intact();
}

bool
statsx_main_line(Oid relid)
{
	char kind = get_rel_relkind(relid);

	if (kind == RELKIND_PARTITIONED_TABLE)
		return true;
	return kind != '\0' && has_subclass(relid) && find_inheritance_children(relid, NoLock) != NIL;
}

static int
by_descending_rank(const ListCell *a, const ListCell *b)
{
	const StatsxHeader *first = lfirst(a);
	const StatsxHeader *second = lfirst(b);

	if (first->rank != second->rank)
		return first->rank < second->rank ? 1 : -1;
	return (first->id < second->id) - (first->id > second->id);
}

static bool
read_line(Oid relid, bool inherited, bool wait, List **headers)
{
	ListCell *cell;

	if (!statsx_storage_of(relid)->headers(relid, wait, headers))
		return false;
	foreach(cell, *headers)
		if (((StatsxHeader *) lfirst(cell))->inherited != inherited)
			*headers = foreach_delete_current(*headers, cell);
	list_sort(*headers, by_descending_rank);
	return true;
}

static List *
both_lines(Oid relid)
{
	List *headers;

	statsx_storage_of(relid)->headers(relid, true, &headers);
	return headers;
}

List *
statsx_store_headers(Oid relid, bool inherited)
{
	List *headers;

	read_line(relid, inherited, true, &headers);
	return headers;
}

bool
statsx_store_try_headers(Oid relid, bool inherited, List **headers)
{
	return read_line(relid, inherited, false, headers);
}

bool
statsx_may_have_versions(Oid relid, bool inherited)
{
	List *headers;

	return !read_line(relid, inherited, false, &headers) || headers != NIL;
}

List *
statsx_store_all_headers(void)
{
	return both_lines(InvalidOid);
}

StatsxHeader *
statsx_store_newest(Oid relid, bool inherited)
{
	ListCell *cell;

	foreach(cell, statsx_store_headers(relid, inherited))
		if (((StatsxHeader *) lfirst(cell))->status == STATSX_LIVE)
			return lfirst(cell);
	return NULL;
}

bool
statsx_store_is_in_force(const StatsxHeader *header)
{
	const StatsxInForce in_force = statsx_in_force_now(header->relid, header->inherited);

	return (in_force.stable && in_force.stable->id == header->id) ||
		   (in_force.canary && in_force.canary->id == header->id);
}

bool
statsx_may_see_values(const StatsxHeader *header)
{
	const StatsxHeader *newest = statsx_store_newest(header->relid, header->inherited);

	return (newest != NULL && newest->id == header->id) ||
		   statsx_owns_relation(header->relid, GetUserId());
}

void
statsx_store_invalidate(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));

	if (!HeapTupleIsValid(tuple))
		return;
	CacheInvalidateRelcacheByTuple(tuple);
	ReleaseSysCache(tuple);
	/* A command that wrote nothing would not deliver the message to this backend. */
	GetCurrentCommandId(true);
	CommandCounterIncrement();
}

int64
statsx_store_next_rank(void)
{
	return statsx_catalog_nextval("version_id");
}

bool
statsx_has_stock_statistics(Oid relid, bool inherited)
{
	for (AttrNumber attnum = 1; SearchSysCacheExists2(ATTNUM, relid, Int16GetDatum(attnum));
		 attnum++)
		if (SearchSysCacheExists3(STATRELATTINH, relid, Int16GetDatum(attnum), inherited))
			return true;
	return false;
}

static void
add_part(StatsxHeader *header, StatsxStoredPart *part)
{
	statsx_storage_of(header->relid)->add_part(header, part);
	header->size_bytes += VARSIZE(part->bytes);
	pfree(part->bytes);
}

void
statsx_copy_part(const StatsxHeader *from, const StatsxStoredPart *listed, StatsxHeader *to)
{
	StatsxStoredPart part;

	statsx_storage_of(from->relid)->read_part(from, listed->kind, listed->key, true, &part);
	if (part.bytes != NULL)
		add_part(to, &part);
}

static void
add_parts(const StatsxVersion *version, StatsxHeader *header)
{
	ListCell *cell;

	foreach(cell, version->parts)
	{
		const StatsxPart *part = lfirst(cell);
		StatsxStoredPart stored = {part->kind->code, part->key, part->attnums,
								   version->header.collected_at, NULL};

		CHECK_FOR_INTERRUPTS();
		if (part->object == NULL)
			continue;
		stored.bytes = statsx_part_encode(header->relid, part);
		add_part(header, &stored);
	}
}

/* Columns of two row samples must never be mixed, for their rows do not line up. */
static bool
takes_over_sample(const StatsxVersion *version, const StatsxHeader *base)
{
	return base != NULL && base->sample_rows > 0 && version->header.sample_rows == 0 &&
		   version->header.rows > 0 && statsx_settings.stored_sample_rows > 0;
}

static void
carry_forward(StatsxVersion *version, const StatsxHeader *base, bool keep_sample)
{
	List *listing;
	ListCell *cell;

	statsx_storage_of(base->relid)->list_parts(base, STATSX_ANY_KIND, true, &listing);
	foreach(cell, listing)
	{
		const StatsxStoredPart *part = lfirst(cell);

		if (statsx_version_find(version, part->kind, part->key) == NULL &&
			(keep_sample || !STATSX_HOLDS_ROWS(part->kind)))
			statsx_copy_part(base, part, &version->header);
	}
	if (keep_sample)
		version->header.sample_rows = base->sample_rows;
}

static void
forget_temporary_history(const StatsxHeader *header)
{
	ListCell *cell;

	for_each_from(cell, statsx_store_headers(header->relid, header->inherited), TEMPORARY_VERSIONS)
		statsx_store_remove(lfirst(cell));
}

void
statsx_store_add(StatsxVersion *version, const StatsxHeader *base)
{
	StatsxHeader *header = &version->header;
	const StatsxStorage *storage = statsx_storage_of(header->relid);
	const StatsxHeader *newest = statsx_store_newest(header->relid, header->inherited);
	bool keep_sample = takes_over_sample(version, base);

	if (keep_sample)
	{
		const StatsxSampleStamp stamp = statsx_sample_stamp(base);

		statsx_version_put_stamp(version, &stamp);
	}
	header->id = header->rank = statsx_store_next_rank();
	header->status = STATSX_LIVE;
	header->size_bytes = 0;
	header->nterms = 0;
	add_parts(version, header);
	if (base != NULL)
		carry_forward(version, base, keep_sample);
	statsx_begin_trial(header);
	storage->add_header(header);

	if (storage == &statsx_memory_storage)
		forget_temporary_history(header);
	else
		statsx_note_addition(header, base ? base : newest);
	statsx_store_invalidate(header->relid);
}

bool
statsx_store_update(const StatsxHeader *header, void (*change)(StatsxHeader *header, void *arg),
					void *arg, bool replan)
{
	bool found = statsx_storage_of(header->relid)->update_header(header, change, arg, true);

	if (found && replan)
		statsx_store_invalidate(header->relid);
	return found;
}

static void
add_growth(StatsxHeader *header, void *from)
{
	header->size_bytes += ((const StatsxHeader *) from)->size_bytes;
}

static void
change_nothing(StatsxHeader *header, void *arg)
{
}

/* Changing the header first keeps other writers away from the version's parts. */
bool
statsx_try_revise(const StatsxHeader *header, const StatsxRevision *revision)
{
	const StatsxStorage *storage = statsx_storage_of(header->relid);
	StatsxHeader growth = *header;

	if (!storage->update_header(header, revision->change ? revision->change : change_nothing,
								revision->arg, false))
		return false;
	growth.size_bytes =
		revision->obsolete ? -storage->remove_parts(header, revision->obsolete, revision->arg) : 0;
	if (revision->added != NULL)
		add_parts(revision->added, &growth);
	if (revision->added != NULL || growth.size_bytes != 0)
		storage->update_header(header, add_growth, &growth, true);
	if (!revision->keeps_plans)
		statsx_store_invalidate(header->relid);
	return true;
}

static void
mark_retired(StatsxHeader *header, void *reason)
{
	header->status = STATSX_RETIRED;
	if (header->reason == NULL)
		header->reason = reason;
}

/* Oldest first and no further than a busy one, so that no earlier version comes into force. */
void
statsx_store_retire(Oid relid, const char *reason)
{
	const StatsxRevision revision = {.change = mark_retired, .arg = pstrdup(reason)};

	for (int inherited = 0; inherited <= 1; inherited++)
	{
		const List *headers = statsx_store_headers(relid, inherited);

		for (int i = list_length(headers) - 1; i >= 0; i--)
		{
			const StatsxHeader *header = list_nth(headers, i);

			if (header->status == STATSX_LIVE && !statsx_try_revise(header, &revision))
				break;
		}
	}
}

bool
statsx_any_part(const StatsxStoredPart *part, const void *arg)
{
	return true;
}

static bool
remove_version(const StatsxHeader *header, bool wait)
{
	const StatsxStorage *storage = statsx_storage_of(header->relid);

	if (!storage->remove_header(header, wait))
		return false;
	storage->remove_parts(header, statsx_any_part, NULL);
	statsx_store_invalidate(header->relid);
	return true;
}

bool
statsx_store_remove(const StatsxHeader *header)
{
	return remove_version(header, false);
}

void
statsx_store_remove_all(Oid relid)
{
	ListCell *cell;

	foreach(cell, both_lines(relid))
		remove_version(lfirst(cell), true);
}

static bool
holds_rows(const StatsxStoredPart *part, const void *arg)
{
	return STATSX_HOLDS_ROWS(part->kind);
}

static void
set_sample_rows(StatsxHeader *header, void *rows)
{
	header->sample_rows = *(const int *) rows;
}

bool
statsx_store_try_replace_sample(const StatsxHeader *header, const StatsxVersion *sample)
{
	int rows = sample ? sample->header.sample_rows : 0;
	const StatsxRevision revision = {
		.change = set_sample_rows, .obsolete = holds_rows, .arg = &rows, .added = sample};

	return statsx_try_revise(header, &revision);
}

bool
statsx_store_try_purge_sample(const StatsxHeader *header)
{
	return header->sample_rows == 0 || statsx_store_try_replace_sample(header, NULL);
}

static bool
is_stamp(const StatsxStoredPart *part, const void *arg)
{
	return part->kind == statsx_sample_stamp_part.code;
}

bool
statsx_store_try_replace_stamp(const StatsxHeader *header, const StatsxVersion *stamp)
{
	const StatsxRevision revision = {.obsolete = is_stamp, .added = stamp, .keeps_plans = true};

	return statsx_try_revise(header, &revision);
}
