/*
 * version.c
 *    A version in memory, which reads its stored parts on demand.
 *
 * A version with a scope looks in the shared cache first, and puts there what it
 * has to read.  It also shares the list of its parts, so that learning that one
 * is absent does not take a scan either.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "sketch/hash.h"
#include "store/catalog/storage.h"
#include "store/format/shared_part.h"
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
	version->residence = NULL;
	memset(version->recent_columns, 0, sizeof(version->recent_columns));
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

/* What is made from the version now might lack something, so it is not to be shared. */
static void
note_locked_store(const StatsxVersion *version)
{
	if (version->scope.pins != NULL)
		version->scope.pins->closed = true;
}

typedef struct StatsxListing
{
	int count;
	PartName *names; /* ascending */
} StatsxListing;

static int
compare_names(const void *a, const void *b)
{
	const PartName *first = a;
	const PartName *second = b;

	if (first->kind != second->kind)
		return first->kind - second->kind;
	return (first->key > second->key) - (first->key < second->key);
}

static StatsxListing *
list_parts(const StatsxVersion *version, char kind)
{
	const StatsxHeader *header = &version->header;
	StatsxListing *listing;
	List *parts;
	ListCell *cell;

	if (!statsx_storage_of(header->relid)->list_parts(header, kind, !version->nowait, &parts))
	{
		note_locked_store(version);
		return NULL;
	}
	listing = palloc0(sizeof(StatsxListing));
	listing->names = palloc0(list_length(parts) * sizeof(PartName));
	foreach(cell, parts)
	{
		const StatsxStoredPart *part = lfirst(cell);

		listing->names[listing->count++] = (PartName){part->key, part->kind};
	}
	list_free_deep(parts);
	qsort(listing->names, listing->count, sizeof(PartName), compare_names);
	return listing;
}

static void *
list_all_parts(void *version)
{
	return list_parts(version, STATSX_ANY_KIND);
}

static void
write_listing(StringInfo out, const void *object)
{
	const StatsxListing *listing = object;

	statsx_write_array(out, listing->names, listing->count, sizeof(PartName));
}

static void *
read_listing(StatsxReader *in)
{
	StatsxListing *listing = palloc(sizeof(StatsxListing));

	listing->names = statsx_read_array(in, &listing->count, sizeof(PartName));
	return listing;
}

static const StatsxPartKind listing_kind = {'#', write_listing, read_listing};

/* NULL if the version is not shared, or the store is locked. */
static const StatsxListing *
shared_listing(StatsxVersion *version)
{
	if (version->listing == NULL && version->scope.pins != NULL)
	{
		StatsxSharedPart part = {version->scope, &listing_kind, 0, version};
		MemoryContext caller = MemoryContextSwitchTo(version->context);

		version->listing = statsx_shared_get_or_make(&part, list_all_parts);
		MemoryContextSwitchTo(caller);
	}
	return version->listing;
}

static bool
may_have_part(StatsxVersion *version, PartName name)
{
	const StatsxListing *listing = shared_listing(version);

	return listing == NULL ||
		   bsearch(&name, listing->names, listing->count, sizeof(PartName), compare_names) != NULL;
}

typedef struct PartRequest
{
	StatsxVersion *version;
	const StatsxPartKind *kind;
	int64 key;
	bool locked;
} PartRequest;

typedef struct LoadedPart
{
	StatsxPart part;
	uint64 fingerprint;
	TimestampTz collected_at;
} LoadedPart;

/* The sample may be renewed while the version is open, and the rows of two do not match. */
static bool
belongs_with_others(StatsxVersion *version, char kind, TimestampTz collected_at)
{
	if (!STATSX_HOLDS_ROWS(kind))
		return true;
	if (version->sampled_at == 0)
		version->sampled_at = collected_at;
	return collected_at == version->sampled_at;
}

static void *
read_from_storage(void *arg)
{
	PartRequest *request = arg;
	StatsxVersion *version = request->version;
	const StatsxPartKind *kind = request->kind;
	Oid relid = version->header.relid;
	StatsxStoredPart stored;
	const char *problem;
	LoadedPart *loaded;
	void *object;

	request->locked = !statsx_storage_of(relid)->read_part(&version->header, kind->code,
														   request->key, !version->nowait, &stored);
	if (request->locked || stored.bytes == NULL ||
		!belongs_with_others(version, kind->code, stored.collected_at))
		return NULL;
	object = statsx_part_decode(relid, kind, stored.attnums, stored.bytes, &problem);
	if (object == NULL)
	{
		report_damage(version, problem);
		return NULL;
	}
	loaded = palloc(sizeof(LoadedPart));
	*loaded = (LoadedPart){{kind, request->key, stored.attnums, object},
						   statsx_part_fingerprint(relid, kind, stored.attnums),
						   stored.collected_at};
	return loaded;
}

static void
write_loaded(StringInfo out, const void *object)
{
	const LoadedPart *loaded = object;
	const Bitmapset *attnums = loaded->part.attnums;

	statsx_write_array(out, loaded, 1, sizeof(LoadedPart));
	statsx_write_int(out, bms_num_members(attnums));
	for (int attnum = -1; (attnum = bms_next_member(attnums, attnum)) >= 0;)
		statsx_write_int(out, attnum);
	loaded->part.kind->write(out, loaded->part.object);
}

/* A column's type may have changed since the part was shared. */
static void *
read_loaded(StatsxReader *in)
{
	const StatsxPartKind *kind = ((const PartRequest *) in->arg)->kind;
	LoadedPart *loaded = statsx_read_struct(in, sizeof(LoadedPart));
	Bitmapset *attnums = NULL;

	for (int64 n = statsx_read_int(in, 0, PG_INT16_MAX); n > 0; n--)
		attnums = bms_add_member(attnums, (int) statsx_read_int(in, 0, PG_INT16_MAX));
	in->failed |= loaded->fingerprint != statsx_part_fingerprint(in->relid, kind, attnums);
	loaded->part = (StatsxPart){kind, loaded->part.key, attnums, kind->read(in)};
	return loaded;
}

static const StatsxPartKind loaded_kind = {'$', write_loaded, read_loaded};

/* A locked store leaves the part unknown, to be asked for again. */
static void *
load_part(StatsxVersion *version, const StatsxPartKind *kind, int64 key)
{
	PartRequest request = {version, kind, key, false};
	StatsxSharedPart shared = {version->scope, &loaded_kind,
							   statsx_hash_combine((uint8) kind->code, key), &request};
	MemoryContext caller = MemoryContextSwitchTo(version->context);
	LoadedPart *loaded = NULL;

	if (may_have_part(version, (PartName){key, kind->code}))
		loaded = statsx_shared_get_or_make(&shared, read_from_storage);
	MemoryContextSwitchTo(caller);
	if (loaded != NULL && belongs_with_others(version, kind->code, loaded->collected_at))
	{
		statsx_version_put(version, kind, key, loaded->part.attnums, loaded->part.object);
		return loaded->part.object;
	}
	if (request.locked)
		note_locked_store(version);
	else
		statsx_version_put(version, kind, key, NULL, NULL);
	return NULL;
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
	const StatsxListing *listing =
		version->scope.pins != NULL ? shared_listing(version) : list_parts(version, kind->code);

	if (listing == NULL)
		return;
	for (int i = 0; i < listing->count; i++)
		if (listing->names[i].kind == kind->code)
			statsx_version_get(version, kind, listing->names[i].key);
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
