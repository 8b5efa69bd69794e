/*
 * store.c
 *    Reads, changes and removes stored versions.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "store/catalog/catalog.h"
#include "store/catalog/config.h"
#include "store/store.h"

bool
statsx_store_intact(void)
{
	return statsx_table_storage_intact() && statsx_config_intact();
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
read_headers(Oid relid, bool inherited, bool wait, List **headers)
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
all_headers_of(Oid relid)
{
	List *headers;

	statsx_storage_of(relid)->headers(relid, true, &headers);
	return headers;
}

List *
statsx_store_headers(Oid relid, bool inherited)
{
	List *headers;

	read_headers(relid, inherited, true, &headers);
	return headers;
}

bool
statsx_store_try_headers(Oid relid, bool inherited, List **headers)
{
	return read_headers(relid, inherited, false, headers);
}

bool
statsx_may_have_versions(Oid relid, bool inherited)
{
	List *headers;

	return !read_headers(relid, inherited, false, &headers) || headers != NIL;
}

List *
statsx_store_all_headers(void)
{
	return all_headers_of(InvalidOid);
}

StatsxHeader *
statsx_store_find(Oid relid, int64 id)
{
	ListCell *cell;

	foreach(cell, all_headers_of(relid))
		if (((StatsxHeader *) lfirst(cell))->id == id)
			return lfirst(cell);
	return NULL;
}

StatsxHeader *
statsx_first_live(const List *headers)
{
	ListCell *cell;

	foreach(cell, headers)
		if (((StatsxHeader *) lfirst(cell))->status == STATSX_LIVE)
			return lfirst(cell);
	return NULL;
}

StatsxHeader *
statsx_store_newest(Oid relid, bool inherited)
{
	return statsx_first_live(statsx_store_headers(relid, inherited));
}

int64
statsx_store_next_rank(void)
{
	return statsx_catalog_nextval("version_id");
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

void
statsx_add_parts(const StatsxVersion *version, StatsxHeader *header)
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

bool
statsx_store_update(const StatsxHeader *header, StatsxHeaderChange change, void *arg, bool replan)
{
	bool found = statsx_storage_of(header->relid)->update_header(header, change, arg, true);

	if (found && replan)
		statsx_invalidate_table(header->relid);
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
		statsx_add_parts(revision->added, &growth);
	if (revision->added != NULL || growth.size_bytes != 0)
		storage->update_header(header, add_growth, &growth, true);
	if (!revision->keeps_plans)
		statsx_invalidate_table(header->relid);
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
	statsx_invalidate_table(header->relid);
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

	foreach(cell, all_headers_of(relid))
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
