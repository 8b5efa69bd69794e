/*
 * version.c
 *    A version in memory, which reads its stored parts on demand.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "store/catalog/storage.h"
#include "store/format/version.h"

typedef struct PartName
{
	int64 key;
	char kind;
} PartName;

typedef struct PartEntry
{
	PartName name;
	StatsxPart *part;
	char status;
} PartEntry;

#define SH_PREFIX StatsxPartIndex
#define SH_ELEMENT_TYPE PartEntry
#define SH_KEY_TYPE PartName
#define SH_KEY name
#define SH_HASH_KEY(table, name) murmurhash32((uint32) (name).key * 128 + (name).kind)
#define SH_EQUAL(table, a, b) ((a).key == (b).key && (a).kind == (b).kind)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

/* The entry under this key notes that every part of its kind has been read. */
#define WHOLE_KIND PG_INT64_MIN

StatsxVersion *
statsx_version_open(const StatsxHeader *header)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "statsx version", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	StatsxVersion *version = palloc0(sizeof(StatsxVersion));

	version->header = *statsx_header_copy(header);
	version->context = context;
	version->index = StatsxPartIndex_create(context, 8, NULL);
	MemoryContextSwitchTo(caller);
	return version;
}

void
statsx_version_close(StatsxVersion *version)
{
	MemoryContextDelete(version->context);
}

StatsxPart *
statsx_version_find(const StatsxVersion *version, char kind, int64 key)
{
	const PartEntry *entry = StatsxPartIndex_lookup(version->index, (PartName){key, kind});

	return entry ? entry->part : NULL;
}

void
statsx_version_put(StatsxVersion *version, const StatsxPartKind *kind, int64 key,
				   const Bitmapset *attnums, void *object)
{
	MemoryContext caller = MemoryContextSwitchTo(version->context);
	StatsxPart *part = statsx_version_find(version, kind->code, key);
	bool found;

	if (part == NULL)
	{
		part = palloc0(sizeof(StatsxPart));
		part->kind = kind;
		part->key = key;
		version->parts = lappend(version->parts, part);
		StatsxPartIndex_insert(version->index, (PartName){key, kind->code}, &found)->part = part;
	}
	part->attnums = bms_copy(attnums);
	part->object = object;
	MemoryContextSwitchTo(caller);
}

static void
report_damage(StatsxVersion *version, const char *problem)
{
	if (version->damaged)
		return;
	version->damaged = true;
	ereport(LOG, (errcode(ERRCODE_DATA_CORRUPTED),
				  errmsg("statsx ignores part of version " INT64_FORMAT " of table \"%s\"",
						 version->header.id, get_rel_name(version->header.relid)),
				  errdetail("%s", problem),
				  errhint("Collect it again with statsx.analyze_full(rel, force => true).")));
}

/* The sample may be renewed while the version is open, and the rows of two do not match. */
static bool
belongs_with_others(StatsxVersion *version, const StatsxStoredPart *part)
{
	if (!STATSX_HOLDS_ROWS(part->kind))
		return true;
	if (version->sampled_at == 0)
		version->sampled_at = part->collected_at;
	return part->collected_at == version->sampled_at;
}

/* A locked store leaves the part unknown, to be asked for again. */
static void *
load_part(StatsxVersion *version, const StatsxPartKind *kind, int64 key)
{
	const StatsxHeader *header = &version->header;
	MemoryContext caller = MemoryContextSwitchTo(version->context);
	StatsxStoredPart stored;
	const char *problem = NULL;
	void *object = NULL;

	if (statsx_storage_of(header->relid)
			->read_part(header, kind->code, key, !version->nowait, &stored))
	{
		if (stored.bytes != NULL && belongs_with_others(version, &stored))
			object =
				statsx_part_decode(header->relid, kind, stored.attnums, stored.bytes, &problem);
		if (problem != NULL)
			report_damage(version, problem);
		statsx_version_put(version, kind, key, stored.attnums, object);
	}
	MemoryContextSwitchTo(caller);
	return object;
}

void *
statsx_version_get(StatsxVersion *version, const StatsxPartKind *kind, int64 key)
{
	const StatsxPart *part = statsx_version_find(version, kind->code, key);

	if (part != NULL)
		return part->object;
	return version->header.id != 0 ? load_part(version, kind, key) : NULL;
}

static void
load_kind(StatsxVersion *version, const StatsxPartKind *kind)
{
	const StatsxHeader *header = &version->header;
	List *listing;
	ListCell *cell;

	if (!statsx_storage_of(header->relid)
			 ->list_parts(header, kind->code, !version->nowait, &listing))
		return;
	foreach(cell, listing)
		statsx_version_get(version, kind, ((StatsxStoredPart *) lfirst(cell))->key);
	statsx_version_put(version, kind, WHOLE_KIND, NULL, NULL);
}

static int
by_key(const ListCell *a, const ListCell *b)
{
	int64 first = ((const StatsxPart *) lfirst(a))->key;
	int64 second = ((const StatsxPart *) lfirst(b))->key;

	return (first > second) - (first < second);
}

List *
statsx_version_get_all(StatsxVersion *version, const StatsxPartKind *kind)
{
	List *found = NIL;
	ListCell *cell;

	if (version->header.id != 0 && statsx_version_find(version, kind->code, WHOLE_KIND) == NULL)
		load_kind(version, kind);
	foreach(cell, version->parts)
	{
		StatsxPart *part = lfirst(cell);

		if (part->kind == kind && part->object != NULL)
			found = lappend(found, part);
	}
	list_sort(found, by_key);
	foreach(cell, found)
		lfirst(cell) = ((StatsxPart *) lfirst(cell))->object;
	return found;
}
