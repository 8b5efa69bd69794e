/*
 * memory_storage.c
 *    Keeps the versions of temporary tables in backend memory.
 *
 * A change never edits a record; it marks the old one as removed and adds a
 * new one, as the heap does.  The end of a transaction or subtransaction then
 * only has to drop one or the other.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "compat.h"
#include "store/catalog/storage.h"

/* A header or a part. */
typedef struct Record
{
	Oid relid;
	int64 version;
	StatsxHeader *header; /* NULL for a part */
	StatsxStoredPart part;
	SubTransactionId added; /* invalid once that has committed */
	SubTransactionId removed;
} Record;

static MemoryContext storage_context;
static List *records;
static bool has_uncommitted;

static void
free_record(Record *record)
{
	if (record->header == NULL)
	{
		bms_free(record->part.attnums);
		pfree(record->part.bytes);
	}
	else
	{
		if (record->header->properties != NULL)
			pfree(record->header->properties);
		if (record->header->reason != NULL)
			pfree(record->header->reason);
		pfree(record->header);
	}
	pfree(record);
}

/* Undoes the work of that subtransaction and of later ones, which can only lie within it. */
static void
roll_back(SubTransactionId first)
{
	ListCell *cell;

	foreach(cell, records)
	{
		Record *record = lfirst(cell);

		if (record->removed >= first)
			record->removed = InvalidSubTransactionId;
		if (record->added >= first)
		{
			free_record(record);
			records = foreach_delete_current(records, cell);
		}
	}
}

static void
commit(void)
{
	ListCell *cell;

	foreach(cell, records)
	{
		Record *record = lfirst(cell);

		record->added = InvalidSubTransactionId;
		if (record->removed != InvalidSubTransactionId)
		{
			free_record(record);
			records = foreach_delete_current(records, cell);
		}
	}
}

static void
end_transaction(XactEvent event, void *arg)
{
	if (!has_uncommitted || (event != XACT_EVENT_COMMIT && event != XACT_EVENT_ABORT))
		return;
	if (event == XACT_EVENT_COMMIT)
		commit();
	else
		roll_back(TopSubTransactionId);
	has_uncommitted = false;
}

static void
end_subtransaction(SubXactEvent event, SubTransactionId ended, SubTransactionId parent, void *arg)
{
	if (has_uncommitted && event == SUBXACT_EVENT_ABORT_SUB)
		roll_back(ended);
}

static StatsxStoredPart
copy_part(const StatsxStoredPart *part, bool with_bytes)
{
	StatsxStoredPart copy = *part;

	copy.attnums = bms_copy(part->attnums);
	copy.bytes = with_bytes ?
					 (bytea *) DatumGetPointer(datumCopy(PointerGetDatum(part->bytes), false, -1)) :
					 NULL;
	return copy;
}

/* No other session could finish it, so the transaction must not be prepared. */
static void
note_change(void)
{
	has_uncommitted = true;
	MyXactFlags |= XACT_FLAGS_ACCESSEDTEMPNAMESPACE;
}

/* Adds the part or, without one, the header itself. */
static void
add_record(const StatsxHeader *header, const StatsxStoredPart *part)
{
	MemoryContext caller;
	Record *record;

	if (storage_context == NULL)
	{
		storage_context = AllocSetContextCreate(TopMemoryContext, "statsx temporary versions",
												ALLOCSET_DEFAULT_SIZES);
		RegisterXactCallback(end_transaction, NULL);
		RegisterSubXactCallback(end_subtransaction, NULL);
	}
	caller = MemoryContextSwitchTo(storage_context);
	record = palloc0(sizeof(Record));
	record->relid = header->relid;
	record->version = header->id;
	record->added = GetCurrentSubTransactionId();
	if (part != NULL)
		record->part = copy_part(part, true);
	else
		record->header = statsx_header_copy(header);
	records = lappend(records, record);
	note_change();
	MemoryContextSwitchTo(caller);
}

static void
remove_record(Record *record)
{
	record->removed = GetCurrentSubTransactionId();
	note_change();
}

static bool
is_part_of(const Record *record, const StatsxHeader *header)
{
	return record->removed == InvalidSubTransactionId && record->header == NULL &&
		   record->version == header->id;
}

/* InvalidOid stands for every table. */
static bool
read_headers(Oid relid, bool wait, List **headers)
{
	ListCell *cell;

	*headers = NIL;
	foreach(cell, records)
	{
		const Record *record = lfirst(cell);

		if (record->removed == InvalidSubTransactionId && record->header &&
			(record->relid == relid || !OidIsValid(relid)))
			*headers = lappend(*headers, statsx_header_copy(record->header));
	}
	return true;
}

bool
statsx_has_temporary_versions(void)
{
	return records != NIL;
}

List *
statsx_temporary_headers(void)
{
	List *headers;

	read_headers(InvalidOid, false, &headers);
	return headers;
}

static bool
read_part(const StatsxHeader *header, char kind, int64 key, bool wait, StatsxStoredPart *part)
{
	ListCell *cell;

	*part = (StatsxStoredPart){0};
	foreach(cell, records)
	{
		const Record *record = lfirst(cell);

		if (is_part_of(record, header) && record->part.kind == kind && record->part.key == key)
			*part = copy_part(&record->part, true);
	}
	return true;
}

static bool
list_parts(const StatsxHeader *header, char kind, bool wait, List **parts)
{
	ListCell *cell;

	*parts = NIL;
	foreach(cell, records)
	{
		const Record *record = lfirst(cell);
		StatsxStoredPart *part;

		if (!is_part_of(record, header) || (kind != STATSX_ANY_KIND && record->part.kind != kind))
			continue;
		part = palloc(sizeof(StatsxStoredPart));
		*part = copy_part(&record->part, false);
		*parts = lappend(*parts, part);
	}
	return true;
}

static void
add_header(const StatsxHeader *header)
{
	add_record(header, NULL);
}

static Record *
find_header(const StatsxHeader *header)
{
	ListCell *cell;

	foreach(cell, records)
	{
		Record *record = lfirst(cell);

		if (record->removed == InvalidSubTransactionId && record->header &&
			record->version == header->id)
			return record;
	}
	return NULL;
}

static bool
remove_header(const StatsxHeader *header, bool wait)
{
	Record *record = find_header(header);

	if (record != NULL)
		remove_record(record);
	return record != NULL;
}

static bool
update_header(const StatsxHeader *header, StatsxHeaderChange change, void *arg, bool wait)
{
	Record *record = find_header(header);
	StatsxHeader changed;

	if (record == NULL)
		return false;
	changed = *record->header;
	change(&changed, arg);
	add_header(&changed);
	remove_record(record);
	return true;
}

static int64
remove_parts(const StatsxHeader *header, StatsxPartTest test, const void *arg)
{
	ListCell *cell;
	int64 freed = 0;

	foreach(cell, records)
	{
		Record *record = lfirst(cell);

		if (is_part_of(record, header) && test(&record->part, arg))
		{
			freed += VARSIZE(record->part.bytes);
			remove_record(record);
		}
	}
	return freed;
}

const StatsxStorage statsx_memory_storage = {
	.headers = read_headers,
	.read_part = read_part,
	.list_parts = list_parts,
	.add_part = add_record,
	.add_header = add_header,
	.update_header = update_header,
	.remove_header = remove_header,
	.remove_parts = remove_parts,
};
